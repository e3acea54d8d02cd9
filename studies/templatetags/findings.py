from django import template

from studies.findings import Label, Subtype
from studies.findings.store import site_vocabulary
from studies.models import StudyLabels

register = template.Library()


@register.filter
def finding(slug: str) -> str:
    """The name of a finding or a subtype."""
    return site_vocabulary().name(slug)


@register.filter
def stated(row: StudyLabels) -> str:
    """What a label set's row calls present or uncertain, in words."""
    subtypes = [Subtype.parse(slug) for slug in row.subtypes]
    names = [
        site_vocabulary().name(subtype) + (" (uncertain)" if label == Label.UNCERTAIN else "")
        for slug, label in row.labels.items()
        if label != Label.ABSENT
        for subtype in [each for each in subtypes if each.finding == slug] or [Subtype(slug)]
    ]
    return "; ".join(names) or "Nothing stated"
