"""Leaving out of a job, by name, the studies whose stored image can no longer be read.

Every job that shows images to a model screens its studies here first. A file is hashed once, and again only when its
size or time has changed, so a later job pays one `open` for it.
"""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator

from errors import UserError
from jobs.running import RunningJob
from storage.batching import batches
from studies.images import limits
from studies.images.decoding import decode
from studies.models import Image, Study

STUDIES_PER_QUERY = 500
MOST_NAMED = 100
CHANGED = "The file has changed since it was imported. Import it again."
NO_FRONTAL = "It no longer has a frontal image."


class Screening:
    def __init__(self) -> None:
        self.faults: dict[int, str] = {}
        """By study: why its frontal image cannot be read."""
        self._passed: set[int] = set()
        self._newly_checked: list[Image] = []

    def passes(self, study: Study) -> bool:
        if study.pk not in self._passed and study.pk not in self.faults:
            try:
                self._check(study.frontal_image)
                self._passed.add(study.pk)
            except UserError as error:
                self.faults[study.pk] = str(error)
        return study.pk in self._passed

    def readable(self, study_ids: Iterable[int]) -> Iterator[int]:
        for ids in batches(study_ids, STUDIES_PER_QUERY):
            studies = Study.objects.select_related("frontal_image").in_bulk(ids)
            yield from (pk for pk in ids if pk in studies and self.passes(studies[pk]))

    def conclude(self, note: Callable[[str], None]) -> None:
        """Names what was left out. Nothing is written before this, so the studies may come from an open cursor."""
        Image.objects.bulk_update(self._newly_checked, ["checked"], batch_size=100)
        self._newly_checked.clear()
        by_fault = defaultdict(list)
        for study, fault in sorted(self.faults.items()):
            by_fault[fault].append(study)
        for fault, ids in by_fault.items():
            note(f"Left out, since its image cannot be read: {_names(ids)}. {fault}")

    def require_some(self) -> None:
        """With nothing left there is no job, as when a share is not mounted."""
        if self.faults and not self._passed:
            study, fault = next(iter(self.faults.items()))
            raise UserError(f"No image of these studies can be read. The first is of {_names([study])}. {fault}")

    def _check(self, image: Image | None) -> None:
        if image is None:
            raise UserError(NO_FRONTAL)
        if (state := _verified_state(image)) != image.checked:
            self._newly_checked.append(Image(pk=image.pk, checked=state))


def readable_studies(job: RunningJob, study_ids: Collection[int]) -> list[int]:
    """Of those that the job needs, in their order."""
    screening = Screening()
    kept = list(screening.readable(job.track("Checking images", study_ids, len(study_ids))))
    screening.require_some()
    screening.conclude(job.note)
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
