"""PadChest: one table with a row for each PNG file, which lie in numbered folders or all in one."""

from collections import Counter
from collections.abc import Iterator

from studies.datasets.names import bare_name, plain_id
from studies.findings import BUILT_IN, Label
from studies.importing.descriptions import view_in
from studies.importing.layouts.layout import Layout, listed_images, open_table, tables_with
from studies.importing.records import Details, Item, Skipped, StudyRecord
from studies.importing.report_text import checked_report
from studies.importing.tree import Tree
from studies.importing.values import age_in, date_in, is_blank, sex_in
from studies.labels.finding_names import finding_names, names_in
from studies.patients.identifiers import Identifiers
from studies.tables.reading import with_whole_ids

IDS = ("ImageID", "StudyID", "PatientID")
OWN_COLUMNS = ("ImageDir", "StudyDate_DICOM", "PatientSex_DICOM", "ViewPosition_DICOM", "MethodLabel")
"""A hospital's manifest may have the ids too, but none of these."""
COLUMNS = (*IDS, *OWN_COLUMNS, "Projection", "PatientBirth", "Report", "Labels")
PROJECTIONS = {"PA": "PA", "AP": "AP", "AP_horizontal": "AP", "L": "lateral"}
LABEL_SET = "padchest"
FINDINGS = [slug for slug in BUILT_IN.slugs if slug not in ("misplaced_device", "aortic_dissection")]


def _tables(tree: Tree) -> list[str]:
    candidates = tables_with(tree, *IDS, "Projection")
    return [path for path in candidates if any(map(open_table(tree, path, *IDS).column, OWN_COLUMNS))]


def _read(tree: Tree, remarks: Counter[str]) -> Iterator[Item]:
    path, names = _tables(tree)[0], finding_names(BUILT_IN)
    tree.use(path)
    table = open_table(tree, path, *IDS)
    column = {name: table.column(name) for name in COLUMNS}
    for row in with_whole_ids(table, [column[name] for name in IDS]):
        cells = {name: "" if is_blank(row[own]) else row[own] for name, own in column.items()}
        image, study, patient = (bare_name(cells[name])[:255] for name in IDS)
        if not (image and study and patient):
            yield Skipped(f"{path}, row {row.number}", "It lacks its ImageID, StudyID or PatientID.")
            continue
        if cells["Projection"] == "EXCLUDE":
            yield Skipped(tree.locate(cells["ImageID"], beside=path) or image, "PadChest marks it to be excluded.")
            continue
        view = PROJECTIONS.get(cells["Projection"]) or view_in(cells["ViewPosition_DICOM"])
        date, born = date_in(cells["StudyDate_DICOM"]), plain_id(cells["PatientBirth"])
        listed = names_in(cells["Labels"])
        labels = {finding: Label.PRESENT.value for name in listed for finding in names.findings(name)}
        yield StudyRecord(
            key=study,
            patient_key=patient,
            images=(yield from listed_images(tree, [(cells["ImageID"], view, image)], path)),
            report=checked_report(cells["Report"]),
            identifiers=Identifiers(dates=(date,) if date else ()),
            details=Details(
                age=age_in(str(date.year - int(born))) if date and born.isdecimal() else None,
                sex=sex_in(cells["PatientSex_DICOM"]),
                attributes={"labelled by": cells["MethodLabel"]} if cells["MethodLabel"] else {},
            ),
            # "Unchanged" and "exclude" say nothing of the image, so they must not pass for a report without findings.
            labels={LABEL_SET: labels} if {*listed} - {"unchanged", "exclude", "suboptimal study"} else {},
            needs_image=True,
        )


PADCHEST = Layout(
    "padchest",
    "PadChest",
    lambda tree: bool(_tables(tree)),
    _read,
    label_sets={LABEL_SET: ("report", "PadChest's physicians and their model", FINDINGS)},
)
