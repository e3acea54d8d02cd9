"""What a dataset holds, from the stored counts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from studies.counted import IMAGES, PATIENTS, REPORTS, STUDIES
from studies.datasets.models import STUDY_ATTRIBUTES
from studies.models import Dataset, Study
from studies.splits import Split

MOST_GROUPS = 8
UNKNOWN = "unknown"


@dataclass(frozen=True)
class Breakdown:
    name: str
    groups: list[tuple[str, int]]


def totals(dataset: Dataset) -> dict[str, int]:
    return totals_of_each([dataset])[0]


def totals_of_each(datasets: Sequence[Dataset]) -> list[dict[str, int]]:
    tables = {"studies": STUDIES, "patients": PATIENTS, "images": IMAGES, "reports": REPORTS}
    counts = {name: counted.of_each(datasets) for name, counted in tables.items()}
    return [
        {name: own[dataset.pk].total for name, own in counts.items()}
        | {"frontal": counts["studies"][dataset.pk]["frontal"].total()}
        for dataset in datasets
    ]


def breakdowns(dataset: Dataset) -> list[Breakdown]:
    """Studies by split and by each demographic that any of them states."""
    counts = STUDIES.of(dataset)
    bands = [(Study(age=age).attribute("age"), counts["age"][str(age)]) for age in sorted(map(int, counts["age"]))]
    ageless = counts.total - counts["age"].total()
    found = [
        Breakdown("Split", [(split.value, counts["split"][split]) for split in Split]),
        Breakdown("Age", bands + [(UNKNOWN, ageless)] * bool(ageless)),
        *(Breakdown(name.capitalize(), _largest(counts[name])) for name in ("sex", "race", "insurance", "view")),
    ]
    return [breakdown for breakdown in found if any(group != UNKNOWN for group, _ in breakdown.groups)]


def attributes_of(dataset: Dataset) -> list[str]:
    """What its studies can be grouped by."""
    return [*STUDY_ATTRIBUTES, *sorted(STUDIES.of(dataset)["attribute"].keys() - set(STUDY_ATTRIBUTES))]


def _largest(counts: Counter[str]) -> list[tuple[str, int]]:
    unknown = counts.pop("", 0)
    largest = counts.most_common(MOST_GROUPS)
    rest = [("all others", counts.total() - sum(count for _, count in largest)), (UNKNOWN, unknown)]
    return largest + [group for group in rest if group[1]]
