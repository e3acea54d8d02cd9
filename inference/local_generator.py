from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from errors import UserError
from inference.adapters import load_adapter
from inference.backbones.base import Backbone
from inference.backbones.loading import load_backbone
from inference.decoding import DecodeState
from inference.features import Features, images_in
from inference.generation import decode
from inference.generator import Answer, Generator, Sentences
from inference.inputs import ImageFile, ModelInput
from inference.openings import OpeningTree
from inference.sampling import GREEDY, Sampling
from storage.batching import batches
from storage.disk_cache import DiskCache
from studies.findings import BUILT_IN, Vocabulary

ROWS_TO_WRITE = 48


class LocalGenerator(Generator):
    """A model in this process: it writes responses, and gives preferences and embeddings."""

    def __init__(self, backbone: Backbone, cache: DiskCache, vocabulary: Vocabulary = BUILT_IN) -> None:
        self.backbone, self.features, self.vocabulary = backbone, Features(backbone, cache), vocabulary
        self.rows_at_once = ROWS_TO_WRITE

    @classmethod
    def load(
        cls,
        name: str,
        image_size: int | None,
        adapter: Path | None,
        cache: DiskCache,
        vocabulary: Vocabulary = BUILT_IN,
        prompt: str | None = "",
    ) -> "LocalGenerator":
        backbone = load_backbone(name, image_size)
        backbone.ask_with(prompt)
        if adapter:
            adapted = load_adapter(backbone, adapter)
            if backbone.dtype == torch.float32:  # Merged into bf16 weights, a small update would be rounded away.
                adapted.merge_and_unload()
        return cls(backbone, cache, vocabulary)

    def answer(
        self, inputs: Iterable[ModelInput], sampling: Sampling | None = GREEDY, findings: Sequence[str] = ()
    ) -> Iterator[list[Answer]]:
        sentences, remaining = Sentences(self.backbone, findings, self.vocabulary), iter(inputs)
        while batch := list(islice(remaining, max(1, self.rows_at_once // (sampling or GREEDY).count))):
            self.features.prepare(images_in(batch))
            yield self._in_halves_if_need_be(batch, sampling, sentences)

    def _in_halves_if_need_be(
        self, inputs: Sequence[ModelInput], sampling: Sampling | None, sentences: Sentences
    ) -> list[Answer]:
        """A row of LLaVA-Rad holds about 1 GB of keys and values."""
        with suppress(torch.OutOfMemoryError):
            return self._answer_batch(inputs, sampling, sentences)
        if len(inputs) == 1:
            raise UserError("Out of memory while writing about a single image. Free the GPU, or use a larger one.")
        torch.cuda.empty_cache()
        half = (len(inputs) + 1) // 2
        self.rows_at_once = min(self.rows_at_once, half * (sampling or GREEDY).count)
        halves = (self._in_halves_if_need_be(part, sampling, sentences) for part in batches(inputs, half))
        return [answer for part in halves for answer in part]

    @torch.inference_mode()
    def _answer_batch(
        self, inputs: Sequence[ModelInput], sampling: Sampling | None, sentences: Sentences
    ) -> list[Answer]:
        """One pass over the prompts serves both the preferences and the responses."""
        context = DecodeState(self.backbone, [self.features.encoded(each) for each in inputs])
        totals = torch.empty(len(inputs), 0)
        begun: list[list[int]] = [[] for _ in inputs]
        if sentences.tokens:
            greedy = sampling is not None and not sampling.temperature
            totals, begun = OpeningTree(sentences.tokens).score(context, follow=greedy)
        texts: list[list[str]] = [[] for _ in inputs]
        if sampling:
            written = decode(context, sampling, [each.digest for each in inputs], begun)
            texts = list(batches(map(self.text_of, written), sampling.count))
        return list(map(Answer, inputs, texts, map(sentences.preferences, totals.tolist())))

    def embed(self, images: Sequence[ImageFile]) -> np.ndarray:
        """One row an image: the mean of its frozen features."""
        return np.stack([self.features.of(image).float().mean(dim=(0, 1)).numpy() for image in images])
