from django import template

from studies.datasets.summary import totals
from studies.models import Dataset

register = template.Library()


@register.filter
def study_count(dataset: Dataset) -> int:
    return totals(dataset)["studies"]
