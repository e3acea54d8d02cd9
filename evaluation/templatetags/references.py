"""Results for any label sets, on any page. They leave out the studies that the page's user is blinded to."""

from collections.abc import Sequence
from typing import Any

from django import template
from django.db.models import QuerySet
from django.utils.html import format_html

from errors import UserError
from evaluation.references.agreement import Agreement
from evaluation.references.cards import card
from evaluation.references.fusion import Fusion
from evaluation.references.omissions import OmissionTable
from evaluation.references.panels import agreement_panel, fusion_panel, omission_panel
from studies.models import LabelSet, Study

register = template.Library()


@register.simple_tag(takes_context=True)
def omission_results(context: template.RequestContext, reports: LabelSet, reference: LabelSet, by: str = "") -> str:
    """Rates as a table and a chart, with the CSV and "Use these hidden rates"."""

    def panel(own: QuerySet[Study]) -> dict[str, Any]:
        return omission_panel(OmissionTable(reports, reference, own, by=by))

    return _card(context, "omissions", [reports, reference], panel, by)


@register.simple_tag(takes_context=True)
def agreement_results(context: template.RequestContext, *label_sets: LabelSet | Sequence[LabelSet]) -> str:
    """Takes label sets, lists of them, or both."""
    flat = [one for given in label_sets for one in ([given] if isinstance(given, LabelSet) else given)]
    return _card(context, "agreement", flat, lambda own: agreement_panel(Agreement(flat, own)))


@register.simple_tag(takes_context=True)
def fusion_results(
    context: template.RequestContext, readers: Sequence[LabelSet], adjudication: LabelSet | None = None
) -> str:
    """The six fusions against the adjudication, and a form that saves one."""

    def panel(own: QuerySet[Study]) -> dict[str, Any]:
        return fusion_panel(Fusion(list(readers), adjudication or None, own))

    return _card(context, "fusion", [*readers, *filter(None, [adjudication])], panel, len(readers))


def _card(context: template.RequestContext, *arguments: Any) -> str:
    request: Any = context.request
    try:
        return card(request, *arguments)
    except UserError as error:
        return format_html('<p class="notice warning">{}</p>', error)
