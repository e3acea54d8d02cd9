"""The review page's requests. Each is answered only after its transaction has committed, and is safe to send again."""

from collections.abc import Callable
from dataclasses import asdict
from functools import wraps
from itertools import groupby
from typing import Any, TypeVar

from django import forms
from django.contrib import messages
from django.http import JsonResponse
from django.template.loader import render_to_string
from django.utils.html import format_html
from django.views.decorators.http import require_POST

from accounts.models import User
from accounts.roles import Role, UserRequest, View, role_required
from errors import UserError
from inference.responses import Response
from reporting.exchange.outbox import signing_sends
from reporting.review import signing
from reporting.review.access import review_or_404
from reporting.review.checks import checks_of
from reporting.review.claims import full_name, release
from reporting.review.editing import Overtaken, save_edit
from reporting.review.forms import (
    AddendumForm,
    DecisionForm,
    EditForm,
    RejectionForm,
    ReleaseForm,
    SignatureForm,
    SigningForm,
)
from reporting.review.models import Review, Status
from reporting.review.suggestions import decide, open_suggestions
from studies.findings.store import site_vocabulary
from studies.labelers.rules import read_report
from studies.reports.cleaning.comparisons import COMPARING_WORDS

Sent = TypeVar("Sent", bound=forms.Form)
Act = Callable[[UserRequest, Review, Sent], None]
COMPARISON = "comparison"


def state_of(review: Review, user: User) -> dict[str, Any]:
    """What the editor shows of an unsigned report."""
    draft = review.draft if review.status == Status.DRAFTED else None
    drafted = Response(draft.findings, draft.impression).report if draft and not draft.prior_id else ""
    return {
        "version": review.version,
        "tab": review.tab,
        "seconds": review.seconds,
        "lapses": review.claim_lapses and review.claim_lapses.isoformat(),
        "checks": asdict(checks_of(review, user)),
        "findings": marked(review.findings, drafted),
        "impression": marked(review.impression, drafted),
        "suggestions": render_to_string("review/suggestions.html", {"suggestions": open_suggestions(review)}),
    }


def replying(form_class: type[Sent]) -> Callable[[Act[Sent]], View]:
    def decorate(act: Act[Sent]) -> View:
        @wraps(act)
        def view(request: UserRequest, review_id: int) -> JsonResponse:
            review, form = review_or_404(request.user, review_id), form_class(request.POST)
            if not form.is_valid():
                problem = " ".join(f"{name.capitalize()}: {errors[0]}" for name, errors in form.errors.items())
                return JsonResponse({"problem": problem}, status=400)
            if form.cleaned_data["signer"] != request.user.pk:
                problem = f"{full_name(request.user)} has signed in on this browser since this page opened. Reload it."
                return JsonResponse({"problem": problem, "overtaken": True}, status=409)
            try:
                act(request, review, form)
            except Overtaken as error:
                return JsonResponse({"problem": str(error), "overtaken": True}, status=409)
            except UserError as error:
                return JsonResponse({"problem": str(error)}, status=422)
            return JsonResponse({} if review.is_signed else {"state": state_of(review, request.user)})

        return require_POST(role_required(Role.CLINICIAN)(view))

    return decorate


@replying(EditForm)
def save(request: UserRequest, review: Review, form: EditForm) -> None:
    save_edit(review, request.user, form.edit)
    if form.cleaned_data["leaving"]:
        release(review, request.user)


@replying(DecisionForm)
def decide_suggestion(request: UserRequest, review: Review, form: DecisionForm) -> None:
    accepted, dismissed = form.cleaned_data["accept"], form.cleaned_data["dismiss"]
    decide(review, request.user, accepted or dismissed, bool(accepted), form.edit)


@replying(ReleaseForm)
def leave(request: UserRequest, review: Review, form: ReleaseForm) -> None:
    """From a page that is closing. If that is a reload, the new page may have claimed the study again already."""
    closing = Review.objects.filter(pk=review.pk, claimant=request.user, claim_lapses__lte=form.cleaned_data["lapses"])
    closing.update(claimant=None, claim_lapses=None)


@replying(SigningForm)
def sign(request: UserRequest, review: Review, form: SigningForm) -> None:
    if not review.is_signed:
        _refuse_unannounced_sending(review, form)
    signing.sign(review, request.user, form.edit, False, form.communication, form.cleaned_data["last_image"])
    _say(request, "You signed {}.", review)


@replying(RejectionForm)
def reject(request: UserRequest, review: Review, form: RejectionForm) -> None:
    signing.reject(review, request.user, form.reason, form.edit)
    if not form.cleaned_data["stay"]:
        _say(request, "You rejected the draft of {}. It still needs a report.", review)


@replying(AddendumForm)
def add_addendum(request: UserRequest, review: Review, form: AddendumForm) -> None:
    if not review.is_signed:
        raise UserError("This report is not signed yet. Edit it instead.")
    _refuse_unannounced_sending(review, form)
    signing.add_addendum(review.study.signed_report, request.user, form.cleaned_data["text"], form.cleaned_data["uuid"])
    signing.note_images_seen(review, form.cleaned_data["last_image"])


def _refuse_unannounced_sending(review: Review, form: SignatureForm) -> None:
    if (sends := signing_sends(review.study)) != form.cleaned_data["sends"]:
        now = "now sends the report at once" if sends else "no longer sends the report"
        raise Overtaken(f"Nothing was signed: since this page opened, signing {now}. Reload it, and sign again.")


def _say(request: UserRequest, sentence: str, review: Review) -> None:
    """On the page that comes next, with the way back. Messages travel in a cookie, so this names no patient."""
    link = format_html('<a href="{}" data-leaves data-key="ArrowLeft">the last study</a>', review.get_absolute_url())
    messages.success(request, format_html(sentence, link))


def marked(text: str, draft: str) -> list[tuple[str, str]]:
    """The text in pieces, each with its label, `comparison`, or nothing.

    A model that saw no prior made up any comparison in its draft. The clinician's own are not marked.
    """
    kinds = [""] * len(text)
    for mention in read_report(text, vocabulary=site_vocabulary()).statements:
        kinds[mention.start : mention.end] = [str(mention.certainty)] * (mention.end - mention.start)
    invented = {words.lower() for words in COMPARING_WORDS.findall(draft)}
    for words in COMPARING_WORDS.finditer(text):
        if words[0].lower() in invented:
            kinds[words.start() : words.end()] = [COMPARISON] * len(words[0])
    runs = groupby(zip(text, kinds, strict=True), key=lambda pair: pair[1])
    return [("".join(letter for letter, _ in run), kind) for kind, run in runs]
