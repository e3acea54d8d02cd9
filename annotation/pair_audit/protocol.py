from typing import Any

from django.urls import reverse

from annotation.campaigns.models import Assignment, Case, Kind
from annotation.campaigns.protocols import Protocol, register
from annotation.campaigns.questions import Question
from annotation.pair_audit.rubric import NOTES, QUESTIONS, USABLE
from studies.models import SignedText
from studies.reports.differences import word_differences
from training.models import Pair


@register
class PairAuditProtocol(Protocol):
    kind = Kind.PAIR_AUDIT
    template = "pair_audit/case.html"
    passes_on_skipped = True

    def questions(self, case: Case) -> list[Question]:
        return [*QUESTIONS, NOTES]

    def results_url(self) -> str:
        return reverse("pair_audit:results", args=[self.campaign.pk])

    def context(self, case: Case) -> dict[str, Any]:
        pair = Pair.objects.get(cases=case)
        signed = (
            SignedText.objects.filter(study=pair.study_id).first() if pair.pair_set.label_set.draft_in_view else None
        )
        return {"pair": pair, "passages": word_differences(pair.chosen, pair.rejected), "signed": signed}

    def after_reading(self, assignment: Assignment) -> None:
        """One standing “no”, in any audit, keeps a pair out of training."""
        pair = Pair.objects.select_for_update().get(cases=assignment.case)
        refused = Assignment.objects.filter(case__pair=pair, **{f"reading__answers__{USABLE}": "no"}).exists()
        Pair.objects.filter(pk=pair.pk).update(usable=not refused)
