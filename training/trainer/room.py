"""Where a run's image features fit. The forecast and the trainer decide alike."""

import shutil
from enum import Enum, auto

from storage.disk_cache import DiskCache

GB = 2**30
SHARE_OF_CACHE = 0.8
"""The reference's scores and other work need the rest."""
KEPT_FREE = 10 * GB
OWN_CACHES = "runs"
"""In the cache's folder: one for each run whose features are too many for the cache."""


class Room(Enum):
    CACHE, DISK, NONE = auto(), auto(), auto()

    def explained(self, needed: int) -> str:
        size = f"Its image features take {needed / GB:,.1f} GB"
        return {
            Room.CACHE: f"{size}, and stay in the cache.",
            Room.DISK: f"{size}, more than the cache keeps. They lie beside it until the run ends.",
            Room.NONE: f"{size}, more than the cache's disk has free. So images are encoded again in each epoch.",
        }[self]


def free_bytes(cache: DiskCache) -> int:
    return shutil.disk_usage(next(each for each in (cache.folder, *cache.folder.parents) if each.exists())).free


def room_for(needed: int, cache: DiskCache) -> Room:
    free = free_bytes(cache)
    if needed <= min(SHARE_OF_CACHE * cache.most_bytes, free / 2):
        return Room.CACHE
    return Room.DISK if needed + KEPT_FREE <= free else Room.NONE
