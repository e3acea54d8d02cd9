"""What a training will do and about how long that takes, worked out before it is launched."""

from dataclasses import dataclass
from statistics import median

from inference.backbones.location import is_llava_rad
from inference.inputs import CAPTIONS
from inference.models import ReportModel
from inference.registry import has_gpu
from storage.shared_cache import shared_cache
from studies.findings import Subtype
from studies.models import LabelSet
from studies.splits import Split
from training.methods import TrainingMethod
from training.pairs.models import Pair
from training.pairs.targets import labeled_counts, learnable_studies, with_text
from training.presets import Settings
from training.runs.config import TrainingConfig
from training.runs.models import Run
from training.runs.rollouts import GROUP
from training.trainer.room import Room, room_for

# Seconds for each image encoded and each response written or trained on: SmolVLM on two cores, and a model of
# MedGemma's size on an H100. Once the backbone has a finished run of the method, that run's pace is used for training.
CPU_PACE = {"label": 0.002, "encode": 0.25, "write": 0.3, "train": 0.22}
GPU_PACE = {"label": 0.002, "encode": 0.05, "write": 0.5, "train": 0.02}


@dataclass(frozen=True)
class Target:
    subtype: Subtype
    labeled_studies: int
    pairs: int
    rates: dict[str, float]
    """Hidden ones, by stratum. Empty where they are yet to be estimated."""


@dataclass
class Forecast:
    work: list[tuple[str, float]]
    targets: list[Target]
    notes: list[str]

    @property
    def seconds(self) -> float:
        return sum(seconds for _, seconds in self.work)


def forecast(config: TrainingConfig) -> Forecast:
    dataset, method, settings = config.dataset, TrainingMethod(config.method), Settings(**config.settings)
    pace, label_set, plan = GPU_PACE if has_gpu() else CPU_PACE, config.labels_at_hand(), Forecast([], [], [])
    studies = with_text(learnable_studies(dataset), label_set).count()
    examples = studies = min(studies, settings.studies or studies)

    if label_set is None:
        reports = dataset.studies.all().with_report().count()
        plan.work.append((f"Label {reports:,} reports by rules", reports * pace["label"]))
    estimates = method.uses_hidden_rates and not config.estimate
    if estimates and config.rate_source == "bbe":
        plan.work.append((f"Estimate hidden rates by BBE on {studies:,} images", studies * pace["encode"]))
    elif estimates and config.rate_source == "radiologists":
        plan.work.append(("Work out hidden rates from the radiologists' labels", 1))
    if method.uses_pairs:
        if label_set:
            plan.targets, plan.notes = _targets(config, label_set)
        else:
            plan.notes = ["The pairs per subtype can be counted once the reports are labelled."]
        examples = sum(target.pairs for target in plan.targets) or config.pairs_per_subtype(1)[0]
        if not config.pair_set:
            plan.work.append((f"Make {examples:,} pairs, unless an earlier run did", examples * pace["write"]))
    elif method is TrainingMethod.GRPO:
        examples = min(studies, settings.steps * settings.batch or studies)
        plan.work.append((f"Draw {GROUP} rollouts for {examples:,} images", examples * GROUP * pace["write"]))

    plan.notes += config.differences_from_paper()
    steps, runs = settings.steps_for(examples), len(config.variants())
    images = min(examples, steps * settings.batch)
    if config.elsewhere:
        plan.work.append((f"Export {images:,} images with their texts", images * CPU_PACE["encode"]))
        return plan
    shown = 1 + sum(name in CAPTIONS for name in config.start.inputs)
    needed = shown * images * _feature_bytes(config.start)
    if (room := room_for(needed, shared_cache())) != Room.CACHE:
        plan.notes.append(room.explained(needed))
    encoded = shown * (runs * steps * settings.batch if room == Room.NONE else images * runs ** (room == Room.DISK))
    plan.work.append((f"Encode up to {encoded:,} images", encoded * pace["encode"]))
    responses = 2 if method.uses_pairs else GROUP if method is TrainingMethod.GRPO else 1
    each = _measured_pace(config) or responses * pace["train"] / config.gpus
    training = f"Train {steps:,} steps of {settings.batch}" + (f", in each of {runs} runs" if runs > 1 else "")
    plan.work.append((training, runs * steps * settings.batch * each))
    return plan


def _feature_bytes(model: ReportModel) -> int:
    """Of one image in bf16, without a download. An unknown backbone is taken for one of MedGemma's size."""
    if is_llava_rad(model.backbone):
        return 1369 * 4096 * 2
    if "smolvlm" in model.backbone.lower():
        return ((model.image_size or 512) // 64) ** 2 * 576 * 2
    return 256 * 2560 * 2


def _targets(config: TrainingConfig, label_set: LabelSet) -> tuple[list[Target], list[str]]:
    subtypes, notes = config.targets(label_set)
    counts = labeled_counts(label_set.dataset, label_set, subtypes, config.uncertain_is_stated)
    pairs, _ = config.pairs_per_subtype(len(subtypes))
    made = Pair.objects.filter(pair_set=config.pair_set, usable=True, outdated=False, study__split=Split.TRAIN)
    targets = []
    for subtype in subtypes:
        typed, estimated = config.typed_rate(subtype), config.estimate.get("rates", {}).get(subtype.slug, {})
        count = made.filter(subtype=subtype.slug).count() if config.pair_set else pairs
        targets.append(Target(subtype, counts[subtype], count, estimated if typed is None else {"": typed}))
    return targets, [*notes, *config.estimate.get("notes", [])]


def _measured_pace(config: TrainingConfig) -> float | None:
    start = config.start
    alike = Run.objects.filter(method=config.method, model__backbone=start.backbone, model__image_size=start.image_size)
    if (run := alike.first()) and (metrics := run.folder.metrics()):
        return float(median(record["seconds"] for record in metrics) / run.settings["batch"])
    return None
