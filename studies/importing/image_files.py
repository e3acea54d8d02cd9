"""From a file to an unsaved image: it is decoded, judged, and stored or held back.

Nothing here touches the database, so several threads can do it.
"""

import secrets
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydicom.dataset import Dataset

from studies.datasets.names import bare_name
from studies.datasets.pseudonyms import image_pseudonym
from studies.images.burned_in import has_burned_in_text
from studies.images.decoding import Radiograph, decode, decode_dataset
from studies.images.dicom_files import is_dicom, read_dicom
from studies.images.laterals import frontal_score
from studies.images.metadata import bare_dicom, bare_picture
from studies.images.storage import file_digest, store
from studies.importing.dicom import radiographs
from studies.importing.dicom.deidentification import deidentify
from studies.importing.dicom.headers import text_of
from studies.importing.models import FileOutcome
from studies.importing.records import ListedImage
from studies.importing.tree import storable
from studies.models import Image

MARKED, FOUND = "It is marked as having burned-in text", "It has burned-in text"
HELD, REJECTED = "{}, and is held back until someone has looked at it.", "{}, and was rejected."
JUDGED_FIELDS = ["pixel_digest", "view", "is_chest", "rank", "frontal_score"]


@dataclass
class Withheld(Exception):
    """The image waits for a person's decision, or was rejected by one. Nothing of it is stored."""

    outcome: FileOutcome
    reason: str


@dataclass(frozen=True)
class ImageIngestion:
    clinical: bool
    in_place: bool
    released: Collection[str] = ()
    rejected: Collection[str] = ()

    def picture(self, file: ListedImage, path: Path, was_rejected: bool) -> Image:
        radiograph = decode(path)
        if self._searches(file) and has_burned_in_text(radiograph):
            raise self._withheld(file, FOUND, was_rejected)
        image = judged(radiograph, None, file.view)
        if self.clinical or self._stays(path):
            image.digest, image.location = self._keep(path)
        else:
            image.digest, image.location = store(*bare_picture(path.read_bytes(), radiograph))
        image.key = file.key or image_pseudonym(bare_name(file.path))
        return image

    def dicom(self, file: ListedImage, path: Path, patient_key: str, was_rejected: bool) -> Image:
        dataset = read_dicom(path)
        mark = radiographs.burned_in_mark(dataset)
        if self._may_hold(file) and mark:
            raise self._withheld(file, MARKED, was_rejected)
        radiograph = decode_dataset(dataset)
        if mark is None and self._searches(file) and has_burned_in_text(radiograph, dataset):
            raise self._withheld(file, FOUND, was_rejected)
        image, uid = judged(radiograph, dataset, file.view), text_of(dataset, "SOPInstanceUID")
        image.is_chest = image.is_chest or bool(file.key)
        if self.clinical or self._stays(path):
            image.digest, image.location = self._keep(path)
        else:
            deidentify(dataset, patient_key)
            image.digest, image.location = store(bare_dicom(dataset), ".dcm")
        image.key = file.key or image_pseudonym(uid or image.digest)
        return image

    def _may_hold(self, file: ListedImage) -> bool:
        """A clinical dataset keeps its identifiers, and a held image would delay its patient's care."""
        return not self.clinical and file.path not in self.released

    def _searches(self, file: ListedImage) -> bool:
        """Only a published collection gives its images keys, and its makers have searched them."""
        return self._may_hold(file) and not file.key

    def _withheld(self, file: ListedImage, why: str, was_rejected: bool) -> Withheld:
        if was_rejected or file.path in self.rejected:
            return Withheld(FileOutcome.REJECTED, REJECTED.format(why))
        return Withheld(FileOutcome.HELD, HELD.format(why))

    def _stays(self, path: Path) -> bool:
        return self.in_place and storable(str(path)) == str(path)

    def _keep(self, path: Path) -> tuple[str, str]:
        if self._stays(path):
            return file_digest(path), str(path.resolve())
        return store(path.read_bytes(), ".dcm" if is_dicom(path) else _picture_ending(path))


def judged(radiograph: Radiograph, header: Dataset | None, view: str) -> Image:
    """With its `JUDGED_FIELDS`. `view` is what a table or the file's name says, and wins over the header."""
    is_blank = not np.ptp(radiograph.values)  # Two failed exposures are no copies of each other.
    image = Image(pixel_digest=secrets.token_hex(32) if is_blank else radiograph.pixel_digest(), view=view)
    if header is not None:
        image.view = view or radiographs.view_of(header)
        image.is_chest, image.rank = radiographs.is_chest(header), radiographs.rank_of(header)
    image.frontal_score = None if image.view else frontal_score(radiograph.display())
    return image


def _picture_ending(path: Path) -> str:
    return path.suffix.lower() if path.suffix[1:].isalpha() and len(path.suffix) <= 5 else ""
