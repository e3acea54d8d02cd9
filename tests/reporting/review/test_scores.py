"""Suggestions, urgency and heat maps go by the best score at hand."""

import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from evaluation.calibration.suggestions import possibly_omitted
from inference.detectors.heat_maps import pack
from inference.detectors.models import Detector
from inference.models import Calibration, ReportModel
from jobs.inline import run_inline
from jobs.models import Job
from reporting.review.enlisting import enlist
from reporting.review.job_kinds import rank_again
from reporting.review.signing import sign
from tests.canvas import canvas_pixels, shown_pane
from tests.factories import make_dataset, make_study
from tests.reporting.review.drafts import clinicians, drafted
from tests.reporting.review.test_worklist import keys_on
from webapp.routines import rank_again_when_due

FINDINGS = ["cardiomegaly", "pneumothorax"]


def detector_of(dataset, auc=0.8):
    detector = Detector.objects.create(name="finder", finished=True, lineage={"findings": FINDINGS})
    detector.datasets.add(dataset)
    for finding in FINDINGS:
        evidence = {"auc": {"value": 0.9, "low": auc}}
        detector.calibrations.create(finding=finding, slope=1, threshold=0.5, skilled=True, evidence=evidence)
    return detector


def detect(detector, study, heat_maps=(), **scores):
    scores, digest = dict.fromkeys(FINDINGS, -3.0) | scores, study.frontal_image.digest
    detector.detections.create(study=study, image_digest=digest, scores=scores, heat_maps=dict(heat_maps))


def suggested(review):
    omissions = possibly_omitted(ReportModel.objects.get(), review.study, "Findings: Clear lungs.")
    return [(each.finding, round(each.probability, 2), each.whose) for each in omissions]


def test_a_suggestion_goes_by_whichever_score_proved_better(ada, dataset):
    review, detector = drafted(dataset, suggesting=["cardiomegaly"]), detector_of(dataset)
    by_the_model = [("cardiomegaly", 0.88, "the model scribe")]
    assert suggested(review) == by_the_model  # The detector has not seen this image yet.
    detect(detector, review.study, cardiomegaly=1.0)
    assert suggested(review) == [("cardiomegaly", 0.73, "the detector finder")]
    assert "by the detector finder" in ada.get(review.get_absolute_url()).context["state"]["suggestions"]
    Calibration.objects.update(evidence={"auc": {"low": 0.9}})
    assert suggested(review) == by_the_model


def test_a_guided_models_own_operating_point_outranks_its_detectors(dataset):
    review, detector = drafted(dataset, suggesting=["cardiomegaly"]), detector_of(dataset)
    detect(detector, review.study, cardiomegaly=1.0)
    ReportModel.objects.update(detector=detector)
    assert suggested(review) == [("cardiomegaly", 0.73, "the detector finder")]
    Calibration.objects.update(threshold=0.8)
    assert suggested(review) == []


def test_an_urgent_finding_that_only_the_detector_sees_puts_a_study_first_until_it_is_signed(ada, dataset):
    heart, air = (drafted(dataset, key=key) for key in ("heart", "air"))
    detector = detector_of(dataset)
    detect(detector, heart.study, cardiomegaly=2.0)
    detect(detector, air.study, pneumothorax=2.0)
    rank_again_when_due()
    Job.objects.get().delete()
    run_inline(rank_again.plan("Again"))
    assert keys_on(ada) == "air heart"
    assert "Pneumothorax is not stated, but suspected by finder" in ada.get("/worklist/").text

    undrafted = make_study(dataset)
    detect(detector, undrafted, pneumothorax=2.0)
    assert enlist(undrafted, no_draft="no_model").urgent

    air.refresh_from_db()
    sign(air, ada.user)
    assert (air.urgent, air.suspected) == (False, None)
    detector.calibrations.update(threshold=0.95)
    assert run_inline(rank_again.plan("Once more"))["reviews"] == 2
    assert not dataset.reviews.get(study=undrafted).urgent


def test_a_detector_that_cannot_run_holds_up_no_ranking(dataset):
    drafted(dataset)
    detector_of(dataset)  # It has no weights.
    result = run_inline(rank_again.plan("Again"))
    assert result["reviews"] == 1 and "The detector finder failed" in result["notes"][0]


def test_a_heat_map_is_offered_only_for_the_image_that_it_is_of(ada, dataset):
    review, detector = drafted(dataset), detector_of(dataset)
    detect(detector, review.study, dict.fromkeys(FINDINGS, pack(np.eye(20))))

    def captions():
        return [each.caption for each in ada.get(review.get_absolute_url()).context["panes"][0].heat_maps]

    assert captions() == ["Cardiomegaly 5%, below its operating point\nHeat map by the detector finder"]
    detector.detections.update(image_digest="another")
    assert captions() == []


@pytest.mark.system
def test_the_heat_map_stays_on_its_anatomy_through_zoom_rotation_and_flips(transactional_db, sign_in):
    dataset, heat = make_dataset(), np.zeros((20, 20))
    heat[6:8, 7:9] = 1
    pixels = np.kron(40 + 200 * heat, np.ones((8, 12))).astype(np.uint8)  # Not square, and white under the heat.
    review = drafted(dataset, image=pixels)
    detect(detector_of(dataset), review.study, {"pneumothorax": pack(heat)}, pneumothorax=2.0)
    page = sign_in(*clinicians("ada"))
    page.set_viewport_size({"width": 1000, "height": 620})
    page.goto(review.get_absolute_url())

    def middle(mask):
        rows, columns = np.nonzero(mask)
        return (columns.mean(), rows.mean(), np.sqrt(len(rows))) if len(rows) else None

    def white_and_hot():
        white = canvas_pixels(page) > 140
        page.locator(".viewer-caption, .viewer-changes").evaluate_all(
            "all => all.forEach((each) => (each.style.opacity = 0))"
        )
        shot = shown_pane(page).screenshot()
        red, _, blue = np.asarray(Image.open(io.BytesIO(shot)).convert("RGB"), dtype=int).transpose(2, 0, 1)
        return middle(white), middle(red - blue > 45)

    assert white_and_hot()[1] is None
    page.keyboard.press("m")
    expect(page.locator(".viewer-caption")).to_contain_text("Pneumothorax 88%, above its operating point")
    places = set()
    for keys in ([], ["+", "+", "Shift+ArrowRight"], ["r"], ["h"], ["v"]):
        for key in keys:
            page.keyboard.press(key)
        white, hot = white_and_hot()
        assert hot[:2] == pytest.approx(white[:2], abs=2) and hot[2] == pytest.approx(white[2], rel=0.15)
        places.add(tuple(np.round(white, -1)))
    assert len(places) == 5
    page.keyboard.press("m")
    assert white_and_hot()[1] is None
