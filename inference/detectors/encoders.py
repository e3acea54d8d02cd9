"""Frozen encoders. Each gives a grid of features for an image, which is computed once and kept in the cache."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
import transformers
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d, layer_norm

from errors import UserError
from inference.backbones.loading import ARCHITECTURES, load_backbone, precision_for
from inference.backbones.location import architecture_of, fingerprint, gist, locate, read_config
from inference.detectors.framing import WHOLE, Box, frame
from inference.features import THREADS_FOR_A_GPU, Features
from inference.inputs import ImageFile
from jobs.cards import model_device
from storage.disk_cache import DiskCache, cache_key
from studies.images.decoding import DECODING_VERSION, decode

GRID = 8
"""Cells along each side."""
SIZE_ON_A_CPU = 224
TRUNKS = {
    "dinov2": "Dinov2Model",
    "dinov2_with_registers": "Dinov2WithRegistersModel",
    "siglip": "SiglipVisionModel",
    "siglip_vision_model": "SiglipVisionModel",
    "vit": "ViTModel",
    "resnet": "ResNetModel",
}
"""From config.json's `model_type` to transformers' class."""
UNUSED_WEIGHTS = ("pooler.", "mask_token", "head.")


class Trunk(nn.Module):
    """A pretrained image model, from framed pixels to features: [images, width, rows, columns]."""

    def __init__(self, name: str, dtype: torch.dtype = torch.float32) -> None:
        super().__init__()
        if (kind := architecture_of(name)) not in TRUNKS:
            raise UserError(f"{name} is a {kind} model. Give a DINOv2, SigLIP, ViT or ResNet in transformers' format.")
        self.folder = locate(name, also_needed=("preprocessor_config.json",))
        self.model = _load(name, self.folder, TRUNKS[kind], dtype)
        self.is_convolutional = kind == "resnet"
        preprocessing = read_config(self.folder / "preprocessor_config.json")
        self.mean, self.std = (preprocessing.get(key, 0.5) for key in ("image_mean", "image_std"))

    def size_near(self, wanted: int | None) -> int:
        """A whole number of patches. By default its own size, or less where that would take a CPU too long."""
        own = getattr(self.model.config, "image_size", SIZE_ON_A_CPU)
        size = wanted or (min(own, SIZE_ON_A_CPU) if model_device().type == "cpu" else own)
        patch: int = getattr(self.model.config, "patch_size", 1)
        return max(1, size // patch) * patch

    def read_from(self, layers: Sequence[int]) -> list[int]:
        """Makes it give these layers' outputs side by side, by default the middle one's and the last's, and no more."""
        blocks = next(each for each in self.model.modules() if isinstance(each, nn.ModuleList))
        if self.is_convolutional or not all(1 <= layer <= len(blocks) for layer in layers):
            raise UserError(f"The encoder must be a transformer, and layers are numbered from 1 to {len(blocks)}.")
        layers = sorted(set(layers or [(len(blocks) + 1) // 2, len(blocks)]))
        del blocks[layers[-1] :]
        for layer in layers:
            blocks[layer - 1].register_forward_hook(lambda _block, _inputs, tokens: self._read.append(tokens))
        return layers

    def forward(self, frames: Tensor) -> Tensor:
        mean, std = (frames.new_tensor(each).reshape(-1, 1, 1) for each in (self.mean, self.std))
        pixels = ((frames[:, None] - mean) / std).expand(-1, self.model.config.num_channels, -1, -1)
        pixels = pixels.to(self.model.dtype)
        if self.is_convolutional:
            return torch.as_tensor(self.model(pixels.contiguous(memory_format=torch.channels_last)).last_hidden_state)
        side = frames.shape[-1] // self.model.config.patch_size
        self._read: list[Tensor] = []
        tokens: Tensor = self.model(pixels, interpolate_pos_encoding=True).last_hidden_state
        if self._read:  # Each token is brought to one length, since a transformer lets a few grow a hundredfold.
            tokens = torch.cat([layer_norm(each.float(), each.shape[-1:]) for each in self._read], dim=-1)
        return tokens[:, -(side**2) :].unflatten(1, (side, side)).permute(0, 3, 1, 2)  # Class and registers come first.


def _load(name: str, folder: Path, loader: str, dtype: torch.dtype) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    # A config may name an attention kernel on the hub, which None overrules.
    options = {"use_safetensors": True, "attn_implementation": None, "output_loading_info": True}
    try:
        model, report = getattr(transformers, loader).from_pretrained(folder, dtype=dtype, **options)
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise UserError(f"Cannot load {name} ({gist(error)}). Download or copy it again, whole.") from error
    if missing := sorted(key for key in report["missing_keys"] if not any(part in key for part in UNUSED_WEIGHTS)):
        raise UserError(f"{name} lacks the weights {missing[0]}. Download or copy it again, whole.")
    return model


def read_frames(images: Sequence[ImageFile], size: int) -> tuple[Tensor, list[Box]]:
    """Threads decode, or a GPU would wait for one."""
    with ThreadPoolExecutor(THREADS_FOR_A_GPU) as threads:
        frames = list(threads.map(lambda image: frame(decode(image.path).display(), size), images))
    return torch.from_numpy(np.stack([each.pixels for each in frames])), [each.box for each in frames]


@dataclass(frozen=True)
class Encoded:
    grids: Tensor
    """[images, GRID, GRID, width], on the CPU."""
    boxes: list[Box]


class Encoder(Protocol):
    size: int | None
    layers: list[int]

    def encode(self, images: Sequence[ImageFile]) -> Encoded: ...


def load_encoder(name: str, size: int | None, layers: Sequence[int], cache: DiskCache) -> Encoder:
    if architecture_of(name) not in ARCHITECTURES:
        return TrunkEncoder(name, size, layers, cache)
    if layers:
        raise UserError("A backbone's features are those that its language model sees. Leave the layers out.")
    return BackboneEncoder(name, size, cache)


class TrunkEncoder:
    def __init__(self, name: str, size: int | None, layers: Sequence[int], cache: DiskCache) -> None:
        self.device, self.cache = model_device(), cache
        self.trunk = Trunk(name, dtype := precision_for(self.device)).to(self.device).eval()
        self.size: int | None = self.trunk.size_near(size)
        self.layers = self.trunk.read_from(layers)
        self.identity = cache_key(
            fingerprint(self.trunk.folder),
            self.size,
            self.layers,
            str(dtype),
            transformers.__version__,
            DECODING_VERSION,
        )

    def encode(self, images: Sequence[ImageFile]) -> Encoded:
        stored = {image.digest: self.cache.get(self.key(image)) for image in images}
        if missing := [image for image in images if stored[image.digest] is None]:
            frames, boxes = read_frames(missing, self.size or 0)
            with torch.inference_mode():
                grids = _pooled(self.trunk(frames.to(self.device)))
            for image, grid, box in zip(missing, grids, boxes, strict=True):
                stored[image.digest] = packed = save({"grid": grid.contiguous(), "box": torch.tensor(box).float()})
                self.cache.put(self.key(image), packed)
        entries = [load(stored[image.digest] or b"") for image in images]
        grids, corners = (torch.stack([each[name] for each in entries]) for name in ("grid", "box"))
        return Encoded(grids, corners.tolist())

    def key(self, image: ImageFile) -> str:
        return cache_key("grid", self.identity, image.digest)


class BackboneEncoder:
    """What a backbone's language model sees, from the cache that training and drafting fill."""

    def __init__(self, name: str, size: int | None, cache: DiskCache) -> None:
        self.features = Features(load_backbone(name, size), cache)
        self.size = size
        self.layers: list[int] = []

    def encode(self, images: Sequence[ImageFile]) -> Encoded:
        self.features.prepare(images)
        features = (self.features.of(image).float() for image in images)
        grids = [_pooled(layer_norm(each, each.shape[-1:]).permute(2, 0, 1)[None]) for each in features]
        return Encoded(torch.cat(grids), [WHOLE] * len(images))


def _pooled(features: Tensor) -> Tensor:
    return adaptive_avg_pool2d(features, GRID).permute(0, 2, 3, 1).half().cpu()
