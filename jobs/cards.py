"""This machine's graphics cards: which there are, and which are free. The trainer uses it without Django."""

import os
import shutil
import socket
import subprocess
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from errors import UserError

if TYPE_CHECKING:
    import torch

DRIVER_FOR_CUDA = {"12": 525, "13": 580}


@cache
def local_gpus() -> list[str]:
    """The cards that this process may use, found without torch."""
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        return [card for card in os.environ["CUDA_VISIBLE_DEVICES"].split(",") if card not in ("", "-1")]
    return _ask_the_driver("uuid")


def _ask_the_driver(field: str) -> list[str]:
    if not shutil.which("nvidia-smi"):
        return []
    command = ["nvidia-smi", f"--query-gpu={field}", "--format=csv,noheader"]
    listing = subprocess.run(command, capture_output=True, text=True)
    return listing.stdout.split() if listing.returncode == 0 else []


def model_device() -> "torch.device":
    """Where there are cards, models run on them or not at all: on the CPU they would take weeks, without a word."""
    import torch

    cards = local_gpus()
    if cards and not torch.version.cuda:
        raise UserError(
            f"This process was given GPUs, and torch {torch.__version__} was built without CUDA. Install its CUDA "
            "build, or set CUDA_VISIBLE_DEVICES to nothing to work on the CPU."
        )
    if (usable := torch.cuda.device_count() * torch.cuda.is_available()) < len(cards):
        needed = DRIVER_FOR_CUDA.get(str(torch.version.cuda).partition(".")[0], "a later one")
        raise UserError(
            f"torch can use {usable} of the {len(cards)} cards here. Its CUDA {torch.version.cuda} needs the NVIDIA "
            f"driver {needed}, and this is {next(iter(_ask_the_driver('driver_version')), 'unknown')}. Update that, "
            "or check CUDA_VISIBLE_DEVICES."
        )
    return torch.device("cuda" if usable else "cpu")


class Leases(ExitStack):
    """A lock file for each card, so that workers never train on the same one, and a dead worker holds none."""

    def __init__(self, folder: Path, cards: Sequence[str]) -> None:
        super().__init__()
        self.folder, self.cards, self.uuids = folder, cards, _ask_the_driver("uuid")

    def take(self, count: int) -> list[str]:
        """So many until the `with` ends, from the first on, or none."""
        taken: list[str] = []
        for card in self.cards:
            with suppress(Timeout):
                self.enter_context(self._lock(card))
                taken.append(card)
            if len(taken) == count:
                return taken
        self.close()
        return []

    def to_share(self) -> list[str]:
        """For drafting, which waits for nobody: the last card that no training has, else the last."""
        for card in reversed(self.cards):
            with suppress(Timeout), self._lock(card):
                return [card]
        return list(self.cards[-1:])

    def _lock(self, card: str) -> FileLock:
        if card.isdecimal():  # Another worker may know it by its UUID, and another machine has the same numbers.
            card = self.uuids[int(card)] if int(card) < len(self.uuids) else f"{socket.gethostname()}-{card}"
        return FileLock(self.folder / f"{card.replace('/', '-')}.lock", timeout=0)


if __name__ == "__main__":
    try:
        model_device()
    except (UserError, ImportError) as error:
        print(error)
