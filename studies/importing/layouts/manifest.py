"""A CSV or XLSX table with a row for each image. Rows that name the same study are its views."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import PurePosixPath

from errors import UserError
from studies.datasets.lookup import CROWD
from studies.images.dicom_files import is_dicom, read_header
from studies.importing.descriptions import view_in
from studies.importing.dicom.headers import identifiers_of
from studies.importing.disk_index import DiskIndex
from studies.importing.layouts.layout import TABLES_SNIFFED, Layout, listed_images
from studies.importing.records import Item, LooseReport, Skipped, StudyRecord
from studies.importing.report_text import read_report_file
from studies.importing.study_tables import Cells, StudyTable, agreed
from studies.importing.tree import IMAGE_ENDINGS, Tree
from studies.importing.values import SPLITS
from studies.models import ReportVersion
from studies.patients.claims import Claim
from studies.patients.identifiers import Identifiers

ROWS_SNIFFED = 50
REPORT_ENDINGS = (".txt", ".rtf", ".htm", ".html")
Rows = list[tuple[int, Cells]]


def _manifests(tree: Tree) -> list[str]:
    if tree.source.is_file():
        return [path for path in tree.tables if "image" in StudyTable(tree.file(path), Counter()).columns]
    named = tree.tables_named("manifest")
    candidates = named or tree.tables[:TABLES_SNIFFED]
    tables = {path: table for path in candidates if (table := _if_manifest(tree, path, bool(named)))}
    return [path for path, table in tables.items() if table.has_reports] or list(tables)


def _if_manifest(tree: Tree, path: str, is_named_so: bool) -> StudyTable | None:
    try:
        table = StudyTable(tree.file(path), Counter())
        names = [cells["image"] for _, cells in islice(table.rows(), ROWS_SNIFFED) if "image" in cells]
    except UserError:
        # Left to another layout, a damaged manifest's pictures would come in without their reports and patients.
        if is_named_so or not (tree.endings[".dcm"] or tree.endings[""]):
            raise
        return None
    lists_images = any(name.lower().endswith(IMAGE_ENDINGS) or tree.locate(name, beside=path) for name in names)
    return table if lists_images or ("image" in table.columns and not names) else None


def _the_manifest(tree: Tree) -> str:
    first, *others = _manifests(tree)
    if others:
        raise UserError("Several tables there list images. Give the path of the one to import, not of its folder.")
    return first


def _read(tree: Tree, remarks: Counter[str], keep: Sequence[str] = ()) -> Iterator[Item]:
    path = _the_manifest(tree)
    tree.use(path)
    table, studies, rows = StudyTable(tree.file(path), remarks, keep), DiskIndex(), 0
    for number, cells in table.rows():
        name = cells.get("study UID") or cells.get("accession number") or cells.get("study")
        studies.add(f"{cells.get('patient', '')}/{name}" if name else f"row {number}", (number, cells))
        rows += 1
    if not rows:
        raise UserError("The manifest has a header, but no rows. Add a row for each image.")
    if "patient" not in table.columns and not tree.endings[".dcm"]:
        remarks["Rows without a patient, whose studies are split one by one (add a column Patient ID)"] += rows
    if not (table.has_reports or tree.endings[".txt"]):
        remarks["Rows without a report, since no column is named Report, Findings or Impression"] += rows
    tree.count = max(tree.count, rows)
    for _, group in studies.groups():
        for own in _by_person(tree, table, path, group) if group[1:] else [group]:
            yield from _study(tree, table, path, own)
    if not table.has_reports:
        yield from map(LooseReport, tree.paths(".txt"))


def _by_person(tree: Tree, table: StudyTable, path: str, rows: Rows) -> list[Rows]:
    """Rows of one name are no one study where they, or their headers, are about different people or days."""
    groups: dict[str, list[tuple[Claim, Rows]]] = {}
    for number, cells in rows:
        known = table.identifiers(cells)
        with suppress(UserError):  # Its file is listed when it is read.
            if "image" in cells and (image := tree.locate(cells["image"], beside=path)) and is_dicom(tree.file(image)):
                # A frontal and a lateral view are sometimes sent under a UID each.
                known.fill_from(replace(identifiers_of(read_header(tree.file(image))), study_uid=""))
        claim = Claim.of(known)
        alike = groups.setdefault(claim.person.id, [])
        group = next((one for one in alike[-CROWD:] if not claim.differences(one[0])), None)
        if group is None:
            alike.append(group := (claim, []))
        group[1].append((number, cells))
    return [own for alike in groups.values() for _, own in alike]


def _study(tree: Tree, table: StudyTable, path: str, rows: Rows) -> Iterator[Item]:
    origin = f"{path}, row {rows[0][0]}"
    cells, differing = agreed(cells for _, cells in rows)
    split = str(SPLITS.get(cells.get("split", "").lower(), ""))
    if "split" in differing or ("split" in cells and not split):
        yield Skipped(origin, "Its split is not one of train, validation and test, the same in all its study's rows.")
        return
    listed = {row["image"]: (row["image"], view_in(row.get("view", "")), "") for _, row in rows if "image" in row}
    identifiers = Identifiers()
    for _, row in rows:
        identifiers.fill_from(table.identifiers(row))
    is_named = bool(identifiers.study_uid or identifiers.accession or identifiers.study_name)
    if not (listed or is_named):
        yield Skipped(origin, "The row names no image.")
        return
    images = yield from listed_images(tree, listed.values(), path)
    versions = []
    try:
        versions = table.versions((row for _, row in rows), ReportVersion.Source.MANIFEST, partial(_report, tree, path))
    except UserError as error:
        yield Skipped(origin, str(error))
    yield StudyRecord(
        images=images,
        versions=versions,
        split=split,
        identifiers=identifiers,
        details=table.details(cells, identifiers),
        needs_image=not (is_named and versions),
        origin=origin,
    )


def _report(tree: Tree, manifest: str, listed: str) -> str:
    if not listed.lower().endswith(REPORT_ENDINGS):
        raise UserError("Its report is a path or an address, but not of a text, RTF or HTML file. Export the text.")
    if (path := tree.locate(listed, [PurePosixPath(listed).suffix.lower()], beside=manifest)) is None:
        raise UserError("Its report file is not there, or lies outside the folders that may be imported.")
    tree.use(path)
    return read_report_file(tree.file(path))


def _facts(tree: Tree, keep: Sequence[str] = ()) -> list[tuple[str, str]]:
    return StudyTable(tree.file(_the_manifest(tree)), Counter(), keep).facts()


MANIFEST = Layout(
    "manifest", "Manifest", lambda tree: bool(_manifests(tree)), _read, has_loose_reports=True, facts=_facts
)


def keeping(layout: Layout, columns: Sequence[str]) -> Layout:
    """The layout, with these columns of its manifest kept as attributes too."""
    if not columns:
        return layout
    if layout != MANIFEST:
        raise UserError(f"Columns are kept from a manifest, and these files are laid out as “{layout.title}”.")
    return replace(layout, read=partial(_read, keep=columns), facts=partial(_facts, keep=columns))
