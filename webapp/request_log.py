"""Writes every request of a signed-in user to the access log, so that no view can forget to."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from django.apps import apps
from django.http import HttpRequest, HttpResponse
from django.urls import ResolverMatch

from accounts.log import Action, record, was_recorded_lately
from accounts.models import User
from accounts.tokens import API
from studies.models import Dataset

SUBJECTS = {
    "study_id": ("studies.Study", "dataset__name", "key"),
    "image_id": ("studies.Image", "study__dataset__name", "study__key"),
    "assignment_id": ("annotation.Assignment", "case__study__dataset__name", "case__study__key"),
    "review_id": ("reporting.Review", "dataset__name", "study__key"),
    "overread_id": ("reporting.Overread", "study__dataset__name", "study__key"),
    "dataset_id": ("studies.Dataset", "name"),
    "import_id": ("studies.Import", "dataset__name"),
    "label_set_id": ("studies.LabelSet", "dataset__name"),
    "evaluation_id": ("evaluation.Evaluation", "dataset__name"),
    "model_id": ("inference.ReportModel", "dataset__name"),
    "detector_id": ("inference.Detector", "datasets__name"),
    "pair_set_id": ("training.PairSet", "dataset__name"),
    "run_id": ("training.Run", "dataset__name"),
    "experiment_id": ("workflows.Experiment", "dataset__name"),
    "campaign_id": ("annotation.Campaign", "dataset__name"),
    "rating_id": ("annotation.Campaign", "dataset__name"),
    "job_id": ("jobs.Job", "dataset_name"),
}
"""For a parameter of a route: its model, and the way from there to the dataset's name and the study's key."""

UNLOGGED = ("accounts:session", "accounts:sign_in", "accounts:oidc_callback", "accounts:reset")
"""They show nothing, or write entries of their own."""
READING_POSTS = ("admin:launch_preview", "findings:try", "pacs:results")
"""They only look."""


def log_requests(respond: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = respond(request)
        user, match = request.user, request.resolver_match
        if isinstance(user, User) and match and match.view_name not in UNLOGGED:
            _log(user, request, match, response)
        return response

    return middleware


def _log(user: User, request: HttpRequest, match: ResolverMatch, response: HttpResponse) -> None:
    if (action := _action_of(request, match, response)) is None:
        return
    # No query, which may be a search for a patient, and no token.
    what = request.path.replace(match.kwargs["token"], "…") if "token" in match.kwargs else request.path
    is_form = action == Action.CHANGED and "Location" in response
    if is_form and (result := urlsplit(response["Location"]).path) != request.path:
        what += f" → {result}"
    # Polls and saves as one types would bury the rest.
    if (
        is_form
        or action == Action.EXPORTED
        or request.path.startswith(API)
        or not was_recorded_lately(user, action, what)
    ):
        record(user, action, what, request=request, **_subject_of(request, match))


def _action_of(request: HttpRequest, match: ResolverMatch, response: HttpResponse) -> Action | None:
    if response.status_code in (403, 404):
        return Action.REFUSED
    if response.status_code >= 400:
        return Action.REFUSED if request.path.startswith(API) else None
    if response.get("Content-Disposition", "").startswith("attachment"):
        return Action.EXPORTED
    if request.method == "POST" and match.view_name not in READING_POSTS:
        return Action.CHANGED
    return None if "Location" in response else Action.VIEWED


def _subject_of(request: HttpRequest, match: ResolverMatch) -> dict[str, Any]:
    for parameter, (model, *names) in SUBJECTS.items():
        if parameter in match.kwargs:
            row = apps.get_model(model).objects.filter(pk=match.kwargs[parameter]).values_list(*names).first()
            return dict(zip(("dataset", "study"), row or (), strict=False))
    named = getattr(request, "api_dataset", "") or request.POST.get("dataset", "")
    named = named.replace("\0", "").strip()
    return {"dataset": Dataset.objects.filter(name=named).first()} if named else {}
