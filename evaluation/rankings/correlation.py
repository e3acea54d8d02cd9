"""Rank correlations along the last axis, for every resample at once. NaN where either ranking is one tie."""

import numpy as np

from evaluation.bootstrap import Statistic, ratio


def spearman(first: Statistic, second: Statistic) -> Statistic:
    # Summing an item's wins and losses gives twice its mid-rank, less the mean.
    return _cosine(_duels(first).sum(axis=-1), _duels(second).sum(axis=-1))


def kendall(first: Statistic, second: Statistic) -> Statistic:
    """τ-b."""
    return _cosine(_duels(first).reshape(*first.shape[:-1], -1), _duels(second).reshape(*second.shape[:-1], -1))


CORRELATIONS = {"spearman": spearman, "kendall": kendall}


def _duels(values: Statistic) -> Statistic:
    """For each pair of items: 1 where the first is ahead, −1 where it is behind, 0 for a tie."""
    return np.sign(values[..., :, np.newaxis] - values[..., np.newaxis, :])


def _cosine(first: Statistic, second: Statistic) -> Statistic:
    return ratio((first * second).sum(axis=-1), np.sqrt((first**2).sum(axis=-1) * (second**2).sum(axis=-1)))
