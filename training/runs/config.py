"""What a researcher asks to have trained, checked and with every default filled in."""

import math
import re
from collections.abc import Sequence
from dataclasses import field, replace
from functools import cached_property
from typing import Any, Self

from accounts.models import User
from errors import UserError
from inference.backbones.location import is_llava_rad
from inference.inputs import EXTRA_INPUTS
from inference.models import ReportModel
from inference.registry import MEDGEMMA, NV_REASON, bare_model, check_model_name, has_gpu
from inference.requests import MODELS
from jobs.models import Result
from storage.shared_cache import shared_cache
from studies.findings import TARGET_FINDINGS, Subtype
from studies.findings.store import site_vocabulary
from studies.labels.defaults import needs_labelling, report_label_set
from studies.llm_endpoint import require_llm
from studies.models import Dataset, LabelSet, Source
from studies.requests import LABEL_SETS, REPORT_LABELS, OnDataset
from training.hidden_rates.bands import SCORE_BAND
from training.hidden_rates.models import HiddenRate
from training.hidden_rates.settling import saved_rates
from training.hidden_rates.strata import check_attribute
from training.methods import TrainingMethod
from training.pairs.models import PairSet
from training.pairs.targets import as_subtypes, check_report_labels, choose_subtypes, learnable_studies, with_text
from training.presets import PRESETS, Settings, preset
from training.readings import Readings, readings_of
from training.requests import EDITORS, PAIR_SETS, default_start
from training.runs.models import Run
from training.trainer.room import GB, free_bytes
from usecases.requests import option

RATE_SOURCES = {"bbe": "BBE", "radiologists": "Radiologists", "typed": "Typed in"}
REWARDS = {"radcliq": "−RadCliQ", "f1": "Finding F1", "errors": "−Significant errors"}
SWEEP = 0.03
MOST_PAIRS = 36_000


