"""Fitting the heads of all folds and findings at once."""

from collections.abc import Callable

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from inference.detectors.heads import FOLDS, QUALIFIERS, Heads, regions_of
from training.detectors.objective import pu_loss
from training.detectors.targets import Said, Targets, is_stated

COMPONENTS = 256
WHITENING = 0.25
"""Components are divided by their variance to this power."""
PENALTIES = {"template": 1200.0, "look": 300.0, "place": 30.0}
"""The precision of each weight's normal prior. They weigh less as the data grow."""
ITERATIONS = 20
IMAGES_PER_CHUNK = 64
FEWEST_OF_A_VALUE = 5
NEVER = -30.0


def new_heads(grids: Tensor, findings: int) -> Heads:
    """With the principal components of a sample of grids, which takes no label."""
    width = grids.shape[-1]
    heads, mean = Heads(width, min(COMPONENTS, width), findings), grids.mean(dim=0, dtype=torch.float32)
    cells = ((chunk - mean).flatten(0, 2) for chunk in grids.split(IMAGES_PER_CHUNK))
    covariance = sum((each.T @ each for each in cells), torch.zeros(width, width)) / grids[..., 0].numel()
    variances, directions = (each[..., -COMPONENTS:] for each in torch.linalg.eigh(covariance))
    variances = variances.clamp(min=1e-6)
    scales = variances**-WHITENING
    heads.mean.copy_(mean)
    heads.projection.copy_(directions * scales / (variances * scales**2).mean().sqrt())
    return heads


def fit_heads(heads: Heads, cells: Tensor, targets: Targets, progress: Callable[[int, int], None]) -> None:
    """Each source has an intercept of its own meanwhile, so that no head gains by telling hospitals or views apart."""
    said, sources = torch.from_numpy(targets.said)[:, None], torch.from_numpy(targets.sources)
    weights, regions = _balancing_weights(targets), regions_of(cells)
    offsets = torch.zeros(int(sources.max()) + 1, *heads.bias.shape, requires_grad=True)
    optimizer = torch.optim.LBFGS([*heads.parameters(), offsets], max_iter=ITERATIONS, line_search_fn="strong_wolfe")
    evaluations = iter(range(2 * ITERATIONS))

    def objective() -> Tensor:
        progress(min(next(evaluations, ITERATIONS), ITERATIONS), ITERATIONS)
        optimizer.zero_grad()
        penalty = sum(precision * heads.get_parameter(name).square().sum() for name, precision in PENALTIES.items())
        total = (penalty + offsets.square().sum()) / 2
        total.backward()
        for rows in (slice(start, start + IMAGES_PER_CHUNK) for start in range(0, len(cells), IMAGES_PER_CHUNK)):
            reading = heads(cells[rows], regions[rows])
            logits = torch.stack([reading.template_scores, reading.local_scores], dim=1) + offsets[sources[rows]]
            loss = (pu_loss(logits, said[rows, None]) * weights[rows, None]).sum()
            loss.backward()
            total = total.detach() + loss.detach()
        return total

    optimizer.step(objective)
    heads.requires_grad_(False)
    if (targets.qualifiers >= 0).any():
        _fit_qualifiers(
            heads, torch.cat([heads(chunk).clues for chunk in cells.split(IMAGES_PER_CHUNK)]).numpy(), targets
        )


def _balancing_weights(targets: Targets) -> Tensor:
    """By image, fold and finding. A head gives its own fold no weight, and the stated cases as much as the others.

    Otherwise a fold with more positives would be scored by a head that expects fewer.
    """
    seen = (targets.folds[:, None] != np.arange(FOLDS))[..., None] & (targets.said != Said.NOT_ASKED)[:, None]
    stated = seen & is_stated(targets.said)[:, None]
    shares = sum(group / group.sum(axis=0).clip(min=1) for group in (stated, seen & ~stated))
    return torch.from_numpy(shares * seen.sum(axis=0) / 2).float()


def _fit_qualifiers(heads: Heads, clues: np.ndarray, targets: Targets) -> None:
    """From each image's out-of-fold clues, which are as noisy as a new image's. Without two values, none is chosen."""
    clues = clues[np.arange(len(clues)), targets.folds]
    for fold, finding, qualifier in np.ndindex(FOLDS, clues.shape[1], QUALIFIERS):
        values = np.where(targets.folds == fold, -1, targets.qualifiers[:, finding, qualifier])
        common = np.flatnonzero(np.bincount(values[values >= 0]) >= FEWEST_OF_A_VALUE)
        if len(common) > 1:
            rows = np.isin(values, common)
            spread = clues[rows, finding].std(axis=0).clip(min=1e-6)
            regression = LogisticRegression(max_iter=500).fit(clues[rows, finding] / spread, values[rows])
            fitted = np.column_stack([regression.coef_ / spread, regression.intercept_])
            weights = heads.qualifier_weights[fold, finding, qualifier]
            weights[:, -1] = NEVER
            weights[common] = torch.from_numpy(fitted if len(common) > 2 else np.vstack([-fitted, fitted]) / 2).float()
