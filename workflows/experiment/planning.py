"""What a researcher asks of an experiment, checked and with every default filled in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from django.db.models import Q

from accounts.models import User
from errors import UserError
from evaluation.reports.leakage import leaked_patients
from inference.models import ReportModel
from inference.registry import bare_model, has_gpu
from inference.requests import WRITING_MODELS
from storage.disk_cache import cache_key
from studies.derived import sources_digest
from studies.findings.store import site_vocabulary, statable_choices
from studies.labels.defaults import report_label_set
from studies.models import Dataset, LabelSet, Source
from studies.requests import LABEL_SETS, OnDataset
from studies.splits import Split
from training.methods import TrainingMethod
from training.presets import CPU_PAIRS, CPU_SFT, PAPER_PAIRS, PAPER_SFT, PAPER_SFT_LEARNING_RATES, PRESETS, Settings
from training.runs.config import require_backbone
from usecases.requests import option, require_workers
from workflows.experiment.design import DEFAULT_METHODS, DEFAULT_RATES, METHODS, ExperimentDesign
from workflows.experiment.members import cohorts_at_hand, draws_phantoms, require_enough

MOST_TRAININGS = 1000


@dataclass(frozen=True)
class Preset:
    studies: int
    test_studies: int
    short_reports: bool
    sft_steps: int
    sft: Settings
    pairs: Settings


PAPER = Preset(
    studies=9000,
    test_studies=5000,
    short_reports=False,
    sft_steps=0,
    sft=replace(PAPER_SFT, learning_rate=PAPER_SFT_LEARNING_RATES[0], balanced=True),
    pairs=PAPER_PAIRS,
)
"""It starts from a backbone that writes reports already."""

CPU = Preset(
    studies=600,
    test_studies=600,
    short_reports=True,
    sft_steps=70,
    sft=replace(CPU_SFT, batch=16, micro_batch=16, condensed=True, emphasis=4, whole_every=4),
    pairs=replace(CPU_PAIRS, steps=30, batch=16, micro_batch=16, learning_rate=1e-4, beta=0.25),
)


def _preset_option(help: str) -> Any:
    return option(help, default=None, empty="As in the preset")


class ExperimentConfig(OnDataset):
    finding: str = option(choices=statable_choices, for_form={"initial": "pleural_effusion"})
    rates: Sequence[float] = option(
        f"Shares of the positive reports. By default {', '.join(f'{rate:g}' for rate in DEFAULT_RATES)}.",
        default=(),
        label="Omission rates",
    )
    methods: Sequence[str] = option(default=DEFAULT_METHODS, choices=METHODS)
    seeds: int = option(default=3)
    priors: Sequence[float] = option("More arms of PU-DPO, such as at 0.4, 0.6.", default=(), label="Wrong priors")
    mild: bool = option(default=False, label="Also remove mentions mostly from mild cases")
    labels: LabelSet | None = option(
        default=None,
        rows=LABEL_SETS.where(~Q(source=Source.MODEL)),
        empty="The truth if it is known, else those of the reports",
    )
    reference: LabelSet | None = option(
        "With these nothing is removed: the omissions are the reports' own.",
        default=None,
        label="Radiologists' labels",
        rows=LABEL_SETS.where(source=Source.IMAGE, for_hidden_rates=True),
    )
    folds: int = option("More than 1 cross-validates over all patients.", default=1)
    split: str = option(
        "Tune on validation alone.",
        default="test",
        label="Judged on",
        choices={"test": "Test", "validation": "Validation"},
    )
    start: ReportModel = option(
        "A backbone, or a model of another dataset.",
        default=None,
        label="Starting model",
        flag="--from",
        rows=WRITING_MODELS,
        empty="The default backbone",
    )
    backbone: str = option("A hub name or a folder, in place of the starting model.", default="", flag=None)
    preset: str = option(default="machine", choices=PRESETS)
    studies: int | None = _preset_option("The most to train on.")
    test_studies: int | None = _preset_option("The most to judge on.")
    sft_steps: int | None = _preset_option("Of the SFT that makes the starting model. 0 starts without one.")
    steps: int | None = _preset_option("Of each arm.")
    batch: int | None = _preset_option("Pairs in a step.")
    learning_rate: float | None = _preset_option("Of each arm.")
    beta: float | None = _preset_option("DPO's β.")
    short_reports: bool = False
    sft: Any = None
    settings: Any = None
    data: str = ""
    """These last four are `ExperimentDesign`'s."""

    def validate(self, user: User | None) -> Self:
        dataset, reference = self.dataset, self.reference
        defaults = CPU if self.preset == "machine" and not has_gpu() else PAPER
        start = bare_model(self.backbone) if self.backbone or not self.start else self.start
        labels, sft_steps = self.labels or _default_labels(dataset, reference), self.sft_steps
        if sft_steps is None:
            sft_steps = 0 if start.adapter else defaults.sft_steps
        if reference and (self.rates or self.priors or self.mild):
            raise UserError("With a reference the omissions are the reports' own. Leave out the rates and the sweeps.")
        overrides = {name: getattr(self, name) for name in ("steps", "batch", "learning_rate", "beta")}
        checked = replace(
            self,
            start=start,
            backbone="",
            labels=labels,
            methods=list(dict.fromkeys(self.methods)),
            rates=[] if reference else sorted({rate + 0.0 for rate in self.rates or DEFAULT_RATES}),
            priors=sorted(set(self.priors)),
            studies=defaults.studies if self.studies is None else self.studies,
            test_studies=defaults.test_studies if self.test_studies is None else self.test_studies,
            short_reports=defaults.short_reports,
            sft=vars(replace(defaults.sft, steps=sft_steps)) if sft_steps else None,
            settings=vars(replace(defaults.pairs, **{name: one for name, one in overrides.items() if one is not None})),
        )
        design = ExperimentDesign.within(checked.as_json())
        _check_arms(design)
        _check_sizes(design)
        _check_start(dataset, start)
        _check_labels(design, dataset, labels, reference)
        cohorts = cohorts_at_hand(design, labels) if labels else []
        if labels and not draws_phantoms(design, labels):
            require_enough(design, labels, cohorts)
        if user:
            require_workers()
        return replace(
            checked, data=cache_key(repr(cohorts), sources_digest(dataset.studies.all().with_frontal().with_report()))
        )


