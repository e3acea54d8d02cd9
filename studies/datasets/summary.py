"""What a dataset holds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import F

from studies.caching import cached, cached_for_each, count_by
from studies.datasets.models import STUDY_ATTRIBUTES
from studies.models import Dataset, Image, Report, Study
from studies.splits import Split
from studies.versions import versions_of

MOST_GROUPS = 8
UNKNOWN = "unknown"


@dataclass(frozen=True)
class Breakdown:
    name: str
    groups: list[tuple[str, int]]


def totals(dataset: Dataset) -> dict[str, int]:
    return totals_of_each([dataset])[0]


def totals_of_each(datasets: Sequence[Dataset]) -> list[dict[str, int]]:
    return list(cached_for_each("totals", datasets, _totals).values())


def _totals(dataset: Dataset) -> dict[str, int]:
    return {
        "studies": dataset.studies.count(),
        "patients": dataset.patients.count(),
        "images": Image.objects.filter(study__dataset=dataset).count(),
        "reports": Report.objects.filter(study__dataset=dataset).count(),
        "frontal": dataset.studies.exclude(frontal_image=None).count(),
    }


def breakdowns(dataset: Dataset) -> list[Breakdown]:
    """Studies by split and by each demographic that any of them states."""
    return cached_for_each("breakdowns", [dataset], _breakdowns)[dataset.pk]


def _breakdowns(dataset: Dataset) -> list[Breakdown]:
    studies = dataset.studies.all()
    splits, ages = count_by(studies, "split"), count_by(studies, F("age") / 20 * 20)
    ageless = ages.pop(None, 0)
    bands = [(Study(age=age).attribute("age"), ages[age]) for age in sorted(ages)]
    found = [
        Breakdown("Split", [(split.value, splits[split]) for split in Split]),
        Breakdown("Age", bands + [(UNKNOWN, ageless)] * bool(ageless)),
        *(
            Breakdown(name.capitalize(), _largest(count_by(studies, name)))
            for name in ("sex", "race", "insurance", "view")
        ),
    ]
    return [breakdown for breakdown in found if any(group != UNKNOWN for group, _ in breakdown.groups)]


def attributes_of(dataset: Dataset) -> list[str]:
    """What its studies can be grouped by."""
    return [*STUDY_ATTRIBUTES, *(name for name in further_columns(dataset) if name not in STUDY_ATTRIBUTES)]


def further_columns(dataset: Dataset) -> list[str]:
    """The names in its studies' `attributes`."""
    stored = dataset.studies.order_by().values_list("attributes", flat=True).distinct()
    return cached(
        ["columns", versions_of([dataset])], lambda: sorted({name for own in stored.iterator() for name in own})
    )


def _largest(counts: Counter[str]) -> list[tuple[str, int]]:
    unknown = counts.pop("", 0)
    largest = sorted(counts.items(), key=lambda group: (-group[1], group[0]))[:MOST_GROUPS]
    rest = [("all others", counts.total() - sum(count for _, count in largest)), (UNKNOWN, unknown)]
    return largest + [group for group in rest if group[1]]
