"""The gradient of a whole batch's loss, however it is cut into micro-batches and shared between processes.

The loss is a cheap function of the tokens' scores, and the model is needed only to carry its gradients with respect to
them back to the weights. PU's clamp belongs to the whole batch, so a micro-batch's gradients are a guess until all are
scored. Then they are checked, and a micro-batch that guessed wrong runs again with the difference. Dr-DPO's weights
cannot be guessed: where its batch is split, it is scored first, without gradients.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest
from typing import TypeVar

import torch
from accelerate import PartialState
from accelerate.utils import gather_object, reduce
from torch import Tensor

from errors import UserError
from inference.features import images_in
from training.batches import Batch, Example
from training.presets import Settings
from training.trainer.losses import Loss, ScoredBatch, Scores, Terms
from training.trainer.scorer import LogProbScorer

T = TypeVar("T")
Item = TypeVar("Item")
ByIndex = dict[int, list[Tensor]]
"""For some of a batch's examples, a value for each scored token of each response."""


@dataclass(frozen=True)
class BatchLoss:
    """A batch's loss as a function of the scores that are known so far."""

    loss: Loss
    batch: Batch
    settings: Settings
    reference: Scores
    token_weights: Scores

    def terms(self, scores: ByIndex) -> Terms:
        policy = [scores.get(index) or list(map(torch.zeros_like, own)) for index, own in enumerate(self.token_weights)]
        known = torch.tensor([index in scores for index in range(len(policy))])
        return self.loss.terms(
            ScoredBatch(self.batch, self.settings, policy, self.reference, self.token_weights, known)
        )

    def gradients(self, scores: ByIndex, indices: Sequence[int]) -> ByIndex:
        leaves = {index: [tokens.detach().requires_grad_() for tokens in scores[index]] for index in indices}
        gradients = iter(torch.autograd.grad(self.terms(scores | leaves)["loss"], _flat(leaves, indices)))
        return {index: [next(gradients) for _ in leaves[index]] for index in indices}

    def report(self, scores: ByIndex) -> dict[str, float]:
        return {name: float(value) for name, value in self.terms(scores).items()}


