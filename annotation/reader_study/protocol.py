from typing import Any

from django.db.models import QuerySet
from django.urls import reverse

from accounts.models import User
from annotation.campaigns.models import Assignment, Campaign, Case, Kind
from annotation.campaigns.protocols import Protocol, register
from annotation.campaigns.questions import Question
from annotation.qualification.practice import has_passed
from annotation.reader_study.measuring import go_on
from annotation.reader_study.models import Judged, ReaderStudy
from annotation.reader_study.publishing import publish
from annotation.reader_study.rubric import LIKERT, TEXT_LABELS, WRITTEN_REPORT, marks_on, questions_on
from annotation.reader_study.tally import counted_readers
from studies.access import blindings_of
from studies.findings.store import site_vocabulary
from studies.models import Blinding

TEXT_STUDY = "text_study:"


@register
class ReaderStudyProtocol(Protocol):
    kind = Kind.READER_STUDY
    template = "reader_study/case.html"

    def __init__(self, campaign: Campaign) -> None:
        super().__init__(campaign)
        self.reader_study = ReaderStudy.objects.select_related("dataset").get(pk=campaign.pk)

    @property
    def shows_image(self) -> bool:
        return self.reader_study.judged == Judged.IMAGE

    def questions(self, case: Case) -> list[Question]:
        study, scale = self.reader_study, list(LIKERT) if self.shows_image else TEXT_LABELS
        findings = [site_vocabulary()[slug] for slug in study.findings]
        return [
            *(
                one
                for each in findings
                for one in questions_on(each, scale, graded=self.shows_image, sided=study.asks_side)
            ),
            *(own.as_question() for own in study.own_questions.all()),
            *WRITTEN_REPORT * case.needs_report,
            *[marks_on(findings)] * self.shows_image,
        ]

    def context(self, case: Case) -> dict[str, Any]:
        return {"marking": self.shows_image}

    def qualification_for(self, user: User) -> Campaign | None:
        practice = Campaign.objects.filter(qualifies_for=self.campaign).first()
        return None if practice is None or has_passed(practice, user, self.reader_study.pass_mark) else practice

    def void_readers(self) -> list[int]:
        locked = list(self.reader_study.readers.exclude(locked=None).values_list("pk", flat=True))
        return sorted({*locked} - {each.pk for each in counted_readers(self.reader_study)}) if locked else []

    def results_url(self) -> str:
        return reverse("reader_study:results", args=[self.reader_study.pk])

    @property
    def blinding_reason(self) -> str:
        return f"reader_study:{self.reader_study.pk}" if self.shows_image else f"{TEXT_STUDY}{self.reader_study.pk}"

    def barring(self, user: User) -> QuerySet[Blinding]:
        """An image gives nothing away. A report's text does, but not to someone who is only asked about the text."""
        return (
            Blinding.objects.none() if self.shows_image else blindings_of(user).exclude(reason__startswith=TEXT_STUDY)
        )

    def after_reading(self, assignment: Assignment) -> None:
        reader = assignment.reader
        # Near the threshold, one reading decides whether all of this reader's others count.
        made = reader.assignments.filter(reading__skipped=False)[: self.reader_study.fewest_readings + 1].count()
        near_threshold = 0 <= self.reader_study.fewest_readings - made <= 1
        changed = (
            reader.assignments.exclude(reading=None) if near_threshold else reader.assignments.filter(pk=assignment.pk)
        )
        publish(self.reader_study, Case.objects.filter(pk__in=changed.values("case")), changed=[reader])
        go_on(self.reader_study)

    def after_change(self) -> None:
        self.reader_study.refresh_from_db(fields=["closed"])
        publish(self.reader_study, self.reader_study.cases.all())
        go_on(self.reader_study)
