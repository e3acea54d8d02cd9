"""Putting studies on the worklist with their drafts. Whatever goes wrong, each arrives there, with the reason."""

import traceback
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

from django.db import DatabaseError, transaction

from errors import EndpointError, known_cause
from inference import registry
from inference.detectors.stored import best_detector
from inference.drafts import store_answers
from inference.guidance.guide import Guide
from inference.models import Draft, ReportModel, sources_of
from inference.study_inputs import flag_changed_inputs, inputs_of
from jobs.running import Kept, RunningJob
from reporting.drafting.waiting import obstacle
from reporting.review.enlisting import enlist
from reporting.review.job_kinds import detect_if_possible
from reporting.review.models import NoDraft
from storage.batching import batches
from studies.datasets.models import StudyQuerySet
from studies.findings import TARGET_FINDINGS
from studies.findings.store import site_vocabulary
from studies.images.screening import Screening
from studies.models import Study

if TYPE_CHECKING:
    from inference.generator import Answer, Generator

STUDIES_AT_ONCE = 16
SERVER_FAILURES_IN_A_ROW = 3


class Drafter(ExitStack):
    def __init__(self, job: RunningJob, model: ReportModel | None) -> None:
        super().__init__()
        self.job, self.model, self.kept = job, model, job.kept or self.enter_context(Kept())
        calibrated = model.calibrations.values_list("finding", flat=True) if model else ()
        self.findings = list(dict.fromkeys([*TARGET_FINDINGS, *calibrated]))
        self.guide = Guide(model) if model and model.is_guided else None
        if self.guide:
            self.findings = self.guide.preferences_needed(self.findings)
        self.outcomes: Counter[str] = Counter()
        self.breakdown = ""
        """Why the model can draft nothing at all, once that is known."""
        self._generator: Generator | None = None
        self._server_failures = 0
        self._screening = Screening()

    def draft(self, study_ids: Sequence[int]) -> None:
        done = 0
        for ids in batches(study_ids, STUDIES_AT_ONCE):
            self.job.progress("Drafting", done, len(study_ids))
            studies = Study.objects.filter(pk__in=ids).select_related("frontal_image")
            self._detect(studies)
            if self.model:
                flag_changed_inputs(self.model, ids)
            if self.guide:
                self.guide.store(ids)  # Those that have the language model's draft and their scores need no more.
            pending = [study for study in studies if not self._settle_without_writing(study)]
            if self.job.row.deaths:
                for study in pending:
                    # Should this image be what kills the process, the next attempt no longer finds it waiting.
                    enlist(study, None, NoDraft.FAILED, "the worker stopped before it was written.")
                    self._write_or_explain([study])
            elif pending:
                self._write_or_explain(pending)
            done += len(ids)
        if self._server_failures or not self.model:
            self.kept.drop("model")  # A connection that has given up stays so.
        self._screening.conclude(self.job.note)

    def _detect(self, studies: StudyQuerySet) -> None:
        """Urgency, suggestions and heat maps go by the dataset's detector, whichever model drafts, if any.

        Not after the worker has died: the image that killed it is then found by drafting one at a time.
        """
        first = studies.first()
        if first and not self.job.row.deaths and (detector := best_detector(first.dataset)):
            detect_if_possible(self.job, detector, studies)

    def _settle_without_writing(self, study: Study) -> bool:
        if no_draft := obstacle(study):
            self._enlist(study, None, no_draft)
        elif self.guide and (guided := self.guide.draft_of(study)):
            self._enlist(study, guided)
        elif self.model and self.model.backbone:
            if self._screening.passes(study):
                return False
            self._enlist(study, None, NoDraft.FAILED, self._screening.faults[study.pk])
        elif draft := study.drafts.current().filter(model=self.model).first():
            self._enlist(study, draft)
        else:
            self._enlist(study, None, NoDraft.NO_MODEL)
        return True

    def _write_or_explain(self, studies: list[Study]) -> None:
        unanswered = {study.pk: study for study in studies}
        cause = self.breakdown or self._try_to_write(unanswered)
        if len(unanswered) > 1 and not self.breakdown:
            for study in unanswered.values():  # One by one, to find the image that is at fault.
                self._write_or_explain([study])
        else:
            for study in unanswered.values():
                self._enlist(study, None, NoDraft.FAILED, cause)

    def _try_to_write(self, unanswered: dict[int, Study]) -> str:
        """Takes each study out as it gets its draft, and returns what stopped the rest."""
        assert self.model
        inputs = list(inputs_of(self.model.inputs, list(unanswered.values())).values())
        try:
            generator = self._loaded()
            if self.guide:
                self.guide.detect(self.job, Study.objects.filter(pk__in=list(unanswered)))
            for lot in generator.answer(inputs, findings=self.findings):
                for answer in lot:
                    self._store(unanswered.pop(answer.input.study_id), answer)
        except DatabaseError:
            raise
        except Exception as error:
            if (cause := known_cause(error)) is None:
                self.job.log(traceback.format_exc())
                cause = f"a fault in Overread. The log of job {self.job.row.pk} has the traceback."
            self._server_failures += isinstance(error, EndpointError)
            if self._generator is None or self._server_failures > SERVER_FAILURES_IN_A_ROW:
                self.breakdown = cause
            return cause
        self._server_failures = 0
        return ""

    def _loaded(self) -> "Generator":
        assert self.model
        if self._generator is None:
            self.job.progress("Loading the model")
            model = self.model.language_model
            key = (model.pk, model.created, site_vocabulary().as_json())
            self._generator = self.kept.get("model", key, lambda: registry.load(model))
        return self._generator

    @transaction.atomic
    def _store(self, study: Study, answer: "Answer") -> None:
        assert self.model
        store_answers(self.model.language_model, [answer])
        if self.guide is None:
            self._enlist(study, self.model.drafts.get(**sources_of(answer.input)))
            return
        self.guide.store([study.pk])
        if draft := self.guide.draft_of(study):
            self._enlist(study, draft)
        else:
            self._enlist(study, None, NoDraft.FAILED, "its image changed while it was written.")

    def _enlist(self, study: Study, draft: Draft | None, no_draft: str = "", detail: str = "") -> None:
        enlist(study, draft, no_draft, detail)
        if draft and (draft.findings or draft.impression):
            self.outcomes["drafted"] += 1
        else:
            self.outcomes["failed" if draft or no_draft == NoDraft.FAILED else "not_draftable"] += 1
