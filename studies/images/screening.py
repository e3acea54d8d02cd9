"""Leaving out of a job, by name, the studies whose stored image can no longer be read.

Every job that shows images to a model screens its studies here first. A file is hashed once, and again only when its
size or time has changed, so a later job pays one `open` for it.
"""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import TypeVar

from jobs.batching import batches
from jobs.errors import UserError
from studies.images import limits
from studies.images.decoding import decode
from studies.models import Image, Study

T = TypeVar("T")
STUDIES_PER_QUERY = 500
MOST_NAMED = 100
CHANGED = "The file has changed since it was imported. Import it again."
NO_FRONTAL = "It no longer has a frontal image."


class Screening:
    def __init__(self, progress: Callable[[str, int, int], None] = lambda activity, done, total: None) -> None:
        self.faults: dict[int, str] = {}
        """By study: why its image cannot be read."""
        self._progress = progress
        self._passed: set[int] = set()
        self._newly_checked: list[Image] = []

    def readable(self, items: Iterable[T], study_of: Callable[[T], int], total: int = 0) -> Iterator[T]:
        """Those items whose study's frontal image can be read. Call `conclude` afterwards."""
        for number, batch in enumerate(batches(items, STUDIES_PER_QUERY)):
            self._progress("Checking images", number * STUDIES_PER_QUERY, total)
            unknown = {pk for pk in map(study_of, batch) if pk not in self._passed and pk not in self.faults}
            studies = Study.objects.filter(pk__in=unknown).select_related("frontal_image")
            self._passed.update(study.pk for study in studies if self.passes(study))
            yield from (item for item in batch if study_of(item) in self._passed)

    def passes(self, study: Study) -> bool:
        image = study.frontal_image
        try:
            if image is None:
                raise UserError(NO_FRONTAL)
            if (state := _verified_state(image)) != image.checked:
                self._newly_checked.append(Image(pk=image.pk, checked=state))
        except UserError as error:
            self.faults[study.pk] = str(error)
        return study.pk not in self.faults

    def conclude(self) -> list[str]:
        """The notes that name what was left out. Only now is anything written: the items may have been a cursor."""
        Image.objects.bulk_update(self._newly_checked, ["checked"], batch_size=100)
        self._newly_checked.clear()
        by_fault = defaultdict(list)
        for study, fault in sorted(self.faults.items()):
            by_fault[fault].append(study)
        return [f"Left out, since its image cannot be read: {_names(ids)}. {fault}" for fault, ids in by_fault.items()]


def readable_studies(
    study_ids: Collection[int], note: Callable[[str], None], progress: Callable[[str, int, int], None]
) -> list[int]:
    """Of those that a job needs. With none left there is no job, as when a share is not mounted."""
    screening = Screening(progress)
    kept = list(screening.readable(study_ids, int, len(study_ids)))
    notes = screening.conclude()
    if notes and not kept:
        raise UserError(f"No image of these studies can be read. {notes[0]}")
    for text in notes:
        note(text)
    return kept


def _verified_state(image: Image) -> str:
    """Of a file that gives the pixels that were imported. Any other raises UserError."""
    try:
        with image.path.open("rb") as file:
            status = os.fstat(file.fileno())
            state = f"{image.digest[:16]}:{status.st_size}:{status.st_mtime_ns}"
            if state == image.checked:
                return state
            same_bytes = hashlib.file_digest(file, "sha256").hexdigest() == image.digest
    except OSError as error:
        raise limits.unreadable(error) from error
    if not (same_bytes and image.pixel_digest):  # A pixel digest shows that those bytes were decoded before.
        pixel_digest = decode(image.path).pixel_digest()
        if not same_bytes and pixel_digest != image.pixel_digest:
            raise UserError(CHANGED)
    return state


def _names(study_ids: list[int]) -> str:
    keys = Study.objects.filter(pk__in=study_ids[:MOST_NAMED]).order_by("pk").values_list("key", flat=True)
    more = f" and {len(study_ids) - MOST_NAMED:,} more" if len(study_ids) > MOST_NAMED else ""
    return f"{'study' if len(study_ids) == 1 else 'each of the studies'} {', '.join(keys)}{more}"
