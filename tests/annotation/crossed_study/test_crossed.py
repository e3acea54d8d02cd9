import re
from collections import Counter
from datetime import timedelta

import pytest
from django.db.models import F
from playwright.sync_api import expect

from annotation.campaigns.answering import next_case
from annotation.campaigns.models import Reader
from annotation.crossed_study.requests import CrossedStudyRequest
from annotation.models import Reading
from studies.models import LabelSet
from tests.annotation.readers import answer, patient_on, radiologists, row_of, work_through
from tests.evaluation.reports.conftest import BIG, NORMAL, outside_model
from tests.factories import make_dataset, make_label_set, make_study


@pytest.fixture
def asked(db):
    """Patients 1 and 2 have a big heart. The draft says so of 1, 2 and 3."""
    dataset = make_dataset()
    studies = [make_study(dataset, split="test", clinical_notes=f"Patient {number}") for number in (1, 2, 3, 4)]
    truth = {study: {"cardiomegaly": "present" if index < 2 else "absent"} for index, study in enumerate(studies)}
    return {
        "dataset": dataset,
        "model": outside_model("helper", dict(zip(studies, (BIG, BIG, BIG, NORMAL), strict=True))),
        "reference": make_label_set(dataset, "truth", "image", truth),
        "findings": ["cardiomegaly"],
    }


def let_pass(days):
    Reading.objects.update(created=F("created") - timedelta(days=days))


def test_the_order_is_balanced_over_readers_and_sessions(asked):
    CrossedStudyRequest(readers=radiologists("a", "b", "c", "d"), **asked).submit()
    orders = [
        list(each.assignments.order_by("position").values_list("case__study", "case__stratum"))
        for each in Reader.objects.all()
    ]

    assert all(len({study for study, _ in order[:4]}) == 4 for order in orders)
    assert set(Counter(case for order in orders for case in order[:4]).values()) == {2}
    assert sorted(order[0][1] for order in orders) == ["with", "with", "without", "without"]


def test_a_case_comes_again_only_after_the_washout_and_no_reference_is_made(asked, client):
    (ada,) = radiologists("ada")
    reader = CrossedStudyRequest(readers=[ada], **asked).submit().readers.get()
    client.force_login(ada)
    first, *_, last = reader.assignments.order_by("position")

    for _ in range(4):
        shown = client.get((case := next_case(reader)).get_absolute_url())
        assert ("Draft by a model" in shown.text) == (case.case.stratum == "with")
        answer(case, {"cardiomegaly": "unsure"})
    let_pass(13.9)
    assert next_case(reader) is None
    assert [client.get(each.get_absolute_url()).status_code for each in (first, last)] == [404, 404]
    assert client.post(f"{last.get_absolute_url()}save/", {"cardiomegaly": "unsure"}).status_code == 404
    assert "The next repeat opens on" in client.get("/reading/").text

    let_pass(0.2)
    assert client.get(last.get_absolute_url()).status_code == 200
    assert [each.name for each in LabelSet.objects.all()] == ["truth"]


def test_the_form_sizes_the_study(asked, researcher):
    sizes = CrossedStudyRequest(**asked).checked().preview(researcher)["sizes"]
    assert sizes[3][0] < 0.2 and sizes[12][-1] > 0.9


@pytest.mark.system
def test_readers_by_keyboard_give_the_figures_worked_out_by_hand(
    transactional_db, asked, sign_in, researcher, command, tmp_path
):
    # By patient: the rating without the model, and with it.
    ratings = {"ada": {1: "55", 2: "25", 3: "24", 4: "11"}, "bo": {1: "45", 2: "14", 3: "22", 4: "21"}}
    readers = radiologists(*ratings)
    study = CrossedStudyRequest(readers=readers, **asked).submit()
    for reader in readers:
        page = sign_in(reader)

        def keys_for(_, page=page, own=ratings[reader.username]):
            return own[patient_on(page)][page.locator(".aid").count()]

        for first in (1, 5):
            work_through(page, 4, keys_for, total=8, first=first)
            let_pass(15)
        page.close()

    page = sign_in(researcher)
    page.goto(f"/crossed-studies/{study.pk}/results/")
    # Alone ada wins 3.5 of 4 pairs and bo 2. With the model both win all.
    expect(page.locator(".stats")).to_contain_text(re.compile(r"1.000.*0.688.*\+0.312", re.S))
    expect(row_of(page, "Reader", "ada")).to_contain_text(re.compile(r"1.000\s*1.000 \[0.342, 1.000\]\s*0.500"))
    expect(page.get_by_text("they followed it 1 of 2 times")).to_contain_text("put them right 2 of 2 times")
    with page.expect_download() as download:
        page.get_by_role("link", name="The table for iMRMC").click()
    assert command("mrmc", download.value.path())["auc"] == {"with": 1, "without": 0.6875}
