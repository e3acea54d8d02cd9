from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

from django.urls import reverse

from accounts.models import User
from errors import UserError
from inference.best_scores import whose
from inference.detectors.models import Detector
from inference.detectors.stored import best_detector
from inference.models import ReportModel
from inference.requests import WRITING_MODELS
from jobs.models import Queue, Result
from jobs.running import RunningJob
from studies.findings import TARGET_FINDINGS, Subtype
from studies.findings.store import site_vocabulary
from studies.labels.requests import current_labels
from studies.models import Dataset, LabelSet, Source
from studies.requests import LABEL_SETS
from training.hidden_rates.bands import SCORE_BAND
from training.hidden_rates.detector_scores import seen_by
from training.hidden_rates.models import HiddenRate, RateSource, ScarCheck
from training.hidden_rates.settling import for_training
from training.hidden_rates.store import labels_digest, save_rates
from training.hidden_rates.strata import check_attribute, in_strata
from training.pairs.targets import TrainingStudy, as_subtypes, candidates, choose_subtypes, learnable_studies
from training.requests import OnSubtypes, default_start
from usecases.forms import launch_page
from usecases.requests import option

REFERENCES = LABEL_SETS.where(source=Source.IMAGE)


def _encoder_option() -> Any:
    return option(
        "Whose frozen encoder looks at the images.",
        default=None,
        rows=WRITING_MODELS,
        empty="The dataset's detector, else its latest SFT model",
    )


@launch_page(
    "hidden-rates", "Training", 41, "Estimate hidden rates", button="Estimate", main=("dataset", "source", "reference")
)
class HiddenRatesRequest(OnSubtypes):
    """Estimate how often each subtype is there when the report does not state it."""

    kind = "hidden_rates"

    source: str = option(default="", flag=None, choices=dict(RateSource.choices[:2]))
    reference: LabelSet | None = option(
        "The radiologists' labels. BBE needs none.", default=None, rows=REFERENCES.where(for_hidden_rates=True)
    )
    model: ReportModel | None = _encoder_option()
    stratify_by: str = option("A rate for each view, age, sex or other column, or for each score-band.", default="")
    limit: int | None = option("The most images that BBE looks at for a subtype.", default=None, least=2)
    uncertain_is_stated: bool = True
    required: bool = False
    """The job fails if a subtype is left without a rate."""
    prefers_detector: bool = False
    """Even to a model that is given."""
    detector: Detector | None = None
    notes: Sequence[str] = ()

    def validate(self, user: User | None) -> Self:
        dataset, label_set, model, reference = self.dataset, self.report_labels(), None, None
        source = self.source or (RateSource.RADIOLOGISTS if self.reference else RateSource.BBE).value
        if source == RateSource.RADIOLOGISTS:
            if not (reference := _checked_reference(dataset, self.reference)).for_hidden_rates:
                raise UserError(
                    f"{reference} is kept for evaluation, so training may not learn from it. Choose another."
                )
        elif not learnable_studies(dataset).exists():
            raise UserError(f"BBE needs training studies of {dataset} with a frontal image. Import some.")
        else:
            model = self.model or default_start(dataset)
        targets, notes = as_subtypes(self.subtypes), list[str]()
        if not targets:
            targets, notes = choose_subtypes(dataset, label_set, None, self.uncertain_is_stated)
        if reference and not self.uncertain_is_stated:
            notes.append("The radiologists' rate of each finding still counts an uncertain report as stating it.")
        if self.stratify_by:
            check_attribute(learnable_studies(dataset), self.stratify_by)
        banded = self.stratify_by == SCORE_BAND
        detector = best_detector(dataset) if banded or (model and (self.prefers_detector or not self.model)) else None
        if banded:
            check_bands(dataset, source, targets)
        elif not seen_by(detector, [subtype.finding for subtype in targets]):
            detector = None
        chosen = replace(self, label_set=label_set, subtypes=list(map(str, targets)), source=source, notes=notes)
        return replace(chosen, model=model, reference=reference, detector=detector)

    def title(self) -> str:
        return "Estimate hidden rates " + ("by BBE" if self.model else f"from {self.reference}")

    def chosen_queue(self) -> Queue:
        return Queue.GPU if self.model or self.detector else Queue.CPU

    def run(self, job: RunningJob) -> Result:
        label_set, studies = current_labels(job, self.label_set.pk), learnable_studies(self.dataset)
        sources, attribute = (
            labels_digest(label_set, self.reference),
            "" if self.stratify_by == SCORE_BAND else self.stratify_by,
        )
        strata = in_strata(candidates(label_set, studies, self.seed, self.uncertain_is_stated), studies, attribute)
        estimates = self._estimates(job, label_set, strata, attribute)
        for estimate in estimates:
            estimate.sources, estimate.uncertain_is_stated = sources, self.uncertain_is_stated
            estimate.basis += "; uncertain as unstated" * (not self.uncertain_is_stated)
        save_rates(label_set, self.source, estimates, self.reference, self.stratify_by)
        result = for_training(label_set, estimates, strata[""])
        if (refusals := result.pop("refusals")) and self.required:
            raise UserError(" ".join(refusals))
        for note in (*self.notes, *result.pop("notes")):
            job.note(note)
        shown = ("subtype", "stratum", "rate", "auc", "basis", "doubt")
        return result | {
            "estimates": [
                {name: getattr(each, name) for name in shown} | {"scorer": _scorer(each)} for each in estimates
            ],
            "summary": f"The data support {sum(not each.doubt for each in estimates)} of {len(estimates)} estimates.",
            "url": _address_of(label_set),
        }

    def _estimates(
        self, job: RunningJob, label_set: LabelSet, strata: dict[str, list[TrainingStudy]], attribute: str
    ) -> list[HiddenRate]:
        from training.hidden_rates.from_images import rates_from_detector, rates_from_embeddings
        from training.hidden_rates.from_radiologists import rates_by_band, rates_from_radiologists

        targets, detector, limit, seed = as_subtypes(self.subtypes), self.detector, self.limit, self.seed
        if reference := self.reference:
            estimates = list(rates_from_radiologists(label_set, reference, strata, attribute, targets))
            return estimates + (
                rates_by_band(job, detector, label_set, reference, strata[""], targets) if detector else []
            )
        assert self.model
        seen = seen_by(detector, [subtype.finding for subtype in targets])
        detected, others = ([each for each in targets if (each.finding in seen) == side] for side in (True, False))
        estimates = list(rates_from_detector(job, detector, strata, detected, limit, seed)) if detector else []
        return [*estimates, *rates_from_embeddings(job, self.model, strata, others, limit, seed)]


