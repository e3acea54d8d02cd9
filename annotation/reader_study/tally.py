"""The readings of a reader study that count."""

from dataclasses import dataclass, field

from django.db.models import OuterRef, QuerySet, Subquery

from annotation.campaigns.models import Assignment, Case, Reader
from annotation.campaigns.questions import Answers
from annotation.reader_study.models import ReaderStudy
from annotation.reader_study.rubric import Opinion, opinion_of


@dataclass
class Tally:
    """Of one case."""

    case: Case
    answers: dict[int, Answers] = field(default_factory=dict)
    opinions: dict[int, Opinion] = field(default_factory=dict)
    """Both by reader."""
    awaited: bool = False
    """A reader has yet to submit it."""


def counted_readers(reader_study: ReaderStudy) -> list[Reader]:
    """Each one's readings are counted only as far as the threshold."""
    read = Assignment.objects.filter(reader=OuterRef("pk"), reading__skipped=False).values("pk")
    deciding = Subquery(read[reader_study.fewest_readings - 1 : reader_study.fewest_readings])
    return list(reader_study.readers.alias(deciding=deciding).filter(deciding__isnull=False).select_related("user"))


def tally(reader_study: ReaderStudy, cases: QuerySet[Case], readers: list[Reader]) -> list[Tally]:
    tallies = {case.pk: Tally(case) for case in cases}
    counted = {reader.pk for reader in readers}
    columns = ("case", "reader", "reader__locked", "reading__skipped", "reading__answers")
    for case, reader, locked, skipped, answers in Assignment.objects.filter(case__in=cases).values_list(*columns):
        if answers is None:
            tallies[case].awaited |= not (locked or reader_study.closed)
        elif reader in counted and not skipped:
            tallies[case].answers[reader] = answers
            tallies[case].opinions[reader] = opinion_of(answers, reader_study.findings)
    return list(tallies.values())
