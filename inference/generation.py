"""Batched decoding from image features. A row leaves the batch as soon as it has finished."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from inference.backbones.base import Backbone, EncodedInput
from inference.decoding import DecodeState
from inference.sampling import Sampling

LIKELIEST = 256


@dataclass
class Hypothesis:
    rng: random.Random
    written: list[int] = field(default_factory=list)
    given: list[int] = field(default_factory=list)
    """What is left of a follow-up question, which is fed to the model in place of its own choices."""
    finished: bool = False

    def advance(self, backbone: Backbone, choice: int) -> None:
        if self.given:
            self.written.append(self.given.pop(0))
        elif choice in backbone.stop_ids:
            self.written.append(backbone.end_id)
            self.given = backbone.follow_up(self.written)
            self.finished = not self.given
        else:
            self.written.append(choice)
        self.finished |= len(self.written) >= backbone.max_response_tokens


@torch.inference_mode()
def generate(
    backbone: Backbone, inputs: Sequence[EncodedInput], sampling: Sampling, seeds: Sequence[str]
) -> list[list[int]]:
    """The tokens of `sampling.count` responses to each input, in a row. With a seed each, batching changes none."""
    return decode(DecodeState(backbone, inputs), sampling, seeds, [[] for _ in seeds])


def decode(
    context: DecodeState, sampling: Sampling, seeds: Sequence[str], begun: Sequence[list[int]]
) -> list[list[int]]:
    """As `generate`, from a context whose rows have written `begun` already."""
    backbone = context.backbone
    context.keep([row for row in range(len(seeds)) for _ in range(sampling.count)])
    rows = [
        Hypothesis(random.Random(f"{sampling.seed}/{seed}/{k}"), list(written))
        for seed, written in zip(seeds, begun, strict=True)
        for k in range(sampling.count)
    ]
    active, head = rows, backbone.network.get_output_embeddings()
    while True:
        logits = head(context.hidden).float()
        logits[:, backbone.image_token_id : backbone.image_token_id + 1] = -torch.inf
        for row, choice in zip(active, choose(logits, sampling, [row.rng.random() for row in active]), strict=True):
            row.advance(backbone, choice)
        going = [index for index, row in enumerate(active) if not row.finished]
        if not going:
            return [row.written for row in rows]
        active = [active[index] for index in going]
        context.keep(going)
        context.read([row.written[-1] for row in active])


def choose(logits: Tensor, sampling: Sampling, uniforms: list[float]) -> list[int]:
    """Nucleus sampling by inverting the distribution at one uniform number a row."""
    if not sampling.temperature:
        return logits.max(dim=1).indices.tolist()
    likeliest, tokens = _ranked((logits / sampling.temperature).softmax(dim=1), sampling.top_p)
    outside = likeliest.cumsum(dim=1) - likeliest >= sampling.top_p
    cumulative = likeliest.masked_fill(outside, 0).cumsum(dim=1)
    picks = torch.searchsorted(cumulative, cumulative[:, -1:] * cumulative.new_tensor(uniforms)[:, None])
    return tokens.gather(1, picks)[:, 0].tolist()


def _ranked(probabilities: Tensor, mass: float) -> tuple[Tensor, Tensor]:
    """The likeliest tokens, with at least this mass in each row.

    Ties, which bf16 makes common, go by token id. Otherwise a row's order would depend on the rows beside it.
    """
    # Sorting a whole vocabulary costs more than a small model's forward pass, and the nucleus is rarely that wide.
    likeliest, tokens = probabilities.topk(min(LIKELIEST, probabilities.shape[1]))
    if (likeliest * (likeliest > likeliest[:, -1:])).sum(dim=1).min() < mass:
        return probabilities.sort(descending=True, stable=True)
    tokens = tokens.sort().values
    likeliest, order = probabilities.gather(1, tokens).sort(descending=True, stable=True)
    return likeliest, tokens.gather(1, order)
