import shutil

import pytest
from django.core.management import CommandError

from evaluation.reports.scorers.radeval import radeval_module
from evaluation.reports.scorers.radgraph import RadGraph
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


def test_offline_the_encoder_is_read_from_the_scorers_folder(tmp_path, monkeypatch):
    save_radgraph(tmp_path / "radgraph")
    config = tmp_path / "radgraph" / "config.json"
    config.write_text(config.read_text().replace(str(tmp_path / "radgraph" / "bert"), "maker/biomed"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(ScorerUnavailable, match="also needs the hub's maker/biomed"):
        RadGraph.load(tmp_path)

    shutil.copytree(tmp_path / "radgraph" / "bert", tmp_path / "maker" / "biomed")
    assert RadGraph.load(tmp_path).score(DRAFTS[2:3], REPORTS[2:3])[0]["radgraph"] == 1


def test_a_metric_of_radeval_gets_intervals_and_paired_differences(ward, evaluate):
    result = evaluate("--scorers", "rouge", "mammo_green")

    ours, theirs = (result["differences"]["pu-dpo"]["text"][name] for name in ("rouge1", "radeval:rouge1"))
    assert theirs == pytest.approx(ours) and theirs["low"] < theirs["high"] < 0
    assert "would send the reports to an outside service" in result["unavailable"]["radeval:mammo_green"]
    with pytest.raises(CommandError, match=r"RadEval has no metric 'gren'\. Choose from bleu"):
        evaluate("--scorers", "gren")
