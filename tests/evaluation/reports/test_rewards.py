import pytest

from evaluation.reports.rewards import finding_f1

DRAFTS = ["Cardiomegaly.", "No pneumothorax.", "", "Pneumothorax."]
REPORTS = ["Cardiomegaly. Possible left pleural effusion.", "Normal chest.", "Normal chest.", "No pneumothorax."]


def test_finding_f1_scores_each_pair():
    assert finding_f1(DRAFTS, REPORTS) == pytest.approx([2 / 3, 1, 0, 0])
