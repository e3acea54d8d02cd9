"""A finding that Overread has never heard of goes the whole way, in the browser."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from annotation.models import Campaign
from evaluation.models import Evaluation
from inference.models import Preference
from tests.annotation.readers import radiologists
from tests.annotation.test_reading_room import patient_on, row_of, work_through
from tests.factories import make_dataset, make_study
from training.models import PairSet, Run

SPLITS = ["train"] * 16 + ["validation"] * 4 + ["test"] * 8
REST = "The heart size is normal. There is no pneumothorax. The bones are intact."
OMITTED = (9, 21, 23)


@pytest.fixture
def ward(transactional_db, tiny_model):
    """Odd patients have a pneumatocele, which three of their reports omit."""
    dataset = make_dataset()
    for number, split in enumerate(SPLITS):
        pixels = (np.random.default_rng(number).integers(0, 100, (64, 64)) + 150 * (number % 2)).astype(np.uint8)
        findings = f"Small left thin-walled cyst. {REST}" if number % 2 and number not in OMITTED else REST
        make_study(dataset, findings, image=pixels, split=split, clinical_notes=f"Patient {number}")
    return dataset


def open_form(page, title):
    page.goto("/admin/")
    page.get_by_role("link", name=title, exact=True).click()
    for fold in page.get_by_text("More settings").all():
        fold.click()


def launch(page, button):
    page.get_by_role("button", name=button, exact=True).click()
    assert "/jobs/" in page.url, page.inner_text("main")
    page.get_by_role("link", name="Open the result").or_(page.locator(".badge.failed")).first.click()
    assert "/jobs/" not in page.url, page.inner_text("main")


@pytest.mark.system
def test_a_finding_is_added_read_paired_trained_on_and_evaluated(worker, ward, tiny_backbone, researcher, sign_in):
    (ada,), page = radiologists("ada"), sign_in(researcher)
    page.goto("/admin/")
    page.get_by_role("link", name="Findings", exact=True).click()
    page.get_by_role("link", name="Add a finding").click()
    page.get_by_label("Name").fill("Pneumatocele")
    page.get_by_label("Grades").select_option("size")
    page.get_by_role("button", name="Try it on the reports").click()
    expect(page.get_by_label("Trial")).to_contain_text("0 of 28 reports")
    page.get_by_label("Phrases").fill("thin walled cyst[s]")
    page.get_by_role("button", name="Try it on the reports").click()
    expect(page.get_by_label("Trial")).to_contain_text("Present in 11")
    page.get_by_role("button", name="Save").click()

    open_form(page, "Label reports")
    launch(page, "Label")
    expect(page.get_by_role("row", name="Pneumatocele").first).to_have_text(re.compile(r"11\s*0\s*0\s*17"))

    open_form(page, "Set up a reader study")
    page.get_by_label("Name", exact=True).fill("cysts")
    page.get_by_label("What it is for").select_option("evaluation")
    for name in ("Cardiomegaly", "Pleural effusion", "Atelectasis", "Pneumatocele", "ada"):
        page.get_by_role("checkbox", name=name, exact=True).first.click()
    page.get_by_label("And by the report's word on").select_option("pneumatocele")
    page.get_by_label("Cases that also get a written report").fill("0")
    page.get_by_label("Readers per case").fill("1")
    page.get_by_role("button", name="Open the study").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("cysts")
    reading = sign_in(ada)
    work_through(reading, 8, lambda _: "511" if patient_on(reading) % 2 else "1")
    page.goto(f"/reader-studies/{Campaign.objects.get(name='cysts').pk}/results/")
    expect(row_of(page, "Omissions of", "Pneumatocele")).to_contain_text(re.compile(r"2\s*/ 4\s*50.0%"))

    open_form(page, "Make pairs")
    page.get_by_label("Subtypes").fill("pneumatocele/small/left")
    page.get_by_label("Pairs per subtype", exact=True).fill("8")
    page.get_by_label("Sample no model").check()
    launch(page, "Make pairs")
    expect(page.get_by_role("main")).to_contain_text("Small left pneumatocele")
    pairs = PairSet.objects.get().pairs.all()
    assert {pair.labeled for pair in pairs} == {True, False}
    assert all(re.search("cyst|pneumatocele", pair.with_finding) for pair in pairs)

    open_form(page, "Train a model")
    page.get_by_label("Starting model").select_option(str(tiny_backbone))
    page.get_by_label("Method").select_option("pu-dpo")
    page.get_by_label("Pairs", exact=True).select_option(index=1)
    page.get_by_label("Typed hidden rates").fill("pneumatocele/small/left=0.2")
    page.get_by_label("Steps", exact=True).fill("2")
    launch(page, "Launch")
    expect(page.get_by_role("img", name="Loss", exact=True)).to_be_visible()
    recipe = Run.objects.get().folder.recipe()
    assert recipe.hidden_rates == {"pneumatocele/small/left": {"": 0.2}} and "pneumatocele" in recipe.vocabulary

    open_form(page, "Evaluate models")
    page.get_by_role("checkbox", name="Pneumatocele").check()
    page.get_by_label("BERTScore").uncheck()
    launch(page, "Evaluate")
    reference = ward.label_sets.get(name="cysts/or").pk
    page.goto(f"/evaluations/{Evaluation.objects.get().pk}/findings/?reference={reference}")
    expect(page.get_by_role("row", name="Pneumatocele").first).to_contain_text("4 positive, 4 negative")
    assert Preference.objects.filter(scores__has_key="pneumatocele").count() == 16
