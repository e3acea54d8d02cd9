from typing import Any

from django import template

from reporting.exchange.outbox import signing_sends, study_obstacle, where_to
from reporting.exchange.status import exits_of
from reporting.review.models import SignedReport
from studies.models import Study

register = template.Library()


register.simple_tag(where_to)


@register.simple_tag
def pacs_notice(study: Study) -> str:
    """What a clinician is told before signing."""
    if obstacle := study_obstacle(study):
        return f"This report cannot go to {where_to()}. {obstacle}"
    if signing_sends(study):
        return f"Signing stores this report in {where_to()}, under its study."
    return f"Once it is signed, you can send this report to {where_to()}."


@register.inclusion_tag("exchange/exits.html", takes_context=True)
def report_exits(context: template.Context, report: SignedReport) -> dict[str, Any]:
    return exits_of(report, context["user"])
