import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.linear_model import LogisticRegression

from evaluation.quality.opinions import RIDGE, bradley_terry


def test_three_wins_to_one_is_a_gap_of_log_three():
    assert bradley_terry(np.array([[0, 3e4], [1e4, 0]])) == pytest.approx([np.log(3) / 2, -np.log(3) / 2], abs=1e-4)


@given(arrays(int, (4, 4), elements=st.sampled_from([0, 0, 1, 2, 7, 400])))
def test_scores_are_those_of_a_penalised_logistic_regression(wins):
    np.fill_diagonal(wins, 0)
    wins[0, 1] += 1
    winner, loser = np.nonzero(wins)
    leads = np.eye(4)[winner] - np.eye(4)[loser]
    model = LogisticRegression(C=1 / RIDGE, fit_intercept=False, solver="newton-cholesky", tol=1e-12)
    model.fit(np.vstack([leads, -leads]), np.repeat([1, 0], len(leads)), np.tile(wins[winner, loser], 2) / 2)
    compared = (wins + wins.T).any(axis=0)
    np.testing.assert_allclose(bradley_terry(wins), np.where(compared, model.coef_[0], np.nan), atol=1e-5)
