"""Image models in transformers' format. Only safetensors are read, and no code that comes with a model is run."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers
from safetensors import SafetensorError
from scipy.special import expit, softmax
from torch import Tensor

from errors import UserError
from inference.backbones.loading import precision_for
from inference.backbones.location import fingerprint, locate
from inference.inputs import ImageFile
from inference.pictures import picture_of
from jobs.cards import model_device
from storage.disk_cache import DiskCache, cache_key
from studies.images.decoding import DECODING_VERSION


class Network:
    """Gives one vector for each image, and keeps it on disk."""

    loader: str
    role: str

    def __init__(self, name: str, cache: DiskCache) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.name, self.folder, self.cache = name, locate(name, also_needed=()), cache
        device = model_device()
        dtype = precision_for(device)
        # A config may name an attention kernel on the hub, which None overrules.
        options = {"use_safetensors": True, "attn_implementation": None, "output_loading_info": True}
        self.model, report = self._load(self.loader, dtype=dtype, **options)
        # transformers fills missing weights with noise, which would be ranked like any other model.
        if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
            raise UserError(f"{name} is no {self.role}: it lacks the weights {missing[0]}. Choose another method.")
        self.model.to(device).eval()
        self.processor = self._load("AutoImageProcessor", backend="pil")
        self.identity = cache_key(self.loader, str(dtype), fingerprint(self.folder))

    def embed(self, images: Sequence[ImageFile]) -> np.ndarray:
        keys = [cache_key("network", self.identity, image.digest, DECODING_VERSION) for image in images]
        stored = {key: self.cache.get(key) for key in keys}
        if pending := {key: image for key, image in zip(keys, images, strict=True) if stored[key] is None}:
            for key, vector in zip(pending, self._run(list(pending.values())), strict=True):
                stored[key] = vector.tobytes()
                self.cache.put(key, vector.tobytes())
        return np.stack([np.frombuffer(stored[key] or b"", dtype=np.float32) for key in keys])

    def _forward(self, inputs: dict[str, Tensor]) -> Tensor:
        raise NotImplementedError

    @torch.inference_mode()
    def _run(self, images: Sequence[ImageFile]) -> np.ndarray:
        pictures = [picture_of(image) for image in images]
        inputs = self.processor(pictures, return_tensors="pt").to(self.model.device, dtype=self.model.dtype)
        return self._forward(inputs).float().cpu().numpy()

    def _load(self, loader: str, **options: Any) -> Any:
        try:
            return getattr(transformers, loader).from_pretrained(self.folder, trust_remote_code=False, **options)
        except (OSError, ValueError, ImportError, RuntimeError, SafetensorError) as error:
            cause = str(error).strip().partition("\n")[0][:160]
            raise UserError(f"{self.name} cannot be loaded as an {self.role} ({cause}). Choose another.") from error


class Classifier(Network):
    loader, role = "AutoModelForImageClassification", "image classifier"

    @property
    def classes(self) -> list[str]:
        return [name for _, name in sorted(self.model.config.id2label.items())]

    def scores(self, logits: np.ndarray, classes: Sequence[int]) -> np.ndarray:
        """The probability of any of these classes. Where classes do not exclude each other, that of the likeliest."""
        if self.model.config.problem_type == "multi_label_classification" or logits.shape[1] == 1:
            return expit(logits.astype(float))[:, classes].max(axis=1)
        return softmax(logits.astype(float), axis=1)[:, classes].sum(axis=1)

    def _forward(self, inputs: dict[str, Tensor]) -> Tensor:
        return self.model(**inputs).logits


class PooledEncoder(Network):
    loader, role = "AutoModel", "image encoder"

    def _forward(self, inputs: dict[str, Tensor]) -> Tensor:
        if hasattr(self.model, "get_text_features"):
            return self.model.get_image_features(**inputs).pooler_output
        if self.model.main_input_name != "pixel_values":
            raise UserError(f"{self.name} is no {self.role}. For a report model, give its name in Overread.")
        states = self.model(**inputs).last_hidden_state.float()
        return states.mean(dim=(2, 3) if states.ndim == 4 else 1)


class ZeroShot(PooledEncoder):
    role = "image and text encoder like CLIP"

    def __init__(self, name: str, cache: DiskCache) -> None:
        super().__init__(name, cache)
        if not hasattr(self.model, "get_text_features"):
            raise UserError(f"{name} is no {self.role}. Score it with a probe.")
        self.tokenizer = self._load("AutoTokenizer")

    @torch.inference_mode()
    def scores(self, embeddings: np.ndarray, with_finding: str, without_finding: str) -> np.ndarray:
        """How much nearer each image lies to the first text than to the second, by cosine."""
        length = self.model.config.text_config.max_position_embeddings  # SigLIP reads its last position.
        tokens = self.tokenizer(
            [with_finding, without_finding],
            padding="max_length",
            truncation=True,
            max_length=length,
            return_tensors="pt",
        )
        texts = self.model.get_text_features(**tokens.to(self.model.device)).pooler_output.float().cpu().numpy()
        cosines = _unit(embeddings) @ _unit(texts).T
        return cosines[:, 0] - cosines[:, 1]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
