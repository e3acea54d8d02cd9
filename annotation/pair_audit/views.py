from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils.text import slugify

from accounts.roles import Role, UserRequest, role_required
from annotation.campaigns.access import campaign_or_404, require_unblinded
from annotation.campaigns.models import Kind
from annotation.campaigns.progress import unanswered
from annotation.campaigns.researcher_views import heading, latest_change
from annotation.pair_audit.results import audit_table, verdicts_of
from annotation.pair_audit.rubric import NOTES, USABLE
from studies.tables.writing import csv_response
from training.models import PairSet


@role_required(Role.RESEARCHER)
def results(request: UserRequest, campaign_id: int) -> HttpResponse:
    audit = campaign_or_404(request.user, campaign_id, kind=Kind.PAIR_AUDIT)
    require_unblinded(request.user, audit)
    verdicts = verdicts_of(audit)
    context = heading(audit) | {
        "version": latest_change(audit),
        "pair_set": PairSet.objects.filter(pairs__cases__campaign=audit).first(),
        "fates": unanswered(audit),
        "groups": audit_table(verdicts),
        "remarks": [one for one in verdicts if NOTES.name in one.answers or one.answers.get(USABLE) == "no"],
        "unusable": audit.cases.filter(pair__usable=False).count(),
    }
    return render(request, "pair_audit/results.html", context)


@role_required(Role.RESEARCHER)
def results_csv(request: UserRequest, campaign_id: int) -> HttpResponse:
    audit = campaign_or_404(request.user, campaign_id, kind=Kind.PAIR_AUDIT)
    require_unblinded(request.user, audit)
    rows = (
        [group.name, row.question.name, row.answered, row.yes, row.unsure, row.no, rate.value, rate.low, rate.high]
        for group in audit_table(verdicts_of(audit))
        for row in group.rows
        for rate in [row.rate]
    )
    header = ("group", "question", "answered", "yes", "unsure", "no", "rate", "low", "high")
    return csv_response(f"{slugify(audit.name)}-results.csv", header, rows)


app_name = "pair_audit"
urlpatterns = [
    path("pair-audits/<int:campaign_id>/results/", results, name="results"),
    path("pair-audits/<int:campaign_id>/results.csv", results_csv, name="results_csv"),
]
