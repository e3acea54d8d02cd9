"""Sides, a study's own questions, marks and practice cases."""

import csv
import io
import json

import numpy as np
import pytest
from playwright.sync_api import expect

from annotation.campaigns.answering import next_case
from annotation.campaigns.marks import Mark, same_place
from annotation.campaigns.models import Assignment
from annotation.models import Reading
from annotation.pair_audit.requests import AuditRequest
from annotation.reader_study.marking import as_coco
from annotation.reader_study.models import ReaderStudy, StudyQuestion
from errors import UserError
from tests.annotation.readers import (
    NORMAL,
    answer,
    assignment_of,
    make_pair_set,
    open_study,
    radiologists,
    read,
    rows_of,
    ward,
)
from tests.canvas import canvas_pixels, shown_pane
from tests.factories import make_dataset, make_image, make_label_set, make_study
from tests.studies.images.dicom_factory import make_dicom_image
from tests.webapp.viewer.scene import SCENE, choose, drag, press, scene_file, spot
from tests.world import signed_in

pytestmark = pytest.mark.django_db
EFFUSION = NORMAL | {"pleural_effusion": "definitely_present", "pleural_effusion_severity": "small"}
QUESTIONS = ["choice!: Image quality | good | poor", "number: Largest nodule in mm", "text: Remarks"]


def boxed(study, *corners):
    mark = {"kind": "box", "image": study.frontal_image_id, "size": [64, 64], "points": corners}
    return {"marks": json.dumps([mark | {"finding": "pleural_effusion"}])}


def test_sides_and_marks_reach_the_labels_the_adjudicator_and_the_exports(researcher_client):
    ada, bo, judge = radiologists("ada", "bo", "judge")
    study = open_study(dataset := ward(1), [ada, bo], [judge])
    case, left = dataset.studies.get(), EFFUSION | {"pleural_effusion_side": "left"}
    with pytest.raises(UserError, match="Pleural effusion: side” needs an answer"):
        read(ada, study, "s1", EFFUSION)
    read(ada, study, "s1", left | boxed(case, [0, 0], [20, 10]))
    read(bo, study, "s1", left | boxed(case, [10, 0], [30, 10]) | {"atelectasis": "unsure"})

    assert "pleural_effusion/small/left" in rows_of(dataset, "trial/or", "subtypes")["s1"]
    here = f"/reader-studies/{study.pk}"
    (placing,) = researcher_client.get(f"{here}/results/").context["placings"]
    assert (placing.same_place.value, placing.overlap.value) == (1, pytest.approx(1 / 3))
    coco = researcher_client.get(f"{here}/marks.json").json()
    assert sorted(each["bbox"] for each in coco["annotations"]) == [[0, 0, 20, 10], [10, 0, 20, 10]]
    assert coco["categories"][coco["annotations"][0]["category_id"] - 1]["name"] == "pleural_effusion"
    rows = csv.DictReader(io.StringIO(researcher_client.get(f"{here}/marks.csv").text))
    assert sorted((row["reader"], row["x2"]) for row in rows) == [("ada", "20"), ("bo", "30")]
    given = signed_in(judge).get(assignment_of(judge, study.adjudication).get_absolute_url()).context["given_marks"]
    assert [mark["points"][0] for mark in json.loads(given)] == [[0, 0], [10, 0]]


@pytest.mark.parametrize(
    ("kind", "points", "same"),
    [("point", [[5, 5]], True), ("point", [[50, 5]], False), ("box", [[0, 0], [99, 99]], False)],
)
def test_a_point_agrees_with_a_box_that_holds_it(kind, points, same):
    assert same_place(Mark("box", 1, [99, 99], [[0, 0], [10, 10]]), Mark(kind, 1, [99, 99], points)) == same


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({}, "“Image quality” needs an answer"),
        ({1: "good", 2: "3 mm"}, "takes a number"),
        ({1: "fine"}, "is no answer"),
        ({"marks": "[1]"}, "could not be read"),
    ],
)
def test_answers_are_checked(given, cause):
    (ada,) = radiologists("ada")
    study = open_study(ward(1), [ada], questions=QUESTIONS)
    names = dict(enumerate((each.name for each in study.own_questions.all()), 1))
    with pytest.raises(UserError, match=cause):
        read(ada, study, "s1", NORMAL | {names.get(key, key): value for key, value in given.items()})


@pytest.mark.parametrize("line", ["Is it good?", "choice: Good? | yes", "text: Why | because", "choice: Good? | a | a"])
def test_a_question_that_cannot_be_asked_is_refused(line):
    with pytest.raises(UserError, match=r"is no question|2 to 9 different"):
        open_study(ward(1), [], questions=[line])


def test_only_a_reader_who_passes_the_practice_cases_gets_the_study():
    dataset, (ada, bo) = ward(4), radiologists("ada", "bo")
    known = make_label_set(
        dataset,
        "known",
        "image",
        {each: {"cardiomegaly": "present"} for each in dataset.studies.all()},
        ["cardiomegaly"],
    )
    study = open_study(dataset, [ada, bo], size=2, known_answers=known, practice=2)
    assert not study.readers.exists()
    assert not {*study.cases.values_list("study")} & {*study.qualification.cases.values_list("study")}

    for reader, given in zip(study.qualification.readers.all(), ("probably_present", "unsure"), strict=True):
        client = signed_in(reader.user)
        while case := next_case(reader):
            assert "known answers:" not in client.get(address := case.get_absolute_url()).text
            answer(case, {"cardiomegaly": given})
            assert "Cardiomegaly <b>present" in client.get(address).text

    with pytest.raises(UserError, match="your answers stand"):
        answer(Assignment.objects.filter(reader__user=bo).first(), {"cardiomegaly": "probably_present"})
    assert [(each.user, each.assignments.count()) for each in study.readers.all()] == [(ada, 2)]
    assert "Not passed: 0% right" in client.get("/reading/").text


