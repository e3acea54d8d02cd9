from typing import Any

from django import template

from reporting.exchange.models import Delivery
from reporting.exchange.outbox import sends_on_signing, study_obstacle
from reporting.exchange.status import exits_of
from reporting.review.models import SignedReport
from studies.models import Study

register = template.Library()


@register.simple_tag
def pacs_notice(study: Study) -> str:
    """What a clinician is told before signing."""
    if obstacle := study_obstacle(study):
        return f"This report cannot go to the PACS. {obstacle}"
    if sends_on_signing(study.dataset) or Delivery.objects.filter(report__study=study).exists():
        return "Signing stores this report in the PACS, under its study."
    return "Once it is signed, you can send this report to the PACS."


@register.inclusion_tag("exchange/exits.html", takes_context=True)
def report_exits(context: template.Context, report: SignedReport) -> dict[str, Any]:
    return exits_of(report, context["user"])
