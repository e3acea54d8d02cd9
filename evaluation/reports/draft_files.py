"""Reading drafts that were made elsewhere, from a table, JSON lines or a JSON array."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from inference.backbones.answers import report_in
from inference.responses import Response
from jobs.errors import UserError
from studies.reports.markup import plain_text
from studies.reports.sections import refuse_long_report
from studies.tables.grids import text_lines
from studies.tables.reading import plain_name, read_table

STUDY_COLUMNS = ("study", "study_id", "study_key", "uid", "image", "image_id", "dicom_id", "path", "filename", "id")
DRAFT_COLUMNS = ("draft", "prediction", "pred", "generated", "generated_report", "hypothesis", "output", "response")
SECTION_COLUMNS = ("findings", "impression")
# Beside any of the above, these would hold the reference report.
TEXT_COLUMNS = ("text", "report")
KNOWN_COLUMNS = (*STUDY_COLUMNS, *DRAFT_COLUMNS, *SECTION_COLUMNS, *TEXT_COLUMNS, "model")


@dataclass(frozen=True)
class OutsideDraft:
    place: str
    study: str
    model: str
    response: Response


def read_drafts(path: Path, study_column: str = "", text_column: str = "") -> Iterator[OutsideDraft]:
    for place, record in _records(path, [name for name in (study_column, text_column) if name]):
        cells = {plain_name(name): cell for name, cell in record.items()}
        try:
            study = _first(cells, [study_column] if study_column else STUDY_COLUMNS)
            if study is None:
                raise _no_column(record, "study", study_column or "study")
            response = _response(cells, text_column)
            if response is None:
                raise _no_column(record, "text", text_column or "draft")
            yield OutsideDraft(place, study, _first(cells, ["model"]) or "", response)
        except UserError as error:
            raise UserError(f"{path.name}, {place}: {error}") from error


def _response(cells: Mapping[str, object], text_column: str) -> Response | None:
    text = _first(cells, [text_column] if text_column else DRAFT_COLUMNS)
    if text is None and not text_column:
        findings, impression = (_first(cells, [name]) for name in SECTION_COLUMNS)
        if findings is not None or impression is not None:
            refuse_long_report(f"Findings: {findings}\nImpression: {impression}")
            return Response(plain_text(findings or ""), plain_text(impression or ""))
        text = _first(cells, TEXT_COLUMNS)
    if text is None:
        return None
    refuse_long_report(text)
    if text.startswith("<think>"):
        return Response.parse(text)
    return report_in(text)


def _first(cells: Mapping[str, object], names: Sequence[str]) -> str | None:
    """The text in the first of these columns that there is."""
    name = next((name for name in names if plain_name(name) in cells), None)
    if name is None:
        return None
    cell = cells[plain_name(name)]
    if cell is None or cell != cell:  # pandas writes a missing text as NaN.
        return ""
    if isinstance(cell, bool | list | dict):
        raise UserError(f"{name!r} holds {json.dumps(cell)[:40]}, which is not text. Give one text for each study.")
    text = str(cell).encode(errors="replace").decode()  # JSON can hold half a surrogate pair, and databases cannot.
    return "\n".join(text.replace("\0", "").replace("\xa0", " ").splitlines()).strip()


def _no_column(record: Mapping[str, object], role: str, wanted: str) -> UserError:
    return UserError(
        f"there is no column {wanted!r}, only {', '.join(record)[:200]}. Rename one, or name it with --{role}-column."
    )


def _records(path: Path, named: list[str]) -> Iterator[tuple[str, Mapping[str, object]]]:
    first_line = next((line for _, line in _json_lines(path)), "")
    if first_line.startswith("{"):
        for number, line in _json_lines(path):
            yield _json_record(path, f"line {number}", _parsed(line))
    elif first_line.startswith("[") and isinstance(
        items := _parsed("".join(line for _, line in _json_lines(path))), list
    ):
        for number, item in enumerate(items, 1):
            yield _json_record(path, f"item {number}", item)
    else:
        for row in read_table(path, [*named, *KNOWN_COLUMNS]):
            if row.lacks and len(row.lacks) + 1 >= len(row):
                raise row.error(row.lacks[0], "the row ends early. Put quotes around a draft of several lines.")
            yield f"row {row.number}", row


def _json_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Without empty lines, comments and Markdown's fences."""
    lines = enumerate((line.strip().strip("\ufeff\x1a") for line in text_lines(path)), 1)
    return ((number, line) for number, line in lines if line and not line.startswith(("#", "//", "```")))


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _json_record(path: Path, place: str, record: object) -> tuple[str, Mapping[str, object]]:
    if not isinstance(record, dict):
        raise UserError(f'{path.name}, {place} is not a JSON object. Give one a line: {{"study": ..., "draft": ...}}')
    return place, record
