import io
import json
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from errors import UserError
from studies.labelers.rules import RuleLabeler
from studies.management.commands.label import label_lines

CASES = Path(__file__).with_name("reports.jsonl")
COMMAND = [sys.executable, "-m", "webapp", "label", "--stdin"]


def answers_to(content):
    return list(label_lines(io.BytesIO(content), RuleLabeler(), "report"))


def test_the_command_answers_every_case_without_a_database(subprocess_environment, tmp_path):
    environment = subprocess_environment | {"OVERREAD_HOME": str(tmp_path), "DATABASE_URL": ""}
    output = subprocess.run(COMMAND, input=CASES.read_bytes(), env=environment, capture_output=True, check=True).stdout
    for case, answer in zip(
        *(map(json.loads, lines.splitlines()) for lines in (CASES.read_bytes(), output)), strict=True
    ):
        for part in ("findings", "sections"):
            assert {key: answer[part].get(key) for key in case.get(part, {})} == case.get(part, {}), case["text"]
        assert answer["urgent"] == case.get("urgent", answer["urgent"]), case["text"]
        if "subtypes" in case:
            assert set(answer["subtypes"]) == set(case["subtypes"]), case["text"]
    assert not list(tmp_path.glob("*.sqlite3"))


def test_an_endless_report_is_refused_under_a_memory_cap(subprocess_environment, tmp_path):
    def cap_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))

    environment = subprocess_environment | {"OMP_NUM_THREADS": "1", "OVERREAD_HOME": str(tmp_path), "DATABASE_URL": ""}
    with Path("/dev/zero").open("rb") as endless:
        ended = subprocess.run(
            COMMAND, stdin=endless, env=environment, capture_output=True, text=True, preexec_fn=cap_memory
        )
    assert (ended.returncode, ended.stderr) == (1, "Error: Line 1 is too long: a report may have 100,000 characters.\n")


def test_what_is_not_stated_is_left_out():
    assert answers_to(b'\xef\xbb\xbf{"text": "Small effusion. Cardiomegaly."}\r\n\n{"text": ""}') == [
        {"findings": {"cardiomegaly": "present", "pleural_effusion": "present"}, "subtypes": [], "sections": {}}
        | {"urgent": False, "cleaned": "Small effusion. Cardiomegaly."},
        {"findings": {}, "subtypes": [], "sections": {}, "urgent": False, "cleaned": ""},
    ]


@pytest.mark.parametrize("line", [b"Cardiomegaly.", b'{"report": "x"}', b'{"text": null}', b"[]", b"\xff", b"[" * 9999])
def test_a_bad_line_is_named(line):
    with pytest.raises(UserError, match="Line 2 is not UTF-8 JSON"):
        answers_to(b'{"text": "Normal."}\n' + line)


def test_a_text_that_cannot_be_read_says_why():
    (answer,) = answers_to(b'{"text": "Kein Pneumothorax."}')
    assert (answer["findings"], answer["subtypes"], answer["urgent"]) == ({}, [], False)
    assert "The LLM labeler reads" in answer["unread"]


def test_the_limit_is_100_000_characters():
    assert len(answers_to(json.dumps({"text": " " * 100_000}).encode())) == 1
    with pytest.raises(UserError, match="Line 1: The report has 100,001 characters"):
        answers_to(json.dumps({"text": " " * 100_001}).encode())
