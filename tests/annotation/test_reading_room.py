"""A whole study in the browser, on real radiographs and by keyboard alone."""

import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from annotation.models import Reading
from annotation.pair_audit.requests import AuditRequest
from tests.annotation.readers import make_pair_set, open_study, patient_on, radiologists, row_of, work_through
from tests.canvas import assert_shows
from tests.factories import make_dataset, make_label_set, make_study

# For each of eight patients, what is said of the heart:
REPORTS = {1: "present", 2: "present", 3: "absent"}
SEEN_BY = {"ada": {1, 2, 4, 5}, "bo": {1, 4, 5, 6}}
DECISIONS = {2: "31", 6: "1"}  # Present and mild; absent.


@pytest.fixture
def radiographs(shared_data):
    files = sorted((shared_data / "nih" / "images").iterdir())[:8]
    return {number: np.asarray(Image.open(file).convert("L")) for number, file in enumerate(files, 1)}


@pytest.fixture
def reports(radiographs, transactional_db):
    dataset, labels = make_dataset(), {}
    for number, pixels in radiographs.items():
        study = make_study(dataset, "Words of the report.", image=pixels, clinical_notes=f"Patient {number}")
        labels[study] = {"cardiomegaly": REPORTS[number]} if number in REPORTS else {}
    return make_label_set(dataset, "rules", "report", labels)


@pytest.mark.system
def test_two_readers_and_an_adjudicator_give_the_figures_worked_out_by_hand(sign_in, researcher, reports, radiographs):
    ada, bo, cy = radiologists("ada", "bo", "cy")
    study = open_study(reports.dataset, [ada, bo], [cy], fewest_readings=6)

    for reader in (ada, bo):
        page = sign_in(reader)

        def keys_for(number, page=page, reader=reader):
            patient = patient_on(page)
            if number <= 2:
                assert_shows(page, radiographs[patient], tolerance=3)
            return "4111" if patient in SEEN_BY[reader.username] else "111"

        work_through(page, 8, keys_for)
        page.close()
    page = sign_in(cy)
    work_through(page, 2, lambda _: DECISIONS[patient_on(page)])
    assert Reading.objects.count() == 18

    page = sign_in(researcher)
    page.goto(f"/reader-studies/{study.pk}/results/")
    # Either reader saw five big hearts. Three are among the five unmentioned, and the six that are not stated.
    expect(row_of(page, "Omissions of", "Cardiomegaly")).to_contain_text(
        re.compile(r"3\s*/ 5\s*60.0% \[23.1, 88.2\]\s*3\s*/ 5\s*60.0%.*3\s*/ 6\s*50.0% \[18.8, 81.2\]", re.S)
    )
    # They agree on six of eight, and each said present to half: κ = (0.75 − 0.5) / (1 − 0.5).
    expect(row_of(page, "between trial/reader-ada and trial/reader-bo", "Cardiomegaly")).to_contain_text("0.500")
    # OR has one big heart more than adjudication: κ = (7/8 − 0.5) / (1 − 0.5).
    expect(row_of(page, "Fuse by", "Cardiomegaly").get_by_role("cell").first).to_contain_text("0.750")

    page.get_by_label("Reference").select_option("adjudicated")
    page.get_by_role("button", name="Show").click()
    expect(row_of(page, "Omissions of", "Cardiomegaly")).to_contain_text(
        re.compile(r"2\s*/ 4\s*50.0%.*2\s*/ 6\s*33.3%", re.S)
    )
    page.get_by_role("link", name="Use these hidden rates").click()
    expect(page.locator("[name=hidden_rates]")).to_have_value(re.compile("cardiomegaly=0.3333"))


@pytest.mark.system
def test_an_audit_by_keyboard_gives_its_table_and_notes(sign_in, researcher, reports):
    (ada,) = radiologists("ada")
    pair_set = make_pair_set(
        reports, [(study, "cardiomegaly/mild", "tn") for study in reports.dataset.studies.all()[:3]]
    )
    audit = AuditRequest(dataset=pair_set.dataset, readers=[ada]).submit()
    page = sign_in(ada)

    def keys_for(number):
        if number < 3:
            return "1111" if number == 1 else "1211"
        page.keyboard.type("3113tIt is smaller.")
        page.keyboard.press("Escape")
        return ""

    work_through(page, 3, keys_for)

    page = sign_in(researcher)
    page.goto(f"/pair-audits/{audit.pk}/results/")
    expect(row_of(page, "Verdicts", "The pair is usable")).to_have_text(
        re.compile(r"usable\s*2\s*0\s*1\s*66.7% \[20.8, 93.9\]")
    )
    expect(row_of(page, "Verdicts", "The edit is right")).to_have_text(re.compile(r"right\s*2\s*1\s*0"))
    expect(page.get_by_text("It is smaller.")).to_be_visible()
    assert pair_set.pairs.filter(usable=False).count() == 1
