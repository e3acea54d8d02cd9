from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache

import torch
from safetensors.torch import load, save
from torch import Tensor

from inference.backbones.base import Reply
from inference.features import Features
from inference.inputs import FRONTAL_ALONE
from inference.scoring import ScoringInput, first_difference, log_probabilities, scored_indices
from storage.disk_cache import cache_key
from training.batches import Example
from training.trainer.losses import Scores

REPLIES_REMEMBERED = 1024


class LogProbScorer:
    """Turns examples into token log-probabilities: under the model as it is now, and as it was when this was made."""

    def __init__(self, features: Features, start_digest: str, from_first_difference: bool) -> None:
        self.features, self.backbone, self.from_first_difference = features, features.backbone, from_first_difference
        self.parameters = [weights for weights in self.backbone.network.parameters() if weights.requires_grad]
        self._start = [weights.detach().clone() for weights in self.parameters]
        self._identity = cache_key(features.identity, start_digest, self.backbone.prompt(FRONTAL_ALONE, [(1, 1)]).ids)
        self._reply = lru_cache(REPLIES_REMEMBERED)(self.backbone.reply)

    def policy(self, examples: Sequence[Example]) -> Scores:
        inputs = {example.digest: example.input for example in examples}
        encoded = {digest: self.features.encoded(shown) for digest, shown in inputs.items()}
        questions = [ScoringInput(encoded[example.digest], *self._replies(example)) for example in examples]
        return log_probabilities(self.backbone, questions)

    def references(self, examples: Sequence[Example]) -> Scores:
        """From the cache. What that lacks, or has dropped since, is scored with the weights of the start."""
        keys = [self._key(example) for example in examples]
        stored = {key: self.features.cache.get(key) for key in keys}
        scores = {key: [tokens for _, tokens in sorted(load(data).items())] for key, data in stored.items() if data}
        if missing := {key: example for key, example in zip(keys, examples, strict=True) if key not in scores}:
            with torch.no_grad(), self._as_at_the_start():
                scores |= zip(missing, self.policy(list(missing.values())), strict=True)
        for key in missing:
            self.features.cache.put(key, save({f"{n:04}": tokens.clone() for n, tokens in enumerate(scores[key])}))
        return [scores[key] for key in keys]

    def token_weights(self, example: Example, emphasis: float = 1) -> list[Tensor]:
        """For each response and scored token: `emphasis` in the example's opening, and 1 after it."""
        replies, start = self._replies(example)
        weights = [torch.ones(len(scored_indices(reply, start))) for reply in replies]
        if example.opening:
            weights[0][: len(scored_indices(self._reply(example.opening, False), 0))] = emphasis
        return weights

    @contextmanager
    def _as_at_the_start(self) -> Iterator[None]:
        model = self.backbone.language_model
        was_training, present = model.training, [weights.data for weights in self.parameters]
        model.eval()
        self._set_weights(self._start)
        try:
            yield
        finally:
            self._set_weights(present)
            model.train(was_training)

    def _set_weights(self, values: Sequence[Tensor]) -> None:
        for weights, data in zip(self.parameters, values, strict=True):
            weights.data = data

    def _replies(self, example: Example) -> tuple[list[Reply], int]:
        whole = [self._reply(text, example.finished) for text in example.responses]
        start = first_difference(whole) if self.from_first_difference else 0
        # Only responses are ever cut, never the prompt with its image.
        return [Reply(reply.ids[: self.backbone.max_response_tokens], reply.given) for reply in whole], start

    def _key(self, example: Example) -> str:
        replies, start = self._replies(example)
        tokens = [(reply.ids, list(reply.given)) for reply in replies]
        return cache_key("reference", self._identity, example.digest, tokens, start)
