from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch
import transformers
from safetensors.torch import load, save
from torch import Tensor

from inference.backbones.base import Backbone, EncodedInput
from inference.backbones.location import fingerprint
from inference.inputs import ImageFile, ModelInput
from inference.pictures import picture_of
from storage.batching import batches
from storage.disk_cache import DiskCache, cache_key
from studies.images.decoding import DECODING_VERSION

THREADS_FOR_A_GPU, IMAGES_AT_ONCE_ON_A_GPU = 4, 4


class Features:
    """The frozen encoder's output for each image, computed once and shared by every run on this backbone."""

    def __init__(self, backbone: Backbone, cache: DiskCache) -> None:
        self.backbone, self.cache = backbone, cache
        precision, library = str(backbone.dtype), transformers.__version__
        self.identity = cache_key(
            fingerprint(backbone.folder), backbone.image_size, precision, library, DECODING_VERSION
        )
        self.store: DiskCache | None = cache
        """Where new ones go. With none, they last until the next `prepare`."""
        self._held: dict[str, bytes] = {}

    def of(self, image: ImageFile) -> Tensor:
        key = self._key(image)
        stored = self._held.get(key) or self.cache.get(key) or (self.store and self.store.get(key))
        if not stored:
            self.backbone.restore_encoder()
            stored = self._encode([image])[key]
        return load(stored)["features"]

    def encoded(self, shown: ModelInput) -> EncodedInput:
        return self.backbone.encoded(shown, [self.of(image) for image in shown.images.values()])

    def prepare(self, images: Iterable[ImageFile]) -> None:
        """Encodes those that are not stored. A GPU would wait for one thread to decode and resize them."""
        distinct, self._held = {self._key(image): image for image in images}, {}
        stores = [store for store in (self.cache, self.store) if store]
        missing = [image for key, image in distinct.items() if not any(store.has(key) for store in stores)]
        if missing:
            self.backbone.restore_encoder()
        if self.backbone.device.type == "cpu":
            for image in missing:
                self._encode([image])
        else:
            with ThreadPoolExecutor(THREADS_FOR_A_GPU) as threads:
                list(threads.map(self._encode, batches(missing, IMAGES_AT_ONCE_ON_A_GPU)))

    def _key(self, image: ImageFile) -> str:
        return cache_key("features", self.identity, image.digest)

    @torch.no_grad()
    def _encode(self, images: Sequence[ImageFile]) -> dict[str, bytes]:
        grids = self.backbone.encode_all([picture_of(image) for image in images])
        stored = {
            self._key(image): save({"features": grid.cpu().contiguous()})
            for image, grid in zip(images, grids, strict=True)
        }
        if self.store is None:
            self._held.update(stored)
        else:
            for key, features in stored.items():
                self.store.put(key, features)
        return stored


def images_in(inputs: Iterable[ModelInput]) -> list[ImageFile]:
    return [image for shown in inputs for image in shown.images.values()]
