from django.urls import reverse

from annotation.campaigns.membership import add_readers
from annotation.campaigns.models import Assignment, Campaign, Case, Kind, Reader
from annotation.campaigns.protocols import Protocol, register
from annotation.campaigns.questions import Question
from annotation.qualification.practice import has_passed, share_right
from annotation.reader_study.models import ReaderStudy
from annotation.reader_study.rubric import LIKERT, questions_on
from studies.findings.store import site_vocabulary


@register
class QualificationProtocol(Protocol):
    kind = Kind.QUALIFICATION
    template = "reader_study/practice.html"
    shows_solution = True

    def __init__(self, campaign: Campaign) -> None:
        super().__init__(campaign)
        self.reader_study = ReaderStudy.objects.get(qualification=campaign)

    def questions(self, case: Case) -> list[Question]:
        findings = (site_vocabulary()[slug] for slug in self.reader_study.findings if slug in case.known)
        return [question for each in findings for question in questions_on(each, list(LIKERT), graded=False)]

    def results_url(self) -> str:
        return reverse("reader_study:results", args=[self.reader_study.pk])

    def remark_on(self, reader: Reader) -> str:
        share, needed = share_right(self.campaign, reader.user), self.reader_study.pass_mark
        if share is None:
            return f"{self.reader_study} opens once {needed:.0%} of these answers are right."
        return f"{'Passed' if share >= needed else 'Not passed'}: {share:.0%} right, and {needed:.0%} are needed."

    def after_reading(self, assignment: Assignment) -> None:
        if has_passed(self.campaign, assignment.reader.user, self.reader_study.pass_mark):
            add_readers(self.reader_study, [assignment.reader.user])
