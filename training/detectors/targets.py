from dataclasses import dataclass
from enum import IntEnum

import numpy as np


class Said(IntEnum):
    """What a report's labels say of a finding."""

    NOT_ASKED = 0
    DENIED = 1
    UNMENTIONED = 2
    STATED = 3


@dataclass(frozen=True)
class Targets:
    """Each has one row for each image."""

    said: np.ndarray
    """By finding."""
    qualifiers: np.ndarray
    """By finding: the index of its side and of its grade, or −1."""
    folds: np.ndarray
    sources: np.ndarray
    """A number for each dataset's AP images, and one for its others."""

    def of(self, rows: np.ndarray) -> "Targets":
        return Targets(**{name: values[rows] for name, values in vars(self).items()})
