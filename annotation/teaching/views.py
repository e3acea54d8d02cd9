"""One page for the round: choose, read, train again, compare."""

from collections import defaultdict
from typing import Any

from django.contrib import messages
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from accounts.roles import Role, UserRequest, role_required
from annotation.reader_study.models import Purpose, ReaderStudy
from errors import UserError
from evaluation.estimates import Estimate
from inference.detectors.stored import detectors_for
from jobs.models import ACTIVE, State
from studies.access import dataset_or_404, is_blinded_in, jobs_for
from training.detectors.requests import DetectorRequest
from training.teaching.requests import ReplayRequest, TeachingRequest


@role_required(Role.RESEARCHER)
def teaching(request: UserRequest, dataset_id: int) -> HttpResponse:
    from annotation.teaching import rounds

    dataset = dataset_or_404(request.user, dataset_id)
    chain = rounds.lineage_of(dataset, detectors_for(request.user))
    studies = ReaderStudy.objects.filter(dataset=dataset, purpose=Purpose.TEACH).annotate(
        assigned=Count("cases__assignments"), submitted=Count("cases__assignments__reading")
    )
    jobs = jobs_for(request.user).filter(dataset_name=dataset.name)
    context: dict[str, Any] = {
        "dataset": dataset,
        "detector": chain[-1] if chain else None,
        "studies": studies.order_by("-pk")[:5],
        "training": jobs.filter(kind=DetectorRequest.kind, state__in=ACTIVE).first(),
        "withheld": is_blinded_in(request.user, dataset.name),
    }
    if not context["withheld"]:
        context |= {"unlearned": chain and rounds.unlearned(chain[-1]), "reference": chain and rounds.judge_of(dataset)}
        if context["reference"]:
            context["rounds"] = done = rounds.rounds_of(dataset, chain, context["reference"])
            points: dict[str, list[tuple[float, Estimate]]] = {
                "readings": [(each.readings, each.auc) for each in done],
                "minutes spent": [(each.minutes, each.auc) for each in done],
            }
            context["charts"] = [rounds.skill_chart(axis, {"": own}) for axis, own in points.items() if done[1:]]
        if replay := jobs.filter(kind=ReplayRequest.kind, state=State.DONE).order_by("-pk").first():
            curves = defaultdict(list)
            for each in replay.result["curve"]:
                curves[f"{each['choice']} cases"].append((each["readings"], Estimate(**each["auc"])))
            context |= {"replay": replay, "foreseen": rounds.skill_chart("readings", curves)}
    return render(request, "teaching/teaching.html", context)


@require_POST
@role_required(Role.RESEARCHER)
def train_again(request: UserRequest, dataset_id: int) -> HttpResponse:
    from annotation.teaching.rounds import lineage_of

    dataset = dataset_or_404(request.user, dataset_id)
    try:
        for detector in lineage_of(dataset, detectors_for(request.user))[-1:]:
            TeachingRequest(detector=detector).submit(request.user)
    except UserError as error:
        messages.error(request, str(error))
    return redirect("teaching:teaching", dataset.pk)


app_name = "teaching"
urlpatterns = [
    path("datasets/<int:dataset_id>/teaching/", teaching, name="teaching"),
    path("datasets/<int:dataset_id>/teaching/train/", train_again, name="train_again"),
]
