"""CheXpert and CheXlocalize (a table of labels for each split), and CheXpert Plus (one table, with reports)."""

import re
from collections import Counter
from collections.abc import Iterator

from errors import UserError
from studies.datasets.names import path_endings, public_keys
from studies.findings import CHEXPERT_FINDINGS
from studies.importing.descriptions import view_in
from studies.importing.layouts.label_columns import finding_columns, labels_in
from studies.importing.layouts.layout import Layout, listed_images, open_table, tables_with
from studies.importing.records import Details, Item, ListedImage, Skipped, StudyRecord
from studies.importing.report_text import checked_report, report_from
from studies.importing.tree import Tree
from studies.importing.values import SPLITS, age_in, is_blank, sex_in
from studies.tables.reading import Row, Table

MINED, BY_RADIOLOGISTS = "chexpert", "chexpert-radiologists"
NOT_A_PATH = "Its path is not like CheXpert's: patient00001/study1/view1_frontal.jpg."
PLUS_NOTES = ("section_clinical_history", "section_history")
PLUS_ATTRIBUTES = ("ethnicity", "interpreter_needed", "recent_bmi", "deceased")


def _tables(tree: Tree) -> list[str]:
    """The published ones, where there are others: train_cheXbert.csv labels the same images again."""
    published = tree.tables_named(r"(train|valid|test|val_labels|test_labels)\.csv")
    tables = [path for path in tables_with(tree, "Path", "Support Devices") if _lists_chexpert(tree, path)]
    return [path for path in tables if path in published] or tables


def _lists_chexpert(tree: Tree, path: str) -> bool:
    table = open_table(tree, path, "Path")
    return any(
        re.search(r"patient\d+.study\d+", row[table.column("Path")]) for row, _ in zip(table, range(5), strict=False)
    )


def _read(tree: Tree, remarks: Counter[str]) -> Iterator[Item]:
    for path in _tables(tree):
        tree.use(path)
        table = open_table(tree, path, "Path")
        listed, findings = table.column("Path"), finding_columns(table)
        views, age, sex = (table.column("AP/PA"), table.column("Frontal/Lateral")), *map(table.column, ("Age", "Sex"))
        for row in table:
            try:
                record, view, key = _study_of(row, listed, views)
                # Radiologists labelled the validation and test images; the labeler read the others' reports.
                record.labels = {MINED if record.split in ("train", "") else BY_RADIOLOGISTS: labels_in(row, findings)}
            except UserError as error:
                yield Skipped(f"{path}, row {row.number}", str(error))
                continue
            record.images = yield from listed_images(tree, [(row[listed], view, key)], path)
            record.details = Details(age=age_in(row[age]), sex=sex_in(row[sex]))
            record.needs_image = True
            yield record


def _plus_tables(tree: Tree) -> list[str]:
    return tree.tables_named("df_chexpert_plus") or tables_with(tree, "path_to_image", "deid_patient_id")


def _read_plus(tree: Tree, remarks: Counter[str]) -> Iterator[Item]:
    path = _plus_tables(tree)[0]
    tree.use(path)
    table = open_table(tree, path, "path_to_image")
    names = ("path_to_image", "ap_pa", "frontal_lateral", "split", *PLUS_NOTES, *PLUS_ATTRIBUTES)
    column = _columns(table, *names, "report", "section_findings", "section_impression", "age", "sex", "race")
    column |= _columns(table, "insurance_type", "path_to_dcm")
    for row in table:
        origin, cells = f"{path}, row {row.number}", {name: row[own] for name, own in column.items()}
        cells = {name: "" if is_blank(text) else text for name, text in cells.items()}
        try:
            record, view, key = _study_of(row, column["path_to_image"], (column["ap_pa"], column["frontal_lateral"]))
            sections = report_from((name, cells[f"section_{name}"]) for name in ("findings", "impression"))
            record.report = checked_report(sections or cells["report"])
        except UserError as error:
            yield Skipped(origin, str(error))
            continue
        if cells["path_to_dcm"] and (found := tree.locate(cells["path_to_dcm"], [".dcm"], beside=path)):
            record.images = [ListedImage(found, view, key)]
        else:
            record.images = yield from listed_images(tree, [(cells["path_to_image"], view, key)], path)
        record.split = str(SPLITS.get(cells["split"].lower(), record.split))
        record.details = Details(
            age=age_in(cells["age"]),
            sex=sex_in(cells["sex"]),
            race=cells["race"],
            insurance=cells["insurance_type"],
            clinical_notes=" ".join(filter(None, (cells[name] for name in PLUS_NOTES))),
            attributes={name: cells[name] for name in PLUS_ATTRIBUTES if cells[name]},
        )
        yield record


def _columns(table: Table, *names: str) -> dict[str, str]:
    return {name: table.column(name) for name in names}


def _study_of(row: Row, listed: str, views: tuple[str, str]) -> tuple[StudyRecord, str, str]:
    """The row's study, with the view and the key of its image."""
    if (keys := public_keys(row[listed])) is None or len(endings := path_endings(row[listed].lower())) < 3:
        raise UserError(NOT_A_PATH)
    folder = endings[-4].partition("/")[0] if len(endings) > 3 else ""
    view = view_in(row[views[0]]) or view_in(row[views[1]]) or view_in(endings[-1])
    return StudyRecord(key=keys[0], patient_key=keys[1], split=str(SPLITS.get(folder, ""))), view, endings[-3][:255]


CHEXPERT = Layout(
    "chexpert",
    "CheXpert",
    lambda tree: bool(_tables(tree)),
    _read,
    label_sets={
        MINED: ("report", "CheXpert labeler", CHEXPERT_FINDINGS),
        BY_RADIOLOGISTS: ("image", "CheXpert's radiologists", CHEXPERT_FINDINGS),
    },
)
PLUS = Layout("chexpert-plus", "CheXpert Plus", lambda tree: bool(_plus_tables(tree)), _read_plus)
