import re

import pytest
from django.core.management import CommandError
from playwright.sync_api import expect

from annotation.campaigns.models import Assignment
from annotation.draft_rating.models import Matchup
from annotation.draft_rating.requests import DraftRatingRequest, in_one_form
from inference.models import ReportModel
from tests.annotation.readers import patient_on, radiologists, row_of, work_through
from tests.evaluation.reports.conftest import outside_model
from tests.factories import make_dataset, make_study

LEFT, RIGHT, CLEAR = "Small left effusion.", "Small right effusion.", "The lungs are clear."


@pytest.fixture
def drafted(db):
    """Three effusions. `keen` has them all, and `vague` one, one on the wrong side, and none."""
    dataset = make_dataset()
    studies = [make_study(dataset, LEFT, split="test", clinical_notes=f"Patient {number}") for number in (1, 2, 3)]
    outside_model("keen", dict.fromkeys(studies, LEFT))
    outside_model("vague", dict(zip(studies, (LEFT, RIGHT, CLEAR), strict=True)))
    return dataset


def test_a_report_and_a_draft_that_say_the_same_are_shown_alike(db):
    real = in_one_form(
        "COMPARED TO THE PRIOR STUDY, THERE IS\nCARDIOMEGALY.  NO PNEUMOTHORAX",
        "1. No pneumothorax. Discussed with Dr. XXXX.",
    )
    assert (
        real
        == in_one_form("There is cardiomegaly. No pneumothorax.", "")
        == ["There is cardiomegaly.", "No pneumothorax."]
    )


def test_each_source_comes_first_as_often_and_no_page_names_it(drafted, command, client):
    (ada,) = radiologists("ada", is_researcher=True)
    opened = command("draft_rating", "--dataset", drafted, "--model", "vague", "--size", 2, "--readers", "ada")
    client.force_login(ada)

    assert sorted(Matchup.objects.values_list("swapped", flat=True)) == [False, True]
    case = Assignment.objects.first()
    assert not re.search("vague|original", client.get(case.get_absolute_url()).text)
    results = f"/draft-ratings/{case.case.campaign_id}/results/"
    assert [client.get(each).status_code for each in (case.case.study.get_absolute_url(), results)] == [403, 403]
    assert opened["cases"] == 2


def test_a_model_that_was_fitted_on_the_patients_is_refused(drafted, command):
    ReportModel.objects.get(name="keen").fitted_patients.set(drafted.patients.all())
    with pytest.raises(CommandError, match="keen was fitted on some of these patients"):
        command("draft_rating", "--dataset", drafted, "--model", "keen")


@pytest.mark.system
def test_readers_by_keyboard_give_the_figures_worked_out_by_hand(transactional_db, drafted, sign_in, researcher):
    keen, vague = ReportModel.objects.order_by("name")
    readers = radiologists("ada", "bo")
    rating = DraftRatingRequest(dataset=drafted, model=keen, against=vague, readers=readers).submit()
    for reader in readers:
        page = sign_in(reader)

        def keys_for(_, page=page):
            texts = [page.locator(f"[data-name=wrong_{letter}] .several span").inner_text() for letter in "ab"]
            for text in texts:
                if text == CLEAR:
                    page.keyboard.type("jxtLeft effusion")
                    page.keyboard.press("Escape")
                page.keyboard.type({LEFT: "01", RIGHT: "102", CLEAR: "2"}[text])
            return "2" if patient_on(page) == 1 else "1" if texts[0] == LEFT else "3"

        work_through(page, 3, keys_for)
        page.close()

    page = sign_in(researcher)
    page.goto(f"/draft-ratings/{rating.pk}/results/")
    # `vague` has 0, 1 and 2 errors. The metric's are 0, 1 and 1, so of 12 reports' 66 pairs: τ = 32 / √(32 × 36).
    for name, figures in {
        "Win rate": r"0.667.*0.000 \[0.000, 0.561\].*\+0.667",
        "signed": "1.000.*0.333",
        "errors": "0.000.*1.000.*−1.000",
    }.items():
        expect(row_of(page, "What readers found", name)).to_contain_text(re.compile(figures, re.S))
    expect(row_of(page, "Automatic metrics", "Significant errors")).to_contain_text(re.compile("0.943.*100.0%", re.S))
