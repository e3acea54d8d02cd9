import csv
import re
from collections import Counter
from dataclasses import replace
from random import Random

import pytest

from studies.findings import BUILT_IN, Finding, Subtype
from studies.labelers.rules import read_report
from studies.reports.edits import contradicts, remove_finding, room_for, state_subtype
from studies.reports.passages import EditableText
from studies.reports.wording import denial_of, phrase_for, sentence_for

HEART = Subtype("cardiomegaly", "mild")
EFFUSION = Subtype("pleural_effusion", "small", "left")
ATELECTASIS = Subtype("atelectasis", "mild", "right")


@pytest.mark.parametrize("finding", BUILT_IN.statable)
def test_the_labeler_reads_every_sentence_as_it_was_meant(finding):
    for grade in ("", *BUILT_IN[finding].grades):
        for side in ("", *BUILT_IN[finding].sides):
            subtype = Subtype(finding, grade, side)
            for worded in (sentence_for, phrase_for):
                assert subtype in read_report(worded(subtype)).subtypes
                assert read_report(worded(subtype, uncertain=True)).labels[finding] == "uncertain"
    assert read_report(denial_of(finding)).labels[finding] == "absent"


@pytest.mark.parametrize(
    ("subtype", "before", "after"),
    [
        (HEART, "No edema. Heart size is normal. No effusion.", "No edema. {} No effusion."),
        (EFFUSION, "Edema. No cardiomegaly. No pleural effusion.", "Edema. No cardiomegaly. {}"),
        (HEART, "No edema.", "{} No edema."),
        (HEART, "", "{}"),
        (HEART, "The heart and mediastinum are normal.", "{} The mediastinum is normal."),
        (HEART, "Mediastinal and cardiac contours are normal.", "{} Mediastinal contours are normal."),
        (HEART, "The cardiomediastinal silhouette is unremarkable.", "{} The mediastinal silhouette is unremarkable."),
        (HEART, "Heart size is normal and the lungs are clear.", "{} The lungs are clear."),
        (EFFUSION, "No consolidation, effusion, or pneumothorax seen.", "{} No consolidation or pneumothorax seen."),
        (EFFUSION, "There is no edema, pneumothorax or effusion.", "{} There is no edema or pneumothorax."),
        (EFFUSION, "The lungs are clear, without effusion.", "{} The lungs are clear."),
        (EFFUSION, "No edema. The costophrenic angles are sharp.", "No edema. {}"),
        (ATELECTASIS, "Normal heart. The lungs are clear.", "Normal heart. {} The lungs are otherwise clear."),
        (EFFUSION, "No pleural or pericardial effusion.", "{} No pericardial effusion."),
        (EFFUSION, "No pleural effusion or thickening.", "{} No pleural thickening."),
        (EFFUSION, "Neither effusion nor pneumothorax is seen.", "{} No pneumothorax is seen."),
        (EFFUSION, "No right effusion.", "{} No right effusion."),
        (EFFUSION, "Lungs: Clear.\nPleura: No effusion or pneumothorax.", "Lungs: Clear.\nPleura: {} No pneumothorax."),
        (EFFUSION, "1. Edema.\n2. No effusion or mass.\n3. Clips.", "1. Edema.\n2. {}\n3. No mass.\n4. Clips."),
        (HEART, "Emphysema without acute cardiopulmonary disease.", "{} Emphysema."),
        (HEART, "I look at the heart. It is not enlarged.", "I look at the heart. {}"),
        (Subtype("hernia"), "No acute disease.", "{} No acute disease."),
        (ATELECTASIS, "Ribs without acute abnormality.", "{} Ribs without acute abnormality."),
    ],
)
def test_a_statement_takes_the_place_of_what_it_contradicts(subtype, before, after):
    assert state_subtype(before, subtype) == after.format(sentence_for(subtype))
    assert not contradicts(state_subtype(before, subtype), subtype)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("No pleural effusion, 8 mm nodule in the right upper lobe.", "8 mm nodule in the right upper lobe."),
        ("No effusion small nodule right apex", "Small nodule right apex"),
        ("No effusion, bullet fragment over the left scapula.", "Bullet fragment over the left scapula."),
        ("No effusion; CT is advised for the 3 cm mass.", "CT is advised for the 3 cm mass."),
        ("No effusion but free air under the diaphragm!", "Free air under the diaphragm!"),
        ("No effusion status post thoracentesis.", "Status post thoracentesis."),
        ("No effusion and the ET tube is 1.5 cm above the carina.", "The ET tube is 1.5 cm above the carina."),
        ("Cavitating 4 cm lesion, possibly TB, without effusion.", "Cavitating 4 cm lesion, possibly TB."),
        ("Left nipple piercing (no effusion).", "Left nipple piercing."),
        ("No effusion - recommend CT.", "Recommend CT."),
        ("No effusion, unchanged since May.", "Unchanged since May."),
        ("No effusion (limited by rotation).", "(limited by rotation)."),
        ("No effusion, 8 mm nodule.", "8 mm nodule."),
        ("No effusion 8 mm nodule right apex", "8 mm nodule right apex"),
        ("No effusion given the technique. Clips.", "Clips."),
        ("Sternotomy wires no effusion", "Sternotomy wires"),
        ("No adenopathy, effusion or foreign body.", "No adenopathy or foreign body."),
        ("No effusion, discussed with Dr. Wexcombe at 10:30.", "Discussed with Dr. Wexcombe at 10:30."),
    ],
)
def test_only_the_denial_goes(before, after):
    assert state_subtype(before, Subtype("pleural_effusion")) == f"There is a pleural effusion. {after}"


