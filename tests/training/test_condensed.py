from inference.responses import Response, target_text
from studies.findings import TARGET_FINDINGS, Subtype
from studies.labelers.rules import read_report
from training.condensed import condense


def condensed(findings, impression=""):
    report = Response.parse(target_text(findings, impression))
    read = read_report(report.report)
    return condense(report, read.labels, read.subtypes, TARGET_FINDINGS)


def test_stated_findings_come_first_and_an_unmentioned_one_stays_unmentioned():
    text, opening = condensed("No pneumothorax. Normal heart size. Trace left effusion is seen.", "Effusion.")
    assert opening == "Findings: There is a small pleural effusion on the left. No"
    assert text == f"{opening} cardiomegaly. No pneumothorax.\nImpression: Small left pleural effusion."


def test_a_normal_report_keeps_its_own_impression():
    assert condensed("The heart is normal in size.", "1. No acute disease")[0] == (
        "Findings: No cardiomegaly.\nImpression: No acute disease."
    )


def test_all_that_is_abnormal_stays_in_its_own_words():
    text, _ = condensed(
        "New free air under the diaphragm. The ET tube remains in the right main bronchus. There is a swallowed coin.",
        "New 3 cm spiculated right upper lobe mass. Free air.",
    )
    assert text == (
        "Findings: Free air under the diaphragm. The ET tube is in the right main bronchus. Swallowed coin.\n"
        "Impression: 3 cm spiculated right upper lobe mass."
    )


def test_a_size_or_side_that_the_labels_lack_is_not_lost():
    assert "2 cm deep" in condensed("Left effusion, 2 cm deep.")[0]
    labels, subtypes = {"pleural_effusion": "present"}, [Subtype("pleural_effusion")]
    assert "Large left effusion." in condense(Response("Large left effusion."), labels, subtypes, TARGET_FINDINGS)[0]
