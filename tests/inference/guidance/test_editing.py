import csv
from random import Random

import pytest

from inference.guidance.editing import Phrases, guided_draft
from inference.responses import Response, target_text
from studies.findings import STATING, TARGET_FINDINGS, Label, Subtype
from studies.labelers.rules import read_report
from studies.reports.edits import contradicts

NONE = dict.fromkeys(TARGET_FINDINGS)
NORMAL = Response("The heart is normal in size. The lungs are clear. No pneumothorax or effusion.", "No acute disease.")


def stating(*slugs):
    return NONE | {subtype.finding: subtype for subtype in map(Subtype.parse, slugs)}


def test_a_draft_that_agrees_with_the_scores_stays_as_written():
    assert guided_draft(NORMAL, NONE) == NORMAL
    enlarged = Response("The heart is enlarged. No effusion.", "Cardiomegaly.")
    assert guided_draft(enlarged, stating("cardiomegaly")) == enlarged


def test_a_passing_finding_takes_the_place_of_its_denial_in_the_datasets_words():
    phrases = Phrases({"cardiomegaly": "The heart is enlarged."}, {"cardiomegaly": "Enlarged heart."}, {})
    assert guided_draft(NORMAL, stating("cardiomegaly"), phrases) == Response(
        "The heart is enlarged. The lungs are clear. No pneumothorax or effusion.", "Enlarged heart."
    )


def test_a_finding_that_does_not_pass_goes_from_both_sections():
    draft = Response("Mild cardiomegaly. The lungs are clear.", "Cardiomegaly.", trace="The heart is large.")
    assert guided_draft(draft, NONE, Phrases({}, {}, {"cardiomegaly": "Heart size is normal."})) == Response(
        "Heart size is normal. The lungs are clear.", "No acute cardiopulmonary abnormality."
    )


@pytest.mark.parametrize("slug", ["pleural_effusion", "pleural_effusion/right", "pleural_effusion/large/left"])
def test_side_grade_and_hedge_are_the_scores_and_never_the_language_models(slug):
    draft = Response("Possible small left pleural effusion. No right effusion.", "Small left effusion.")
    guided = guided_draft(draft, stating(slug))
    for section in (guided.findings, guided.impression):
        said = [(each.subtype.slug, each.certainty) for each in read_report(section).statements]
        assert [each for each in said if each[0].startswith("pleural_effusion")] == [(slug, Label.PRESENT)]


def test_what_is_not_scored_is_left_to_the_language_model():
    draft = Response("Small left pneumothorax. Mild cardiomegaly. Degenerative changes.", "Left pneumothorax.")
    assert guided_draft(draft, {}) == draft


@pytest.mark.parametrize(
    ("findings", "impression", "mended"),
    [
        ("There is possible cardiomegaly.", "Cardiomegaly.", "Possible cardiomegaly."),
        ("Small left pneumothorax.", "Right pneumothorax.", "Left pneumothorax."),
        ("Mild cardiomegaly.", "No acute cardiopulmonary abnormality.", "Mild cardiomegaly."),
    ],
)
def test_the_impression_follows_the_findings(findings, impression, mended):
    assert guided_draft(Response(findings, impression), {}) == Response(findings, mended)


def test_a_finding_of_the_impression_is_not_denied_in_the_findings():
    guided = guided_draft(Response("The bones are intact. No pneumothorax.", "Left pneumothorax."), {})
    assert guided == Response("The bones are intact. There is a pneumothorax on the left.", "Left pneumothorax.")


def test_a_draft_that_loops_or_is_empty_becomes_a_whole_report():
    looping = Response("The lungs are clear. No pneumothorax. The lungs are clear. No pneumothorax. The lungs")
    assert guided_draft(looping, NONE) == Response(
        "The lungs are clear. No pneumothorax.", "No acute cardiopulmonary abnormality."
    )
    assert guided_draft(Response(), stating("cardiomegaly")) == Response(
        "There is cardiomegaly. No pleural effusion. No atelectasis.", "Cardiomegaly."
    )


@pytest.mark.parametrize(
    ("written", "mended"),
    [
        (
            "No focal airspace consolidation, pleural effusion, pneumothorax, or pleural effusion.",
            "No focal airspace consolidation, pleural effusion, or pneumothorax.",
        ),
        ("There is no pneumothorax, effusion or pneumothorax.", "There is no pneumothorax or effusion."),
        ("No effusion, effusion, effusion, or effusion.", "No effusion."),
    ],
)
def test_a_list_denies_each_thing_once(written, mended):
    assert guided_draft(Response(written, "Normal."), NONE).findings == mended


@pytest.mark.parametrize(
    "written",
    [
        "No left pneumothorax or right pneumothorax.",
        "No large pneumothorax or pneumothorax of any size.",
        "No upper lobe nodule or lower lobe nodule.",
        "The opacity suggests a mass or a mass with pneumonia.",
    ],
)
def test_items_that_differ_are_no_repeats(written):
    assert guided_draft(Response(written, written), NONE).findings == written


def test_the_lungs_are_otherwise_clear_only_after_the_finding():
    assert guided_draft(NORMAL, stating("pleural_effusion", "atelectasis")).findings == (
        "The heart is normal in size. There is a pleural effusion. There is atelectasis. "
        "The lungs are otherwise clear. No pneumothorax."
    )


def test_real_reports_can_be_guided_to_any_findings(shared_data):
    with (shared_data / "openi" / "indiana_reports.csv").open() as file:
        reports = [(row["findings"], row["impression"]) for row in csv.DictReader(file) if row["findings"]]
    rng = Random(0)
    for report in rng.sample(reports, 80):
        passing = [finding for finding in TARGET_FINDINGS if rng.random() < 0.4]
        guided = guided_draft(Response.parse(target_text(*report)), stating(*passing))
        for section in (guided.findings, guided.impression):
            labels = read_report(section).labels
            assert [finding for finding in TARGET_FINDINGS if labels.get(finding) in STATING] == passing, guided
        assert not any(contradicts(guided.report, subtype) for subtype in read_report(guided.report).subtypes), guided
