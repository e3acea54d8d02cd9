"""The radiologist's pages."""

from typing import Any

from django import forms
from django.db.models import Count, Q
from django.http import HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts.roles import Role, UserRequest, role_required
from annotation.campaigns.access import own_assignment_or_404, own_reader_or_404, own_readers
from annotation.campaigns.answering import (
    AnswerEdit,
    cases_of,
    is_final,
    next_case,
    open_cases,
    questions_of,
    save_answers,
    submit,
)
from annotation.campaigns.membership import lock_answers
from annotation.campaigns.models import Assignment, Reader
from annotation.campaigns.protocols import protocol_of
from annotation.campaigns.questions import LONGEST_TEXT, in_words
from errors import UserError
from storage.paging import page_of

LIST_FILTERS = {"waiting": Q(done=False), "flagged": Q(flagged=True)}


class SaveForm(forms.Form):
    """What a page sends beside its answers."""

    flagged = forms.NullBooleanField()
    seconds = forms.FloatField(min_value=0, max_value=86_400, required=False)
    submit = forms.BooleanField(required=False)


@role_required(Role.RADIOLOGIST)
def home(request: UserRequest) -> HttpResponse:
    work = [_summary(reader) for reader in own_readers(request.user).order_by("-pk")]
    work.sort(key=lambda summary: (summary["next"] is None, not summary["reader"].may_answer))
    return render(request, "campaigns/home.html", {"work": work})


@role_required(Role.RADIOLOGIST)
def case_list(request: UserRequest, campaign_id: int) -> HttpResponse:
    reader = own_reader_or_404(request.user, campaign_id)
    only = request.GET.get("only", "")
    numbers = {pk: number for number, pk in enumerate(cases_of(reader).values_list("pk", flat=True), 1)}
    listed = cases_of(reader).filter(LIST_FILTERS.get(only, Q())).select_related("reading")
    page = page_of(request, listed, 500)
    opening = set(open_cases(reader).values_list("pk", flat=True))
    rows = [(numbers.get(assignment.pk), assignment, assignment.pk in opening) for assignment in page]
    return render(request, "campaigns/case_list.html", _summary(reader) | {"page": page, "rows": rows, "only": only})


@never_cache
@role_required(Role.RADIOLOGIST)
def case(request: UserRequest, assignment_id: int) -> HttpResponse:
    assignment = own_assignment_or_404(request.user, assignment_id)
    reader, questions = assignment.reader, questions_of(assignment)
    if not assignment.opened:
        Assignment.objects.filter(pk=assignment.pk).update(opened=True)
    protocol, cases, final = protocol_of(reader.campaign), open_cases(reader), is_final(assignment)
    # What was changed after the last submission never counted.
    answers = (assignment.reading.answers if assignment.reading else {}) if final else assignment.answers
    context = {
        "assignment": assignment,
        "reader": reader,
        "campaign": reader.campaign,
        "study": assignment.case.study,
        "shows_image": protocol.shows_image,
        "questions": [(question, answers.get(question.name, "")) for question in questions],
        "final": final,
        "longest_text": LONGEST_TEXT,
        "revisions": [(old, in_words(questions, old.answers)) for old in assignment.revisions.order_by("-revision")],
        "number": cases_of(reader).filter(position__lt=assignment.position).count() + 1,
        "counts": _counts(reader),
        "previous": cases.filter(position__lt=assignment.position).last(),
        "following": cases.filter(position__gt=assignment.position).first(),
        "next": next_case(reader, assignment),
    }
    return render(request, protocol.template, context | protocol.context(assignment.case))


@require_POST
@role_required(Role.RADIOLOGIST)
def save(request: UserRequest, assignment_id: int) -> HttpResponse:
    """Answers with what is stored now, which another tab may have changed, and after a submission with where to go."""
    assignment, form = own_assignment_or_404(request.user, assignment_id), SaveForm(request.POST)
    if not form.is_valid():
        return JsonResponse({"problem": "The page sent something unexpected. Reload it."}, status=400)
    shown, sent, outcome = request.POST.dict(), form.cleaned_data, {}
    try:
        save_answers(
            assignment, AnswerEdit(shown, request.POST.getlist("changed"), sent["flagged"], sent["seconds"] or 0)
        )
    except UserError as error:
        return JsonResponse({"problem": str(error)}, status=409)
    if sent["submit"]:
        try:
            submit(assignment, shown)
            outcome["next"] = _address_after(assignment)
        except UserError as error:
            outcome["problem"] = str(error)
    stored = {"answers": assignment.answers, "flagged": assignment.flagged, "state": assignment.state}
    return JsonResponse(stored | outcome)


@role_required(Role.RADIOLOGIST)
def lock(request: UserRequest, campaign_id: int) -> HttpResponse:
    reader = own_reader_or_404(request.user, campaign_id)
    if request.method == "POST":
        lock_answers(reader)
    elif reader.may_answer:
        return render(request, "campaigns/lock.html", _summary(reader))
    return redirect("campaigns:case_list", campaign_id)


def _address_after(assignment: Assignment) -> str:
    solved = protocol_of(assignment.reader.campaign).shows_solution
    waiting = assignment if solved else next_case(assignment.reader, assignment)
    return (
        waiting.get_absolute_url() if waiting else reverse("campaigns:case_list", args=[assignment.reader.campaign_id])
    )


def _counts(reader: Reader) -> dict[str, int]:
    filtered = {f"{name}_cases": Count("pk", filter=condition) for name, condition in LIST_FILTERS.items()}
    return cases_of(reader).aggregate(cases=Count("pk"), done_cases=Count("pk", filter=Q(done=True)), **filtered)


def _summary(reader: Reader) -> dict[str, Any]:
    campaign = reader.campaign
    protocol = protocol_of(campaign)
    # Not how many are held back: in an adjudication that would say how many of the user's answers are disputed.
    barred = protocol.barring(reader.user).filter(study__in=(campaign.parent or campaign).cases.values("study"))
    return {
        "reader": reader,
        "campaign": campaign,
        "counts": _counts(reader),
        "next": next_case(reader),
        "held_back": barred.exists(),
        "remark": protocol.remark_on(reader),
        "blinds": bool(protocol.blinding_reason),
    }
