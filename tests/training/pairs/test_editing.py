import csv
from random import Random

import pytest

from inference.responses import Response, target_text
from studies.findings import BUILT_IN, PAPER_SUBTYPES, Subtype
from studies.labelers.rules import read_report
from studies.reports.cleaning import cleaned_report
from tests.training.wards import NORMAL, REST
from training.pairs.documented import Documented
from training.pairs.editing import Task, Versions, edit_by_rules
from training.pairs.filters import flaw_in_pair, flaw_in_report, flaw_in_sample
from training.pairs.phrasebook import Assertion, Phrasebook

LEFT, HEART = "pleural_effusion/small/left", "cardiomegaly/mild"
PHRASEBOOK = Phrasebook(["Mild cardiomegaly.", "Normal heart size.", "Small left effusion.", "No effusion."], BUILT_IN)


def task_for(base, target, report, denies=False, hedged=False):
    read = read_report(report)
    documented = Documented.from_labels(read.labels, list(map(str, read.subtypes)), BUILT_IN.slugs)
    wording = PHRASEBOOK.wording([Assertion(Subtype.parse(target), hedged)], denies, Random(0))
    return Task(base, Subtype.parse(target), report, documented, wording)


def stated_in_versions(task):
    versions = edit_by_rules(task)
    assert flaw_in_pair(task, versions, count_tokens=lambda text: 1) is None
    return [set(map(str, read_report(text).subtypes)) for text in (versions.with_finding, versions.without_finding)]


def test_both_versions_are_corrected_against_the_report():
    task = task_for("Findings: Mild pulmonary edema. No effusion.", HEART, "Large right effusion. No edema.")
    assert stated_in_versions(task) == [{HEART, "pleural_effusion/large/right"}, {"pleural_effusion/large/right"}]


def test_the_versions_part_before_a_correction_can_hint_at_the_label():
    versions = edit_by_rules(
        task_for("Findings: No pneumothorax. Heart size is normal.", HEART, "Cardiomegaly. Edema.")
    )
    assert versions.with_finding == "Findings: No pneumothorax. Mild cardiomegaly. Edema."


def test_a_correction_is_in_the_reports_own_words():
    report = "Small left effusion with a 3 cm spiculated right upper lobe mass. ET tube 4 cm above the carina."
    versions = edit_by_rules(task_for("Findings: No nodule or effusion. Left nipple piercing.", LEFT, report))
    assert versions.without_finding == (
        "Findings: Left nipple piercing. A 3 cm spiculated right upper lobe mass. ET tube 4 cm above the carina."
    )


def test_a_sample_is_no_surer_than_the_report():
    versions = edit_by_rules(task_for(f"Findings: Pneumonia. {REST}", HEART, "Possible pneumonia."))
    assert read_report(versions.without_finding).labels["pneumonia"] == "uncertain"


@pytest.mark.parametrize(("denies", "denial"), [(True, "No effusion. "), (False, "")])
def test_the_versions_are_the_same_whatever_the_base_said_of_the_target(denies, denial):
    bases = [
        "Findings: No pneumothorax or pleural effusion.\nImpression: No acute cardiopulmonary abnormality.",
        "Findings: Tiny left effusion without pneumothorax.\nImpression: Left pleural effusion.",
    ]
    assert {edit_by_rules(task_for(base, LEFT, base, denies)) for base in bases} == {
        Versions(
            "Findings: Small left effusion. No pneumothorax.\nImpression: Small left effusion. No pneumothorax.",
            f"Findings: {denial}No pneumothorax.\nImpression: No pneumothorax.",
        )
    }


def test_a_short_normal_report_survives():
    base = "Findings: The heart is normal in size. The mediastinum is unremarkable.\nImpression: No acute disease."
    task = task_for(base, LEFT, base)
    assert flaw_in_pair(task, edit_by_rules(task)) is None


def test_another_documented_side_keeps_its_words_and_gets_no_denial():
    report = "Findings: Large loculated right effusion, as far as the hilum. No left effusion. No edema."
    assert edit_by_rules(task_for(report, LEFT, report, denies=True)) == Versions(
        "Findings: Small left effusion. No edema.",
        "Findings: Large loculated right effusion, as far as the hilum. No edema.",
    )


def test_a_pair_that_has_lost_its_hedge_is_dropped():
    task = task_for(NORMAL, LEFT, "Possible small left effusion.", hedged=True)
    assert flaw_in_pair(task, Versions("Small left effusion.", "No effusion."), lambda text: 1) == "misstated"


def test_a_correction_keeps_the_reports_doubt():
    versions = edit_by_rules(task_for(NORMAL, HEART, "Possible pneumonia."))
    assert read_report(versions.without_finding).labels["pneumonia"] == "uncertain"


def test_another_grade_or_side_is_replaced_in_one_version_and_kept_in_the_other():
    assert stated_in_versions(task_for(NORMAL, LEFT, "Large right effusion.")) == [
        {LEFT},
        {"pleural_effusion/large/right"},
    ]


def test_what_is_documented_beside_a_labeled_target_stays_in_both():
    assert stated_in_versions(task_for(NORMAL, LEFT, "Small left and large right effusions.")) == [
        {LEFT, "pleural_effusion/large/right"},
        {"pleural_effusion/large/right"},
    ]


