from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path
from django.utils.text import slugify

from accounts.roles import Role, UserRequest, role_required
from annotation.campaigns.access import campaigns_for, require_unblinded
from annotation.campaigns.researcher_views import heading, latest_change
from annotation.crossed_study.models import CrossedStudy
from errors import UserError
from studies.tables.writing import download


@role_required(Role.RESEARCHER)
def results(request: UserRequest, campaign_id: int) -> HttpResponse:
    from annotation.crossed_study.results import CrossedReadings

    study, finding = _study_and_finding(request, campaign_id)
    readings = CrossedReadings(study)
    context = heading(study) | {"version": latest_change(study), "finding": finding, "readings": readings}
    try:
        context |= readings.figures(finding)
    except UserError as error:
        context["too_few"] = str(error)
    return render(request, "crossed_study/results.html", context)


@role_required(Role.RESEARCHER)
def imrmc(request: UserRequest, campaign_id: int) -> HttpResponse:
    from annotation.crossed_study.results import CrossedReadings

    study, finding = _study_and_finding(request, campaign_id)
    table = CrossedReadings(study).table(finding)
    return download(table.for_imrmc(), f"{slugify(study.name)}-{finding}.csv", "text/csv; charset=utf-8")


def _study_and_finding(request: UserRequest, campaign_id: int) -> tuple[CrossedStudy, str]:
    study = get_object_or_404(CrossedStudy.objects.filter(pk__in=campaigns_for(request.user)), pk=campaign_id)
    require_unblinded(request.user, study)
    return study, request.GET["finding"] if request.GET.get("finding") in study.findings else study.findings[0]


app_name = "crossed_study"
urlpatterns = [
    path("crossed-studies/<int:campaign_id>/results/", results, name="results"),
    path("crossed-studies/<int:campaign_id>/imrmc.csv", imrmc, name="imrmc"),
]
