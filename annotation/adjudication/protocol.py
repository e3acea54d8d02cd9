import json
from dataclasses import asdict
from typing import Any

from annotation.campaigns.marks import MARKS, parse_marks
from annotation.campaigns.models import Assignment, Campaign, Case, Kind
from annotation.campaigns.protocols import Protocol, register
from annotation.campaigns.questions import Answers, Question
from annotation.reader_study.protocol import ReaderStudyProtocol
from annotation.reader_study.publishing import ADJUDICATED, label_set_of, publish
from annotation.reader_study.rubric import IMAGE_LABELS, TEXT_LABELS, marks_on, questions_on
from annotation.reader_study.tally import counted_readers, tally
from studies.findings.store import site_vocabulary


@register
class AdjudicationProtocol(Protocol):
    kind = Kind.ADJUDICATION
    template = "reader_study/case.html"
    passes_on_skipped = True

    def __init__(self, campaign: Campaign) -> None:
        super().__init__(campaign)
        self.parent = ReaderStudyProtocol(Campaign.objects.get(adjudication=campaign))
        self.reader_study = self.parent.reader_study

    @property
    def shows_image(self) -> bool:
        return self.parent.shows_image

    def questions(self, case: Case) -> list[Question]:
        read, scale = self._readings(case), IMAGE_LABELS if self.shows_image else TEXT_LABELS
        findings, asked = [site_vocabulary()[slug] for slug in case.disputed], {"sided": self.reader_study.asks_side}
        ratings = (
            questions_on(each, scale, graded=self.shows_image, hint=_said(read, each.slug), **asked)
            for each in findings
        )
        marked = [site_vocabulary()[slug] for slug in self.reader_study.findings]
        return [*(question for rating in ratings for question in rating), *[marks_on(marked)] * self.shows_image]

    def context(self, case: Case) -> dict[str, Any]:
        """The readers' marks, in an order that does not say whose they are."""
        marks = (asdict(mark) for each in self._readings(case).values() for mark in parse_marks(each.get(MARKS, "")))
        return {"marking": self.shows_image, "given_marks": json.dumps(sorted(marks, key=str))}

    def _readings(self, case: Case) -> dict[int, Answers]:
        as_read = self.reader_study.cases.filter(study=case.study_id)
        return tally(self.reader_study, as_read, counted_readers(self.reader_study))[0].answers

    def results_url(self) -> str:
        return self.parent.results_url()

    def after_reading(self, assignment: Assignment) -> None:
        cases = self.reader_study.cases.all()
        is_first = label_set_of(self.reader_study, ADJUDICATED) is None
        publish(self.reader_study, cases if is_first else cases.filter(study=assignment.case.study_id), changed=[])


def _said(readings: dict[int, Answers], finding: str) -> str:
    """Sorted, so that not even their order says who gave which."""
    said = (
        ", ".join(
            filter(
                None,
                (
                    answers[finding].replace("_", " "),
                    *(answers.get(f"{finding}_{each}") for each in ("severity", "side")),
                ),
            )
        )
        for answers in readings.values()
    )
    return "\n".join(f"A reader: {answer}" for answer in sorted(said))
