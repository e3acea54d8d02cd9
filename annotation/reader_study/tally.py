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
    """A reader has yet to submit it, or to read enough others to count."""
    skipped: bool = False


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
        elif skipped:
            tallies[case].skipped = True
        elif reader not in counted:
            tallies[case].awaited |= not (locked or reader_study.closed)
        else:
            tallies[case].answers[reader] = answers
            tallies[case].opinions[reader] = opinion_of(answers, reader_study.findings)
    return list(tallies.values())


def fewest_opinions(reader_study: ReaderStudy) -> int:
    """For a case to count as agreed. One reader's opinion is no agreement, unless one was all that was asked for."""
    return min(2, reader_study.readers_per_case or reader_study.readers.count())
