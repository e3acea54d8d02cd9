from dataclasses import replace
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import Count, QuerySet
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path
from django.utils.text import slugify
from django.views.decorators.http import require_safe

from accounts.models import User
from accounts.roles import Role, UserRequest, role_required
from annotation.campaigns.access import campaigns_for, own_assignment_or_404
from annotation.campaigns.models import Campaign
from annotation.quality_rating.models import MODES, Trial
from annotation.quality_rating.results import RatingResults, answered, results_of
from evaluation.quality.versions import load_version
from studies.access import dataset_or_404
from studies.images.decoding import decode
from studies.images.radiograph import Radiograph
from studies.images.responses import pixels_response
from studies.tables.writing import csv_response

STILL_RATING = "You are one of its readers. Its results open once you lock your answers or it closes."


@require_safe
@role_required(Role.RADIOLOGIST)
def pixels(request: UserRequest, assignment_id: int, place: int) -> HttpResponse:
    """Addressed by the reader's case and a place on the screen, which say nothing of the method."""
    versions = get_object_or_404(Trial, case=own_assignment_or_404(request.user, assignment_id).case).versions
    if place >= len(versions):
        raise Http404
    version = versions[place]

    def load() -> Radiograph:
        return replace(load_version(version), spacing=decode(version.image.path).spacing)

    return pixels_response(version.digest + version.image.digest, load)


@role_required(Role.RESEARCHER)
def results(request: UserRequest, dataset_id: int) -> HttpResponse:
    dataset = dataset_or_404(request.user, dataset_id)
    ratings = list(_ratings_for(request.user).filter(dataset=dataset))
    asked = (rating for rating in ratings if str(rating.pk) == request.GET.get("rating"))
    rating = next(asked, ratings[0] if ratings else None)
    context: dict[str, Any] = {
        "dataset": dataset,
        "methods": dataset.quality_methods.annotate(images=Count("versions")).filter(images__gt=0).order_by("name"),
        "ratings": ratings,
        "rating": rating,
    }
    if rating and _is_still_rating(request.user, rating):
        context["withheld"] = STILL_RATING
    elif rating and (outcome := results_of(rating)):
        context |= _figures(outcome)
    return render(request, "quality_rating/results.html", context)


@role_required(Role.RESEARCHER)
def results_csv(request: UserRequest, rating_id: int) -> HttpResponse:
    rating, rows = _open_rating_or_404(request.user, rating_id), []
    if outcome := results_of(rating):
        parts = [("readers", "means", outcome.verdict.readers)] + [
            (name, part, getattr(one, part))
            for name, one in outcome.verdict.measures.items()
            for part in ("means", "within_images", "between_methods")
        ]
        rows = [[name, part, of, one.value, one.low, one.high] for name, part, own in parts for of, one in own.items()]
    return csv_response(
        f"{slugify(rating.name)}-results.csv", ("measure", "figure", "of", "value", "low", "high"), rows
    )


@role_required(Role.RESEARCHER)
def answers_csv(request: UserRequest, rating_id: int) -> HttpResponse:
    rating = _open_rating_or_404(request.user, rating_id)
    about = ("case__study__key", "case__trial__left__image__key", "reader__user__username")
    shown = ("case__trial__left__method__name", "case__trial__right__method__name")
    rows = ([*row, *given.values()] for *row, given in answered(rating).values_list(*about, *shown, "reading__answers"))
    return csv_response(f"{slugify(rating.name)}-answers.csv", ("study", "image", "reader", "a", "b", "answer"), rows)


def _figures(outcome: RatingResults) -> dict[str, Any]:
    from evaluation.charts import interval_chart

    verdict, measures = outcome.verdict, list(outcome.verdict.measures.values())
    correlations = {"Spearman": [one.within_images["spearman"] for one in measures]}
    return {
        "results": outcome,
        "measures": measures,
        "agreeing": [one.measure.title for one in measures if one.agrees],
        "disagreeing": [one.measure.title for one in measures if one.agrees is False],
        "method_rows": [
            (
                method,
                score,
                verdict.best_in_resamples[method],
                [(one.means[method], method in one.picks) for one in measures],
            )
            for method, score in verdict.readers.items()
        ],
        "charts": [
            interval_chart(
                "The readers' score of each method",
                list(verdict.readers),
                {"Readers": list(verdict.readers.values())},
                outcome.score,
            ),
            interval_chart(
                "Agreement of each measure with the readers",
                [one.measure.title for one in measures],
                correlations,
                "Spearman correlation with the readers, within images",
            ),
        ],
    }


def _ratings_for(user: User) -> QuerySet[Campaign]:
    return campaigns_for(user).filter(kind__in=MODES.values())


def _open_rating_or_404(user: User, rating_id: int) -> Campaign:
    rating = get_object_or_404(_ratings_for(user), pk=rating_id)
    if _is_still_rating(user, rating):
        raise PermissionDenied(STILL_RATING)
    return rating


def _is_still_rating(user: User, rating: Campaign) -> bool:
    """Results that move with each answer would tell a reader which method they have just seen."""
    return not (user.is_superuser or rating.closed) and rating.readers.filter(user=user, locked=None).exists()


app_name = "quality_rating"
urlpatterns = [
    path("reading/cases/<int:assignment_id>/pixels/<int:place>/", pixels, name="pixels"),
    path("datasets/<int:dataset_id>/quality/", results, name="results"),
    path("quality-ratings/<int:rating_id>/results.csv", results_csv, name="results_csv"),
    path("quality-ratings/<int:rating_id>/answers.csv", answers_csv, name="answers_csv"),
]
