import csv
import gzip
import io
import tracemalloc
import zipfile
from datetime import datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from errors import UserError
from studies.tables.reading import read_table, with_whole_ids
from studies.tables.writing import csv_text

CELLS = st.text('ab1é€ ,;|\t"\n.', max_size=6).map(str.strip)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "table.csv"


def rows_of(path, content, expected=()):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_table(path, expected))


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def with_member(archive, name, content):
    changed = io.BytesIO(archive)
    with zipfile.ZipFile(changed, "a", zipfile.ZIP_DEFLATED) as file:
        file.writestr(name, content)
    return changed.getvalue()


@given(
    rows=st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=4),
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]),
    line_end=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    above=st.sampled_from([[], [["Ward 3, spring; final"], []], [["Exported", "today", ""]]]),
    is_packed=st.booleans(),
)
def test_a_table_reads_the_same_however_it_is_saved(
    path, rows, separator, encoding, line_end, quoting, above, is_packed
):
    text = io.StringIO()
    body = [[f"s{number}", *row] for number, row in enumerate(rows)]
    writer = csv.writer(text, delimiter=separator, lineterminator=line_end, quoting=quoting)
    writer.writerows([*above, ["Study", "a", "b"], ["", "", ""], *body, []])
    content = text.getvalue().encode(encoding)
    read = rows_of(path, gzip.compress(content) if is_packed else content, ["study"])
    assert [[row["Study"], row["a"], row["b"]] for row in read] == body
    assert read[0].number == len(above) + 3


@given(st.sampled_from([b"", b"\x1f\x8b", b"PK\x03\x04", b"\xff\xfe", b"a,b\n"]), st.binary(max_size=40))
def test_any_bytes_give_rows_or_a_message_that_names_the_file(path, start, rest):
    try:
        assert all(isinstance(cell, str) for row in rows_of(path, start + rest) for cell in row.values())
    except UserError as error:
        assert "table.csv" in str(error)


@pytest.mark.parametrize(
    "content",
    [
        "Title\n\na,b\n1,2",
        "sep=;\na;b\n1;2",
        "```csv\na,b\n1,2\n```",
        "a , b,\r1, 2,\r,,",
        "a,b\n1,2\na,b",
        ",a,b\n0,1,2",
    ],
)
def test_the_header_is_found_without_knowing_its_names(path, content):
    assert rows_of(path, content) == [{"a": "1", "b": "2"}]


def test_a_workbook_is_read_from_the_sheet_with_the_expected_columns(path):
    data = [["Title"], [], ["Study", "Date", "Score", "Note"], [50414267.0, datetime(2020, 3, 1), 0.25]]
    content = workbook(notes=[["one", "two"], [1, 2], [3, 4]], data=data)
    [row] = rows_of(path, content, ["study"])
    assert (row, row.number, row.lacks) == (
        {"Study": "50414267", "Date": "2020-03-01", "Score": "0.25", "Note": ""},
        4,
        [],
    )


@pytest.mark.parametrize("second", [["Study", "Edema"], ["edema", "Note", "STUDY"], ["ID", "Edema"]])
def test_a_second_sheet_of_rows_is_not_dropped(path, second):
    first = [["Study", "Edema"], ["a", 1], ["b", 0]]
    with pytest.raises(UserError, match=r"on the sheet '(spring|autumn)', and another on"):
        rows_of(path, workbook(spring=first, autumn=[second, ["c", 1]]), ["study", "id", "edema"])


def test_a_legend_a_summary_and_an_empty_form_are_no_second_sheet(path):
    content = workbook(
        legend=[["Study", "Its number"], ["Edema", "1 or 0"]],
        totals=[["Edema", "Fracture"], [1, 0]],
        form=[["Study", "Edema", "Fracture"]],
        data=[["Study", "Edema", "Fracture"], ["a", 1, 0]],
    )
    assert rows_of(path, content, ["study", "edema", "fracture"]) == [{"Study": "a", "Edema": "1", "Fracture": "0"}]


