from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import median

from annotation.campaigns.models import Assignment, Campaign, Reader, Reading
from annotation.campaigns.protocols import protocol_of
from studies.models import Study


@dataclass(frozen=True)
class ReaderProgress:
    reader: Reader
    assigned: int
    submitted: int
    median_seconds: float | None
    """Up to a case's first submission, so that revising does not count."""
    remark: str


def progress_of(campaign: Campaign) -> list[ReaderProgress]:
    assigned = Counter(Assignment.objects.filter(reader__campaign=campaign).values_list("reader", flat=True))
    times = defaultdict(list)
    first_readings = Reading.objects.filter(assignment__reader__campaign=campaign, revision=1)
    for reader_id, seconds in first_readings.values_list("assignment__reader", "seconds"):
        times[reader_id].append(seconds)
    protocol = protocol_of(campaign)
    return [
        ReaderProgress(reader, assigned[reader.pk], len(own), median(own) if own else None, protocol.remark_on(reader))
        for reader in campaign.readers.select_related("user")
        for own in [times[reader.pk]]
    ]


def unanswered(campaign: Campaign) -> dict[str, list[Study]]:
    """The cases that nobody has answered, by what became of them."""
    cases = campaign.cases.exclude(assignments__reading__skipped=False).select_related("study").order_by("pk")
    skipped = set(campaign.cases.filter(assignments__reading__skipped=True).values_list("pk", flat=True))
    fates = defaultdict(list)
    for case in cases:
        fates["Skipped" if case.pk in skipped else "Never read" if campaign.closed else "Not read yet"].append(
            case.study
        )
    return dict(fates)