class TrainingConfig(OnDataset):
    start: ReportModel = option("A model or a backbone.", default=None, flag="--from", rows=MODELS, on_page=False)
    method: str = option(choices={method.value: method.label for method in TrainingMethod})
    preset: str = option(default="machine", choices=PRESETS)
    name: str = option("Of the model.", default="", empty="The dataset's and the method's")
    image_size: int | None = option("In pixels, for a run from a backbone.", default=None)
    inputs: Sequence[str] = option(
        "For a run from a backbone.", default=(), label="Shown beside the frontal image", choices=EXTRA_INPUTS
    )
    prompt: str = option("For a run from a backbone.", default="", empty="The backbone's own")
    label_set: LabelSet | None = option(
        default=None, label="Labels of the reports", flag="--labels", rows=REPORT_LABELS, empty="The rule labeler's"
    )
    subtypes: Sequence[str] = option(
        "Such as pleural_effusion/small/left or cardiomegaly. By default the paper's seven.", default=()
    )
    ignore_uncertain: bool = option(default=False, label="An uncertain mention does not count as stated")
    uses_readings: bool = option(
        default=True,
        label="Radiologists' labels of training studies outrank the reports",
        flag="--no-readings",
        for_flag={"help": "Ignore radiologists' labels of training studies."},
    )
    editor: str = option(default="rules", label="Editor of the pairs", choices=EDITORS)
    pair_set: PairSet | None = option(default=None, label="Pairs", rows=PAIR_SETS, empty="Made from the starting model")
    rate_source: str = option(
        default="", label="Hidden rates from", choices=RATE_SOURCES, empty="Those given or saved, else BBE"
    )
    rate_reference: LabelSet | None = option(
        default=None, label="Radiologists' labels", rows=LABEL_SETS.where(source=Source.IMAGE, for_hidden_rates=True)
    )
    hidden_rates: Sequence[str] = option(
        "0.12, or cardiomegaly/mild=0.12, atelectasis=0.2.", default=(), label="Typed hidden rates", separator=";"
    )
    stratify_by: str = option(
        "view, age, sex, any attribute, or score-band.", default="", label="Hidden rates per stratum of"
    )
    sweep: bool = option(default=False, label="Also train at hidden rates 0.03 lower and higher")
    reward: str = option(default="", label="GRPO's reward", choices=REWARDS, empty="−RadCliQ if available, else F1")
    gpus: int = option(default=1, label="GPUs")
    elsewhere: bool = option(default=False, label="Only export it as files, to be trained on another machine")
    learning_rates: Sequence[float] = option(
        "One, or a grid from which validation chooses.", default=(), flag="--learning-rate"
    )
    settings: dict[str, Any] = field(default_factory=dict)
    """The `Settings` that differ from the preset and, once it is checked, all of them."""
    typed_rates: dict[str, float] = field(default_factory=dict)
    """Given or saved. The subtypes that they cover need no estimate."""
    estimate: Result = field(default_factory=dict, compare=False)
    """The saved one, as the Hidden rates tab shows it. Without one, the job estimates."""
    reuses_rates: bool = True

    @classmethod
    def of(cls, run: Run) -> Self:
        """The reference may have been deleted since. The run protects the other rows."""
        stored = run.launch.arguments
        reference = LabelSet.objects.filter(pk=stored["rate_reference_id"] or 0).first()
        return cls.from_json(stored | {"rate_reference_id": reference and reference.pk})

    def validate(self, user: User | None) -> Self:
        dataset, method, pair_set = self.dataset, TrainingMethod(self.method), self.pair_set
        label_set = self.label_set or (pair_set.label_set if pair_set else None)
        require_trainable(dataset, label_set)
        if label_set:
            check_report_labels(dataset, label_set)
        start = _as_asked(self.start, self.image_size, self.inputs, self.prompt) or default_start(dataset)
        require_backbone(start := start.language_model)
        gpu, studies = has_gpu() or self.elsewhere, learnable_studies(dataset)
        settings, grid = preset(
            self.preset, method, gpu=gpu, llava_rad=is_llava_rad(start.backbone), studies=studies.count()
        )
        settings = replace(settings, **self.settings)
        learning_rates = dict.fromkeys(self.learning_rates or grid)
        if method.uses_pairs and self.editor == "llm" and not pair_set:
            require_llm()
        if self.stratify_by:
            check_attribute(studies, self.stratify_by)
        if not 1 <= self.gpus <= settings.batch:
            raise UserError(f"A run cannot use {self.gpus} GPUs. Ask for 1 to {settings.batch}, the size of a batch.")
        if self.name:
            check_model_name(self.name)
        if not self.elsewhere and (free := free_bytes(shared_cache())) < GB:
            raise UserError(f"The cache's disk has {free / GB:.1f} GB free, too little to train. Free some of it.")
        return replace(
            self,
            start=start,
            label_set=label_set,
            settings=vars(settings),
            learning_rates=[replace(settings, learning_rate=rate).learning_rate for rate in learning_rates],
        )._with_rates()

    def _with_rates(self) -> Self:
        method, reference, source = TrainingMethod(self.method), self.rate_reference, self.rate_source
        given = parse_hidden_rates(";".join(self.hidden_rates))
        if reference and reference.caution:
            raise UserError(f"{reference.caution} Take hidden rates from another.")
        if not method.uses_hidden_rates and (self.sweep or given or self.stratify_by == SCORE_BAND):
            raise UserError(f"{method.label} uses no hidden rates. Leave them out, or choose PU-DPO or PU-SFT.")
        if given and source not in ("", "typed"):
            raise UserError(f"Hidden rates are both typed in and to come from {RATE_SOURCES[source]}. Choose one.")
        source = source or ("typed" if given else "radiologists" if reference else "")
        labels = self.label_set or report_label_set(self.dataset)
        saved = labels.hidden_rates.all() if labels and self.reuses_rates else HiddenRate.objects.none()
        typed = given or self.typed_rates
        if not typed and method.uses_hidden_rates and (source == "typed" or not (source or self.stratify_by)):
            typed = {each.subtype: each.rate["value"] for each in saved.filter(source="typed")}
        # Beside a rate for all, the named ones are only its exceptions.
        subtypes = as_subtypes(self.subtypes or (typed if source == "typed" and "" not in typed else ()))
        slugs = _covered_pairs(self.pair_set, subtypes) if self.pair_set and subtypes else list(map(str, subtypes))
        config = replace(self, subtypes=slugs, rate_source=source or "bbe", typed_rates=typed, estimate={})
        if method.uses_hidden_rates and source == "typed" and not typed:
            raise UserError("No hidden rate is typed in. Give some here, or save them on the Hidden rates tab.")
        if (
            method.uses_hidden_rates
            and source == "radiologists"
            and not (reference and reference.source == Source.IMAGE)
        ):
            raise UserError(
                f"Hidden rates from radiologists need their labels. Choose an image label set of {self.dataset}."
            )
        if not (method.uses_pairs and (labels := config.labels_at_hand())):
            return config
        untyped = config.untyped(config.targets(labels)[0])
        if not method.uses_hidden_rates:
            return config
        if not untyped:
            return replace(config, rate_source="typed")
        latest = saved.filter(source="radiologists", reference__for_hidden_rates=True).last()
        references = [reference if source == "radiologists" else None]
        if latest and not source:
            references.insert(0, latest.reference)
        for each in references if saved.exists() else ():
            if estimate := saved_rates(labels, each, untyped, self.stratify_by, self.uncertain_is_stated):
                return replace(
                    config, rate_source="radiologists" if each else "bbe", rate_reference=each, estimate=estimate
                )
        return config

    @cached_property
    def readings(self) -> Readings:
        return readings_of(self.dataset) if self.uses_readings else {}

    def labels_at_hand(self) -> LabelSet | None:
        """None where the reports must be labelled first: never, not all, or not as they now are."""
        return self.label_set or (None if needs_labelling(self.dataset) else report_label_set(self.dataset))

    def targets(self, label_set: LabelSet) -> tuple[list[Subtype], list[str]]:
        """The subtypes that it trains on, with notes on those that it leaves out."""
        if not (pair_set := self.pair_set):
            return choose_subtypes(self.dataset, label_set, self.subtypes, self.uncertain_is_stated)
        chosen, vocabulary = as_subtypes(self.subtypes or pair_set.subtypes), site_vocabulary()
        others = [vocabulary.noun(each) for each in as_subtypes(pair_set.subtypes) if each not in chosen]
        note = f"{pair_set} also has pairs of {', '.join(others)}. They are left out: no subtype or rate names them."
        return chosen, [note] * bool(others)

    def differences_from_paper(self) -> list[str]:
        """A note for a run with the paper's preset, which sets the optimisation and nothing else."""
        method, labels = TrainingMethod(self.method), self.labels_at_hand()
        editor = self.pair_set.options.get("editor") if self.pair_set else self.editor
        llava_rad = is_llava_rad(self.start.backbone)
        paper, _ = preset("paper", method, gpu=True, llava_rad=llava_rad, studies=0)
        changed = [name for name, value in vars(Settings(**self.settings)).items() if vars(paper)[name] != value]
        changed = [name.replace("_", " ") for name in changed if name not in ("seed", "micro_batch")]
        differences = {
            "its backbone is none of the paper's three": not (
                llava_rad or self.start.backbone in (MEDGEMMA, NV_REASON)
            ),
            "CheXbert does not label its reports": not (labels and labels.labeler == "chexbert"),
            "rules edit its pairs, and no LLM": method.uses_pairs and editor != "llm",
            "radiologists' readings outrank the reports": bool(self.readings),
            "its model sees more than the frontal image": bool(self.start.inputs) and not llava_rad,
            "its reward is not RadCliQ": method is TrainingMethod.GRPO and self.reward in ("f1", "errors"),
            f"it has other settings of {', '.join(changed)}": bool(changed),
        }
        found = [difference for difference, holds in differences.items() if holds]
        return [f"This run differs from the paper: {'; '.join(found)}."] if found and self.preset == "paper" else []

    @property
    def origin_of_rates(self) -> str:
        return RATE_SOURCES[self.rate_source] + " and typed in" * bool(self.typed_rates and self.rate_source != "typed")

    @property
    def uncertain_is_stated(self) -> bool:
        return not self.ignore_uncertain

    @property
    def findings(self) -> list[str]:
        return list(dict.fromkeys(Subtype.parse(slug).finding for slug in self.subtypes or TARGET_FINDINGS))

    def variants(self) -> list[tuple[str, float, float]]:
        """The name, the learning rate and the shift of the hidden rates, for each run."""
        variants = []
        for shift in (0.0, -SWEEP, SWEEP) if self.sweep else (0.0,):
            for rate in self.learning_rates:
                parts = (f"learning rate {rate:g}" * (len(self.learning_rates) > 1), f"π {shift:+g}" * bool(shift))
                variants.append((", ".join(filter(None, parts)), rate, shift))
        return variants

    def pairs_per_subtype(self, subtypes: int) -> tuple[int, int]:
        """For training and for validation: no more than the run will use."""
        settings = Settings(**self.settings)
        drawn = min(settings.steps * settings.batch or MOST_PAIRS, MOST_PAIRS)
        validation = min(settings.validation_batches * settings.batch, drawn // 4) * bool(settings.validations)
        return max(settings.batch, math.ceil(drawn / subtypes)), 2 * math.ceil(validation / subtypes / 2)

    def typed_rate(self, subtype: Subtype) -> float | None:
        """The rate of the narrowest subtype that covers this one, down to its finding, or else the one for all."""
        wider = (replace(subtype, side=""), replace(subtype, grade=""), Subtype(subtype.finding))
        return next(
            (self.typed_rates[key] for key in (*map(str, (subtype, *wider)), "") if key in self.typed_rates), None
        )

    def untyped(self, subtypes: Sequence[Subtype]) -> list[Subtype]:
        """Those whose hidden rate is to be an estimate."""
        lacking = [subtype for subtype in subtypes if self.typed_rate(subtype) is None]
        if lacking and self.rate_source == "typed":
            raise UserError(f"No hidden rate is typed in for {lacking[0]}. Add {lacking[0]}=RATE, or one rate for all.")
        return lacking


def _covered_pairs(pair_set: PairSet, named: Sequence[Subtype]) -> list[str]:
    """A finding stands for all its subtypes that the set has pairs of."""
    covered = [slug for slug in pair_set.subtypes if any(each.covers(Subtype.parse(slug)) for each in named)]
    if not covered:
        raise UserError(f"{pair_set} has no pairs of {named[0]}. Name some of {', '.join(pair_set.subtypes)}.")
    return covered


def require_trainable(dataset: Dataset, label_set: LabelSet | None = None) -> None:
    studies = dataset.studies.all()
    if not with_text(studies, label_set).exists():
        raise UserError(f"The dataset {dataset} has no reports to learn from. Import or attach its reports first.")
    if not studies.with_frontal().exists():
        raise UserError(f"The dataset {dataset} has no frontal images. Import its PA or AP chest images first.")
    if not with_text(learnable_studies(dataset), label_set).exists():
        raise UserError(f"No training study of {dataset} has both a frontal image and a report. Import more studies.")


def require_backbone(start: ReportModel) -> None:
    if not start.has_weights:
        raise UserError(f"{start.why_no_weights}. Start from a backbone or a trained model.")


def _as_asked(start: ReportModel | None, size: int | None, inputs: Sequence[str], prompt: str) -> ReportModel | None:
    """Where any is given, the start's backbone with them, or without a start the default backbone."""
    if not (size or inputs or prompt):
        return start
    if start is None:
        return bare_model(None, size, inputs, prompt)
    require_backbone(start)
    if start.adapter:
        raise UserError(f"{start} keeps the image size, inputs and prompt that it was trained with. Leave them out.")
    return bare_model(start.source, size or start.image_size, inputs or start.inputs, prompt or start.prompt or "")


def parse_hidden_rates(text: str) -> dict[str, float]:
    """`0.12` for every subtype, or `cardiomegaly/mild=0.12, atelectasis=0.2`."""
    rates = {}
    for entry in filter(None, map(str.strip, re.split(r"[;\n]|,(?!\d)", text))):
        slug, _, number = entry.rpartition("=")
        try:
            rate = float(number)
        except ValueError:
            raise UserError(f"{entry!r} is no hidden rate. Write 0.12, or cardiomegaly/mild=0.12.") from None
        if not 0 <= rate < 1:
            raise UserError(f"The hidden rate {number.strip()} is outside [0, 1). Write 12% as 0.12.")
        rates[site_vocabulary().subtype(slug).slug if slug else ""] = rate
    return rates