@pytest.mark.parametrize(
    ("number_format", "value", "shown"),
    [
        ("0000000", 70001, "0070001"),
        ("000", 70001, "70001"),
        (r"000\-0000", 70001, "007-0001"),
        ('"MRN"000000', 70001, "MRN070001"),
        ("#,##0.00", 70001, "70001"),
        ("00", -1, "-1"),
        ("General", 2024031400000011, "2024031400000011"),
    ],
)
def test_an_id_is_what_its_cell_shows(path, number_format, value, shown):
    book = openpyxl.Workbook()
    book.active.append(["id"])
    book.active.cell(2, 1, value).number_format = number_format
    book.save(path)
    assert list(read_table(path)) == [{"id": shown}]


@pytest.mark.parametrize(
    "content",
    [
        b"id\n2E+11",
        b"id\n1.23E+11",
        b"id\n2024031400000010\n2024031400000020\n2024031400000030",
        b"id\n216840111366964000000",
        workbook(ids=[["id"], [2024031400000010]]),
        workbook(ids=[["id"], [1.234567890123457e18]]),
    ],
    ids=range(6),
)
def test_rounded_ids_are_refused(path, content):
    with pytest.raises(UserError, match="row 2, column 'id': a spreadsheet has rounded"):
        list(with_whole_ids(rows_of(path, content), ["id"]))


def test_whole_ids_pass_though_some_end_in_zeros(path):
    rows = rows_of(path, "id\n2024031400001000\n2024031400001010\n2024031400001020\n2024031400001021\n1.001E+03")
    assert list(with_whole_ids(rows, ["id"])) == rows


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(path, encoding):
    content = ("id,name\n" + "1,Ann\n" * 20_000 + "2,Zoë 5×3\n").encode(encoding)
    assert rows_of(path, content)[-1]["name"] == "Zoë 5×3"


def test_columns_are_found_by_name_whatever_their_case_and_spacing(path):
    path.write_text("PATIENT_ID,Age,age\n1,2,3")
    table = read_table(path)
    assert (table.column("subject", "patient id"), table.column("sex")) == ("PATIENT_ID", "")
    with pytest.raises(UserError, match="row 1: the column 'Age' is there twice"):
        table.column("age")


def test_an_export_that_was_guarded_against_formulas_reads_back(path):
    assert rows_of(path, csv_text(["a", "b"], [["=1+1", "'quoted'"]])) == [{"a": "=1+1", "b": "'quoted'"}]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"id,b\n1,2\n1,2,3", "row 3: there are cells after the last column"),
        (b'id,b\n1,2\n1,"2\n3,4', "row 3: a quotation mark is not closed"),
        (gzip.compress(b"id,b\n1,2")[:-9], "damaged or cut short"),
        (b"\xd0\xcf\x11\xe0", "Save it as CSV or XLSX"),
        (b"\x89PNG" + bytes(40), "is not a table"),
        (with_member(b"", "a.txt", ""), "is not a workbook"),
        (with_member(workbook(), "xl/more.xml", "<!DOCTYPE a><a/>"), "XML with a DTD"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_table_is_refused_with_its_cause(path, content, cause):
    with pytest.raises(UserError, match=cause):
        rows_of(path, content, ["id"])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: gzip.compress((b"a," + b"b" * 9999 + b"\n") * 4000), "more than 200 times"),
        (lambda: with_member(workbook(), "xl/more.xml", b" " * 40_000_000), "more than 200 times"),
        (lambda: b"a" * 40_000_000, "a line of over"),
    ],
)
def test_what_is_past_the_limits_is_refused_in_less_memory_than_it_holds(path, make, cause):
    path.write_bytes(make())
    tracemalloc.start()
    with pytest.raises(UserError, match=cause):
        for _ in read_table(path):
            pass
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 30_000_000