def test_a_finding_that_a_site_has_added_is_edited_like_any_other():
    vocabulary = BUILT_IN.with_finding(Finding("azygos_lobe", "Azygos lobe", phrases=("azygos fissure",)))
    denying, stating = "No azygos lobe or effusion.", "Azygos fissure and a 5 mm granuloma."
    assert state_subtype(denying, Subtype("azygos_lobe"), vocabulary) == "There is an azygos lobe. No effusion."
    assert remove_finding(stating, "azygos_lobe", vocabulary) == "A 5 mm granuloma."


@pytest.mark.parametrize("impression", ["No acute cardiopulmonary process.", "Normal chest", "No pleural effusion."])
def test_an_impression_that_calls_all_clear_gives_way(impression):
    report = f"Findings: No edema.\nImpression: {impression}"
    assert contradicts(report, EFFUSION)
    assert state_subtype(report, EFFUSION) == (
        "Findings: There is a small pleural effusion on the left. No edema.\nImpression: Small left pleural effusion."
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("The lungs are hyperexpanded but clear.", "The lungs are hyperexpanded."),
        ("The lungs are hyperlucent but clear.", "The lungs are hyperlucent."),
        ("Well-expanded and clear lungs.", "Well-expanded lungs."),
        ("The lungs are clear, without edema.", "No edema."),
        ("The lungs are clear. Specifically, no edema.", "No edema."),
        ("The lungs and pleural spaces show no acute abnormality. No edema.", "No edema."),
    ],
)
def test_clear_lungs_can_go_as_a_denial(before, after):
    assert replace(room_for(ATELECTASIS, BUILT_IN), clear_lungs_go=True).of_passage(before).text() == after


@pytest.mark.parametrize(
    ("finding", "before", "after"),
    [
        ("edema", "The pulmonary vasculature is normal. No mass.", "There is pulmonary edema. No mass."),
        ("atelectasis", "The lungs are unremarkable.", "There is atelectasis. The lungs are otherwise unremarkable."),
    ],
)
def test_an_organ_is_not_called_sound_beside_its_finding(finding, before, after):
    assert state_subtype(before, Subtype(finding)) == after


def test_a_denial_on_the_other_side_is_no_contradiction():
    assert not contradicts("Small left pleural effusion. No right pleural effusion.", EFFUSION)


@pytest.mark.parametrize(
    ("finding", "before", "after"),
    [
        ("cardiomegaly", "Cardiomegaly with mild edema.", "Mild edema."),
        ("cardiomegaly", "Cardiomegaly without edema.", "No edema."),
        ("cardiomegaly", "Cardiomegaly and a tortuous aorta are stable.", "A tortuous aorta is stable."),
        ("pleural_effusion", "Bilateral effusions, left greater than right. No edema.", "No edema."),
        ("atelectasis", "Left basilar opacity, consistent with atelectasis.", "Left basilar opacity."),
        ("atelectasis", "Left basilar atelectasis or scarring.", "Possible left basilar scarring."),
        ("pleural_effusion", "Small effusions and associated atelectasis.", "Atelectasis."),
        ("atelectasis", "Cardiomegaly.", "Cardiomegaly."),
        ("cardiomegaly", "Severe cardiomegaly. This is unchanged. No edema.", "No edema."),
        ("atelectasis", "Scarring or atelectasis in the left base.", "Possible scarring in the left base."),
        ("atelectasis", "Opacity, atelectasis versus pneumonia.", "Opacity, possible pneumonia."),
        ("atelectasis", "Findings may represent atelectasis. No edema.", "No edema."),
        (
            "atelectasis",
            "Opacity may reflect edema, atelectasis, or pneumonia.",
            "Opacity may reflect edema or pneumonia.",
        ),
        ("pleural_effusion", "Small left and large right effusions, and a 2 cm mass.", "A 2 cm mass."),
        ("pleural_effusion", "There is a small effusion and bibasilar opacities.", "There are bibasilar opacities."),
        ("pleural_effusion", "Effusion, possibly from pleuritis. No edema.", "No edema."),
        ("pleural_effusion", "Effusion, which may reflect edema or pneumonia.", "Possible edema or pneumonia."),
        ("atelectasis", "Opacity represents a combination of fat and atelectasis.", "Opacity represents fat."),
        ("pleural_effusion", "The effusion is deep to the fracture.", "The effusion is deep to the fracture."),
        ("atelectasis", "Basal opacity relates to atelectasis.", "Basal opacity."),
        ("pleural_effusion", "The effusion is small but is loculated posteriorly. No edema.", "No edema."),
        ("pleural_effusion", "Large hydropneumothorax.", "Large hydropneumothorax."),
    ],
)
def test_removing_a_finding_keeps_the_rest_of_its_sentence(finding, before, after):
    assert remove_finding(before, finding) == after


