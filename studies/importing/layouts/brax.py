"""BRAX: one table with a row for each image, which is there as DICOM, as PNG or as both. It has no report text."""

from collections import Counter
from collections.abc import Iterator

from errors import UserError
from studies.datasets.names import bare_name, path_endings
from studies.findings import CHEXPERT_FINDINGS
from studies.importing.descriptions import view_in
from studies.importing.layouts.label_columns import finding_columns, labels_in
from studies.importing.layouts.layout import MISSING, Layout, open_table, tables_with
from studies.importing.records import Details, Item, ListedImage, Skipped, StudyRecord
from studies.importing.tree import PICTURE_ENDINGS, Tree
from studies.importing.values import age_in, dates_in, sex_in
from studies.patients.identifiers import Identifiers
from studies.tables.reading import with_whole_ids

COLUMNS = ("DicomPath", "PngPath", "PatientID", "AccessionNumber")
LABEL_SET = "brax"


def _tables(tree: Tree) -> list[str]:
    """The latest edition, which has the longer name, first. A hospital's own table has no such patient ids."""
    return sorted((path for path in tables_with(tree, *COLUMNS) if _lists_brax(tree, path)), key=len, reverse=True)


def _lists_brax(tree: Tree, path: str) -> bool:
    table = open_table(tree, path, *COLUMNS)
    row = next(iter(table), None)
    return row is not None and row[table.column("PatientID")].startswith("id_")


def _read(tree: Tree, remarks: Counter[str]) -> Iterator[Item]:
    path = _tables(tree)[0]
    tree.use(path)
    table = open_table(tree, path, *COLUMNS)
    dicom, png, patient, accession = map(table.column, COLUMNS)
    sex, age, date, view = map(table.column, ("PatientSex", "PatientAge", "StudyDate", "ViewPosition"))
    findings = finding_columns(table)
    for row in with_whole_ids(table, [accession]):
        try:
            if not (row[patient] and row[accession]):
                raise UserError("It lacks its PatientID or AccessionNumber.")
            labels = labels_in(row, findings)
        except UserError as error:
            yield Skipped(f"{path}, row {row.number}", str(error))
            continue
        found = (tree.locate(row[dicom], [".dcm"], beside=path), tree.locate(row[png], PICTURE_ENDINGS, beside=path))
        if not (files := list(filter(None, found))):
            yield Skipped(row[png] or row[dicom], MISSING)
            continue
        for copy in files[1:]:
            tree.use(copy)
        stated = "lateral" if row[view] == "L" else view_in(row[view])
        yield StudyRecord(
            key=f"{row[patient]}/{bare_name(row[accession])}"[:255],  # Some accession numbers belong to two patients.
            patient_key=row[patient][:255],
            images=[ListedImage(files[0], stated, path_endings(files[0])[-1][:255])],
            identifiers=Identifiers(study_name=bare_name(row[accession]), dates=dates_in(row[date])),
            details=Details(age=age_in(row[age].removesuffix(" or more")), sex=sex_in(row[sex])),
            labels={LABEL_SET: labels},
            needs_image=True,
        )


BRAX = Layout(
    "brax",
    "BRAX",
    lambda tree: bool(_tables(tree)),
    _read,
    label_sets={LABEL_SET: ("report", "CheXpert labeler, adapted to Portuguese", CHEXPERT_FINDINGS)},
)
