from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.db.models import Exists, Min, OuterRef, Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from accounts.models import User
from annotation.campaigns.models import Campaign, Case, Kind, Reader
from annotation.campaigns.protocols import Protocol, register
from annotation.campaigns.questions import Question
from annotation.crossed_study.models import WITH, Aid, CrossedStudy
from annotation.reader_study.rubric import LIKERT, questions_on
from studies.access import blindings_of
from studies.findings.store import site_vocabulary
from studies.images.panes import HeatMap, panes_of
from studies.models import Blinding

CROSSED = "crossed_study:"
TIME_TO_CORRECT = timedelta(minutes=10)
"""After that a submitted case stays shut, or looking at it again would undo the washout."""


@register
class CrossedProtocol(Protocol):
    kind = Kind.CROSSED_STUDY
    template = "crossed_study/case.html"

    def __init__(self, campaign: Campaign) -> None:
        super().__init__(campaign)
        self.study = CrossedStudy.objects.get(pk=campaign.pk)
        self.washout = timedelta(days=self.study.washout_days) + TIME_TO_CORRECT

    def questions(self, case: Case) -> list[Question]:
        findings = (site_vocabulary()[slug] for slug in self.study.findings)
        return [question for each in findings for question in questions_on(each, list(LIKERT), graded=False)]

    def context(self, case: Case) -> dict[str, Any]:
        aid, panes = Aid.objects.filter(case=case).first(), panes_of(case.study)
        if aid and aid.heat_maps and panes:
            panes[0] = replace(panes[0], heat_maps=[HeatMap(**each) for each in aid.heat_maps])
        return {"aid": aid, "panes": panes, "flag_key": "g" if aid and aid.heat_maps else ""}

    def results_url(self) -> str:
        return reverse("crossed_study:results", args=[self.campaign.pk])

    @property
    def blinding_reason(self) -> str:
        return f"{CROSSED}{self.campaign.pk}"

    def barring(self, user: User) -> QuerySet[Blinding]:
        return blindings_of(user).exclude(reason__startswith=CROSSED)

    def in_order(self, reader: Reader, cases: list[int]) -> list[int]:
        """Two sessions, each with one half of the studies aided and the other not.

        From reader to reader the halves change places, and so does the condition that a session opens with.
        """
        number = self.campaign.readers.filter(pk__lt=reader.pk).count()
        rows = self.campaign.cases.order_by("pk").values_list("pk", "stratum", "wave")
        places = {}
        for pk, condition, half in rows:
            aided = condition == WITH
            session = (half + aided + number) % 2
            places[pk] = session, (aided + session + number // 2) % 2
        return sorted(super().in_order(reader, cases), key=places.__getitem__)

    def closed_to(self, reader: Reader) -> Q:
        now = timezone.now()
        first = reader.assignments.filter(case__study=OuterRef("case__study"), position__lt=OuterRef("position"))
        washing_out = first.exclude(reading__created__lte=now - self.washout)
        return Q(Exists(washing_out)) | Q(done=True, reading__created__lt=now - TIME_TO_CORRECT)

    def remark_on(self, reader: Reader) -> str:
        unread = reader.assignments.filter(reading=None).values("case__study")
        waiting = reader.assignments.filter(case__study__in=unread, reading__created__gt=timezone.now() - self.washout)
        if not reader.may_answer or not (read := waiting.aggregate(first=Min("reading__created"))["first"]):
            return ""
        opens = timezone.localtime(read + self.washout)
        return f"Each case is read twice. The next repeat opens on {opens:%-d %b at %H:%M}."
