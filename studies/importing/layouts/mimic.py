"""MIMIC-CXR and MIMIC-CXR-JPG: files/p10/p<subject>/s<study>/<image>, with s<study>.txt beside the study's folder."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from errors import UserError
from studies.datasets.names import bare_name
from studies.findings import CHEXPERT_FINDINGS
from studies.importing.descriptions import view_in
from studies.importing.disk_index import DiskIndex
from studies.importing.layouts.label_columns import finding_columns, labels_in
from studies.importing.layouts.layout import Layout, open_table
from studies.importing.records import Item, ListedImage, Skipped, StudyRecord
from studies.importing.report_text import read_report_file
from studies.importing.tree import IMAGE_ENDINGS, Tree
from studies.importing.values import SPLITS, dates_in
from studies.patients.identifiers import Identifiers

FILE = re.compile(r"(?:^|/)p(?P<subject>\d+)/s(?P<study>\d+)(?:/(?P<image>[^/]+)|\.txt)$")
PUBLISHED_FILE = re.compile(r"(?:^|/)(?:p1\d{7}/s5\d{7}|files/p\d\d/p\d+/s\d+)[/.]")
LABEL_SETS = {
    "chexpert": ("report", "CheXpert labeler", CHEXPERT_FINDINGS),
    "negbio": ("report", "NegBio", CHEXPERT_FINDINGS),
}


def _fits(tree: Tree) -> bool:
    """Strictly, since its folders' numbers become keys as they are: a hospital's own p123/s456 must not."""
    has_tables = tree.tables_named(r"mimic-cxr-.*(metadata|split)")
    return bool(has_tables) or any(PUBLISHED_FILE.search(path) for path in islice(tree.paths(), 100))


def _read(tree: Tree, remarks: Counter[str]) -> Iterator[Item]:
    files = DiskIndex()
    for path in tree.paths(".txt", *IMAGE_ENDINGS):
        if match := FILE.search(path):
            files.add(match["study"], (match["subject"], bare_name(match["image"] or ""), path))
    metadata = _index(tree, "metadata", "dicom_id", "ViewPosition", "ViewCodeSequence_CodeMeaning", "StudyDate")
    splits = _index(tree, "split", "study_id", "split")
    labels = DiskIndex()
    for name in LABEL_SETS:
        yield from _index_labels(tree, name, labels)
    for study, own in files.groups():
        split = SPLITS.get(splits.first(study, [""])[0].lower(), "")
        record = StudyRecord(key=study, patient_key=own[0][0], split=str(split), labels=dict(labels[study]))
        # With both editions in one folder, DICOM comes before JPG and is the one taken.
        for _, image, path in sorted(own, key=lambda file: (file[1], not file[2].endswith(".dcm"))):
            if not image:
                yield from _add_report(tree, path, record)
            elif record.images and record.images[-1].key == image:
                yield Skipped(path, "The same image is imported from another file.")
            else:
                position, meaning, date = metadata.first(image, ["", "", ""])
                record.images.append(ListedImage(path, view_in(position) or view_in(meaning), image))
                record.identifiers.fill_from(Identifiers(dates=dates_in(date)))
        record.needs_image = not record.report
        yield record


def _add_report(tree: Tree, path: str, record: StudyRecord) -> Iterator[Skipped]:
    tree.use(path)
    try:
        record.report = read_report_file(tree.file(path))
    except UserError as error:
        yield Skipped(path, str(error))


def _index(tree: Tree, name: str, key: str, *columns: str) -> DiskIndex:
    index = DiskIndex()
    for path in tree.tables_named(rf"mimic-cxr-.*{name}\.")[:1]:
        tree.use(path)
        table = open_table(tree, path, key)
        own_key, *own = map(table.column, (key, *columns))
        for row in table:
            index.add(bare_name(row[own_key]), [row[column] for column in own])
    return index


def _index_labels(tree: Tree, name: str, labels: DiskIndex) -> Iterator[Skipped]:
    for path in tree.tables_named(rf"mimic-cxr-.*{name}\.")[:1]:
        tree.use(path)
        table = open_table(tree, path, "study_id")
        study, findings = table.column("study_id"), finding_columns(table)
        for row in table:
            try:
                labels.add(bare_name(row[study]), (name, labels_in(row, findings)))
            except UserError as error:
                yield Skipped(f"{path}, row {row.number}", str(error))


MIMIC = Layout("mimic", "MIMIC-CXR", _fits, _read, label_sets=LABEL_SETS)
