from dataclasses import replace

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path

from accounts.roles import Role, UserRequest, role_required
from errors import UserError
from evaluation.calibration.heat_maps import heat_maps_of
from inference.best_scores import BestScores
from inference.models import active_model
from reporting.live_overread.models import VERDICTS, OverreadQueue
from reporting.live_overread.verdicts import give_verdict, overreads_for, waiting_for, yields_of
from studies.access import dataset_or_404, identities_for
from studies.images.panes import panes_of

MOST_LISTED = 200


@role_required(Role.CLINICIAN)
def queue(request: UserRequest) -> HttpResponse:
    waiting = list(waiting_for(request.user).select_related("study__patient")[:MOST_LISTED])
    identities = identities_for(request.user).in_bulk([each.study_id for each in waiting])
    context = {"rows": [(each, identities.get(each.study_id)) for each in waiting]}
    return render(request, "live_overread/queue.html", context)


@role_required(Role.CLINICIAN)
def overread(request: UserRequest, overread_id: int) -> HttpResponse:
    found = get_object_or_404(overreads_for(request.user).select_related("study__report"), pk=overread_id)
    if request.method == "POST":
        try:
            give_verdict(found, request.user, request.POST.get("verdict", ""))
        except UserError as error:
            messages.error(request, str(error))
        return redirect(waiting_for(request.user).first() or "live_overread:queue")
    study, panes = found.study, panes_of(found.study)
    if study.frontal_image_id:
        heat_maps = heat_maps_of(study, BestScores.at_hand(study.dataset, active_model(study.dataset)))
        panes[0] = replace(panes[0], heat_maps=heat_maps)
    identity = identities_for(request.user).filter(study=study).first()
    context = {"overread": found, "study": study, "identity": identity, "panes": panes, "verdicts": VERDICTS}
    return render(request, "live_overread/overread.html", context)


@role_required(Role.CLINICIAN, Role.RESEARCHER)
def yields(request: UserRequest, dataset_id: int) -> HttpResponse:
    dataset = dataset_or_404(request.user, dataset_id)
    queue = OverreadQueue.objects.filter(dataset=dataset).first() or OverreadQueue()
    context = {"dataset": dataset, "queue": queue, "yields": yields_of(dataset, request.user)}
    return render(request, "live_overread/yields.html", context)


app_name = "live_overread"
urlpatterns = [
    path("overreads/", queue, name="queue"),
    path("overreads/<int:overread_id>/", overread, name="overread"),
    path("datasets/<int:dataset_id>/live-overread/", yields, name="yields"),
]
