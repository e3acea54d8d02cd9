"""The gradient of a whole batch's loss, however it is cut into micro-batches and shared between processes.

PU's clamp and Dr-DPO's log-mean-exp belong to the whole batch. So the loss is always that of the whole batch, with
one micro-batch's scores live and the others held as constants: by the chain rule the gradients add up to the true one.
Where the loss couples examples those constants must be the real scores, which costs a pass without gradients.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

import torch
from accelerate import PartialState
from accelerate.utils import gather_object, reduce
from torch import Tensor

from jobs.batching import batches
from jobs.errors import UserError
from training.batches import Batch
from training.presets import Settings
from training.trainer.losses import Loss, Scored, Terms
from training.trainer.scorer import Scorer

T = TypeVar("T")
ScoresByIndex = dict[int, list[Tensor]]


class Stepper:
    def __init__(self, loss: Loss, settings: Settings, scorer: Scorer, log: Callable[[str], None]) -> None:
        self.loss, self.settings, self.scorer, self.log = loss, settings, scorer, log
        self.parameters = [weights for weights in scorer.backbone.network.parameters() if weights.requires_grad]
        self.micro_batch = settings.micro_batch
        self.processes = PartialState()

    def remember_reference(self, batch: Batch) -> None:
        def remember() -> None:
            for indices in self._own_micro_batches(batch):
                self.scorer.remember_as_reference([batch.examples[index] for index in indices])

        self._within_memory(remember)

    def measure(self, batch: Batch) -> dict[str, float]:
        scores = self._from_all_processes(self._within_memory(lambda: self._score(batch, step=0)))
        return self._report(batch, scores)

    def backward(self, batch: Batch, step: int) -> dict[str, float]:
        """Leaves the batch's gradient on the parameters, and returns the loss's terms."""
        known: ScoresByIndex = {}
        if self.loss.couples_examples and self.processes.num_processes > 1:
            known = self._from_all_processes(self._within_memory(lambda: self._score(batch, step)))
        scores = self._from_all_processes(self._within_memory(lambda: self._accumulate(batch, step, known)))
        if self.processes.num_processes > 1:
            for weights in self.parameters:
                weights.grad = reduce(torch.zeros_like(weights) if weights.grad is None else weights.grad, "sum")
        return self._report(batch, scores)

    def _accumulate(self, batch: Batch, step: int, known: ScoresByIndex) -> ScoresByIndex:
        for weights in self.parameters:
            weights.grad = None
        if self.loss.couples_examples and not known:
            known = self._score(batch, step, skip=1)  # The first micro-batch is about to be scored anyway.
        scores = {index: self.scorer.blank(example) for index, example in enumerate(batch.examples)} | known
        terms = self._terms_of(batch)
        own: ScoresByIndex = {}
        for indices in self._own_micro_batches(batch):
            live = self._forward(batch, step, indices)
            terms(scores | live)["loss"].backward()
            own |= {index: [tokens.detach() for tokens in example] for index, example in live.items()}
            scores |= own
        return own

    @torch.no_grad()
    def _score(self, batch: Batch, step: int, skip: int = 0) -> ScoresByIndex:
        scores: ScoresByIndex = {}
        for indices in self._own_micro_batches(batch)[skip:]:
            scores |= self._forward(batch, step, indices)
        return scores

    def _forward(self, batch: Batch, step: int, indices: Sequence[int]) -> ScoresByIndex:
        torch.manual_seed(
            hash((self.settings.seed, step, indices[0]))
        )  # The same dropout in both passes, and on resume.
        return dict(zip(indices, self.scorer.policy([batch.examples[index] for index in indices]), strict=True))

    def _terms_of(self, batch: Batch) -> Callable[[ScoresByIndex], Terms]:
        reference = [self.scorer.reference(example) for example in batch.examples] if self.loss.needs_reference else []
        openings = [self.scorer.opening_tokens(example) for example in batch.examples]

        def terms(scores: ScoresByIndex) -> Terms:
            policy = [scores[index] for index in range(len(batch.examples))]
            return self.loss.terms(Scored(batch, self.settings, policy, reference, openings))

        return terms

    def _report(self, batch: Batch, scores: ScoresByIndex) -> dict[str, float]:
        return {name: float(value) for name, value in self._terms_of(batch)(scores).items()}

    def _own_micro_batches(self, batch: Batch) -> list[Sequence[int]]:
        own = range(self.processes.process_index, len(batch.examples), self.processes.num_processes)
        by_length = sorted(own, key=lambda index: -sum(map(len, batch.examples[index].responses)))  # Less padding.
        return list(batches(by_length, self.micro_batch))

    def _from_all_processes(self, own: ScoresByIndex) -> ScoresByIndex:
        return dict(gather_object(list(own.items())))

    def _within_memory(self, work: Callable[[], T]) -> T:
        """`work` must not talk to other processes: they would not start again with it."""
        while True:
            with suppress(torch.OutOfMemoryError):
                return work()
            if self.micro_batch == 1:
                raise UserError(
                    "Out of memory on a single example. Turn on gradient checkpointing, or use a larger GPU."
                )
            self.micro_batch //= 2
            torch.cuda.empty_cache()
            self.log(f"Out of memory: going on with micro-batches of {self.micro_batch}.")
