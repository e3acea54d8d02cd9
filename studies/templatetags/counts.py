from django import template

from studies.counted import STUDIES
from studies.models import Dataset

register = template.Library()


@register.filter
def study_count(dataset: Dataset) -> int:
    return STUDIES.of(dataset).total
