"""What an order needs before it can be trained, and the runs that it comes to."""

from dataclasses import replace

from django.db import transaction

from errors import UserError
from inference.models import ReportModel
from jobs.models import Plan, Result
from jobs.running import RunningJob
from studies.findings import Subtype
from studies.findings.store import site_vocabulary
from studies.labels.defaults import needs_labelling, report_label_set
from studies.labels.job_kinds import current_labels, plan_labelling
from studies.models import Dataset, LabelSet
from training.batches import HiddenRates
from training.hidden_rates.bands import SCORE_BAND
from training.hidden_rates.fitted import fitted_studies
from training.hidden_rates.job_kinds import check_bands, plan_hidden_rates
from training.pairs.job_kinds import plan_pairs
from training.pairs.models import PairSet
from training.pairs.targets import as_subtypes, choose_subtypes, learnable_studies
from training.presets import Settings
from training.runs.examples import stratum_of
from training.runs.models import Run
from training.runs.orders import TrainingConfig
from training.trainer.folder import read_json


def labels_at_hand(order: TrainingConfig) -> LabelSet | None:
    """None where the reports must be labelled first: never, not all, or not as they now are."""
    if order.label_set_id:
        return LabelSet.objects.get(pk=order.label_set_id)
    dataset = Dataset.objects.get(pk=order.dataset_id)
    return None if needs_labelling(dataset) else report_label_set(dataset)


def ensure_labels(job: RunningJob, order: TrainingConfig) -> LabelSet:
    if label_set := labels_at_hand(order):
        return current_labels(job, label_set.pk)
    return LabelSet.objects.get(pk=job.stage(plan_labelling(Dataset.objects.get(pk=order.dataset_id)))["label_set"])


def subtypes_for(order: TrainingConfig, label_set: LabelSet) -> tuple[list[Subtype], list[str]]:
    if order.pair_set_id:
        pair_set = PairSet.objects.get(pk=order.pair_set_id)
        chosen, vocabulary = as_subtypes(order.subtypes or pair_set.subtypes), site_vocabulary()
        others = [vocabulary.noun(each) for each in as_subtypes(pair_set.subtypes) if each not in chosen]
        note = f"{pair_set} also has pairs of {', '.join(others)}. They are left out: no subtype or rate names them."
        return chosen, [note] * bool(others)
    return choose_subtypes(label_set.dataset, label_set, order.subtypes, order.uncertain_is_stated)


def ensure_pairs(job: RunningJob, order: TrainingConfig, label_set: LabelSet, subtypes: list[Subtype]) -> PairSet:
    if order.pair_set_id:
        return PairSet.objects.get(pk=order.pair_set_id)
    plan = plan_pairs(
        label_set.dataset,
        ReportModel.objects.get(pk=order.start_id),
        label_set,
        subtypes,
        *order.pairs_per_subtype(len(subtypes)),
        seed=order.settings["seed"],
        editor=order.editor,
        uncertain_is_stated=order.uncertain_is_stated,
    )
    return PairSet.objects.get(pk=job.stage(plan)["pair_set"])


def ensure_hidden_rates(job: RunningJob, order: TrainingConfig, label_set: LabelSet, subtypes: list[Subtype]) -> Result:
    """Has `rates`, and what they were fitted on. Typed ones that name a reference count as drawn from it."""
    if order.stratify_by == SCORE_BAND:
        check_bands(label_set.dataset, order.rate_source, subtypes)
    if order.rate_source != "typed":
        return job.stage(_plan_estimate(order, label_set, subtypes))
    strata = {stratum_of(study, order) for study in learnable_studies(label_set.dataset)} if order.stratify_by else {""}
    rates = {subtype.slug: dict.fromkeys(strata, order.typed_rate(subtype)) for subtype in subtypes}
    return {"rates": rates, "label_set": label_set.pk, "reference": order.rate_reference_id}


def _plan_estimate(order: TrainingConfig, label_set: LabelSet, subtypes: list[Subtype]) -> Plan:
    return plan_hidden_rates(
        label_set.dataset,
        ReportModel.objects.get(pk=order.start_id),
        label_set,
        subtypes,
        order.rate_source,
        LabelSet.objects.filter(pk=order.rate_reference_id or 0).first(),
        order.stratify_by,
        limit=order.settings["studies"] or None,
        seed=order.settings["seed"],
        uncertain_is_stated=order.uncertain_is_stated,
        required=True,
    )


@transaction.atomic
def create_runs(
    job: RunningJob, order: TrainingConfig, label_set: LabelSet, pair_set: PairSet | None, rates: Result
) -> list[Run]:
    if existing := list(Run.objects.filter(launch=job.row).order_by("pk")):
        return existing
    settings = Settings(**order.settings)
    if rates.get("bands"):
        # Half-labeled batches in every band would teach the model that the score, and so the image, does not matter.
        settings = replace(settings, natural_batches=True)
    runs = [
        Run.objects.create(
            launch=job.row,
            variant=variant,
            dataset_id=order.dataset_id,
            method=order.method,
            start_id=order.start_id,
            label_set=label_set,
            pair_set=pair_set,
            settings=vars(replace(settings, learning_rate=learning_rate)),
            hidden_rates=_shifted(rates.get("rates", {}), shift),
            bands=rates.get("bands"),
            notes=job.row.notes,
        )
        for variant, learning_rate, shift in order.variants()
    ]
    if rates and (order.rate_source != "typed" or order.rate_reference_id):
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
