import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score

from evaluation.bootstrap import Resamples
from evaluation.references.kappa import cohen_kappa, fleiss_kappa
from evaluation.votes import NO_OPINION, UNMENTIONED, Uncertain, levels


def resamples_for(raters, count=10):
    return Resamples(np.arange(raters.shape[1]), count=count)


@given(st.lists(st.tuples(st.integers(-1, 2), st.integers(-1, 2)), min_size=2), st.sampled_from(Uncertain))
def test_cohen_equals_scikit_learn_in_all_three_forms(pairs, uncertain):
    counted_as = {UNMENTIONED: 0, 0: 0, 1: {"between": 1, "negative": 0, "positive": 2}[uncertain], 2: 2}
    first, second = ([counted_as[vote] for vote in votes] for votes in zip(*pairs, strict=True))
    assume(len({*first, *second}) > 1)
    expected = cohen_kappa_score(
        first, second, labels=[0, 1, 2], weights="quadratic" if uncertain == "between" else None
    )
    raters = levels(np.array(pairs, dtype=np.int8).T, uncertain)
    assert cohen_kappa(*raters, resamples_for(raters)).value == pytest.approx(expected)


def test_cohens_interval_is_as_wide_as_the_textbook_standard_error():
    raters = np.array([(0, 0)] * 160 + [(2, 2)] * 160 + [(0, 2)] * 40 + [(2, 0)] * 40, dtype=np.int8).T
    kappa = cohen_kappa(*raters, resamples_for(raters, 1000))
    standard_error = np.sqrt(0.8 * 0.2 / 400) / 0.5
    assert (kappa.low, kappa.high) == pytest.approx(
        (0.6 - 1.96 * standard_error, 0.6 + 1.96 * standard_error), abs=0.012
    )


def test_fleiss_leaves_out_a_study_with_one_rating():
    # Agreement within the three rated studies is 1, 1/3 and 1, and the mean shares are 4/9 and 5/9.
    raters = np.array([(0, 0, 0), (0, 2, 2), (2, 2, NO_OPINION), (NO_OPINION, 0, NO_OPINION)], dtype=np.int8).T
    chance = (4 / 9) ** 2 + (5 / 9) ** 2
    assert fleiss_kappa(raters, resamples_for(raters)).value == pytest.approx((7 / 9 - chance) / (1 - chance))


def test_kappa_is_undefined_where_every_label_is_the_same():
    raters = np.zeros((3, 7), dtype=np.int8)
    for kappa in (fleiss_kappa(raters, resamples_for(raters)), cohen_kappa(*raters[:2], resamples_for(raters))):
        assert (kappa.value, kappa.reason) == (None, "every label is the same")
