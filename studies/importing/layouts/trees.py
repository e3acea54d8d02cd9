"""Folders without a table: DICOM files, or pictures, with their reports as text files or DICOM SR."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import PurePosixPath

from errors import UserError
from studies.images.dicom_files import is_dicom
from studies.importing.archives import ARCHIVE_ENDINGS
from studies.importing.descriptions import view_in
from studies.importing.layouts.layout import Layout
from studies.importing.records import Item, ListedImage, LooseReport, Skipped, StudyRecord
from studies.importing.tree import PICTURE_ENDINGS, TABLE_ENDINGS, Tree

NOT_DICOM_ENDINGS = (".txt", *PICTURE_ENDINGS, *TABLE_ENDINGS, *ARCHIVE_ENDINGS)
FILES_SNIFFED = 2000


def _holds_dicom(tree: Tree) -> bool:
    if tree.endings[".dcm"]:
        return True
    for path in islice((path for path in tree.paths() if not path.lower().endswith(NOT_DICOM_ENDINGS)), FILES_SNIFFED):
        with suppress(UserError):
            if is_dicom(tree.file(path)):
                return True
    return False


def _read_dicom(tree: Tree, remarks: Counter[str]) -> Iterator[Item]:
    for path in tree.paths():
        try:
            is_image = not path.lower().endswith(".txt") and is_dicom(tree.file(path))
        except UserError as error:
            yield Skipped(path, str(error))
            continue
        yield StudyRecord(images=[ListedImage(path)], needs_image=True) if is_image else _other_file(path)


def _read_pictures(tree: Tree, remarks: Counter[str]) -> Iterator[Item]:
    for path in tree.paths():
        if path.lower().endswith(PICTURE_ENDINGS):
            remarks["Pictures that each count as a patient of their own (a manifest can say whose they are)"] += 1
            view = view_in(re.sub(r"[\W_]+", " ", PurePosixPath(path).stem))
            yield StudyRecord(images=[ListedImage(path, view)], needs_image=True)
        else:
            yield _other_file(path)


def _other_file(path: str) -> Item:
    name = path.lower()
    if name.endswith(".txt"):
        return LooseReport(path)
    for endings, reason in (
        ((".pdf",), "A PDF, not a radiograph. Reports are read from text files and DICOM SR."),
        (PICTURE_ENDINGS, "A picture among DICOM files. Import pictures from a folder of their own, or by a manifest."),
        (TABLE_ENDINGS, "A table. Attach it to the dataset, or import it as labels."),
        (ARCHIVE_ENDINGS, "An archive inside the source. Import it by itself."),
    ):
        if name.endswith(endings):
            return Skipped(path, reason)
    return Skipped(path, "It is not DICOM, or its start is damaged; nor is it a text report.")


DICOM = Layout("dicom", "DICOM files", _holds_dicom, _read_dicom, has_loose_reports=True)
PICTURES = Layout(
    "pictures",
    "Pictures without a manifest",
    lambda tree: any(tree.endings[ending] for ending in PICTURE_ENDINGS),
    _read_pictures,
    has_loose_reports=True,
)
