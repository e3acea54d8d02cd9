import numpy as np
import pytest
from django.core.management import CommandError

from inference.detectors.models import Detection
from inference.models import ReportModel
from tests.detectors import stored_detector
from tests.factories import make_dataset, make_study
from tests.training.hidden_rates.test_estimating import (  # noqa: F401 (`encoder` is a fixture.)
    MILD,
    SEVERE,
    SILENT,
    encoder,
    make_ward,
)
from training.hidden_rates.bands import band_cuts
from training.hidden_rates.fitted import fitted_studies


def detected(ward, noise=1.0):
    """Its score is the heart's size, with noise."""
    detector, rng = stored_detector(ward), np.random.default_rng(0)
    Detection.objects.bulk_create(
        Detection(
            detector=detector,
            study=study,
            image_digest=study.frontal_image.digest,
            scores={"cardiomegaly": float(study.frontal_image.key) + noise * rng.normal(), "edema": 0},
        )
        for study in ward.studies.select_related("frontal_image").order_by("pk")
    )
    return detector


@pytest.fixture
def run(command, encoder, monkeypatch):  # noqa: F811
    monkeypatch.setattr("training.hidden_rates.requests.default_start", lambda dataset: ReportModel.objects.get())
    return lambda name, *flags: command(name, "--dataset", "ward", *flags)


def test_bbe_goes_by_the_detector_where_it_has_skill(run, encoder, researcher_client):  # noqa: F811
    ward = make_ward((75, MILD, 6, {}), (25, SEVERE, 6, {}), (40, SILENT, 6, {}), (160, SILENT, 0, {}))
    elsewhere = make_study(make_dataset("other"), image=False)
    detected(ward).fitted_patients.add(elsewhere.patient)
    result = run("hidden_rates", "--subtypes", "cardiomegaly", "cardiomegaly/mild", "--limit", 50)
    assert result["rates"]["cardiomegaly"][""] == pytest.approx(40 / 200, abs=0.02)
    assert result["rates"]["cardiomegaly/mild"][""] == pytest.approx(30 / 225, abs=0.02)
    assert not encoder.seen and elsewhere in fitted_studies(result)
    assert "By the scores of the detector finder" in researcher_client.get(result["url"]).text

    def scorers(*flags):
        return [each["scorer"] for each in run("hidden_rates", "--limit", 10, *flags)["estimates"]]

    assert scorers("--subtypes", "cardiomegaly", "edema") == ["the detector finder", "the model encoder"]
    assert scorers("--subtypes", "cardiomegaly", "--model", "encoder") == ["the model encoder"]


@pytest.mark.parametrize(("hidden_size", "fails"), [(4, False), (3, True)])
def test_the_scar_check_compares_the_detectors_scores(run, encoder, hidden_size, fails):  # noqa: F811
    detected(make_ward((60, MILD, 4, {}), (40, SILENT, hidden_size, {}), (20, SILENT, 0, {})))
    check = run("scar_check", "--reference", "readers")["checks"]["cardiomegaly"]
    assert (check["fails"], check["scorer"], encoder.seen) == (fails, "the detector finder", set())
    assert ("band of" in check["verdict"]) == fails


def test_each_band_of_score_gets_its_own_rate(run, researcher_client):
    low, high = ((20, MILD, 1, {}), (18, SILENT, 1, {}), (62, SILENT, 0, {})), ((30, MILD, 5, {}), (8, SILENT, 5, {}))
    ward = make_ward(*low, *high)
    detected(ward, noise=0)
    Detection.objects.filter(scores__cardiomegaly__lt=2).update(scores={"cardiomegaly": 0.0})
    flags = ("--subtypes", "cardiomegaly", "--stratify-by", "score-band")
    result = run("hidden_rates", "--reference", "readers", *flags)
    # Too few were read in the upper band. Its stated odds, 30/8, are 6.6 times those of all, 50/88.
    assert result["rates"]["cardiomegaly"] == pytest.approx({"": 26 / 88, "band 1 of 2": 18 / 80, "band 2 of 2": 0.9})
    assert result["bands"]["cuts"] == {"cardiomegaly": [2.5]}
    assert "The rate that it would have under SCAR" in result["notes"][0]
    assert "score: band 2 of 2" in researcher_client.get(result["url"]).text

    with pytest.raises(CommandError, match="Only radiologists"):
        run("hidden_rates", *flags)
    with pytest.raises(CommandError, match="none with skill for edema"):
        run("hidden_rates", "--reference", "readers", "--subtypes", "edema", "--stratify-by", "score-band")


@pytest.mark.parametrize(("separation", "bands"), [(0, 4), (2.5, 2), (20, 1)])
def test_every_band_holds_stated_and_unstated_studies(separation, bands):
    stated = np.arange(4000) < 400
    scores = separation * stated + np.random.default_rng(0).normal(size=4000)
    band_of = np.searchsorted(band_cuts(scores, stated), scores)
    assert len(set(band_of)) == bands
    assert min(np.bincount(band_of[side], minlength=bands).min() / side.sum() for side in (stated, ~stated)) >= 0.05
