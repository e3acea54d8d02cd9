import pytest

from studies.importing.report_text import read_report_file

REPORT = "FINDINGS: Cœur élargi, 2×3 cm.\nIMPRESSION: “Stable”."


@pytest.mark.parametrize("ending", ["\n", "\xa0\r\n", "\0\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_a_report_reads_the_same_however_it_was_saved(tmp_path, encoding, ending):
    (tmp_path / "report.txt").write_bytes(f"{REPORT}\n".replace("\n", ending).encode(encoding))
    assert read_report_file(tmp_path / "report.txt") == REPORT
