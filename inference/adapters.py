"""LoRA on the language model alone, saved in PEFT's format.

A model has one adapter. A run that starts from a trained model goes on from a copy of that model's adapter, so every
adapter applies to the bare backbone, which is what PEFT and vLLM expect.
"""

import hashlib
import re
from pathlib import Path
from types import MethodType

from peft import LoraConfig, PeftModel, get_peft_model
from peft.tuners import lora
from torch import Tensor

from inference.backbones.base import Backbone

ATTENTION = ("q_proj", "k_proj", "v_proj", "o_proj")
ALL_LINEAR = (*ATTENTION, "gate_proj", "up_proj", "down_proj")
WEIGHTS = "adapter_model.safetensors"


def add_adapter(backbone: Backbone, rank: int, alpha: int, dropout: float, all_linear: bool) -> PeftModel:
    # The vision tower has layers of the same names.
    path = next(name for name, module in backbone.network.named_modules() if module is backbone.language_model)
    layers = rf"{re.escape(path)}\..*\.({'|'.join(ALL_LINEAR if all_linear else ATTENTION)})"
    config = LoraConfig(r=rank, lora_alpha=alpha, lora_dropout=dropout, target_modules=layers)
    return _fused(get_peft_model(backbone.network, config))


def load_adapter(backbone: Backbone, folder: Path, dropout: float | None = None) -> PeftModel:
    """Given a dropout, the adapter is loaded to be trained further."""
    config = LoraConfig.from_pretrained(folder)
    config.lora_dropout = dropout or 0.0
    return _fused(PeftModel.from_pretrained(backbone.network, folder, config=config, is_trainable=dropout is not None))


def adapter_digest(folder: Path) -> str:
    """Of all that decides what the adapter does: its weights, and the α in its configuration."""
    return hashlib.sha256((folder / WEIGHTS).read_bytes() + (folder / "adapter_config.json").read_bytes()).hexdigest()


def _fused(model: PeftModel) -> PeftModel:
    for layer in model.modules():
        if isinstance(layer, lora.Linear):
            layer.forward = MethodType(_lora_forward, layer)
    return model


def _lora_forward(layer: lora.Linear, inputs: Tensor) -> Tensor:
    """PEFT casts the activations to the adapter's fp32, then scales and adds in passes of their own. This casts the
    adapter, which is far smaller, as autocast and vLLM do."""
    if layer.merged or layer.disable_adapters:
        return lora.Linear.forward(layer, inputs)
    down, up = (half["default"].weight.to(inputs.dtype) for half in (layer.lora_A, layer.lora_B))
    tokens = inputs.flatten(0, -2)
    narrow = layer.lora_dropout["default"](tokens) @ down.T
    outputs = layer.base_layer(tokens).addmm_(narrow, up.T, alpha=layer.scaling["default"])
    return outputs.unflatten(0, inputs.shape[:-1])
