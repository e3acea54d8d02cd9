import io
import json
import random
import re
from pathlib import Path

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from benchmarks.cleaning import cleaned, condensed, differences, measure
from inference.responses import target_text
from studies.findings import BUILT_IN, Finding, Vocabulary
from studies.labelers.rules import RuleLabeler
from studies.management.commands.label import label_lines
from studies.reports.cleaning import cleaned_report
from studies.tables.reading import read_table

HERE = Path(__file__).parent
CASES = [json.loads(line) for line in (HERE / "cleaning.jsonl").read_text().splitlines()]
PAIRS = [line.split(" =>") for line in (HERE / "cleaned.txt").read_text().splitlines() if " =>" in line]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["text"])
def test_the_label_command_keeps_the_finding_and_drops_the_rest(case):
    (answer,) = label_lines(io.BytesIO(json.dumps(case).encode()), RuleLabeler(), "report")
    assert all(words.lower() in answer["cleaned"].lower() for words in case["keeps"])
    assert not any(re.search(rf"\b{word}\b", answer["cleaned"], re.I) for word in case["drops"])


@pytest.mark.parametrize(("text", "expected"), PAIRS)
def test_words_go_and_the_sentence_stays_whole(text, expected):
    assert cleaned_report(text) == expected.strip()


def test_a_list_stays_with_the_denial_that_leads_into_it():
    text = "There is no evidence of:\n- pneumothorax\n- pleural effusion\nPneumonia? No.\nEdema? No."
    assert not differences(text, cleaned_report(text))


def test_a_section_that_says_nothing_is_left_out():
    assert target_text("None.", "1. Stable chest. 2. New edema.") == "Impression: Edema."
    assert cleaned_report("FINDINGS: Heart:\nUnchanged.\nPleura:\nNew effusion.") == "Findings: Pleura: Effusion."


@pytest.mark.parametrize(
    ("addendum", "findings", "impression"),
    [
        (
            "Dr. Lee was told of the effusion by telephone at 10:30.",
            "Small left effusion. A 5 mm nodule.",
            "Left effusion.",
        ),
        (
            "Correction: the effusion is on the right, not the left.",
            "Small right effusion. A 5 mm nodule.",
            "Right effusion.",
        ),
        ("The report should read “large effusion”.", "Large left effusion. A 5 mm nodule.", "Left effusion."),
        ("Correction: the nodule measures 15 mm.", "Small left effusion. A 15 mm nodule.", "Left effusion."),
        ("The nodule was reported in error.", "Small left effusion.", "Left effusion."),
        ("On review there is no effusion.", "A 5 mm nodule. There is no effusion.", "There is no effusion."),
        (
            "There is also a new rib fracture, not mentioned in the original report.",
            "Small left effusion. A 5 mm nodule. There is a rib fracture.",
            "Left effusion.",
        ),
    ],
)
def test_an_addendums_correction_is_in_the_target(addendum, findings, impression):
    text = f"FINDINGS: Small left effusion. A 5 mm nodule.\nIMPRESSION: Left effusion.\n\nADDENDUM: {addendum}"
    assert cleaned_report(text) == f"Findings: {findings}\nImpression: {impression}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Dr. Lee was told of the dextrocardia at 10:30.", "Dextrocardia."),
        ("The XXXX of the XXXX suggests dextrocardia.", "Possible dextrocardia."),
        ("FINDINGS: No edema.\nADDENDUM: There is also dextrocardia.", "Findings: No edema. There is dextrocardia."),
    ],
)
def test_a_sites_own_finding_is_kept_as_a_built_in_one_is(text, expected):
    vocabulary = Vocabulary((*BUILT_IN, Finding("dextrocardia", "Dextrocardia")))
    assert cleaned_report(text, vocabulary) == expected


def test_an_added_finding_displaces_the_all_clear():
    text = "FINDINGS: No pneumothorax. Normal heart.\nIMPRESSION: No acute process.\nADDENDUM: Small pneumothorax."
    assert cleaned_report(text) == "Findings: Normal heart. Small pneumothorax.\nImpression: Small pneumothorax."


@seed(16)
@given(st.lists(st.sampled_from(sorted({word for text, _ in PAIRS for word in text.split()})), max_size=12))
def test_no_mark_of_the_rules_is_left_in_any_text(words):
    assert not set(cleaned_report(" ".join(words))) & set("¤†«↕¬▯")


@pytest.mark.parametrize("target_of", [cleaned, condensed])
def test_no_target_of_real_reports_changes_a_label_side_grade_or_size(shared_data, target_of):
    rows = random.Random(16).sample(list(read_table(shared_data / "openi" / "indiana_reports.csv")), 200)
    counts = measure(rows, target_of)
    assert counts["with another label, side, grade or size"] == counts["with one left"] == 0
    assert counts["sternotomies kept"] == counts["sternotomies"] > 0
    assert counts["measurements kept"] == counts["measurements"] > 0
