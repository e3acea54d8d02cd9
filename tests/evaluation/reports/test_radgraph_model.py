import pytest

from evaluation.reports.scorers.radgraph import RadGraph, radeval_module
from evaluation.reports.scorers.scorer import ScorerUnavailable
from tests.evaluation.reports.tiny_scorers import save_radgraph

DRAFTS = ["Mild cardiomegaly. Small left effusion.", "The lungs are clear. No effusion.", "No cardiomegaly.", ""]
REPORTS = ["Mild cardiomegaly. No effusion.", "The lungs are clear.", "No cardiomegaly.", "No effusion."]


def test_radgraph_f1_equals_radevals_partial_score(tmp_path):
    save_radgraph(tmp_path / "radgraph")
    peer = radeval_module("metrics.radgraph").F1RadGraph("partial", "radgraph", model_cache_dir=str(tmp_path))
    expected = peer(refs=REPORTS, hyps=DRAFTS)[1]
    assert 0 < expected[0] < 1
    assert [each["radgraph"] for each in RadGraph.load(tmp_path).score(DRAFTS, REPORTS)] == pytest.approx(expected)


def test_damaged_weights_are_unavailable(tmp_path):
    (tmp_path / "radgraph").mkdir()
    (tmp_path / "radgraph" / "config.json").write_text("{")
    with pytest.raises(ScorerUnavailable, match=r"Unpack radgraph\.tar\.gz"):
        RadGraph.load(tmp_path)
