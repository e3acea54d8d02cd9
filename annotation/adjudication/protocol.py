from annotation.campaigns.models import Assignment, Campaign, Case, Kind
from annotation.campaigns.protocols import Protocol, register
from annotation.campaigns.questions import Answers, Question
from annotation.reader_study.protocol import ReaderStudyProtocol
from annotation.reader_study.publishing import ADJUDICATED, label_set_of, publish
from annotation.reader_study.rubric import IMAGE_LABELS, TEXT_LABELS, questions_on
from annotation.reader_study.tally import counted_readers, tally
from studies.findings.store import site_vocabulary


@register
class AdjudicationProtocol(Protocol):
    kind = Kind.ADJUDICATION
    template = "reader_study/case.html"

    def __init__(self, campaign: Campaign) -> None:
        super().__init__(campaign)
        self.parent = ReaderStudyProtocol(Campaign.objects.get(adjudication=campaign))
        self.reader_study = self.parent.reader_study

    @property
    def shows_image(self) -> bool:
        return self.parent.shows_image

    def questions(self, case: Case) -> list[Question]:
        as_read = self.reader_study.cases.filter(study=case.study_id)
        (read,) = tally(self.reader_study, as_read, counted_readers(self.reader_study))
        scale = IMAGE_LABELS if self.shows_image else TEXT_LABELS
        return [
            question
            for finding in case.disputed
            for question in questions_on(
                site_vocabulary()[finding], scale, graded=self.shows_image, hint=_said(read.answers, finding)
            )
        ]

    def results_url(self) -> str:
        return self.parent.results_url()

    def after_reading(self, assignment: Assignment) -> None:
        cases = self.reader_study.cases.all()
        is_first = label_set_of(self.reader_study, ADJUDICATED) is None
        publish(self.reader_study, cases if is_first else cases.filter(study=assignment.case.study_id), changed=[])


def _said(readings: dict[int, Answers], finding: str) -> str:
    """Sorted, so that not even their order says who gave which."""
    said = (
        ", ".join(filter(None, (answers[finding].replace("_", " "), answers.get(f"{finding}_severity"))))
        for answers in readings.values()
    )
    return "\n".join(f"A reader: {answer}" for answer in sorted(said))
