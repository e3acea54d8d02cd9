"""The cards and the weights that model work needs."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

from django.conf import settings

from errors import UserError
from inference.backbones.location import HUB_FILES, locate, name_and_revision
from inference.models import ReportModel, active_model
from inference.registry import MEDGEMMA, default_backbone
from jobs.cards import local_gpus, model_device
from jobs.models import Queue, Worker
from studies.models import Dataset
from webapp.doctor.outcomes import Caution, NotChecked


def gpu() -> str:
    here, workers = local_gpus(), Worker.objects.serving(Queue.GPU)
    owned = sum(len(worker.gpus) for worker in workers)
    if not here and shutil.which("nvidia-smi") and "CUDA_VISIBLE_DEVICES" not in os.environ:
        raise Caution("nvidia-smi is installed and finds no card. Run it to see why: the driver may need a restart.")
    for worker in (*workers, *Worker.objects.serving(Queue.DRAFTS)):
        if worker.gpu_fault:
            raise UserError(f"The worker {worker.process} says: {worker.gpu_fault}")
    if here and find_spec("torch"):
        model_device()
    if owned and not all(worker.gpus for worker in workers):
        raise Caution("A worker without a card takes `gpu` jobs too, and may get a training. Take it off that queue.")
    if not (here or owned):
        return "None. Models run on the CPU, with small defaults."
    return f"Cards here: {len(here)}. Cards of the `gpu` queue's workers: {owned}."


def drafting_models() -> list[ReportModel]:
    return [model for dataset in Dataset.objects.all() if (model := active_model(dataset)) and model.has_weights]


def weights() -> str:
    """Those of the default backbone and of the models that draft for clinicians. Nothing is downloaded."""
    if not find_spec("huggingface_hub"):
        raise NotChecked("This installation lacks the `worker` extra. Run `overread doctor` where the workers run.")
    drafting = drafting_models()
    for model in drafting:
        if model.adapter_folder and not (model.adapter_folder / "adapter_model.safetensors").exists():
            raise UserError(f"The adapter of {model} is not in the file store. Restore it, or activate another model.")
    if settings.CHEXBERT and not Path(settings.CHEXBERT).expanduser().exists():
        raise UserError(f"There is no {settings.CHEXBERT}. Set OVERREAD_CHEXBERT to chexbert.pth, or to its folder.")
    backbones = list(dict.fromkeys([default_backbone(), *(model.source for model in drafting)]))
    if absent := [backbone for backbone in backbones if not _is_on_this_machine(backbone)]:
        gated = " It is gated: accept its terms on the hub, and set HF_TOKEN." if absent[0] == MEDGEMMA else ""
        raise Caution(
            f"{absent[0]} is not on this machine yet, so the first job downloads it. "
            f"Without a network, copy its folder here and set OVERREAD_BACKBONE.{gated}"
        )
    return f"On this machine: {', '.join(backbones)}."


def _is_on_this_machine(backbone: str) -> bool:
    from huggingface_hub import snapshot_download

    if backbone.startswith(("/", "~", ".")) or Path(backbone).exists():
        return bool(locate(backbone))
    name, revision = name_and_revision(backbone)
    try:
        return bool(
            locate(snapshot_download(name, revision=revision or None, allow_patterns=HUB_FILES, local_files_only=True))
        )
    except (OSError, UserError):
        return False