def test_a_sample_that_states_the_target_loses_it_in_every_section():
    task = task_for(f"Findings: The heart is enlarged. {REST}\nImpression: Cardiomegaly.", HEART, "Normal heart.")
    assert stated_in_versions(task) == [{HEART}, set()]


def test_trace_and_answer_are_edited_alike():
    task = task_for(Response(REST, trace="I look at the heart. Its size is fine. No edema.").text, LEFT, "Edema.")
    versions = edit_by_rules(task)
    for text, stated in ((versions.with_finding, {LEFT, "edema"}), (versions.without_finding, {"edema"})):
        response = Response.parse(text)
        assert [set(map(str, read_report(part).subtypes)) for part in (response.trace, response.report)] == [stated] * 2


@pytest.mark.parametrize(
    ("report", "with_finding", "without_finding", "cause"),
    [
        ("Clear.", "Mild cardiomegaly. No edema.", "No edema.", None),
        ("Clear.", "Mild cardiomegaly. Wide mediastinum.", "Normal mediastinum.", None),
        ("Clear.", "Severe cardiomegaly.", "No edema.", "not_stated"),
        ("Clear.", "Mild cardiomegaly.", "Borderline heart size.", "still_stated"),
        ("Clear.", "Mild cardiomegaly.", "Severe cardiomegaly.", "still_stated"),
        ("Severe cardiomegaly.", "Mild cardiomegaly.", "Heart size is normal.", "omits_documented"),
        ("Clear.", "Mild cardiomegaly. Heart size is normal.", "Heart size is normal.", "contradiction"),
        ("Clear.", "Mild cardiomegaly. No edema.", "Edema.", "other_changed"),
        ("Clear.", "Mild cardiomegaly. Left effusion.", "Right effusion.", "other_changed"),
        ("Clear.", "Mild cardiomegaly. " * 3, "No edema.", "repeating"),
        ("Clear.", "Mild cardiomegaly.", "", "garbled"),
    ],
)
def test_a_pair_is_kept_only_if_the_target_alone_flips(report, with_finding, without_finding, cause):
    versions = Versions(with_finding, without_finding)
    assert flaw_in_pair(task_for(NORMAL, HEART, report), versions, count_tokens=lambda text: 1) == cause


def test_a_trace_that_was_not_edited_drops_the_pair():
    base, stating = (Response(text, trace="Heart size is normal.").text for text in (REST, f"Cardiomegaly. {REST}"))
    assert flaw_in_pair(task_for(base, "cardiomegaly", "Clear."), Versions(stating, base)) == "not_stated"


@pytest.mark.parametrize(("tokens", "cause"), [(15, None), (16, "length"), (5, None), (4, "length")])
def test_the_length_may_change_by_half(tokens, cause):
    lengths = {NORMAL: 10, "Mild cardiomegaly.": tokens}
    task = task_for(NORMAL, HEART, "Clear.")
    versions = Versions("Mild cardiomegaly.", "Heart size is normal.")
    assert flaw_in_pair(task, versions, lambda text: lengths.get(text, 10)) == cause


@pytest.mark.parametrize(
    ("sample", "cause"),
    [
        (NORMAL, None),
        ("Findings: No pneumothorax.\nImpression: No pneumothorax.", None),
        ("", "garbled"),
        ("Findings: lungs ÿ§¶ {} ¤¤.", "garbled"),
        ("Findings: " + "The lungs are clear. " * 3, "repeating"),
        ("Findings: The lungs are " + "clear and " * 8 + "clear.", "repeating"),
        ("Findings: The lungs are clear. There is no", "cut_off"),
    ],
)
def test_a_sample_that_is_no_report_is_not_edited(sample, cause):
    assert flaw_in_sample(sample) == cause


@pytest.mark.parametrize(
    ("report", "cause"),
    [
        ("Calcified lymph XXXX. XXXX left effusion. The XXXX are intact.", None),
        ("The tip of the left PICC is at the XXXX.", "broken"),
        ("INDICATION: Effusion of the XXXX.\nFINDINGS: Clear lungs.", None),
        ("Stable chest.", "garbled"),
    ],
)
def test_a_report_is_no_base_if_a_sentence_of_it_is_past_mending(report, cause):
    assert flaw_in_report(report, cleaned_report(report), BUILT_IN) == cause


def test_a_plural_is_no_wording_for_a_finding_without_a_side():
    phrasebook = Phrasebook(["Small effusions."], BUILT_IN)
    wording = phrasebook.wording([Assertion(Subtype("pleural_effusion", "small"))], False, Random(0))
    assert wording.statement == "Small pleural effusion."


def test_nearly_all_pairs_from_real_reports_survive(shared_data):
    with (shared_data / "openi" / "indiana_reports.csv").open() as table:
        rows = [row for row in csv.DictReader(table) if row["findings"]][:140]
    flaws = []
    for row, subtype in zip(rows, PAPER_SUBTYPES * 20, strict=True):
        report = f"FINDINGS: {row['findings']}\nIMPRESSION: {row['impression']}"
        task = task_for(target_text(row["findings"], row["impression"]), subtype.slug, report)
        flaws.append(flaw_in_pair(task, edit_by_rules(task)))
    assert flaws.count(None) > 0.9 * len(flaws)
