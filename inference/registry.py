"""From a model's row to the model itself."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet

from accounts.models import User
from accounts.roles import Role, holds
from errors import UserError
from inference.backbones.location import architecture_of, is_llava_rad, name_and_revision, pinned, refuse_unconverted
from inference.inputs import EXTRA_INPUTS
from inference.models import Draft, DraftQuerySet, Preference, ReportModel, ReportModelQuerySet, Shadow
from jobs.cards import local_gpus
from jobs.models import Queue, Worker
from storage.shared_cache import shared_cache
from studies.access import datasets_for, open_studies
from studies.findings.store import site_vocabulary

if TYPE_CHECKING:
    from inference.generator import Generator
    from inference.local_generator import LocalGenerator

SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"
MEDGEMMA = "google/medgemma-4b-it"
NV_REASON = "nvidia/NV-Reason-CXR-3B"
SMOLVLM_SIZE_ON_A_CPU = 256
LARGEST_IMAGE_SIZE = 10_000
UNTRAINED_SMOLVLM_TOKENS = 48
"""It has never seen a report, and would describe the picture until it is cut off."""


def has_gpu() -> bool:
    return bool(local_gpus()) or any(worker.gpus for worker in Worker.objects.serving(Queue.GPU))


def has_vllm() -> bool:
    return bool(settings.VLLM_URL or settings.VLLM_COMMAND)


def default_backbone() -> str:
    return str(settings.BACKBONE or (MEDGEMMA if has_gpu() else SMOLVLM))


def writes_reports(backbone: str) -> bool:
    """Whether it does so untrained. Of the architectures that Overread loads, all but SmolVLM's do."""
    return architecture_of(backbone) != "idefics3"


def bare_model(
    backbone: str | None = None, image_size: int | None = None, inputs: Sequence[str] = (), prompt: str = ""
) -> ReportModel:
    """The model that is a backbone and nothing more. Nothing is downloaded, and a new one is not saved."""
    backbone, revision = name_and_revision(backbone or default_backbone())
    refuse_unconverted(backbone)
    if image_size is not None and not 0 < image_size <= LARGEST_IMAGE_SIZE:
        raise UserError(f"No backbone takes images of {image_size} px. Give a size from 1 to {LARGEST_IMAGE_SIZE:,}.")
    if (folder := Path(backbone).expanduser()).is_dir():
        backbone = str(folder.resolve())
    if image_size is None and backbone == SMOLVLM and not has_gpu() and not has_vllm():
        image_size = SMOLVLM_SIZE_ON_A_CPU
    inputs = [name for name in EXTRA_INPUTS if name in (inputs or ["indication"] * is_llava_rad(backbone))]
    fields: dict[str, Any] = {
        "backbone": backbone,
        "image_size": image_size,
        "adapter": "",
        "guidance": "",
        "endpoint": "",
    }
    fields |= {"inputs": inputs, "prompt": prompt} | ({"revision": revision} if revision else {})
    name = "+".join([Path(backbone).name + (f"@{image_size}" if image_size else ""), *inputs])
    return ReportModel.objects.filter(**fields).last() or ReportModel(name=free_name(name), **fields)


def pinned_source(model: ReportModel) -> str:
    """Where its backbone is loaded from. The first use fixes a hub name's commit for good."""
    if not model.revision and (revision := name_and_revision(pinned(model.backbone))[1]):
        row = ReportModel.objects.filter(pk=model.pk or 0)
        row.filter(revision="").update(revision=revision)
        model.revision = row.values_list("revision", flat=True).first() or revision
    return model.source


def model_or_backbone(name: str) -> ReportModel:
    """A model by its name, or the bare backbone with this hub name or folder."""
    if "/" in name and not ReportModel.objects.filter(name=name).exists():
        if (model := bare_model(name)).pk is None:
            model.save()
        return model
    return ReportModel.objects.named(name)


def models_for(user: User) -> ReportModelQuerySet:
    """A trained model goes with its dataset, and an outside model with its drafts. Bare backbones are everybody's."""
    datasets = datasets_for(user)
    drafted_there = Exists(Draft.objects.filter(model=OuterRef("pk"), study__dataset__in=datasets))
    return ReportModel.objects.filter(Q(dataset__in=datasets) | Q(dataset=None) & (~Q(backbone="") | drafted_there))


def models_offered_to(user: User) -> ReportModelQuerySet:
    """A backbone gets its row when it is first named, mistyped or not, so it is offered once something came of it."""
    used = Q(Exists(ReportModel.objects.filter(parent=OuterRef("pk"))))
    for output in (Draft, Preference):
        used |= Q(Exists(output.objects.filter(model=OuterRef("pk"))))
    return models_for(user).filter(
        ~Q(parent=None) | ~Q(adapter="") | Q(backbone=default_backbone()) | ~Q(endpoint="") | ~Q(inputs=[]) | used
    )


def check_model_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w .@+-]{0,99}", name):
        raise UserError("A model's name takes up to 100 letters, digits, spaces and . @ + - _. Choose another.")


def drafts_for(user: User) -> DraftQuerySet:
    """A clinician sees no draft of a shadow, unless they do research too and the study is signed."""
    drafts = Draft.objects.filter(study__in=open_studies(user))
    if not user.is_clinician:
        return drafts
    shadows = Shadow.objects.filter(dataset=OuterRef("study__dataset"))
    is_shadows = Exists(
        shadows.filter(Q(model=OuterRef("model")) | Q(model__parent=OuterRef("model"), model__guidance__gt=""))
    )
    hidden = Q(is_shadows) & Q(reviews=None)
    return drafts.exclude(hidden & Q(study__signed_text=None) if holds(user, Role.RESEARCHER) else hidden)


def free_name(wanted: str, among: QuerySet[Any] | None = None) -> str:
    """Among models, by default."""
    rows = ReportModel.objects.all() if among is None else among
    taken = set(rows.filter(name__startswith=wanted).values_list("name", flat=True))
    candidates = (wanted, *(f"{wanted}-{number}" for number in range(2, len(taken) + 2)))
    return next(name for name in candidates if name not in taken)


def is_served(model: ReportModel) -> bool:
    """vLLM cannot run LLaVA-Rad's vision tower, so that one always writes in the worker."""
    return has_vllm() and model.has_weights and not is_llava_rad(model.backbone)


def load(model: ReportModel) -> "Generator":
    """Through vLLM where the operator has set that up. Use it in a `with`, which stops a server that it started."""
    generator: Generator
    if model.endpoint:
        from inference.endpoints import EndpointGenerator

        return EndpointGenerator(model)
    if is_served(model):
        from inference.vllm.loading import load_served

        generator = load_served(model, pinned_source(model))
    else:
        generator = load_here(model)
    if model.backbone == SMOLVLM and not model.adapter:
        generator.backbone.max_response_tokens = min(generator.backbone.max_response_tokens, UNTRAINED_SMOLVLM_TOKENS)
    return generator


def load_here(model: ReportModel) -> "LocalGenerator":
    if not model.has_weights:
        raise UserError(f"{model.why_no_weights}. Choose a model whose weights are here.")
    from inference.local_generator import LocalGenerator

    return LocalGenerator.load(
        pinned_source(model), model.image_size, model.adapter_folder, shared_cache(), site_vocabulary(), model.prompt
    )
