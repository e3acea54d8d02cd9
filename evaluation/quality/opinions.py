"""What readers said of each image's versions, in one form for both ways of asking."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from evaluation.bootstrap import Resamples, Statistic, ratio

RIDGE = 0.1
"""A weak normal prior on the scores. Without it an item that never loses has no finite score."""
MOST_STEPS = 100


@dataclass(frozen=True)
class Ratings:
    """On a scale. Arrays are images by methods."""

    totals: np.ndarray
    counts: np.ndarray
    wins: np.ndarray
    """Images by methods by methods: how often a reader put one version of an image above another."""

    @classmethod
    def of(cls, given: Iterable[tuple[int, int, int, float]], images: int, methods: int) -> "Ratings":
        """From (reader, image, method, rating)."""
        by_reader: dict[tuple[int, int], np.ndarray] = defaultdict(lambda: np.full(methods, np.nan))
        for reader, image, method, rating in given:
            by_reader[reader, image][method] = rating
        ratings = cls(np.zeros((images, methods)), np.zeros((images, methods)), np.zeros((images, methods, methods)))
        for (_, image), own in by_reader.items():
            ratings.totals[image] += np.nan_to_num(own)
            ratings.counts[image] += ~np.isnan(own)
            ratings.wins[image] += (own[:, None] > own) + (own[:, None] == own) * (1 - np.eye(methods)) / 2
        return ratings

    def by_version(self) -> np.ndarray:
        return ratio(self.totals, self.counts)

    def by_method(self, resamples: Resamples) -> Statistic:
        return mean_by_method(self.by_version(), resamples)


@dataclass(frozen=True)
class PairwiseChoices:
    """Side by side."""

    wins: np.ndarray

    @classmethod
    def of(cls, given: Iterable[tuple[int, int, int, float]], images: int, methods: int) -> "PairwiseChoices":
        """From (image, one method, another, the first one's share of the win)."""
        wins = np.zeros((images, methods, methods))
        for image, first, second, share in given:
            wins[image, first, second] += share
            wins[image, second, first] += 1 - share
        return cls(wins)

    def by_version(self) -> np.ndarray:
        """Comparable only between versions of one image."""
        return bradley_terry(self.wins)

    def by_method(self, resamples: Resamples) -> Statistic:
        return bradley_terry(resamples.totals(self.wins))


Opinions = Ratings | PairwiseChoices


def mean_by_method(values: np.ndarray, resamples: Resamples) -> Statistic:
    """Of images by methods, leaving out NaN. Rounded, so that equal means tie exactly."""
    return ratio(resamples.totals(np.nan_to_num(values)), resamples.totals(~np.isnan(values))).round(10)


def bradley_terry(wins: np.ndarray) -> np.ndarray:
    """Scores s with P(i is preferred to j) = σ(sᵢ − sⱼ), by Newton's method. They sum to zero.

    `wins[..., i, j]` counts how often i was preferred to j, a tie being half a win for each. Leading axes are fitted
    side by side. An item that was never compared gets NaN.
    """
    games, identity = wins + wins.swapaxes(-1, -2), np.eye(wins.shape[-1])
    scores = np.zeros(wins.shape[:-1])
    for _ in range(MOST_STEPS):
        chance = (1 + np.tanh((scores[..., :, None] - scores[..., None, :]) / 2)) / 2
        gradient = (wins - games * chance).sum(axis=-1) - RIDGE * scores
        variance = games * chance * (1 - chance)
        curvature = identity * (variance.sum(axis=-1)[..., None] + RIDGE) - variance
        step = np.linalg.solve(curvature, gradient[..., None])[..., 0]
        scores += step
        if np.abs(step).max(initial=0) < 1e-10:
            break
    # Rounded, so that items with the same record tie exactly when they are ranked.
    return np.where(games.sum(axis=-1) > 0, scores.round(8), np.nan)
