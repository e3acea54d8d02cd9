"""A run's examples stay on disk and its batches are drawn as they are needed. Memory holds indices alone."""

import json
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice
from pathlib import Path
from typing import overload

from errors import UserError
from inference.inputs import ModelInput
from training.batches import Batch, Example


class ExampleFile(Sequence[Example]):
    """One JSON object a line. An image's path counts from the file's folder."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            self._offsets = array("q", accumulate(map(len, file), initial=0))[:-1]

    def __len__(self) -> int:
        return len(self._offsets)

    def __iter__(self) -> Iterator[Example]:
        with self.path.open("rb") as file:
            yield from map(self._parse, file)

    @overload
    def __getitem__(self, index: int) -> Example: ...

    @overload
    def __getitem__(self, index: slice) -> list[Example]: ...

    def __getitem__(self, index: int | slice) -> Example | list[Example]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        with self.path.open("rb") as file:
            file.seek(self._offsets[index])
            return self._parse(file.readline())

    def _parse(self, line: bytes) -> Example:
        try:
            stored = json.loads(line)
            return Example(ModelInput.taken_from(stored, self.path.parent), **stored)
        except (ValueError, TypeError, KeyError) as error:
            raise UserError(f"{self.path.name} is damaged. Copy the run's folder again.") from error


@dataclass(frozen=True)
class BatchSchedule:
    """The first batches of a seeded draw, which each pass over them makes again."""

    draw: Callable[[], Iterator[Batch]]
    steps: int

    def __len__(self) -> int:
        return self.steps

    def __iter__(self) -> Iterator[Batch]:
        return islice(self.draw(), self.steps)
