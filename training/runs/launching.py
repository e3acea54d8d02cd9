"""What a training needs before it can be trained, and the runs that it comes to."""

from dataclasses import replace
from typing import Any

from django.db import transaction

from errors import UserError
from jobs.models import Result
from jobs.running import RunningJob
from studies.findings import Subtype
from studies.labels.requests import LabellingRequest, current_labels
from studies.models import LabelSet
from training.batches import HiddenRates
from training.hidden_rates.bands import SCORE_BAND
from training.hidden_rates.fitted import fitted_studies
from training.hidden_rates.requests import HiddenRatesRequest, check_bands
from training.pairs.models import PairSet
from training.pairs.requests import PairsRequest
from training.pairs.targets import learnable_studies
from training.presets import Settings
from training.runs.config import TrainingConfig
from training.runs.examples import stratum_of
from training.runs.models import Run
from training.trainer.folder import read_json


def ensure_labels(job: RunningJob, config: TrainingConfig) -> LabelSet:
    if label_set := config.labels_at_hand():
        return current_labels(job, label_set.pk)
    return LabelSet.objects.get(pk=job.stage(LabellingRequest(dataset=config.dataset).plan())["label_set"])


def ensure_pairs(job: RunningJob, config: TrainingConfig, label_set: LabelSet, subtypes: list[Subtype]) -> PairSet:
    if config.pair_set:
        return config.pair_set
    pairs, validation_pairs = config.pairs_per_subtype(len(subtypes))
    shared = _shared_with_stages(config, label_set, subtypes)
    making = PairsRequest(
        pairs_per_subtype=pairs,
        validation_pairs_per_subtype=validation_pairs,
        editor=config.editor,
        uses_readings=config.uses_readings,
        **shared,
    )
    return PairSet.objects.get(pk=job.stage(making.plan())["pair_set"])


def ensure_hidden_rates(
    job: RunningJob, config: TrainingConfig, label_set: LabelSet, subtypes: list[Subtype]
) -> Result:
    """Has `rates`, and what they were fitted on. Typed ones that name a reference count as drawn from it."""
    if config.stratify_by == SCORE_BAND:
        check_bands(config.dataset, config.rate_source, subtypes)
    reference, untyped = config.rate_reference, config.untyped(subtypes)
    if not untyped:
        result: Result = {"rates": {}, "label_set": label_set.pk, "reference": reference and reference.pk}
    elif config.estimate and config.estimate["rates"].keys() >= set(map(str, untyped)):
        result = config.estimate
        for note in result["notes"]:
            job.note(note)
    else:
        estimating = HiddenRatesRequest(
            source=config.rate_source,
            reference=reference,
            stratify_by=config.stratify_by,
            limit=max(2, limit) if (limit := config.settings["studies"]) else None,
            required=True,
            prefers_detector=True,
            **_shared_with_stages(config, label_set, untyped),
        )
        result = job.stage(estimating.plan())
    typed = [subtype for subtype in subtypes if subtype not in untyped]
    studies = learnable_studies(config.dataset) if typed and config.stratify_by else ()
    strata = {stratum_of(study, config) for study in studies} or {""}
    return result | {
        "rates": result["rates"] | {each.slug: dict.fromkeys(strata, config.typed_rate(each)) for each in typed}
    }


def _shared_with_stages(config: TrainingConfig, label_set: LabelSet, subtypes: list[Subtype]) -> dict[str, Any]:
    return {
        "dataset": config.dataset,
        "model": config.start,
        "label_set": label_set,
        "subtypes": list(map(str, subtypes)),
        "seed": config.settings["seed"],
        "uncertain_is_stated": config.uncertain_is_stated,
    }


@transaction.atomic
def create_runs(
    job: RunningJob, config: TrainingConfig, label_set: LabelSet, pair_set: PairSet | None, rates: Result
) -> list[Run]:
    if existing := list(Run.objects.filter(launch=job.row).order_by("pk")):
        return existing
    settings = Settings(**config.settings)
    if rates.get("bands"):
        # Half-labeled batches in every band would teach the model that the score, and so the image, does not matter.
        settings = replace(settings, natural_batches=True)
    runs = [
        Run.objects.create(
            launch=job.row,
            variant=variant,
            dataset=config.dataset,
            method=config.method,
            start=config.start,
            label_set=label_set,
            pair_set=pair_set,
            settings=vars(replace(settings, learning_rate=learning_rate)),
            hidden_rates=_shifted(rates.get("rates", {}), shift),
            bands=rates.get("bands"),
            notes=job.row.notes,
        )
        for variant, learning_rate, shift in config.variants()
    ]
    if rates and (config.rate_source != "typed" or config.rate_reference):
        patients = set(fitted_studies(rates).values_list("patient", flat=True))
        for run in runs:
            run.fitted_patients.add(*patients)
    return runs


def _shifted(rates: HiddenRates, shift: float) -> HiddenRates:
    shifted = {
        slug: {name: max(0, round(rate + shift, 12)) for name, rate in each.items()} for slug, each in rates.items()
    }
    if any(rate >= 1 for each in shifted.values() for rate in each.values()):
        raise UserError("The sweep would take a hidden rate to 1 or above. Lower the rate, or turn the sweep off.")
    return shifted


def settle_grid(runs: list[Run]) -> Run:
    """The best on validation of the runs at the hidden rates as given. The others of its grid are marked."""
    grid = [run for run in runs if run.hidden_rates == runs[0].hidden_rates]

    def merit(run: Run) -> tuple[float, float]:
        result = read_json(run.folder.result_file)
        return result["validation_f1"] or 0, -(result["validation_loss"] or 0)

    best = max(grid, key=merit)
    Run.objects.filter(pk__in=[run.pk for run in grid if run != best]).update(outscored=True)
    return best
