from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Protocol

import torch
import transformers
from PIL import Image
from safetensors.torch import load, save
from torch import Tensor

from inference.backbones.base import Backbone
from inference.backbones.location import fingerprint
from storage.disk_cache import DiskCache, cache_key
from studies.images.decoding import DECODING_VERSION, decode

THREADS_FOR_A_GPU = 4


class ImageFile(Protocol):
    """An image's row in the database, or a line of a run's files."""

    @property
    def path(self) -> Path: ...

    @property
    def digest(self) -> str: ...


def picture_of(image: ImageFile) -> Image.Image:
    """What every model is shown: the image as the viewer first shows it."""
    return Image.fromarray(decode(image.path).display()).convert("RGB")


class Features:
    """The frozen encoder's output for each image, computed once and shared by every run on this backbone."""

    def __init__(self, backbone: Backbone, cache: DiskCache) -> None:
        self.backbone, self.cache = backbone, cache
        precision, library = str(backbone.dtype), transformers.__version__
        self.identity = cache_key(
            fingerprint(backbone.folder), backbone.image_size, precision, library, DECODING_VERSION
        )

    def of(self, image: ImageFile) -> Tensor:
        if (stored := self.cache.get(self._key(image))) is None:
            self.backbone.restore_encoder()
            stored = self._encode(image)
        return load(stored)["features"]

    def prepare(self, images: Iterable[ImageFile]) -> None:
        """Encodes those that the cache lacks. A GPU would wait for one thread to decode and resize them."""
        distinct = {self._key(image): image for image in images}
        missing = [image for key, image in distinct.items() if not self.cache.has(key)]
        if missing:
            self.backbone.restore_encoder()
        if self.backbone.device.type == "cpu":
            for image in missing:
                self._encode(image)
        else:
            with ThreadPoolExecutor(THREADS_FOR_A_GPU) as threads:
                list(threads.map(self._encode, missing))

    def _key(self, image: ImageFile) -> str:
        return cache_key("features", self.identity, image.digest)

    @torch.no_grad()
    def _encode(self, image: ImageFile) -> bytes:
        picture = picture_of(image)
        self.cache.put(self._key(image), stored := save({"features": self.backbone.encode(picture).cpu().contiguous()}))
        return stored
