"""Reading drafts that were made elsewhere, from a table, JSON lines, a JSON array or an object keyed by study."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from errors import UserError
from inference.backbones.answers import report_in
from inference.responses import Response
from studies.importing.row_subjects import SUBJECT_COLUMNS, Subject, SubjectColumns, subject_columns
from studies.reports.markup import plain_text
from studies.reports.sections import refuse_long_report
from studies.tables.grids import text_lines
from studies.tables.reading import ROUNDED, is_rounded, plain_name, read_table

DRAFT_COLUMNS = (
    "draft", "prediction", "model_prediction", "pred", "predicted_report", "generated", "generated_report",
    "generated_text", "hypothesis", "candidate", "output", "model_output", "response",
)  # fmt: skip
DRAFT_SECTION_COLUMNS = tuple(
    (f"{kind}_findings", f"{kind}_impression") for kind in ("draft", "predicted", "pred", "generated")
)
# Beside any of the above, or another column of sentences, these hold the reference report.
SECTION_COLUMNS = ("findings", "impression")
TEXT_COLUMNS = ("text", "report")
NO_DRAFT = re.compile(r"reference|^ref|^gt|truth|target|label|context|indication|history|comparison|prompt|model$")
KNOWN_COLUMNS = (*SUBJECT_COLUMNS, *DRAFT_COLUMNS, *SECTION_COLUMNS, *TEXT_COLUMNS, "model")

Record = Mapping[str, object]


@dataclass(frozen=True)
class OutsideDraft:
    place: str
    subject: Subject
    model: str
    response: Response


def read_drafts(path: Path, study_column: str = "", text_column: str = "") -> tuple[SubjectColumns, list[OutsideDraft]]:
    records = list(_records(path, [name for name in (study_column, text_column) if name]))
    columns, drafts = subject_columns((_as_ids(record) for _, record in records), study_column), []
    for place, record in records:
        cells = {plain_name(name): cell for name, cell in record.items()}
        try:
            if not record.keys() & columns.ids.values():
                raise _no_column(record, "study", study_column or "study")
            ids = _as_ids(record)
            if rounded := next((column for column in columns.all.values() if is_rounded(ids.get(column, ""))), ""):
                raise UserError(f"in {rounded!r}, {ROUNDED}")
            if (response := _response(cells, text_column)) is None and not text_column:
                _refuse_rival_text(record, columns)
                response = _sections(cells, SECTION_COLUMNS) or _text(cells, TEXT_COLUMNS)
            if response is None:
                raise _no_column(record, "text", text_column or "draft")
            drafts.append(OutsideDraft(place, columns.subject(ids), _first(cells, ["model"]) or "", response))
        except UserError as error:
            raise UserError(f"{path.name}, {place}: {error}") from error
    return columns, drafts


def listed_subjects(path: Path) -> list[Subject]:
    """Of a file like one of drafts, or of a text with one id a line."""
    lines = [line for _, line in _json_lines(path)]
    has_header = bool(lines) and plain_name(lines[0]) in map(plain_name, SUBJECT_COLUMNS)
    if lines and not (has_header or any(re.search(r"[,;\t{\[]", line) for line in lines)):
        return [{"study": line.strip('"')} for line in lines]
    records = [_as_ids(record) for _, record in _records(path, [])]
    columns = subject_columns(records, "")
    return [columns.subject(record) for record in records]


def _as_ids(record: Record) -> dict[str, str]:
    """Of a study's list of images, any one names it."""
    cells = {name: cell[0] if isinstance(cell, list) and cell else cell for name, cell in record.items()}
    return {name: _cell_text(cell) for name, cell in cells.items() if not isinstance(cell, list | dict)}


def _response(cells: Record, text_column: str) -> Response | None:
    """From columns that can only be a model's."""
    if text_column:
        return _text(cells, [text_column])
    in_sections = (_sections(cells, names) for names in DRAFT_SECTION_COLUMNS)
    return _text(cells, DRAFT_COLUMNS) or next(filter(None, in_sections), None)


def _refuse_rival_text(record: Record, columns: SubjectColumns) -> None:
    """Stored as a draft, the reference report would score perfectly."""
    plain = {name: plain_name(name) for name in record if name not in columns.all.values()}
    if vague := next((name for name in plain if plain[name] in SECTION_COLUMNS + TEXT_COLUMNS), ""):
        for name, cell in record.items():
            is_unknown = name in plain and plain[name] not in KNOWN_COLUMNS and not NO_DRAFT.search(plain[name])
            if is_unknown and isinstance(cell, str) and re.search(r"[^\W\d]{2}\.(\s|$)|([^\W\d]+ ){3}", cell[:300]):
                raise UserError(f"is {vague!r} the draft, or {name!r}? Call it `draft`, or give it as the text column.")


def _sections(cells: Record, names: Sequence[str]) -> Response | None:
    findings, impression = (_first(cells, [name]) for name in names)
    if findings is None and impression is None:
        return None
    refuse_long_report(f"Findings: {findings}\nImpression: {impression}")
    return Response(plain_text(findings or ""), plain_text(impression or ""))


def _text(cells: Record, names: Sequence[str]) -> Response | None:
    if (text := _first(cells, names)) is None:
        return None
    refuse_long_report(text)
    if text.startswith("<think>"):
        return Response.parse(text)
    return report_in(text)


def _first(cells: Record, names: Sequence[str]) -> str | None:
    """The text in the first of these columns that there is."""
    name = next((name for name in names if plain_name(name) in cells), None)
    if name is None:
        return None
    cell = cells[plain_name(name)]
    if isinstance(cell, bool | list | dict):
        raise UserError(f"{name!r} holds {json.dumps(cell)[:40]}, which is not text. Give one text for each study.")
    return _cell_text(cell)


def _cell_text(cell: object) -> str:
    if cell is None or cell != cell:  # pandas writes a missing text as NaN.
        return ""
    text = str(cell).encode(errors="replace").decode()  # JSON can hold half a surrogate pair, and databases cannot.
    return "\n".join(text.replace("\0", "").replace("\xa0", " ").splitlines()).strip()


def _no_column(record: Record, role: str, wanted: str) -> UserError:
    return UserError(
        f"there is no column {wanted!r}, only {', '.join(record)[:200]}. Rename one, or give it as the {role} column."
    )


def _records(path: Path, named: list[str]) -> Iterator[tuple[str, Record]]:
    first_line = next((line for _, line in _json_lines(path)), "")
    is_json = first_line.startswith(("{", "["))
    whole = _parsed("".join(line for _, line in _json_lines(path))) if is_json else None
    if isinstance(whole, list):
        for number, item in enumerate(whole, 1):
            yield _json_record(path, f"item {number}", item)
    elif isinstance(whole, dict) and all(isinstance(record, dict) for record in whole.values()):
        for number, (key, record) in enumerate(whole.items(), 1):
            yield f"item {number}", {"study": key} | record
    elif isinstance(whole, dict):
        yield "line 1", whole
    elif first_line in ("{", "["):
        raise UserError(f"{path.name} is not valid JSON. Is it cut short?")
    elif first_line.startswith("{"):
        for number, line in _json_lines(path):
            yield _json_record(path, f"line {number}", _parsed(line))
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


def _json_record(path: Path, place: str, record: object) -> tuple[str, Record]:
    if not isinstance(record, dict):
        raise UserError(f'{path.name}, {place} is not a JSON object. Give one a line: {{"study": ..., "draft": ...}}')
    return place, record
