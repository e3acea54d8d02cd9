"""From a file to an unsaved image: it is decoded, judged, and stored or held back.

Nothing here touches the database, so several threads can do it.
"""

import io
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import pydicom

from studies.datasets.names import bare_name
from studies.datasets.pseudonyms import image_pseudonym
from studies.images.decoding import Radiograph, decode, decode_dataset
from studies.images.dicom_files import is_dicom, read_dicom
from studies.images.storage import file_digest, store
from studies.importing.dicom import radiographs
from studies.importing.dicom.deidentification import deidentify
from studies.importing.dicom.headers import text_of
from studies.importing.frontal import frontal_score
from studies.importing.models import Outcome
from studies.importing.records import ImageFile
from studies.importing.tree import storable
from studies.models import Image

HELD = "It is marked as having burned-in text, and is held back until someone has looked at it."
REJECTED = "It is marked as having burned-in text, and was rejected."


@dataclass
class Withheld(Exception):
    """The image waits for a person's decision, or was rejected by one. Nothing of it is stored."""

    outcome: Outcome
    reason: str


@dataclass(frozen=True)
class ImageIngestion:
    clinical: bool
    in_place: bool
    released: Collection[str] = ()
    rejected: Collection[str] = ()

    def picture(self, file: ImageFile, path: Path, was_rejected: bool) -> Image:
        image = _judged(decode(path), file.view)
        image.digest, image.location = self._keep(path)
        image.key = file.key or image_pseudonym(bare_name(file.path))
        return image

    def dicom(self, file: ImageFile, path: Path, patient_key: str, was_rejected: bool) -> Image:
        dataset = read_dicom(path)
        if radiographs.has_burned_in_text(dataset) and file.path not in self.released:
            rejected = was_rejected or file.path in self.rejected
            raise Withheld(Outcome.REJECTED, REJECTED) if rejected else Withheld(Outcome.HELD, HELD)
        image = _judged(decode_dataset(dataset), file.view or radiographs.view_of(dataset))
        image.is_chest = bool(file.key) or radiographs.is_chest(dataset)
        uid = text_of(dataset, "SOPInstanceUID")
        if self.clinical or self._stays(path):
            image.digest, image.location = self._keep(path)
        else:
            deidentify(dataset, patient_key)
            content = io.BytesIO()
            pydicom.dcmwrite(content, dataset, enforce_file_format=True)
            image.digest, image.location = store(content.getvalue(), ".dcm")
        image.key = file.key or image_pseudonym(uid or image.digest)
        return image

    def _stays(self, path: Path) -> bool:
        return self.in_place and storable(str(path)) == str(path)

    def _keep(self, path: Path) -> tuple[str, str]:
        if self._stays(path):
            return file_digest(path), str(path.resolve())
        return store(path.read_bytes(), ".dcm" if is_dicom(path) else _picture_ending(path))


def _judged(radiograph: Radiograph, view: str) -> Image:
    score = None if view else frontal_score(radiograph.display())
    return Image(pixel_digest=radiograph.pixel_digest(), view=view, frontal_score=score)


def _picture_ending(path: Path) -> str:
    return path.suffix.lower() if path.suffix[1:].isalpha() and len(path.suffix) <= 5 else ""
