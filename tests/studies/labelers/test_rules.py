import cProfile
import csv
import pstats
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.label_accuracy import agreement_with_mesh
from errors import UserError
from studies.findings import BUILT_IN, TARGET_FINDINGS, Subtype
from studies.labelers.rules import RuleLabeler, read_report
from tests.studies.labelers import short_labels

LINES = Path(__file__).with_name("sentences.txt").read_text("utf-8").splitlines()
SENTENCES = [tuple(line.split(" |")) for line in LINES if line and not line.startswith("#")]
ONE_LINERS = [text for text, _ in SENTENCES if "\\n" not in text and ":" not in text]
WORDS = sorted({word for text, _ in SENTENCES for word in text.replace("\\n", " ").split()})
NOUNS = {
    "pleural effusion": "pleural_effusion",
    "pneumothorax": "pneumothorax",
    "consolidation": "consolidation",
    "atelectasis": "atelectasis",
    "pulmonary edema": "edema",
    "rib fracture": "fracture",
    "cardiomegaly": "cardiomegaly",
}


def in_short(text):
    return short_labels.in_short(read_report(text))


@pytest.mark.parametrize(("text", "expected"), SENTENCES, ids=[text for text, _ in SENTENCES])
def test_sentence(text, expected):
    assert in_short(text.replace("\\n", "\n")) == set(expected.split())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The lungs are clear. No effusion.", "present"),
        ("Right PICC in place. No pneumothorax.", "present"),
        ("Possible effusion.", None),
        ("Severe emphysema.", None),
        ("INDICATION: Cough.", None),
    ],
)
def test_no_finding_needs_a_report_that_states_nothing_but_devices(text, expected):
    assert read_report(text).labels.get("no_finding") == expected


def test_a_section_is_labelled_alone():
    text = "HISTORY: Pneumonia.\nFINDINGS: Mild cardiomegaly.\nIMPRESSION: Small left effusion."
    assert read_report(text, "findings").labels == {"cardiomegaly": "present"}
    assert read_report(text, "impression").labels == {"pleural_effusion": "present"}
    assert read_report(text).labels == {"cardiomegaly": "present", "pleural_effusion": "present"}


def test_mentions_point_into_the_whole_text():
    text = "İNDICATION: Cough.\nFINDINGS: The heart is mildly enlarged. No pleural\neffusion."
    assert [text[each.start : each.end] for each in read_report(text).statements] == [
        "heart is mildly enlarged",
        "pleural\neffusion",
    ]


def test_a_department_adds_phrases_and_the_version_shows_it(tmp_path, monkeypatch):
    text, version = "Kein Pleuraerguss. There is vascular congestion.", RuleLabeler().version
    (tmp_path / "own.toml").write_text(
        '[findings]\npleural_effusion = ["[pleura]erguss"]\n[cues]\nabsent_before = ["kein[e]"]\n'
        '[other]\nabnormal = ["vascular congestion"]'
    )
    german = "Kein Nachweis eines Pleuraerguss."
    assert read_report(text).labels == {"edema": "present"} and read_report(german).unread
    monkeypatch.setenv("OVERREAD_PHRASES", str(tmp_path / "own.toml"))
    assert read_report(text).labels == {"pleural_effusion": "absent"}
    assert read_report(german).labels["pleural_effusion"] == "absent"
    assert RuleLabeler().version != version


def test_a_device_that_a_department_lists_again_can_still_be_misplaced(tmp_path, monkeypatch):
    (tmp_path / "own.toml").write_text('[findings]\nsupport_devices = ["ng tube"]')
    monkeypatch.setenv("OVERREAD_PHRASES", str(tmp_path / "own.toml"))
    assert read_report("NG tube in the esophagus.").labels["misplaced_device"] == "present"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[findings", "Cannot read the phrases"),
        ('[findings]\nefusion = ["x"]', "'efusion' is not known in findings"),
        ('[findings]\nedema = "x"', "findings.edema must be a list"),
        ('[findings]\nedema = ["wet (lung"]', "unmatched bracket"),
    ],
)
def test_a_mistake_in_the_phrases_is_named(tmp_path, monkeypatch, content, cause):
    (tmp_path / "own.toml").write_text(content)
    monkeypatch.setenv("OVERREAD_PHRASES", str(tmp_path / "own.toml"))
    with pytest.raises(UserError, match=cause):
        read_report("Edema.")


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=4), max_size=40).map(" ".join))
def test_any_text_gives_labels_that_its_mentions_and_subtypes_agree_with(text):
    found = read_report(text)
    assert {each.finding for each in found.statements} == found.labels.keys() - {"no_finding"} <= set(BUILT_IN.slugs)
    assert all(0 <= each.start < each.end <= len(text) for each in found.statements)
    assert all(Subtype.parse(each.slug) == each for each in found.subtypes)
    stated = {finding for finding, label in found.labels.items() if label != "absent"} - {"no_finding"}
    assert {each.finding for each in found.subtypes} == stated


@given(st.lists(st.sampled_from(sorted(NOUNS)), min_size=2, unique=True), st.sampled_from([", ", " ", " or "]))
def test_every_item_of_a_denied_list_is_absent(nouns, separator):
    labels = read_report(f"No {separator.join(nouns[:-1])} or {nouns[-1]}.").labels
    assert labels == {NOUNS[noun]: "absent" for noun in nouns} | {"no_finding": "present"}


@given(st.sampled_from(ONE_LINERS), st.sampled_from(ONE_LINERS))
def test_case_wrapping_and_the_indication_change_nothing(text, indication):
    assert in_short(text.upper()) == in_short(text.lower().replace(" ", " \n ", 1)) == in_short(text)
    assert in_short(f"INDICATION: {indication}\nFINDINGS: {text}") == in_short(text)


@pytest.mark.parametrize(
    "unit",
    [
        "no effusion, ",
        "heart enlarged ",
        "effusion resolved ",
        "small left and ",
        "a: ",
        "No edema. ",
        "x\n",
        "no fluid in the ",
        "edema (fluid) ",
        "Edema? No. ",
        "No:\n- edema\n",
        "tube in bronchus ",
        "\nADDENDUM: Edema.",
    ],
)
def test_the_work_grows_linearly_with_the_length(unit):
    def calls(repeats):
        with cProfile.Profile() as profile:
            read_report(f"{unit * repeats} and {unit * repeats} effusion")
        return pstats.Stats(profile).total_calls

    calls(1)
    assert calls(240) < 4.5 * calls(60)


def test_the_chexpert_labelers_own_examples_get_its_labels(shared_data):
    codes = {"1.0": "present", "0.0": "absent", "-1.0": "uncertain"}
    with (shared_data / "chexpert-labeler" / "labeled_reports.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 4
    for row in rows:
        text = row.pop("Reports")
        assert read_report(text).labels == {
            name.lower().replace(" ", "_"): codes[cell] for name, cell in row.items() if cell
        }


def test_the_rules_agree_with_the_coders_of_open_i(shared_data):
    agreement = agreement_with_mesh(shared_data / "openi" / "indiana_reports.csv")
    for finding in TARGET_FINDINGS:
        counts = agreement[finding]
        assert counts.coded > 100, finding
        assert counts.coded_and_stated >= max(0.96 * counts.coded, 0.8 * counts.stated), finding
        assert counts.coded_and_present >= max(0.6 * counts.coded, 0.96 * counts.present), finding
    assert agreement["cardiomegaly"].coded_and_stated >= 0.95 * agreement["cardiomegaly"].stated
    normal = agreement["no_finding"]
    assert normal.coded_and_stated >= max(0.85 * normal.coded, 0.94 * normal.stated)
