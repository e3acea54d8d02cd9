"""What became of each case of a reader study, and what readers said to its own questions."""

from collections import Counter
from collections.abc import Sequence
from statistics import median
from textwrap import shorten

from annotation.adjudication.queue import decisions_on
from annotation.campaigns.models import Assignment
from annotation.campaigns.questions import Form
from annotation.reader_study.models import ReaderStudy
from annotation.reader_study.rubric import adjudicated, disputed
from annotation.reader_study.tally import Tally, fewest_opinions
from studies.models import Study


def fates_of(reader_study: ReaderStudy, tallies: Sequence[Tally]) -> dict[str, list[Study]]:
    """Every case is under one heading. Only the first two are in the adjudicated labels."""
    adjudication, enough = reader_study.adjudication, fewest_opinions(reader_study)
    decisions = decisions_on(reader_study, reader_study.cases.all())
    queued = set(adjudication.cases.values_list("study", flat=True))
    held = Assignment.objects.filter(case__campaign=adjudication)
    skipped = set(held.filter(reading__skipped=True).values_list("case__study", flat=True))
    skipped -= set(held.filter(reading=None, reader__locked=None).values_list("case__study", flat=True))

    def fate(item: Tally) -> str:
        study, opinions = item.case.study_id, list(item.opinions.values())
        if item.awaited:
            return "Waiting for a reader"
        if len(opinions) < max(1, enough):
            return "One counted reading only" if opinions else "Skipped" if item.skipped else "No counted reading"
        if not disputed(opinions, reader_study.findings):
            return "Agreed"
        if adjudicated(opinions, decisions.get(study, {}), reader_study.findings):
            return "Adjudicated"
        if adjudication.closed:
            return "Disputed, and adjudication has closed" if study in queued else "Disputed after adjudication closed"
        return "Skipped by the adjudicator: add another" if study in skipped else "Waiting for an adjudicator"

    fates: dict[str, list[Study]] = {"Agreed": [], "Adjudicated": []}
    for item in tallies:
        fates.setdefault(fate(item), []).append(item.case.study)
    return fates


def own_answers(reader_study: ReaderStudy, tallies: Sequence[Tally]) -> list[tuple[str, int, str]]:
    """Each question, how many answered it, and what they said."""
    rows = []
    for question in reader_study.own_questions.all():
        given = [answer for item in tallies for each in item.answers.values() if (answer := each.get(question.name))]
        if question.form == Form.NUMBER and (numbers := sorted(map(float, given))):
            summary = f"median {median(numbers):g}, from {numbers[0]:g} to {numbers[-1]:g}"
        else:
            summary = " · ".join(f"{shorten(answer, 60)} ({count})" for answer, count in Counter(given).most_common(9))
        rows.append((question.text, len(given), summary))
    return rows
