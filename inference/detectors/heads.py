"""Linear heads on a frozen encoder's grid. There is one set for each fold, and each has seen the other folds alone."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d

from inference.detectors.encoders import GRID

FOLDS = 5
REGIONS = 4
"""Along each side of the template."""
QUALIFIERS, VALUES = 2, 3
"""Side and grade, each with at most three values."""
CLUES = 3
LOCAL_SHARE = 0.25


def soft_maximum(evidence: Tensor) -> Tensor:
    """Log-mean-exp over the last two axes: a finding that shows in one place is in the image."""
    cells = evidence.flatten(-2)
    return cells.logsumexp(-1) - math.log(cells.shape[-1])


def regions_of(cells: Tensor) -> Tensor:
    return avg_pool2d(cells.permute(0, 3, 1, 2), GRID // REGIONS).permute(0, 2, 3, 1)


@dataclass(frozen=True)
class HeadOutputs:
    """Each is [images, folds, findings, ...]."""

    template_scores: Tensor
    evidence: Tensor
    """For each cell of the grid."""

    @property
    def local_scores(self) -> Tensor:
        return soft_maximum(self.evidence)

    @property
    def scores(self) -> Tensor:
        return (1 - LOCAL_SHARE) * self.template_scores + LOCAL_SHARE * self.local_scores

    @property
    def clues(self) -> Tensor:
        """What side and grade are told from: the score, the difference between the image's halves, and its size."""
        one, other = map(soft_maximum, self.evidence.chunk(2, dim=-1))
        return torch.stack([self.scores, one - other, (one - other).abs()], dim=-1)


class Heads(nn.Module):
    """A template weighs each region on its own, as the heart's size needs. A local head seeks one look everywhere."""

    mean: Tensor
    projection: Tensor
    qualifier_weights: Tensor

    def __init__(self, width: int, components: int, findings: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(GRID, GRID, width))
        self.register_buffer("projection", torch.zeros(width, components))
        self.register_buffer("qualifier_weights", torch.zeros(FOLDS, findings, QUALIFIERS, VALUES, CLUES + 1))
        self.template = nn.Parameter(torch.zeros(FOLDS, findings, REGIONS, REGIONS, components))
        self.look = nn.Parameter(torch.zeros(FOLDS, findings, components))
        self.place = nn.Parameter(torch.zeros(FOLDS, findings, GRID, GRID))
        self.bias = nn.Parameter(torch.zeros(2, FOLDS, findings))

    @classmethod
    def restored(cls, weights: dict[str, Tensor]) -> "Heads":
        (width, components), findings = weights["projection"].shape, weights["look"].shape[1]
        heads = cls(width, components, findings)
        heads.load_state_dict(weights)
        return heads

    def reduce(self, grids: Tensor) -> Tensor:
        """How each cell differs from the usual one in its place, in principal components."""
        return (grids.float() - self.mean) @ self.projection

    def forward(self, cells: Tensor, regions: Tensor | None = None) -> HeadOutputs:
        regions = regions_of(cells) if regions is None else regions
        template_scores = torch.einsum("nyxc,kfyxc->nkf", regions, self.template) + self.bias[0]
        looks = (cells @ self.look.flatten(0, 1).T).permute(0, 3, 1, 2).unflatten(1, self.look.shape[:2])
        return HeadOutputs(template_scores, looks + (self.place + self.bias[1, ..., None, None]))

    def qualifiers(self, reading: HeadOutputs) -> Tensor:
        """The probability of each side and grade, were the finding there: [images, folds, findings, 2, 3]."""
        weights, intercepts = self.qualifier_weights[..., :-1], self.qualifier_weights[..., -1]
        return (torch.einsum("nkfc,kfqvc->nkfqv", reading.clues, weights) + intercepts).softmax(dim=-1)
