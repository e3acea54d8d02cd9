from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts.models import User
from accounts.roles import Role, UserRequest, role_required
from errors import UserError
from reporting.exchange import outbox
from reporting.exchange.access import may_take_out, signed_reports_for
from reporting.exchange.exporting import FORMATS, Format
from reporting.exchange.status import exits_of, status_of
from reporting.review.models import SignedReport
from storage.paging import page_of, tally
from studies.access import dataset_or_404, identities_for
from studies.models import Dataset
from studies.tables.writing import download


@role_required(Role.CLINICIAN, Role.RESEARCHER)
def report_list(request: UserRequest, dataset_id: int) -> HttpResponse:
    dataset = dataset_or_404(request.user, dataset_id)
    reports = signed_reports_for(request.user).filter(study__dataset=dataset)
    if only_failed := "failed" in request.GET:
        reports = reports.filter(pk__in=outbox.undelivered(dataset).exclude(error="").values("report"))
    rows = reports.select_related("study__review").prefetch_related("deliveries", "addenda").order_by("-pk")
    page = page_of(request, rows)
    identities = identities_for(request.user).in_bulk([report.study_id for report in page])
    context = {
        "dataset": dataset,
        "page": page,
        "rows": [(report, identities.get(report.study_id), status_of(report)) for report in page],
        "only_failed": only_failed,
        "failed": tally(outbox.undelivered(dataset).exclude(error="")),
        "may_take_out": may_take_out(request.user, dataset),
        "obstacle": outbox.dataset_obstacle(dataset),
        "on_signing": outbox.sends_on_signing(dataset),
    }
    return render(request, "exchange/list.html", context)


@never_cache
@role_required(Role.CLINICIAN, Role.RESEARCHER)
def download_all(request: UserRequest, dataset_id: int, format: str) -> HttpResponseBase:
    dataset = dataset_or_404(request.user, dataset_id)
    _require_may_take_out(request.user, dataset)
    pieces = _format_or_404(format).zipped(signed_reports_for(request.user).filter(study__dataset=dataset))
    disposition = content_disposition_header(True, f"{slugify(dataset.name) or 'reports'}-{format}.zip")
    return StreamingHttpResponse(pieces, content_type="application/zip", headers={"Content-Disposition": disposition})


@never_cache
@role_required(Role.CLINICIAN, Role.RESEARCHER)
def download_one(request: UserRequest, study_id: int, format: str) -> HttpResponse:
    report, chosen = _report_or_404(request.user, study_id), _format_or_404(format)
    _require_may_take_out(request.user, report.study.dataset)
    name, content = chosen.file_of(report)
    return download(content, name, chosen.content_type)


@role_required(Role.CLINICIAN)
def exits(request: UserRequest, study_id: int) -> HttpResponse:
    return render(request, "exchange/exits.html", exits_of(_report_or_404(request.user, study_id), request.user))


@require_POST
@role_required(Role.CLINICIAN)
def send_one(request: UserRequest, study_id: int) -> HttpResponseBase:
    report = _report_or_404(request.user, study_id)
    try:
        outbox.post_report(report, request.user)
    except UserError as error:
        messages.error(request, str(error))
    return exits(request, study_id) if request.htmx else redirect("exchange:list", report.study.dataset_id)


@require_POST
@role_required(Role.CLINICIAN)
def send_all(request: UserRequest, dataset_id: int) -> HttpResponse:
    try:
        outbox.post_reports(dataset_or_404(request.user, dataset_id), request.user)
        messages.success(request, "The reports that were not sent yet are on their way.")
    except UserError as error:
        messages.error(request, str(error))
    return redirect("exchange:list", dataset_id)


@require_POST
@role_required(Role.CLINICIAN)
def on_signing(request: UserRequest, dataset_id: int) -> HttpResponse:
    try:
        outbox.set_send_on_signing(dataset_or_404(request.user, dataset_id), request.POST.get("send") == "on")
    except UserError as error:
        messages.error(request, str(error))
    return redirect("exchange:list", dataset_id)


def _report_or_404(user: User, study_id: int) -> SignedReport:
    return get_object_or_404(signed_reports_for(user), study=study_id)


def _format_or_404(name: str) -> Format:
    if name not in FORMATS:
        raise Http404
    return FORMATS[name]


def _require_may_take_out(user: User, dataset: Dataset) -> None:
    if not may_take_out(user, dataset):
        raise PermissionDenied("These reports name their patients, so only clinicians may download them.")


app_name = "exchange"
urlpatterns = [
    path("datasets/<int:dataset_id>/signed-reports/", report_list, name="list"),
    path("datasets/<int:dataset_id>/signed-reports/<slug:format>.zip", download_all, name="download_all"),
    path("datasets/<int:dataset_id>/signed-reports/send/", send_all, name="send_all"),
    path("datasets/<int:dataset_id>/signed-reports/on-signing/", on_signing, name="on_signing"),
    path("studies/<int:study_id>/signed-report/as/<slug:format>/", download_one, name="download"),
    path("studies/<int:study_id>/signed-report/send/", send_one, name="send"),
    path("studies/<int:study_id>/signed-report/exits/", exits, name="exits"),
]
