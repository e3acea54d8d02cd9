"""What a researcher asks to have trained, checked and with every default filled in."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from errors import UserError
from inference.backbones.location import is_llava_rad
from inference.models import ReportModel
from inference.registry import bare_model, has_gpu
from studies.findings import TARGET_FINDINGS, Subtype
from studies.findings.store import site_vocabulary
from studies.llm_endpoint import require_llm
from studies.models import Dataset, LabelSet, Source
from training.hidden_rates.bands import SCORE_BAND
from training.hidden_rates.strata import check_attribute
from training.methods import TrainingMethod
from training.pairs.models import PairSet
from training.pairs.targets import as_subtypes, check_report_labels, learnable_studies, with_text
from training.presets import Settings, preset
from training.runs.models import Run

RATE_SOURCES = {"bbe": "BBE", "radiologists": "Radiologists", "typed": "Typed in"}
REWARDS = {"": "−RadCliQ if available, else finding F1", "radcliq": "−RadCliQ", "f1": "Finding F1"}
SWEEP = 0.03
MOST_PAIRS = 36_000


@dataclass(frozen=True)
class TrainingConfig:
    """Stored as the arguments of the job that carries it out, so it holds only JSON."""

    dataset_id: int
    method: str
    start_id: int
    settings: dict[str, Any]
    learning_rates: list[float]
    preset: str = "machine"
    name: str = ""
    label_set_id: int | None = None
    subtypes: list[str] = field(default_factory=list)
    uncertain_is_stated: bool = True
    editor: str = "rules"
    pair_set_id: int | None = None
    rate_source: str = "bbe"
    rate_reference_id: int | None = None
    typed_rates: dict[str, float] = field(default_factory=dict)
    stratify_by: str = ""
    sweep: bool = False
    reward: str = ""
    gpus: int = 1
    elsewhere: bool = False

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

    def typed_rate(self, subtype: Subtype) -> float:
        """The rate of the narrowest subtype that covers this one, down to its finding, or else the one for all."""
        wider = (replace(subtype, side=""), replace(subtype, grade=""), Subtype(subtype.finding))
        for key in (*map(str, (subtype, *wider)), ""):
            if key in self.typed_rates:
                return self.typed_rates[key]
        raise UserError(f"No hidden rate is typed in for {subtype}. Add {subtype}=RATE, or one rate for all.")


def make_order(
    dataset: Dataset,
    method: TrainingMethod,
    *,
    start: ReportModel | None = None,
    preset_name: str = "machine",
    overrides: Mapping[str, Any] | None = None,
    learning_rates: Sequence[float] = (),
    label_set: LabelSet | None = None,
    subtypes: Sequence[str] = (),
    hidden_rates: str = "",
    rate_source: str = "",
    rate_reference: LabelSet | None = None,
    pair_set: PairSet | None = None,
    **choices: Any,
) -> TrainingConfig:
    """`overrides` are Settings that differ from the preset, and `choices` the Order's other fields."""
    label_set = label_set or (pair_set.label_set if pair_set else None)
    require_trainable(dataset, label_set)
    start = (start or default_start(dataset)).language_model
    require_backbone(start)
    if pair_set and not (pair_set.dataset == dataset and pair_set.complete):
        raise UserError(f"{pair_set} is no finished set of {dataset}'s pairs. Choose another, or have them made.")
    if label_set:
        check_report_labels(dataset, label_set)
    llava_rad = is_llava_rad(start.backbone)
    settings, grid = preset(
        preset_name,
        method,
        gpu=has_gpu() or choices.get("elsewhere", False),
        llava_rad=llava_rad,
        studies=learnable_studies(dataset).count(),
    )
    settings = replace(settings, **(overrides or {}))
    rates = [replace(settings, learning_rate=rate).learning_rate for rate in dict.fromkeys(learning_rates or grid)]
    typed_rates = parse_hidden_rates(hidden_rates)
    if not subtypes and "" not in typed_rates:  # Beside a rate for all, the named ones are only its exceptions.
        subtypes = list(typed_rates)
    if pair_set and subtypes:
        subtypes = _covered_pairs(pair_set, as_subtypes(subtypes))
    order = TrainingConfig(
        dataset.pk,
        method.value,
        start.pk,
        vars(settings),
        rates,
        preset_name,
        label_set_id=label_set.pk if label_set else None,
        subtypes=[subtype.slug for subtype in as_subtypes(subtypes)] if subtypes else [],
        rate_source=rate_source or ("typed" if typed_rates else "radiologists" if rate_reference else "bbe"),
        rate_reference_id=rate_reference.pk if rate_reference else None,
        typed_rates=typed_rates,
        pair_set_id=pair_set.pk if pair_set else None,
        **choices,
    )
    _check_hidden_rates(order, dataset, rate_reference)
    if method.uses_pairs and order.editor == "llm" and not pair_set:
        require_llm()
    if order.stratify_by:
        check_attribute(learnable_studies(dataset), order.stratify_by)
    if not 1 <= order.gpus <= settings.batch:
        raise UserError(f"A run cannot use {order.gpus} GPUs. Ask for 1 to {settings.batch}, the size of a batch.")
    if order.name:
        check_model_name(order.name)
    return order


def check_model_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w .@+-]{0,99}", name):
        raise UserError("A model's name takes up to 100 letters, digits, spaces and . @ + - _. Choose another.")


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
    if not start.backbone:
        raise UserError(f"{start} has only drafts that were made elsewhere. Start from a backbone or a trained model.")


def at_image_size(start: ReportModel | None, image_size: int | None) -> ReportModel | None:
    """Where a size is given, the start's backbone at that size, or without a start the default backbone."""
    if not image_size:
        return start
    if start is None:
        return bare_model(None, image_size)
    require_backbone(start)
    if start.adapter:
        raise UserError(f"{start} keeps the image size that it was trained at. Leave the size out.")
    return bare_model(start.backbone, image_size)


def default_start(dataset: Dataset) -> ReportModel:
    latest = Run.objects.filter(dataset=dataset, method=TrainingMethod.SFT, outscored=False).exclude(model=None).first()
    return latest.model if latest and latest.model else bare_model()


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


def _check_hidden_rates(order: TrainingConfig, dataset: Dataset, reference: LabelSet | None) -> None:
    method = TrainingMethod(order.method)
    if reference and reference.caution:
        raise UserError(f"{reference.caution} Take hidden rates from another.")
    if not method.uses_hidden_rates:
        if order.sweep or order.typed_rates or order.stratify_by == SCORE_BAND:
            raise UserError(f"{method.label} uses no hidden rates. Leave them out, or choose PU-DPO or PU-SFT.")
    elif (order.rate_source == "typed") != bool(order.typed_rates):
        raise UserError("Typed hidden rates and their source go together. Give both, or neither.")
    elif order.rate_source == "radiologists" and not (
        reference and reference.dataset == dataset and reference.source == Source.IMAGE
    ):
        raise UserError(f"Hidden rates from radiologists need their labels. Choose an image label set of {dataset}.")
