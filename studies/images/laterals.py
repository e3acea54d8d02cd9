"""Telling a lateral chest from a frontal one by its pixels, for an image that states no view.

A logistic regression on the directions of edges and on symmetry. `python -m benchmarks.laterals` fits its weights.
"""

import numpy as np
from PIL import Image as Pillow

LEAST_FRONTAL_SCORE = 0.4
"""Below this an image is judged lateral."""
SIDE, CELLS = 32, 4
LEAST_SMOOTHNESS = 0.6

# fmt: off
WEIGHTS = np.array([
    1.19, 4.34, 1.18,
    -7.82, -8.16, 1.59, 4.32, -0.98, 0.16, -0.78, -10.79,
    -4.23, -3.85, -7.25, -8.86, 4.8, 7.79, 2.21, 7.23,
    4.12, -1.8, -0.41, 9.3, -8.62, 2.01, -2.59, -0.94,
    -9.49, 6.01, -2.16, 11.94, -0.52, 2.3, 0.29, 2.6,
])
# fmt: on


def frontal_score(pixels: np.ndarray) -> float:
    """From 0 for a lateral chest to 1. What shows no anatomy gets 0.5, and is not judged lateral."""
    small = _shrunk(pixels)
    if min(pixels.shape) < SIDE or _correlation(small[1:, 1:], small[:-1, :-1]) < LEAST_SMOOTHNESS:
        return 0.5
    return float(1 + np.tanh(features(small) @ WEIGHTS / 2)) / 2


def features(pixels: np.ndarray) -> np.ndarray:
    """The same for an image and its mirror image, since a lateral may face either way. The first is a constant."""
    _, levels, counts = np.unique(_shrunk(pixels), return_inverse=True, return_counts=True)
    equalised = ((np.cumsum(counts) - counts / 2) / SIDE**2)[levels].reshape(SIDE, SIDE)
    down, across = np.gradient(equalised)
    strength = np.hypot(down, across) + 1e-9
    angle, weight = np.arctan2(down, across), np.sqrt(strength)
    # Mirroring turns the sign of the first two, and keeps that of the others.
    directions = ((np.cos(angle), -1), (np.sin(2 * angle), -1), (np.sin(angle), 1), (np.cos(2 * angle), 1))
    edges = [_folded(weight * direction, sign) for direction, sign in directions]
    return np.concatenate([[1, _symmetry(equalised, 1), _symmetry(across, -1)], *edges])


def _shrunk(pixels: np.ndarray) -> np.ndarray:
    return np.asarray(Pillow.fromarray(pixels).resize((SIDE, SIDE), Pillow.Resampling.BOX))


def _folded(field: np.ndarray, sign: int) -> np.ndarray:
    """The means of a grid's cells, with the right half folded onto the left."""
    cells = field.reshape(CELLS, SIDE // CELLS, CELLS, SIDE // CELLS).mean(axis=(1, 3))
    return (cells + sign * cells[:, ::-1])[:, : CELLS // 2].ravel()


def _symmetry(field: np.ndarray, sign: int) -> float:
    """About the best upright axis near the middle: a patient is not always centred."""
    width = SIDE * 3 // 4
    strips = (field[:, left : left + width] for left in range(SIDE - width + 1))
    return max(_correlation(strip, sign * strip[:, ::-1]) for strip in strips)


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    one, other = one - one.mean(), other - other.mean()
    return float(np.vdot(one, other) / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-9))
