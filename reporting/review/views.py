"""The clinician's pages."""

from typing import Any

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from accounts.roles import Role, UserRequest, role_required
from reporting.exchange.outbox import signing_sends
from reporting.live_overread.verdicts import waiting_for
from reporting.review.access import review_or_404, reviews_for
from reporting.review.claims import claim
from reporting.review.enlisting import last_image_of
from reporting.review.forms import COMMON_REASONS, SignatureForm
from reporting.review.models import Priority, Review, SignedReport
from reporting.review.priors import MOST_PRIORS, panes_for, priors_of
from reporting.review.replies import state_of
from reporting.review.signing import note_images_seen
from reporting.review.worklist import Worklist
from storage.paging import CappedCount, page_of, tally
from studies.access import blindings_of, identities_for
from studies.models import Conflict

PASSED = "reviews_passed"
"""In the session: the studies left unsigned since the worklist was last opened, which "next" does not return to."""
MOST_PASSED = 200


@never_cache
@require_safe
@role_required(Role.CLINICIAN)
def worklist(request: UserRequest) -> HttpResponse:
    listing = Worklist(request.GET, request.user)
    reviews = listing.reviews()
    # Finding the page and reading its rows are two queries, so that the first needs nothing but an index.
    page = page_of(request, reviews.only("priority", "status", "acuity", "arrived", "signed"))
    shown = Review.objects.select_related(
        "dataset", "study__patient", "study__signed_report", "draft__model", "claimant", "rejection"
    ).in_bulk([review.pk for review in page])
    identities = identities_for(request.user).in_bulk([review.study_id for review in shown.values()])
    has_more = page.previous or page.next
    urgent = reviews.none() if listing.shows_signed else reviews.filter(priority=Priority.URGENT)
    if not request.htmx:
        request.session.pop(PASSED, None)
    context = {
        "listing": listing,
        "page": page,
        "disputed": Conflict.objects.disputing([review.study for review in shown.values()]),
        "rows": [(shown[row.pk], identities.get(shown[row.pk].study_id)) for row in page if row.pk in shown],
        "count": tally(reviews) if has_more else CappedCount(len(page)),
        "urgent": tally(urgent) if has_more else CappedCount(sum(row.urgent and not row.is_signed for row in page)),
        "blinded": blindings_of(request.user).exists(),
        "late": reviews_for(request.user).filter(has_late_images=True).select_related("study__signed_report")[:20],
        "overreads": tally(waiting_for(request.user)),
    }
    return render(request, "review/worklist.html#list" if request.htmx else "review/worklist.html", context)


@never_cache
@require_safe
@role_required(Role.CLINICIAN)
def next_review(request: UserRequest) -> HttpResponse:
    listing = Worklist(request.GET, request.user)
    if review := listing.claim_next(request.session.get(PASSED, [])):
        return redirect(review.get_absolute_url() + listing.query)
    if request.htmx:
        return HttpResponse(status=204)  # The page then comes here itself, and finds its messages unread.
    messages.info(request, "No other study on this list is free to report.")
    return redirect(reverse("review:worklist") + listing.query)


@never_cache
@require_safe
@role_required(Role.CLINICIAN)
def review(request: UserRequest, review_id: int) -> HttpResponse:
    review, listing = review_or_404(request.user, review_id), Worklist(request.GET, request.user)
    study, editable = review.study, claim(review, request.user)
    passed = [*(pk for pk in request.session.get(PASSED, []) if pk != review.pk), review.pk][-MOST_PASSED:]
    request.session[PASSED] = passed
    following = listing.waiting(passed).first()
    context = _patient(request, review) | {
        "query": listing.query,
        "editable": editable,
        "panes": panes_for(review),
        "priors": priors_of(study, request.user),
        "most_priors": MOST_PRIORS,
        "sends": signing_sends(study),
        "last_image": last_image_of(study),
        "macros": list(request.user.macros.values("name", "text", "impression")),
        "following": following.study if following else None,
    }
    if review.is_signed:
        return render(request, "review/signed.html", context | {"report": study.signed_report})
    return render(
        request, "review/unsigned.html", context | {"state": state_of(review, request.user), "reasons": COMMON_REASONS}
    )


@require_safe
@role_required(Role.CLINICIAN)
def images(request: UserRequest, review_id: int) -> HttpResponse:
    """The viewer alone, with the earlier study that `?beside=` names."""
    review, beside = review_or_404(request.user, review_id), request.GET.get("beside")
    prior = next((each for each in priors_of(review.study, request.user) if str(each.study.pk) == beside), None)
    if beside and prior is None:
        raise Http404("That is not one of the patient's earlier studies.")
    return render(request, "review/review.html#images", {"panes": panes_for(review, prior)})


@require_POST
@role_required(Role.CLINICIAN)
def take_over(request: UserRequest, review_id: int) -> HttpResponse:
    review = review_or_404(request.user, review_id)
    claim(review, request.user, take_over=True)
    return redirect(review.get_absolute_url() + Worklist(request.GET, request.user).query)


@require_POST
@role_required(Role.CLINICIAN)
def images_seen(request: UserRequest, review_id: int) -> HttpResponse:
    """The images that came after signing change nothing in the report."""
    review, form = review_or_404(request.user, review_id), SignatureForm(request.POST)
    if review.is_signed and form.is_valid():
        note_images_seen(review, form.cleaned_data["last_image"])
    return redirect(review)


@never_cache
@require_safe
@role_required(Role.CLINICIAN)
def printable(request: UserRequest, review_id: int) -> HttpResponse:
    review = review_or_404(request.user, review_id)
    report = get_object_or_404(SignedReport, study=review.study)
    return render(request, "review/printable.html", _patient(request, review) | {"report": report})


def _patient(request: UserRequest, review: Review) -> dict[str, Any]:
    identity = identities_for(request.user).filter(study=review.study).first()
    conflict = Conflict.objects.disputing([review.study]).get(review.study_id)
    return {"review": review, "study": review.study, "identity": identity, "conflict": conflict}
