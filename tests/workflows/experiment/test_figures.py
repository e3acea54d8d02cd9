import numpy as np
import pytest
from scipy import stats

from evaluation.bootstrap import over_seeds
from tests.workflows.experiment.outcomes import DESIGN, outcome
from workflows.experiment.figures import result_rows


def test_seeds_that_differ_widen_the_interval_to_students():
    values = [0.5, 0.6, 0.7]
    estimate = over_seeds([np.full(1001, value) for value in values])
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (estimate.value, estimate.low, estimate.high) == pytest.approx((0.6, *expected), abs=0.005)


def test_rows_hold_hand_worked_figures_and_paired_differences():
    start, _, same, dpo, pu_dpo = result_rows(DESIGN, outcome)

    values = [dpo[metric]["value"] for metric in ("sensitivity", "specificity", "f1", "auc", "mild_sensitivity")]
    assert values == pytest.approx([0.5, 0.9, 100 / 160, 0.7, 50 / 80])
    assert start["omission_recovery"]["value"] == 0.5
    assert dpo["from_clean_dpo"]["sensitivity"]["value"] == pytest.approx(-0.3)
    assert 0.1 < pu_dpo["from_dpo"]["sensitivity"]["low"] < 0.2 < pu_dpo["from_dpo"]["sensitivity"]["high"] < 0.3
    assert pu_dpo["from_dpo"]["specificity"] == same["from_dpo"]["f1"] == {"value": 0, "low": 0, "high": 0}
