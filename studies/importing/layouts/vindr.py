"""VinDr-CXR: train/ and test/ with one PA image a study, radiologists' labels of them, and no reports or patients."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from studies.datasets.names import bare_name
from studies.importing.disk_index import DiskIndex
from studies.importing.layouts.layout import Layout, open_table, tables_with
from studies.importing.records import Item, ListedImage, Skipped, StudyRecord
from studies.importing.tree import IMAGE_ENDINGS, Tree
from studies.labels.finding_names import finding_called
from studies.labels.tables import read_label_table
from studies.splits import Split, split_of

FILE = re.compile(r"(?:(?:^|/)(?P<split>train|test)/|^|/)(?P<image>[0-9a-f]{32})\.[\w.]+$")
LABELS, BOXES = "vindr", "vindr-boxes"
"""A reader's set is named below these, as `vindr/R8`. The test images have only a consensus."""
IN_CHALLENGE = (
    "No finding", "Atelectasis", "Cardiomegaly", "Consolidation", "Lung Opacity", "Nodule/Mass", "Pleural effusion",
    "Pleural thickening", "Pneumothorax", "Pulmonary fibrosis",
)  # fmt: skip
OTHERS = ("Rib fracture", "Edema", "Emphysema", "Mediastinal shift", "Pneumonia", "Tuberculosis")
ROWS_SNIFFED = 50


def _tables(tree: Tree) -> tuple[str, list[str]]:
    """PhysioNet's labels of whole images, else the boxes, which are all that the Kaggle challenge has."""
    for name, columns in ((LABELS, ["Nodule/Mass"]), (BOXES, ["class_name", "x_min"])):
        if paths := [path for path in tables_with(tree, "image_id", *columns) if _lists_vindr(tree, path)]:
            return name, paths
    return "", []


def _lists_vindr(tree: Tree, path: str) -> bool:
    table = open_table(tree, path, "image_id")
    images = [bare_name(row[table.column("image_id")]) for row in islice(table, ROWS_SNIFFED)]
    return bool(images) and all(re.fullmatch("[0-9a-f]{32}", image) for image in images)


def _fits(tree: Tree) -> bool:
    return any(map(FILE.search, islice(tree.paths(*IMAGE_ENDINGS), ROWS_SNIFFED))) and bool(_tables(tree)[1])


def _read(tree: Tree, remarks: Counter[str]) -> Iterator[Item]:
    (name, paths), labels = _tables(tree), DiskIndex()
    for path in paths:
        tree.use(path)
        for opinion in read_label_table(tree.file(path)).opinions:
            label_set = f"{name}/{opinion.reader}"[:255] if opinion.reader else name
            labels.add(bare_name(opinion.subject["image"]), (label_set, opinion.labels))
    for path in tree.paths(*IMAGE_ENDINGS):
        if not (match := FILE.search(path)):
            yield Skipped(path, "It is not named as VinDr-CXR's images are, by 32 letters and digits.")
            continue
        key, split = match["image"], match["split"] or ""
        if split == Split.TRAIN and split_of(key) == Split.VALIDATION:
            split = Split.VALIDATION.value  # VinDr-CXR leaves it to its users to part the two.
        record = StudyRecord(
            key=key, patient_key=key, images=[ListedImage(path, "PA", key)], split=split, needs_image=True
        )
        for label_set, own in labels[key]:
            record.labels.setdefault(label_set, {}).update(own)
        yield record


VINDR = Layout(
    "vindr",
    "VinDr-CXR",
    _fits,
    _read,
    label_sets={
        LABELS: ("image", "VinDr-CXR's radiologists", [*map(finding_called, IN_CHALLENGE + OTHERS)]),
        BOXES: ("image", "VinDr-CXR's radiologists", [*map(finding_called, IN_CHALLENGE)]),
    },
)
