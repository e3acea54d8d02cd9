"""NIH ChestX-ray14: one image a study, labels mined from reports, and no report text."""

from collections import Counter
from collections.abc import Iterator

from studies.datasets.names import bare_name, public_keys
from studies.findings import Label
from studies.importing.descriptions import view_in
from studies.importing.disk_index import DiskIndex
from studies.importing.layouts.layout import Layout, listed_images, open_table, tables_with
from studies.importing.records import Details, Item, Skipped, StudyRecord
from studies.importing.tree import Tree
from studies.importing.values import age_in, sex_in
from studies.labels.finding_names import finding_called
from studies.splits import Split, split_of

COLUMNS = ("Image Index", "Finding Labels")
LABEL_SET = "nih"
MINED = (
    "No Finding", "Atelectasis", "Cardiomegaly", "Effusion", "Infiltration", "Mass", "Nodule", "Pneumonia",
    "Pneumothorax", "Consolidation", "Edema", "Emphysema", "Fibrosis", "Pleural_Thickening", "Hernia",
)  # fmt: skip
FINDINGS = list(dict.fromkeys(filter(None, map(finding_called, MINED))))


def _tables(tree: Tree) -> list[str]:
    """The latest edition, which has the longer name, first."""
    return sorted(tree.tables_named(r"data.?entry.?2017"), key=len, reverse=True) or tables_with(tree, *COLUMNS)


def _read(tree: Tree, remarks: Counter[str]) -> Iterator[Item]:
    path = _tables(tree)[0]
    tree.use(path)
    table, lists = open_table(tree, path, *COLUMNS), _split_lists(tree)
    image, labels, age, view = map(table.column, (*COLUMNS, "Patient Age", "View Position"))
    sex = table.column("Patient Gender", "Patient Sex")
    for row in table:
        if (keys := public_keys(row[image])) is None:
            yield Skipped(f"{path}, row {row.number}", "Its image is not named as NIH's are, like 00000013_005.png.")
            continue
        key, patient = keys
        images = yield from listed_images(tree, [(row[image], view_in(row[view]) or "frontal", key)], path)
        findings = filter(None, map(finding_called, row[labels].split("|")))
        split = lists.first(key, "")
        if split == Split.TRAIN and split_of(patient) == Split.VALIDATION:
            split = Split.VALIDATION.value  # NIH leaves it to its users to part the two.
        yield StudyRecord(
            key=key,
            patient_key=patient,
            images=images,
            split=split,
            details=Details(age=age_in(row[age]), sex=sex_in(row[sex])),
            labels={LABEL_SET: dict.fromkeys(findings, Label.PRESENT)},
            needs_image=True,
        )


def _split_lists(tree: Tree) -> DiskIndex:
    splits = DiskIndex()
    for name, split in (("test_list.txt", Split.TEST), ("train_val_list.txt", Split.TRAIN)):
        if path := tree.locate(name, [".txt"]):
            tree.use(path)
            with tree.file(path).open(encoding="utf-8-sig", errors="replace") as lines:
                for line in lines:
                    splits.add(bare_name(line), split)
    return splits


NIH = Layout(
    "nih",
    "NIH ChestX-ray14",
    lambda tree: bool(_tables(tree)),
    _read,
    label_sets={LABEL_SET: ("report", "NIH's text mining", FINDINGS)},
)