def _default_labels(dataset: Dataset, reference: LabelSet | None) -> LabelSet | None:
    truth = None if reference else dataset.label_sets.filter(name="truth", source=Source.IMAGE).first()
    labels = truth or report_label_set(dataset)
    # The rule labeler's are brought up to date by the job, which also keeps the design the same from run to run.
    return None if labels and labels.name == "rules" and dataset.studies.all().with_report().exists() else labels


def _check_arms(design: ExperimentDesign) -> None:
    if not site_vocabulary().subtype(design.finding).is_bare or design.finding == "no_finding":
        raise UserError(f"{design.finding!r} is no finding that a report can omit. Name one such as cardiomegaly.")
    for rate in design.rates:
        if not 0 <= rate < 1:
            raise UserError(f"The omission rate {rate:g} is outside [0, 1). Write 30% as 0.3.")
    for prior in design.priors:
        if not 0 < prior < 1:
            raise UserError(f"The prior {prior:g} is outside (0, 1). The true one is 0.5.")
    if (design.priors or design.mild) and not any(design.rates):
        raise UserError("A sweep needs omissions. Add a rate above 0.")
    if design.reference_id and not set(design.methods) <= set(TrainingMethod):
        raise UserError("On real omissions every method's batches are balanced already. Leave out balanced DPO.")


def _check_sizes(design: ExperimentDesign) -> None:
    for name, least in (("seeds", 1), ("folds", 1), ("studies", 4), ("test_studies", 4)):
        if not least <= (size := getattr(design, name)) <= 250_000:
            raise UserError(f"An experiment cannot have {size} {name.replace('_', ' ')}. Ask for {least} to 250,000.")
    if (trainings := design.seeds * design.folds * len(design.arms())) > MOST_TRAININGS:
        raise UserError(f"That is {trainings:,} trainings. Ask for at most {MOST_TRAININGS:,}: fewer seeds or arms.")
    if design.folds > 1 and design.split != Split.TEST:
        raise UserError("An experiment is judged on the test split, the validation split or folds. Choose one.")


def _check_start(dataset: Dataset, start: ReportModel) -> None:
    require_backbone(start)
    if start.inputs:
        raise UserError(f"An experiment shows the frontal image alone, and {start} takes more. Start from another.")
    if leaked_patients(start, dataset, dataset.studies.all()):
        raise UserError(
            f"{start} was trained on patients of {dataset}, so it has seen the mentions that the experiment removes. "
            "Start from a backbone, or from a model of another dataset."
        )


def _check_labels(
    design: ExperimentDesign, dataset: Dataset, labels: LabelSet | None, reference: LabelSet | None
) -> None:
    if not (labels or dataset.studies.all().with_report().exists()):
        raise UserError(f"The dataset {dataset} has neither reports nor labels. Import or attach them first.")
    for label_set in filter(None, (labels, reference)):
        if label_set.dataset != dataset or design.finding not in label_set.findings:
            name = site_vocabulary().noun(design.finding)
            raise UserError(f"{label_set} has no labels of {name} in {dataset}. Choose another label set or finding.")
    if reference and not (reference.source == Source.IMAGE and reference.for_hidden_rates):
        raise UserError(f"{reference} may not give hidden rates. Choose radiologists' labels of a random sample.")
    if reference and labels and labels.source != Source.REPORT:
        raise UserError(f"{labels} does not hold labels of the reports. Choose a set such as `rules`.")
