"""Small convolutional networks on a frozen encoder's grid, which weigh a cell together with its neighbours."""

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout2d, gelu

from inference.detectors.encoders import GRID
from inference.detectors.heads import soft_maximum

MEMBERS = 4
"""Each overfits in a way of its own."""
WIDTH = 128
DROPOUT = 0.2


class Member(nn.Module):
    def __init__(self, components: int, findings: int) -> None:
        super().__init__()
        self.look = nn.Linear(components, WIDTH)
        self.place = nn.Parameter(torch.zeros(GRID, GRID, WIDTH))
        self.neighbours = nn.Conv2d(WIDTH, WIDTH, 3, padding=1)
        self.head = nn.Conv2d(WIDTH, findings, 1)

    def forward(self, cells: Tensor) -> Tensor:
        """Evidence for each finding in each cell. In training, a component is dropped from all cells at once."""
        kept = dropout2d(cells.permute(0, 3, 1, 2), DROPOUT, self.training).permute(0, 2, 3, 1)
        hidden = gelu(self.look(kept) + self.place)
        evidence: Tensor = self.head(gelu(self.neighbours(hidden.permute(0, 3, 1, 2))))
        return evidence


class Committee(nn.ModuleList):
    def __init__(self, components: int, findings: int) -> None:
        super().__init__(Member(components, findings) for _ in range(MEMBERS))
        self.eval()

    def forward(self, cells: Tensor) -> Tensor:
        """The mean score of the members, for the grid and for its mirror image."""
        scores = [soft_maximum(member(view)) for member in self for view in (cells, cells.flip(2))]
        return torch.stack(scores).mean(dim=0)
