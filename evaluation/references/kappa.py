"""Agreement beyond chance. Both functions take levels, with a negative number where a reader has no opinion."""

import numpy as np

from evaluation.bootstrap import Resamples, Statistic, interval, ratio
from evaluation.estimates import Estimate
from evaluation.references.rates import NO_SHARED_STUDY
from evaluation.votes import LEVELS, Votes, one_hot

QUADRATIC_DISAGREEMENT = np.subtract.outer(np.arange(LEVELS), np.arange(LEVELS)) ** 2


def cohen_kappa(first: Votes, second: Votes, resamples: Resamples) -> Estimate:
    """With quadratic weights. Where nothing is uncertain that is the unweighted κ."""
    cells = one_hot(first)[:, :, np.newaxis] & one_hot(second)[:, np.newaxis, :]
    if not cells.any():
        return Estimate.undefined(NO_SHARED_STUDY)
    table = resamples.totals(cells)
    observed = np.einsum("rij,ij->r", table, QUADRATIC_DISAGREEMENT) * table.sum(axis=(1, 2))
    expected = np.einsum("ri,rj,ij->r", table.sum(axis=2), table.sum(axis=1), QUADRATIC_DISAGREEMENT)
    return _kappa(observed, expected)


def fleiss_kappa(readers: Votes, resamples: Resamples) -> Estimate:
    """Unweighted. Every study with at least two ratings counts, and counts the same."""
    counts = one_hot(readers).sum(axis=0)
    ratings = counts.sum(axis=1)
    rated = ratings >= 2
    if not rated.any():
        return Estimate.undefined(NO_SHARED_STUDY)
    disagreeing = rated * (1 - (counts * (counts - 1)).sum(axis=1) / np.maximum(ratings * (ratings - 1), 1))
    shares = (rated / np.maximum(ratings, 1))[:, np.newaxis] * counts
    totals = resamples.totals(np.column_stack([disagreeing, shares]))
    studies = totals[:, 1:].sum(axis=1)
    return _kappa(totals[:, 0] * studies, studies**2 - (totals[:, 1:] ** 2).sum(axis=1))


def _kappa(observed_disagreement: Statistic, expected_disagreement: Statistic) -> Estimate:
    return interval(1 - ratio(observed_disagreement, expected_disagreement), "every label is the same")
