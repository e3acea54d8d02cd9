from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np


class Said(IntEnum):
    """What a report's labels say of a finding, or in their place a radiologist."""

    NOT_ASKED = 0
    DENIED = 1
    UNMENTIONED = 2
    STATED = 3
    READ_ABSENT = 4
    READ_PRESENT = 5


def is_stated(said: Any) -> Any:
    """Of an array or a tensor."""
    return (said == Said.STATED) | (said == Said.READ_PRESENT)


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