def test_the_impression_loses_the_finding_too_and_the_indication_is_left_alone():
    report = (
        "INDICATION: Effusion?\n\nFINDINGS: Small left effusion. Cardiomegaly. Edema.\n\n"
        "IMPRESSION: 1. Left effusion.\n2. Cardiomegaly.\n3. Edema.\n"
    )
    assert remove_finding(report, "pleural_effusion") == (
        "INDICATION: Effusion?\n\nFINDINGS: Cardiomegaly. Edema.\n\nIMPRESSION: 1. Cardiomegaly.\n2. Edema.\n"
    )


@pytest.mark.parametrize(
    ("rest", "impression"),
    [("No edema.", "No acute cardiopulmonary abnormality."), ("Edema.", "Edema.")],
)
def test_an_emptied_impression_calls_all_clear_only_if_all_is(rest, impression):
    report = f"Findings: Cardiomegaly. {rest}\nImpression: Cardiomegaly."
    assert remove_finding(report, "cardiomegaly") == f"Findings: {rest}\nImpression: {impression}"


GRAMMAR = {
    "no",
    "is",
    "are",
    "was",
    "has",
    "a",
    "an",
    "possible",
    "otherwise",
    "appears",
    "remains",
    "shows",
}


def words(text):
    return re.findall(r"[a-z]+|\d+(?:\.\d+)?", text.lower().replace("cardiomediastin", "mediastin"))


def other_statements(text, finding):
    """A finding's parent is no other statement: "no opacity" denies atelectasis."""
    return [each for each in read_report(text).statements if each.finding not in (finding, BUILT_IN[finding].parent)]


def words_that_say(statements, text):
    spans = {
        span
        for each in statements
        for span in (each.name, *each.modifiers)
        if each.clause[0] <= span[0] < each.clause[1]
    }
    covered = {index for span in spans for index in range(*span)}
    return Counter(words("".join(letter if index in covered else " " for index, letter in enumerate(text))))


def test_adding_or_removing_a_statement_leaves_the_words_of_all_others_in_real_reports(shared_data):
    with (shared_data / "openi" / "indiana_reports.csv").open() as table:
        reports = [row["findings"] for row in csv.DictReader(table) if read_report(row["impression"]).subtypes]
    rng, took_effect = Random(0), []
    for text in rng.sample([report for report in reports if read_report(report).statements], 200):
        spoken, added = rng.choice(read_report(text).statements).finding, Subtype(rng.choice(BUILT_IN.statable))
        removed = remove_finding(text, spoken)
        took_effect.append(spoken not in read_report(removed).labels)
        edits = [(spoken, removed), *((each.finding, state_subtype(text, each)) for each in (Subtype(spoken), added))]
        for finding, edited in edits:
            before, after = other_statements(text, finding), other_statements(edited, finding)
            assert words_that_say(before, text) <= Counter(words(edited)), edited
            assert {(each.finding, each.certainty) for each in before} <= {
                (each.finding, each.certainty) for each in after
            }
            own = edited.replace(sentence_for(Subtype(finding)), "")
            assert set(words(own)) - GRAMMAR <= set(words(text)), edited
        for sentence in EditableText.parse(text).sentences:
            if spoken not in read_report(sentence).labels and not sentence.startswith(("This", "These", "It", "They")):
                assert sentence in removed
    assert sum(took_effect) > 0.95 * len(took_effect)
