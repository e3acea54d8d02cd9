import numpy as np
import pytest
from scipy.stats import kendalltau, spearmanr

from evaluation.quality.measures import FEATURES
from evaluation.quality.opinions import PairwiseChoices, Ratings
from evaluation.quality.verdict import judge_measures, out_of_fold_scores

METHODS = ["a", "b", "c", "d"]
SSIM, NOISE = FEATURES.index("ssim"), FEATURES.index("noise")


def rated(ratings):
    given = [(0, image, method, rating) for (image, method), rating in np.ndenumerate(ratings) if not np.isnan(rating)]
    return Ratings.of(given, *ratings.shape)


@pytest.fixture(scope="module")
def readers_who_dislike_noise():
    """Method d is the least noisy, and has the worst SSIM."""
    features = np.random.default_rng(0).normal(size=(30, 4, len(FEATURES)))
    features[..., NOISE] -= np.arange(4)
    features[..., SSIM] -= np.arange(4)
    ratings = np.clip(np.rint(1.5 - features[..., NOISE]), 1, 5)
    return features, ratings, judge_measures(METHODS, features, np.arange(30), rated(ratings))


def test_correlations_are_scipys_signed_so_that_agreement_is_positive(readers_who_dislike_noise):
    features, ratings, verdict = readers_who_dislike_noise
    for name, correlate in (("spearman", spearmanr), ("kendall", kendalltau)):
        within = np.nanmean([correlate(-noise, own).statistic for noise, own in zip(features[..., NOISE], ratings)])  # noqa: B905
        between = correlate(features[..., 1].mean(axis=0), ratings.mean(axis=0)).statistic
        assert verdict.measures["noise"].within_images[name].value == pytest.approx(within)
        assert verdict.measures["psnr"].between_methods[name].value == pytest.approx(between)


def test_a_measure_that_prefers_another_method_is_shown_to(readers_who_dislike_noise):
    _, ratings, verdict = readers_who_dislike_noise
    assert verdict.best == ["d"] and list(verdict.readers) == ["d", "c", "b", "a"]
    assert verdict.readers["d"].low < ratings[:, 3].mean() == pytest.approx(verdict.readers["d"].value)
    ssim, noise, fitted = (verdict.measures[name] for name in ("ssim", "noise", "fitted"))
    assert (ssim.picks, ssim.agrees, ssim.agrees_in_resamples) == (["a"], False, 0)
    assert noise.agrees and fitted.agrees and fitted.within_images["spearman"].low > 0.8


def test_a_patients_own_answers_never_reach_their_fitted_score(readers_who_dislike_noise):
    features, ratings, _ = readers_who_dislike_noise
    patients, changed = np.arange(30) // 2, ratings.copy()
    changed[0] = 6 - changed[0]
    before, after = (out_of_fold_scores(features, rated(given).wins, patients) for given in (ratings, changed))
    assert np.array_equal(before[:2], after[:2]) and not np.allclose(before, after)


def test_the_first_answer_gives_undefined_figures_with_reasons_and_no_zeros():
    features = np.random.default_rng(0).normal(size=(1, 4, len(FEATURES)))
    for opinions in (PairwiseChoices.of([(0, 0, 1, 0.5)], 1, 4), rated(np.array([[3, np.nan, np.nan, np.nan]]))):
        verdict = judge_measures(METHODS, features, np.zeros(1), opinions)
        assert verdict.readers["d"].reason == "not rated yet"
        assert verdict.measures["ssim"].within_images["spearman"].value is None
        assert verdict.measures["ssim"].between_methods["kendall"].reason == "needs three rated methods"
        assert verdict.measures["fitted"].agrees is None
