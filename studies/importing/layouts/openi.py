"""The Indiana University collection of Open-i: NLM's XML, or the two tables made from it.

Its MeSH codes name what each report says. They are not imported, so nothing can show them to a reader or a model.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from errors import UserError
from studies.datasets.names import bare_name
from studies.importing.descriptions import view_in
from studies.importing.disk_index import DiskIndex
from studies.importing.layouts.layout import Layout, listed_images, open_table, tables_with
from studies.importing.records import Details, Item, Skipped, StudyRecord
from studies.importing.report_text import checked_report, report_from
from studies.importing.tree import IMAGE_ENDINGS, Tree

SECTIONS = ("indication", "comparison", "findings", "impression")
PROJECTION_COLUMNS = ("uid", "filename", "projection")
LARGEST_XML = 2**20
WITHOUT_IMAGES = "Reports that came without their images (put NLMCXR_png.tgz beside them, and import again)"


def _report_tables(tree: Tree) -> list[str]:
    return tree.tables_named(r"indiana.?reports") or tables_with(tree, "uid", "MeSH", "findings")


def _read_tables(tree: Tree, remarks: Counter[str]) -> Iterator[Item]:
    images, reports, path = _images_by_uid(tree), DiskIndex(), _report_tables(tree)[0]
    tree.use(path)
    table = open_table(tree, path, "uid", "findings", "impression")
    uid, columns = table.column("uid"), {section: table.column(section) for section in SECTIONS}
    for row in table:
        reports.add(bare_name(row[uid]), (row.number, {section: row[column] for section, column in columns.items()}))
    for key, rows in reports.groups():
        (first, sections), *others = rows
        for number, _ in (other for other in others if other[1] != sections):
            yield Skipped(f"{path}, row {number}", f"Row {first} has the same uid.")
        yield from _study(tree, f"{path}, row {first}", key, sections, images[key])


def _images_by_uid(tree: Tree) -> DiskIndex:
    images = DiskIndex()
    if projections := tree.tables_named(r"indiana.?projections") or tables_with(tree, *PROJECTION_COLUMNS):
        tree.use(projections[0])
        table = open_table(tree, projections[0], *PROJECTION_COLUMNS)
        uid, name, projection = map(table.column, PROJECTION_COLUMNS)
        for row in table:
            images.add(bare_name(row[uid]), (row[name], view_in(row[projection])))
    else:
        for path in tree.paths(*IMAGE_ENDINGS):
            images.add(_image_key(path).partition("_IM-")[0], (path, ""))
    return images


def _holds_xml(tree: Tree) -> bool:
    for path in islice(tree.paths(".xml"), 20):
        try:
            with tree.file(path).open("rb") as file:
                start = file.read(4096)
        except OSError:
            continue
        # A long DTD hides the root. Where there is only XML, it is then refused by name.
        if b"eCitation" in start or (b"<!DOCTYPE" in start and tree.endings[".xml"] == tree.count):
            return True
    return False


def _read_xml(tree: Tree, remarks: Counter[str]) -> Iterator[Item]:
    has_images = any(tree.endings[ending] for ending in IMAGE_ENDINGS)
    for path in tree.paths(".xml"):
        tree.use(path)
        try:
            citation = _parse(tree.file(path))
        except UserError as error:
            yield Skipped(path, str(error))
            continue
        uid = next((element.get("id", "") for element in citation.iter("uId")), "").removeprefix("CXR")
        sections = {part.get("Label", "").lower(): "".join(part.itertext()) for part in citation.iter("AbstractText")}
        images = [(image.get("id", ""), "") for image in citation.iter("parentImage")] if has_images else []
        remarks[WITHOUT_IMAGES] += not has_images
        yield from _study(tree, path, uid, sections, images)


def _parse(path: Path) -> Element:
    try:
        if path.stat().st_size > LARGEST_XML:
            raise UserError("It is over 1 MB, far past a report's limit of 100,000 characters.")
        return ElementTree.parse(path, forbid_dtd=True).getroot()
    except DefusedXmlException as error:
        raise UserError("XML with a DTD is refused. Use the files as NLM publishes them.") from error
    except (ParseError, OSError, LookupError, ValueError) as error:
        raise UserError("The XML is damaged or cut short. Copy it again.") from error


def _study(
    tree: Tree, origin: str, uid: str, sections: Mapping[str, str], listed: list[tuple[str, str]]
) -> Iterator[Item]:
    if not re.fullmatch(r"\d{1,20}", uid):
        yield Skipped(origin, "It has no number as its uid, so it is no report of Open-i.")
        return
    images = yield from listed_images(tree, ((name, view, _image_key(name)) for name, view in listed), "")
    record = StudyRecord(key=uid, patient_key=uid, images=images)
    try:
        text = checked_report(report_from((name, sections.get(name, "")) for name in SECTIONS))
        record.details = Details(clinical_notes=sections.get("indication", "").strip())
        if sections.get("findings", "").strip() or sections.get("impression", "").strip():
            record.report = text
    except UserError as error:
        yield Skipped(origin, str(error))
    yield record


def _image_key(name: str) -> str:
    """The same for NLM's `CXR1_1_IM-0001-3001` and the tables' `1_IM-0001-3001.dcm.png`."""
    return re.sub(r"^CXR(\d+)_(?:1_)?", r"\1_", bare_name(name).rpartition("/")[2])[:255]


TABLES = Layout("openi", "Open-i (tables)", lambda tree: bool(_report_tables(tree)), _read_tables)
XML = Layout("openi-xml", "Open-i (NLM's XML)", _holds_xml, _read_xml)
