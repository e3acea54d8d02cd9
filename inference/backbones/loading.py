import os
from importlib import import_module

import torch
from safetensors import SafetensorError
from transformers.utils import logging

from errors import UserError
from inference.backbones.base import Backbone
from inference.backbones.location import architecture_of, gist, locate, locate_without_weights
from inference.cpu_speed import release_memory, tune_for_cpu
from jobs.cards import model_device

ARCHITECTURES = {
    "idefics3": "smolvlm.SmolVLM",
    "gemma3": "medgemma.MedGemma",
    "qwen2_5_vl": "nv_reason.NVReason",
    "llava": "llava_rad.LlavaRad",
}
"""From config.json's `model_type` to the module and class."""
PRECISIONS = {"bf16": torch.bfloat16, "fp32": torch.float32}


def load_backbone(name: str, image_size: int | None, device: torch.device | None = None) -> Backbone:
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    if (architecture := architecture_of(name)) not in ARCHITECTURES:
        raise UserError(f"{name} is a {architecture} model. Give one of these kinds: {', '.join(ARCHITECTURES)}.")
    module, class_name = ARCHITECTURES[architecture].split(".")
    kind: type[Backbone] = getattr(import_module(f"inference.backbones.{module}"), class_name)
    device = device or model_device()
    folder = locate_without_weights(name) if device.type == "meta" else locate(name)
    release_memory()
    try:
        backbone = kind(folder, image_size, precision_for(device), device)
    except torch.OutOfMemoryError as error:
        raise UserError(f"{name} does not fit into this GPU's memory. Free it, or use a larger one.") from error
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise UserError(f"Cannot load {name} ({gist(error)}). Download or copy it again, whole.") from error
    if device.type == "cpu":
        tune_for_cpu(backbone.network)
    return backbone


def precision_for(device: torch.device) -> torch.dtype:
    if chosen := os.environ.get("OVERREAD_PRECISION"):
        if chosen not in PRECISIONS:
            raise UserError(f"OVERREAD_PRECISION is {chosen!r}. Set it to bf16 or fp32.")
        return PRECISIONS[chosen]
    if device.type == "cuda":
        has_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:  # With instructions of its own, bf16 multiplies twice as fast. Without, it is several times slower.
        has_bf16 = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
    return torch.bfloat16 if has_bf16 else torch.float32