@launch_page("scar-check", "Training", 42, "Check SCAR", button="Check", main=("dataset", "reference"))
class ScarCheckRequest(OnSubtypes):
    """PU-DPO assumes that the cases which reports leave out look like those that they state. Do they?"""

    kind, queue = "scar_check", Queue.GPU

    reference: LabelSet = option("Labels that were read from the images.", rows=REFERENCES)
    model: ReportModel = _encoder_option()
    detector: Detector | None = None

    def validate(self, user: User | None) -> Self:
        dataset, label_set = self.dataset, self.report_labels()
        reference = _checked_reference(dataset, self.reference)
        findings = self.subtypes or [finding for finding in TARGET_FINDINGS if finding in reference.findings]
        asked = dict.fromkeys(subtype.finding for subtype in as_subtypes(findings))
        if not asked:
            raise UserError(f"{reference} has no opinion on a target finding. Name some of its findings.")
        if outside := [finding for finding in asked if finding not in reference.findings]:
            raise UserError(f"{reference} has no opinion on {outside[0]}. Choose from {', '.join(reference.findings)}.")
        if not dataset.studies.all().with_frontal().filter(labels__label_set=reference).exists():
            raise UserError(f"The SCAR check compares images, and the studies of {reference} have none. Import them.")
        model, detector = (self.model, None) if self.model else (default_start(dataset), best_detector(dataset))
        return replace(self, label_set=label_set, subtypes=list(asked), model=model, detector=detector)

    def title(self) -> str:
        return f"Check SCAR against {self.reference}"

    def run(self, job: RunningJob) -> Result:
        from training.hidden_rates.scar_check import check_scar

        label_set, reference = current_labels(job, self.label_set.pk), current_labels(job, self.reference.pk)
        checks = check_scar(job, self.model, self.detector, label_set, reference, self.subtypes, self.seed)
        failing = site_vocabulary().listed(check.finding for check in checks if check.fails)
        shown = ("labeled", "hidden", "mmd2", "p_value", "fails", "verdict")
        return {
            "checks": {
                check.finding: {name: getattr(check, name) for name in shown} | {"scorer": _scorer(check)}
                for check in checks
            },
            "summary": f"The SCAR check fails for {failing or 'no finding'}; "
            f"{sum(check.p_value is not None for check in checks)} of {len(checks)} had enough positives to test.",
            "url": _address_of(label_set),
        }


def check_bands(dataset: Dataset, source: str, subtypes: Sequence[Subtype]) -> None:
    if source != RateSource.RADIOLOGISTS:
        raise UserError("Only radiologists' labels can give a hidden rate for each band of score. Choose a reference.")
    findings = [subtype.finding for subtype in subtypes]
    seen = seen_by(best_detector(dataset), findings)
    if unseen := site_vocabulary().listed(finding for finding in dict.fromkeys(findings) if finding not in seen):
        raise UserError(
            f"Bands of score need a detector, and {dataset} has none with skill for {unseen}. Train one, "
            "or choose other subtypes."
        )


def _scorer(result: HiddenRate | ScarCheck) -> str:
    return whose(scorer) if (scorer := result.detector or result.model) else ""


def _address_of(label_set: LabelSet) -> str:
    return reverse("hidden_rates:hidden_rates", args=[label_set.dataset_id], query={"reports": label_set.pk})


def _checked_reference(dataset: Dataset, reference: LabelSet | None) -> LabelSet:
    if reference is None or reference.dataset_id != dataset.pk or reference.source != Source.IMAGE:
        raise UserError(
            f"This needs a reference: a label set of {dataset} that was read from its images. Choose one, or make one "
            "with a reader study or by importing radiologists' labels."
        )
    if reference.caution:
        raise UserError(f"{reference.caution} Choose another.")
    return reference
