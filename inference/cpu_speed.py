"""Changes that make a step on a CPU faster or smaller, and alter no result beyond rounding."""

import ctypes
import gc
import platform
from types import MethodType
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
HAS_ONEDNN = torch.backends.mkldnn.is_available() and platform.machine() == "x86_64"


def tune_for_cpu(network: nn.Module) -> None:
    keep_freed_memory()
    for layer in network.modules():
        if hasattr(layer, "gate_proj"):
            layer.forward = MethodType(_gated_forward, layer)
    if HAS_ONEDNN and torch.backends.cpu.get_cpu_capability() == "AVX512":  # With AVX2 alone, MKL is no slower.
        for layer in network.modules():
            if type(layer) is nn.Linear and layer.weight.dtype == torch.float32:
                layer.forward = MethodType(_linear_forward, layer)  # type: ignore[method-assign]


def product(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Any:
    """inputs·weightᵀ + bias, outside autograd. For fp32 torch calls MKL, which on AMD's CPUs can take twice as long."""
    if HAS_ONEDNN and inputs.is_cpu and inputs.dtype == torch.float32 and inputs.numel():
        return torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
    return nn.functional.linear(inputs, weight, bias)


def keep_freed_memory() -> None:
    """glibc hands every large tensor back to the kernel, and the next step pays a page fault for each 4 kB of it."""
    if GLIBC:
        GLIBC.malloc_trim(0)  # What earlier work in this process freed may not fit the sizes to come.
        for threshold in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
            GLIBC.mallopt(threshold, 2**30)


def release_memory() -> None:
    """A command runs its stages in one process, and the last one's model hangs in reference cycles."""
    gc.collect()
    if GLIBC:
        GLIBC.malloc_trim(0)


def _gated_forward(mlp: Any, inputs: Tensor) -> Any:
    """The activation is a sixth of what a layer keeps for the backward pass, and is quick to compute again."""

    def gated(gate: Tensor, up: Tensor) -> Any:
        return mlp.act_fn(gate) * up

    gate, up = mlp.gate_proj(inputs), mlp.up_proj(inputs)
    if not gate.requires_grad:
        return mlp.down_proj(gated(gate, up))
    return mlp.down_proj(checkpoint(gated, gate, up, use_reentrant=False, preserve_rng_state=False))


def _linear_forward(layer: nn.Linear, inputs: Tensor) -> Tensor:
    if layer.weight.requires_grad or inputs.dtype != torch.float32:
        return nn.Linear.forward(layer, inputs)
    outputs: Tensor = _FrozenLinear.apply(inputs, layer.weight, layer.bias)
    return outputs


class _FrozenLinear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Any:
        context.weight = weight
        return product(inputs, weight, bias)

    @staticmethod
    def backward(context: Any, *upstream: Tensor) -> tuple[Tensor, None, None]:
        return product(upstream[0], context.weight.T), None, None
