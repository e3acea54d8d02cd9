"""What readings would do for a detector, played through with a reference in the radiologist's place."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from evaluation.bootstrap import Resamples, Statistic, over_seeds
from evaluation.reports.metrics.figures import macro_average
from evaluation.votes import Mask
from inference.detectors.heads import FOLDS, Heads
from training.detectors.choosing import most_instructive
from training.detectors.head_fitting import fit_heads
from training.detectors.targets import Said, Targets

CHOICES = ("random", "chosen")
WAVES, SMALLEST_WAVE = 4, 25

Scores = NDArray[np.float64]
Chooser = Callable[[Scores, Mask, np.random.Generator], NDArray[np.intp]]


@dataclass(frozen=True)
class Replay:
    """Each array has a row for each study."""

    cells: Tensor
    said: NDArray[np.int8]
    """By finding: what the report says."""
    read: NDArray[np.int8]
    """What a radiologist would. It is NOT_ASKED where the reference has no sure label."""
    patients: NDArray[np.int64]
    sources: NDArray[np.int64]
    chooser: Chooser = most_instructive

    def scores(self, budgets: Sequence[int], seed: int, progress: Callable[[], None]) -> dict[tuple[str, int], Scores]:
        """For each way of choosing and each budget. A study is scored by heads that saw nothing of its patient."""
        rng, readable = np.random.default_rng(seed), (self.read != Said.NOT_ASKED).any(axis=1)
        _, patient_of = np.unique(self.patients, return_inverse=True)
        outer, inner = (rng.permutation(patient_of.max() + 1)[patient_of] % FOLDS for _ in range(2))
        found = {key: np.full(self.said.shape, np.nan) for key in product(CHOICES, budgets)}
        for fold in range(FOLDS):
            progress()
            is_held_out = np.isin(self.patients, self.patients[readable & (outer == fold)])
            for key, heads in self._rounds(np.flatnonzero(~is_held_out), readable, inner, budgets, rng):
                found[key][is_held_out] = (
                    heads(self.cells[np.flatnonzero(is_held_out).tolist()]).scores.mean(dim=1).numpy()
                )
        return found

    def _rounds(
        self,
        rows: NDArray[np.intp],
        readable: Mask,
        folds: NDArray[np.int64],
        budgets: Sequence[int],
        rng: np.random.Generator,
    ) -> Iterator[tuple[tuple[str, int], Heads]]:
        """The chooser is given the reports and the scores. A reading appears only once it is asked for."""
        cells, said, folds, pool = self.cells[rows], self.said[rows], folds[rows], np.flatnonzero(readable[rows])

        def fitted(asked: list[int]) -> Heads:
            known, answers = said.copy(), self.read[rows[asked]]
            known[asked] = np.where(answers == Said.NOT_ASKED, said[asked], answers)
            heads = Heads(1, cells.shape[-1], said.shape[1])
            fit_heads(heads, cells, Targets(known, np.full(1, -1), folds, self.sources[rows]), lambda *_: None)
            return heads

        heads = unread = fitted([])
        shuffled, asked = rng.permutation(pool).tolist(), list[int]()
        for budget in sorted(budgets):
            yield ("random", budget), fitted(shuffled[:budget]) if budget else unread
            wave = max(SMALLEST_WAVE, math.ceil((budget - len(asked)) / WAVES))
            while (lacking := min(budget, len(pool)) - len(asked)) > 0:
                scores = heads(cells[pool]).scores.numpy()[np.arange(len(pool)), folds[pool]]
                ranked = pool[self.chooser(scores, said[pool] == Said.STATED, rng)]
                asked += ranked[~np.isin(ranked, asked)][: min(wave, lacking)].tolist()
                heads = fitted(asked)
            yield ("chosen", budget), heads

    def curve(self, runs: Sequence[Mapping[tuple[str, int], Scores]]) -> list[dict[str, Any]]:
        """The mean AUC over the findings and the seeds, and its gain over as many random readings."""
        judged = self.read != Said.NOT_ASKED
        rows = judged.any(axis=1)
        resamples, truth = Resamples(self.patients[rows]), self.read[rows] == Said.READ_PRESENT

        def aucs(key: tuple[str, int]) -> Statistic:
            by_seed = (zip(truth.T, run[key][rows].T, judged[rows].T, strict=True) for run in runs)
            return np.array([macro_average(np.column_stack([resamples.auc(*each) for each in own])) for own in by_seed])

        figures = {key: aucs(key) for key in runs[0]}
        return [
            {"choice": choice, "readings": budget, "auc": over_seeds(list(own)).as_json()}
            | {"over_random": over_seeds(list(own - figures["random", budget]), least=-1).as_json()}
            for (choice, budget), own in figures.items()
        ]
