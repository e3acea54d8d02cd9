import numpy as np
import pytest
from scipy.special import expit

from evaluation.calibration.platt import fit_calibration


def drawn(size, slope=0.5, intercept=-2.0):
    random = np.random.default_rng(0)
    preferences = random.normal(2, 3, size)
    return preferences, random.random(size) < expit(slope * preferences + intercept), np.arange(size)


def test_it_finds_the_curve_that_made_the_labels():
    fit = fit_calibration(*drawn(4000))

    assert (fit.slope, fit.intercept) == pytest.approx((0.5, -2.0), rel=0.1)
    assert not fit.doubt


@pytest.mark.parametrize("specificity", [0.5, 0.9, 0.99])
def test_the_threshold_is_the_lowest_that_reaches_the_specificity(specificity):
    preferences, present, patients = drawn(300)
    fit = fit_calibration(preferences, present, patients, specificity)

    passing = fit.probability(preferences) > fit.threshold
    assert specificity <= (~passing[~present]).mean() < specificity + 1 / (~present).sum()
    assert fit.sensitivity.value == pytest.approx(passing[present].mean())


@pytest.mark.parametrize("slope", [0.0, -1.0])
def test_noise_and_a_reversed_preference_are_no_skill(slope):
    fit = fit_calibration(*drawn(300, slope, 0))

    assert "not shown to be above 0.5" in fit.doubt
    assert fit.threshold == 1


def test_a_constant_preference_is_no_skill():
    assert fit_calibration(np.zeros(40), np.arange(40) < 20, np.arange(40)).doubt


def test_many_studies_of_few_patients_are_no_evidence():
    present = np.arange(100) >= 50
    separating = present + np.linspace(0, 0.1, 100)

    assert not fit_calibration(separating, present, np.arange(100)).doubt
    assert "fewer than 10 patients" in fit_calibration(separating, present, np.arange(100) // 10).doubt


def test_a_stratified_sample_is_weighted_back_to_the_prevalence():
    preferences, present, patients = drawn(4000)
    kept = present | (patients % 4 == 0)

    fit = fit_calibration(preferences[kept], present[kept], patients[kept], weights=np.where(present, 1.0, 4.0)[kept])

    assert fit.intercept == pytest.approx(-2.0, rel=0.1)  # Unweighted, it would be ln 4 higher.