class Stepper:
    def __init__(self, loss: Loss, settings: Settings, scorer: LogProbScorer, log: Callable[[str], None]) -> None:
        self.loss, self.settings, self.scorer, self.log = loss, settings, scorer, log
        self.parameters, self.micro_batch = scorer.parameters, settings.micro_batch
        self.processes = PartialState()
        self.checkpointing = False
        if settings.gradient_checkpointing:
            self._start_checkpointing()

    def own_share(self, items: Sequence[T]) -> Sequence[T]:
        index, count = self.processes.process_index, self.processes.num_processes
        return items[index * len(items) // count : (index + 1) * len(items) // count]

    def references(self, examples: Sequence[Example]) -> Scores:
        return [scores for part in self._in_micro_batches(examples, self.scorer.references) for scores in part]

    def measure(self, batch: Batch) -> dict[str, float]:
        own = self._own_ready(batch)
        return self._loss_of(batch, own).report(_from_all_processes(self._score(batch, 0, own)))

    def backward(self, batch: Batch, step: int) -> dict[str, float]:
        """Leaves the batch's gradient on the parameters, and returns the loss's terms."""
        own = self._own_ready(batch)
        loss, gradient = self._loss_of(batch, own), [torch.zeros_like(weights) for weights in self.parameters]
        scores: ByIndex = {}
        if self.loss.scores_first:
            # A process that is alone is about to score its first micro-batch anyway.
            ahead = own[self.micro_batch :] if self.processes.num_processes == 1 else own
            scores = _from_all_processes(self._score(batch, step, ahead))

        def guess(indices: Sequence[int]) -> ByIndex:
            live = self._forward(batch, step, indices)
            scores.update({index: [tokens.detach() for tokens in example] for index, example in live.items()})
            gradients = loss.gradients(scores, indices)
            self._add_to(gradient, live, gradients)
            return gradients if len(scores) < len(batch.examples) else {}  # With all scores known, it is no guess.

        guesses = list(filter(None, self._in_micro_batches(own, guess)))
        scores = _from_all_processes({index: scores[index] for index in own})
        if guesses:
            for error in _errors_of(guesses, loss.gradients(scores, own)):
                self._correct(gradient, batch, step, error)
        self._store_sum_of_processes(gradient)
        return loss.report(scores)

    def _own_ready(self, batch: Batch) -> Sequence[int]:
        """This process's share, with its images encoded."""
        own, features = self.own_share(in_working_order(batch.examples)), self.scorer.features
        if features.store is None:
            features.prepare(images_in(batch.examples[index].input for index in own))
        return own

    def _correct(self, gradient: list[Tensor], batch: Batch, step: int, error: ByIndex) -> None:
        self._in_micro_batches(
            list(error), lambda part: self._add_to(gradient, self._forward(batch, step, part), error)
        )

    def _loss_of(self, batch: Batch, own: Sequence[int]) -> BatchLoss:
        examples, reference = batch.examples, []
        if self.loss.needs_reference:
            own_scores = self.references([examples[index] for index in own])
            everybodys = _from_all_processes(dict(zip(own, own_scores, strict=True)))
            reference = [everybodys[index] for index in range(len(examples))]
        weights = [self.scorer.token_weights(example, self.settings.emphasis) for example in examples]
        return BatchLoss(self.loss, batch, self.settings, reference, weights)

    @torch.no_grad()
    def _score(self, batch: Batch, step: int, indices: Sequence[int]) -> ByIndex:
        parts = self._in_micro_batches(indices, lambda part: self._forward(batch, step, part))
        return {index: scores for part in parts for index, scores in part.items()}

    def _forward(self, batch: Batch, step: int, indices: Sequence[int]) -> ByIndex:
        torch.manual_seed(hash((self.settings.seed, step, indices[0])))  # The same dropout each time, and on resume.
        return dict(zip(indices, self.scorer.policy([batch.examples[index] for index in indices]), strict=True))

    def _add_to(self, gradient: list[Tensor], live: ByIndex, gradients: ByIndex) -> None:
        """All or nothing, so that a micro-batch that runs out of memory can be tried again."""
        part = torch.autograd.grad(_flat(live, list(live)), self.parameters, _flat(gradients, list(live)))
        torch._foreach_add_(gradient, part)

    def _store_sum_of_processes(self, gradient: Sequence[Tensor]) -> None:
        if self.processes.num_processes > 1:
            total = reduce(torch.cat([part.flatten() for part in gradient]), "sum")
            gradient = total.split([part.numel() for part in gradient])
        for weights, part in zip(self.parameters, gradient, strict=True):
            weights.grad = part.view_as(weights)

    def _in_micro_batches(self, items: Sequence[Item], work: Callable[[Sequence[Item]], T]) -> list[T]:
        """`work` must not talk to other processes: they would not try again with it."""
        results = []
        while items:
            with suppress(torch.OutOfMemoryError):
                results.append(work(items[: self.micro_batch]))
                items = items[self.micro_batch :]
                continue
            self._use_less_memory()
        return results

    def _use_less_memory(self) -> None:
        if self.micro_batch > 1:
            self.micro_batch //= 2
            self.log(f"Out of memory: going on with micro-batches of {self.micro_batch}.")
        elif not self.checkpointing:
            self._start_checkpointing()
            self.log("Out of memory: going on with gradient checkpointing.")
        else:
            raise UserError("Out of memory on a single example. Free the GPU, or use a larger one.")
        torch.cuda.empty_cache()

    def _start_checkpointing(self) -> None:
        self.scorer.backbone.language_model.activation_checkpointing_enable({"use_reentrant": False})
        self.checkpointing = True


def in_working_order(examples: Sequence[Example]) -> list[int]:
    """Unlabeled and labeled in turn, so that the first few foretell the clamp; the longest first, so that attention
    pads little; and an image's examples together, so that they share its prefix."""
    by_length = sorted(range(len(examples)), key=lambda index: -sum(map(len, examples[index].responses)))
    sides = ([index for index in by_length if examples[index].labeled == labeled] for labeled in (False, True))
    by_image = defaultdict(list)
    for index in (index for turn in zip_longest(*sides) for index in turn if index is not None):
        by_image[examples[index].digest].append(index)
    return [index for indices in by_image.values() for index in indices]


def _errors_of(guesses: Sequence[ByIndex], right: ByIndex) -> list[ByIndex]:
    """What each micro-batch that guessed wrong still owes."""
    return [
        {index: list(map(torch.sub, right[index], guess[index])) for index in guess}
        for guess in guesses
        if not torch.allclose(torch.cat(_flat(guess, list(guess))), torch.cat(_flat(right, list(guess))), atol=0)
    ]


def _flat(values: Mapping[int, list[Tensor]], indices: Sequence[int]) -> list[Tensor]:
    return [tokens for index in indices for tokens in values[index]]


def _from_all_processes(own: ByIndex) -> ByIndex:
    return dict(gather_object(list(own.items())))
