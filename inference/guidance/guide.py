"""From a language model's stored drafts and the scores of the same images to a guided model's drafts."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from django.db import transaction
from django.db.models import QuerySet

from inference.detectors.detecting import detect_studies
from inference.guidance.editing import Phrases, guided_draft
from inference.guidance.points import digest_of
from inference.models import Draft, ReportModel, sources_of, store_drafts, store_preferences
from inference.responses import Response
from inference.study_inputs import each_input
from jobs.running import RunningJob
from studies.datasets.models import StudyQuerySet
from studies.derived import frontal_digest
from studies.findings import Subtype
from studies.findings.store import site_vocabulary
from studies.models import Study


class Guide:
    """A guided model at the operating points that it has now.

    Its stored preferences are the scores that it goes by: the detector's where it has skill, and the language
    model's for the rest.
    """

    def __init__(self, model: ReportModel) -> None:
        self.model, self.detector, self.vocabulary = model, model.detector, site_vocabulary()
        self.points = list(model.calibrations.filter(skilled=True))
        self.detected = [point.finding for point in self.points] if self.detector else []
        self.digest, self.phrases = digest_of(self.points), Phrases(**model.lineage["phrases"])
        self._edited = lru_cache(maxsize=1000)(self._edit)  # A small model writes few different drafts.

    def preferences_needed(self, findings: Sequence[str]) -> list[str]:
        """Of the language model, to score these findings and to decide on those that have operating points."""
        wanted = dict.fromkeys([*findings, *(point.finding for point in self.points)])
        return [finding for finding in wanted if finding not in self.detected]

    def detect(self, job: RunningJob, studies: StudyQuerySet) -> None:
        if self.detector:
            detect_studies(job, self.detector, studies)

    def store(self, study_ids: Sequence[int], drafts: bool = True) -> None:
        """For those of the studies whose present image has its scores and, for a draft, the language model's."""
        language_model, among = self.model.language_model, {"study__in": study_ids}
        sources = {shown.study_id: sources_of(shown) for shown in each_input(self.model.inputs, study_ids)}
        scores = {
            pk: {finding: score for finding, score in own.items() if finding not in self.detected}
            for pk, own in language_model.preferences.current().filter(**among).values_list("study", "scores")
        }
        guesses: dict[int, dict[str, str]] = {}
        for each in self.detector.detections.current().filter(**among).defer("heat_maps") if self.detector else ():
            scores.setdefault(each.study_id, {}).update({finding: each.scores[finding] for finding in self.detected})
            guesses[each.study_id] = each.subtypes
        drafted = self._drafts().filter(**among).values("study")
        written = language_model.drafts.current().filter(**among).exclude(study__in=drafted) if drafts else ()
        guided = [
            (
                sources[draft.study_id] | {"seen": draft.seen, "prior_id": draft.prior_id},
                self._guided(draft, own, guesses.get(draft.study_id, {})),
            )
            for draft in written
            if draft.study_id in sources
            and (own := scores.get(draft.study_id, {})).keys() >= {point.finding for point in self.points}
        ]
        with transaction.atomic():
            store_drafts(self.model, guided, self.digest)
            store_preferences(self.model, ((sources[pk], own) for pk, own in scores.items() if pk in sources))

    def draft_of(self, study: Study) -> Draft | None:
        return self._drafts().filter(study=study).first()

    def _drafts(self) -> QuerySet[Draft]:
        """By its own digest: the operating points may move while it is at work."""
        return self.model.drafts.filter(guidance=self.digest, image_digest=frontal_digest(), extra_changed=False)

    def _guided(self, draft: Draft, scores: Mapping[str, float], guesses: Mapping[str, str]) -> Response:
        decisions = [
            (point.finding, point.subtype(guesses) if point.passes(scores[point.finding]) else None)
            for point in self.points
        ]
        return self._edited(Response(draft.findings, draft.impression), tuple(decisions))

    def _edit(self, draft: Response, decisions: tuple[tuple[str, Subtype | None], ...]) -> Response:
        return guided_draft(draft, dict(decisions), self.phrases, self.vocabulary)
