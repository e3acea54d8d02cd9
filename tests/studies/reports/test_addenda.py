import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inference.responses import Response
from studies.findings import BUILT_IN
from studies.labelers.rules import read_report
from studies.reports.cleaning.addenda import with_addenda

SIGNED = "Findings: Mild cardiomegaly. Small left pleural effusion. No pneumothorax.\nImpression: Left effusion."
HEART, EFFUSION = "cardiomegaly/mild", "pleural_effusion/small/left"


def corrected(text, addendum):
    signed = Response.parse(text)
    return Response(*with_addenda(signed.findings, signed.impression, [addendum], BUILT_IN)).report


@pytest.mark.parametrize(
    ("addendum", "stated"),
    [
        ("There is a right pneumothorax.", {HEART, EFFUSION, "pneumothorax/right"}),
        ("There is also a large right pleural effusion.", {HEART, EFFUSION, "pleural_effusion/large/right"}),
        ("On review there is no pleural effusion.", {HEART}),
        ("The pleural effusion is large and right-sided.", {HEART, "pleural_effusion/large/right"}),
        ("The pleural effusion was discussed with the ward.", {HEART, EFFUSION}),
        ("No right pleural effusion.", {HEART, EFFUSION}),
        ("The date of the examination was wrong.", {HEART, EFFUSION}),
    ],
)
def test_an_addendum_has_the_last_word_on_what_it_mentions(addendum, stated):
    assert set(map(str, read_report(corrected(SIGNED, addendum)).subtypes)) == stated


def test_the_signed_words_stay_and_the_addendum_speaks_in_its_own():
    signed = "Findings: No nodule or effusion, bullet fragment over the scapula. Left and right rib fractures."
    assert corrected(signed, "3 cm spiculated right upper lobe mass.") == (
        "Findings: No effusion, bullet fragment over the scapula. Left and right rib fractures.\n"
        "3 cm spiculated right upper lobe mass."
    )


def test_a_corrected_side_changes_one_word():
    signed = "Findings: Right upper lobe mass, 3 cm and spiculated.\nImpression: Mass on the right."
    assert corrected(signed, "Correction: the side is left, not right.") == (
        "Findings: Left upper lobe mass, 3 cm and spiculated.\nImpression: Mass on the left."
    )


def test_one_side_can_be_taken_back():
    text = corrected("Findings: Small left effusion and large right effusion.", "No left effusion.")
    assert text == "Findings: Large right effusion.\nNo left effusion."


def test_a_finding_that_is_taken_back_is_denied():
    assert read_report(corrected(SIGNED, "No cardiomegaly.")).labels["cardiomegaly"] == "absent"


WORDS = [
    "no",
    "possible",
    "left",
    "right",
    "small",
    "effusion",
    "heart",
    "normal",
    "enlarged",
    "nodule",
    ".",
    ",",
    "\n",
]
TEXTS = st.lists(st.sampled_from([*WORDS, "Impression:", "History:", "1.", "é", "\\1"]), max_size=12).map(" ".join)


@settings(max_examples=25)
@given(TEXTS, TEXTS)
def test_no_addendum_can_stop_a_signature_or_touch_another_finding(text, addendum):
    signed = f"Findings: Rib fracture. {text}"

    assert read_report(corrected(signed, addendum)).labels["fracture"] == "present"


def test_a_call_neither_confirms_a_hedge_nor_denies_a_finding():
    signed = "Findings: Possible pneumonia. Left effusion."
    assert corrected(signed, "Pneumonia was discussed with the ward, who had no questions on effusion.") == signed
