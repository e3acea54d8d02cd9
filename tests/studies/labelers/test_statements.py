import pytest

from errors import UserError
from studies.findings import BUILT_IN, SIZES, Finding
from studies.labelers.interface import OTHER
from studies.labelers.rules import RuleLabeler, read_report, read_statements
from studies.labelers.rules.lexicon import check_phrase
from studies.reports.wording import denial_of, sentence_for


@pytest.mark.parametrize(
    ("text", "site", "size", "change"),
    [
        ("New 3 x 2 cm spiculated right upper lobe mass.", "upper lobe", "3 x 2 cm", "new"),
        ("There is a nodule in the left lower zone, measuring 8 mm, unchanged.", "lower zone", "8 mm", "unchanged"),
        ("ET tube ends 4 cm above the carina.", "", "", ""),
        ("No increase in the moderate right effusion.", "", "", "unchanged"),
        ("Partial resolution of the right middle lobe pneumonia.", "middle lobe", "", "better"),
        ("Worsening bibasilar atelectasis.", "bibasilar", "", "worse"),
        ("The effusion has resolved.", "", "", "resolved"),
        ("No new consolidation.", "", "", "new"),
        ("Healed fractures of the right 5th and 6th ribs.", "5th and 6th ribs", "", ""),
    ],
)
def test_site_size_and_change(text, site, size, change):
    assert [(each.site, each.size, each.change) for each in read_statements(text)] == [(site, size, change)]


def test_each_statement_has_its_own_words():
    text = "Clear lungs. No edema or pneumothorax, but a possible new small left effusion."

    def words(statement):
        spans = ([statement.name], statement.modifiers, statement.cues, [statement.clause])
        return [" + ".join(text[start:end] for start, end in each) for each in spans]

    assert [words(each) for each in read_statements(text)] == [
        ["edema", "", "No", "No edema"],
        ["pneumothorax", "", "No", "pneumothorax"],
        ["effusion", "new + small + left", "possible", "a possible new small left effusion"],
    ]


def test_what_is_abnormal_and_outside_the_vocabulary_is_a_statement_and_no_label():
    text = "Large empyema, and a flail segment."
    assert [(each.finding, text[slice(*each.clause)]) for each in read_statements(text)] == [
        (OTHER, "Large empyema"),
        (OTHER, "a flail segment"),
    ]
    assert read_report(text).labels == {}


@pytest.mark.parametrize("finding", BUILT_IN.statable)
def test_every_built_in_finding_is_read_from_the_words_that_overread_writes(finding):
    assert read_report(sentence_for(BUILT_IN.subtype(finding))).labels[finding] == "present"
    assert read_report(denial_of(finding)).labels == {finding: "absent", "no_finding": "present"}


@pytest.mark.parametrize(
    ("added", "text", "expected"),
    [
        (Finding("own", "Empyema", grades=SIZES), "Large right empyema.", {"own/large/right"}),
        (Finding("own", "Rib fracture"), "Left rib fractures.", {"fracture/left", "own/left"}),
        (Finding("own", "Pericardial effusion"), "Pericardial effusion.", {"own"}),
        (Finding("own", "Pacemaker"), "Pacemaker leads are intact.", {"support_devices", "own"}),
        (
            Finding("own", "High dome", phrases=("(raised|high) [hemi]diaphragm",)),
            "Raised left diaphragm.",
            {"own/left"},
        ),
        (Finding("own", "Mastectomy", phrases=("absent breast shadow",)), "Absent breast shadow.", {"own"}),
        (Finding("own", "Empyema"), "No effusion or empyema.", set()),
    ],
)
def test_a_sites_finding_is_read_by_name_and_phrases_and_takes_nothing_from_the_others(added, text, expected):
    found = read_report(text, vocabulary=BUILT_IN.with_finding(added))
    assert set(map(str, found.subtypes)) == expected
    assert "own" in found.labels


def test_the_vocabulary_is_part_of_the_version():
    added = (Finding("own", "Empyema"), Finding("own", "Empyema", phrases=("pyothorax",)))
    assert len({RuleLabeler(each).version for each in (BUILT_IN, *map(BUILT_IN.with_finding, added))}) == 3


@pytest.mark.parametrize(
    ("phrase", "cause"), [("wet (lung", "unmatched bracket"), ("the", "no word"), ("(a|b) " * 40, "spellings")]
)
def test_a_phrase_that_cannot_work_is_refused(phrase, cause):
    with pytest.raises(UserError, match=cause):
        check_phrase(phrase)