@pytest.fixture
def page(transactional_db, sign_in):
    """On the one case of a study. Its pixels are not square."""
    (ada,), case = radiologists("ada"), make_study(make_dataset(), "Clear.", image=False)
    case.frontal_image = make_dicom_image(case, scene_file(PixelSpacing=[0.5, 0.8]), "PA")
    case.save()
    study = open_study(case.dataset, [ada], questions=QUESTIONS)
    page = sign_in(ada)
    page.set_viewport_size({"width": 1000, "height": 600})
    page.goto(assignment_of(ada, study).get_absolute_url())
    return page


def stored(page, kind):
    expect(page.get_by_label("State")).to_have_text("Saved")
    return [mark for mark in json.loads(Assignment.objects.get().answers.get("marks", "[]")) if mark["kind"] == kind]


@pytest.mark.system
def test_boxes_are_at_the_right_pixels_after_zoom_rotation_and_flip(page):
    page.keyboard.type("15111")
    choose(page, "Box")
    for number, keys in enumerate(([], ["+"], ["r"], ["h"], ["v", "l"]), 1):
        press(page, *keys)
        rows, columns = np.array(np.nonzero(canvas_pixels(page) > 235), dtype=float)
        drag(page, (columns.min(), rows.min()), (columns.max() + 1, rows.max() + 1))
        expect(page.locator(".marks li")).to_have_count(number)
        assert np.array(stored(page, "box")[-1]["points"]) == pytest.approx(
            np.array([[158.4, 69], [195.2, 92]]), abs=1.5
        )
        drawn = page.locator(".viewer-marks path").first.evaluate("path => ['x', 'y'].map(at => path.getBBox()[at])")
        assert drawn == pytest.approx([columns.min(), rows.min()], abs=3)
    choose(page, "Point")
    drag(page, spot(page)[:2], spot(page)[:2])
    expect(page.locator(".marks li")).to_have_count(6)
    assert stored(page, "point")[0]["points"] == [pytest.approx([176.8, 80.5], abs=1)]

    page.keyboard.type("2t")
    page.get_by_label("Largest nodule in mm").fill("7.5")
    press(page, "Control+Enter")
    expect(page.locator(".case-list")).to_be_visible()
    answers = Reading.objects.get().answers
    assert [answers.get(each.name) for each in StudyQuestion.objects.all()] == ["poor", "7.5", None]
    assert {mark["finding"] for mark in json.loads(answers["marks"])} == {"pleural_effusion"}
    *boxes, _ = as_coco(ReaderStudy.objects.get())["annotations"]  # In the file's own pixels.
    assert [each["bbox"] for each in boxes] == [pytest.approx([99, 69, 23, 23], abs=2)] * 5


@pytest.mark.system
def test_lines_are_saved_may_start_on_each_other_and_backspace_takes_them_back_first(page):
    page.keyboard.type("1m")
    expect(page.locator("[name=flagged]")).to_be_checked()
    shown_pane(page)
    choose(page, "CTR")
    drag(page, (200, 250), (300, 250))
    drag(page, (250, 250), (450, 250))
    expect(page.locator(".marks li")).to_contain_text("CTR 0.5")
    choose(page, "Length")
    drag(page, (200, 150), (300, 150))
    expect(page.locator(".marks li")).to_have_count(2)
    assert stored(page, "length")[0]["unit"] == "mm"

    press(page, "Backspace")
    expect(page.locator(".marks li")).to_have_count(1)
    assert [mark["value"] for mark in stored(page, "ratio")] == [0.5]
    page.reload()
    expect(shown_pane(page).locator(".viewer-measure")).to_have_text("CTR 0.50")
    expect(page.locator("svg text", has_text="Heart")).to_be_visible()
    assert Assignment.objects.get().answers["cardiomegaly"] == "definitely_absent"


@pytest.mark.system
def test_a_case_whose_image_failed_to_load_can_only_be_skipped(page):
    page.route("**/pixels/", lambda route: route.fulfill(status=500))
    page.reload()
    expect(page.get_by_role("button", name="Try again")).to_be_visible()
    page.keyboard.type("1111")
    press(page, "Enter")
    expect(page.get_by_role("alert")).to_contain_text("An image is not shown")
    press(page, "s", "1", "Enter")
    expect(page.locator(".case-list")).to_be_visible()
    assert Reading.objects.get().skipped


@pytest.mark.system
def test_an_audits_image_is_wide_enough_and_its_corner_texts_keep_apart(transactional_db, sign_in):
    (ada,), dataset = radiologists("ada"), ward(1)
    make_image(dataset.studies.get(), SCENE, "lateral")
    make_pair_set(make_label_set(dataset, "rules", "report", {}), [(dataset.studies.get(), "cardiomegaly", "tn")])
    AuditRequest(dataset=dataset, readers=[ada]).submit()
    page = sign_in(ada)
    page.goto(Assignment.objects.get().get_absolute_url())

    assert shown_pane(page).bounding_box()["width"] > 750
    page.set_viewport_size({"width": 900, "height": 600})
    levels, measure = (shown_pane(page).locator(f".viewer-{name}").bounding_box() for name in ("levels", "measure"))
    assert levels["x"] + levels["width"] <= measure["x"]
