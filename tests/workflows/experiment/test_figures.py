import numpy as np
import pytest
from scipy import stats

from workflows.experiment.design import Design
from workflows.experiment.figures import over_seeds, result_rows
from workflows.experiment.folder import Outcome


def outcome(found, invented):
    """Of 100 positives and 100 negatives. The reports omit the first 40 positives."""
    index = np.arange(200)
    stated = (index < found) | (index >= 200 - invented)
    in_report = ((index >= 40) & (index < 100)).tolist()
    truth = (index.tolist(), [1.0] * 200, (index < 100).tolist(), (index < 80).tolist(), in_report, in_report)
    return Outcome(*truth, stated.tolist(), [False] * 200, np.where(stated, 1.0, -1.0).tolist(), {"text": 200}, 0)


def test_seeds_that_differ_widen_the_interval_to_students():
    values = [0.5, 0.6, 0.7]
    estimate = over_seeds([np.full(1001, value) for value in values])
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (estimate.value, estimate.low, estimate.high) == pytest.approx((0.6, *expected), abs=0.005)


def test_rows_hold_hand_worked_figures_and_paired_differences():
    design = Design(
        0, "edema", 0, 0, None, ["dpo", "pu-dpo"], [0.0, 0.3], [], False, 2, 1, "test", 0, 0, True, None, {}
    )
    counts = {("start", None): (20, 0), ("dpo", 0.0): (80, 20), ("dpo", 0.3): (50, 10), ("pu-dpo", 0.3): (70, 10)}
    rows = result_rows(design, lambda trial, arm: outcome(*counts[arm.trained_as.method, arm.rate]))
    start, _, same, dpo, pu_dpo = rows

    values = [dpo[metric]["value"] for metric in ("sensitivity", "specificity", "f1", "auc", "mild_sensitivity")]
    assert values == pytest.approx([0.5, 0.9, 100 / 160, 0.7, 50 / 80])
    assert start["omission_recovery"]["value"] == 0.5
    assert dpo["from_clean_dpo"]["sensitivity"]["value"] == pytest.approx(-0.3)
    assert 0.1 < pu_dpo["from_dpo"]["sensitivity"]["low"] < 0.2 < pu_dpo["from_dpo"]["sensitivity"]["high"] < 0.3
    assert pu_dpo["from_dpo"]["specificity"] == same["from_dpo"]["f1"] == {"value": 0, "low": 0, "high": 0}
