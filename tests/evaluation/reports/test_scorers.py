import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from errors import UserError
from evaluation.reports import learned_scorers
from evaluation.reports.rewards import radcliq_reward
from evaluation.reports.scorers.bertscore import BertScore
from evaluation.reports.scorers.radcliq import radcliq
from evaluation.reports.scorers.radgraph import RadGraph
from inference.models import Draft
from tests.evaluation.reports.tiny_scorers import save_chexbert, save_roberta


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scorers")
    save_roberta(folder / "distilroberta-base")
    save_chexbert(folder / "chexbert")
    return folder


def word_graphs(texts):
    """Annotations in RadGraph's format: each word is an entity, and modifies the next one."""

    def node(words, index):
        relations = [["modify", str(index + 1)]] if index + 1 < len(words) else []
        return {"tokens": words[index], "label": "OBS-DP", "relations": relations}

    return {
        str(number): {"entities": {str(index): node(words, index) for index in range(len(words))}}
        for number, words in enumerate(map(str.split, texts))
    }


def test_radcliq_gives_its_known_values():
    assert (round(radcliq(1, 1, 1), 4), round(radcliq(0, 0, 0), 4)) == (-1.4407, 2.4501)


def test_radgraph_scores_by_hand():
    scores = RadGraph(word_graphs).score(["small left effusion", ""], ["small right effusion", "effusion"])
    assert scores[0] == pytest.approx({"radgraph": 2 / 3, "radgraph_mean": (2 / 3 + 0) / 2})
    assert scores[1] == {"radgraph": 0, "radgraph_mean": 0}


def test_bertscore_equals_its_definition_whatever_is_in_the_batch(folder):
    model, tokenizer = (kind.from_pretrained(folder / "distilroberta-base") for kind in (AutoModel, AutoTokenizer))
    texts = ["small left effusion", "no effusion. the lungs are clear"]
    with torch.no_grad():
        draft, report = (
            model(**tokenizer(text, return_tensors="pt"), output_hidden_states=True).hidden_states[5][0]
            for text in texts
        )
    precision, recall = (
        np.mean([max(float(torch.cosine_similarity(word, token, dim=0)) for token in other) for word in own[1:-1]])
        for own, other in ((draft, report), (report, draft))
    )
    expected = (2 * precision * recall / (precision + recall) - 0.8473319) / (1 - 0.8473319)
    scores = BertScore(folder / "distilroberta-base").score([texts[0], "clear " * 600], [texts[1], "clear " * 700])
    assert [each["bertscore"] for each in scores] == pytest.approx([expected, 1], abs=1e-4)


def test_drafts_that_equal_their_reports_get_each_scorers_best(ward, command, folder, settings, monkeypatch):
    settings.SCORERS_FOLDER, settings.CHEXBERT = folder, str(folder / "chexbert")
    monkeypatch.setattr(RadGraph, "load", lambda folder: RadGraph(word_graphs))
    for draft in Draft.objects.filter(model__name="sft"):
        Draft.objects.filter(pk=draft.pk).update(findings=draft.study.report.findings)
    result = command("evaluate", "--dataset", "ward", "--models", "sft", "pu-dpo", "--labelers", "chexbert", "rules")
    best = {name: result["figures"]["sft"]["text"][name]["value"] for name in ("bertscore", "radgraph", "radcliq")}
    assert best == pytest.approx({"bertscore": 1, "radgraph": 1, "radcliq": -1.4407}, abs=1e-4)
    assert result["differences"]["pu-dpo"]["text"]["radcliq"]["low"] > 0
    assert (result["labeler"], result["unavailable"]) == ("chexbert", {})
    same, other = radcliq_reward()(["mild cardiomegaly", "the lungs are clear"], ["mild cardiomegaly"] * 2)
    assert other < same == pytest.approx(1.4407, abs=1e-4)


def test_missing_weights_fail_nothing_and_say_how_to_get_them(ward, command, monkeypatch):
    def offline(name):
        raise UserError("Cannot download.")

    monkeypatch.setattr(learned_scorers, "locate", offline)
    monkeypatch.setattr("evaluation.reports.scorers.radeval.find_spec", lambda name: None)
    text = command("evaluate", "--dataset", "ward", "--models", "sft")["figures"]["sft"]["text"]
    assert text["rougeL"]["value"] > 0
    assert [text[name]["value"] for name in ("bertscore", "radgraph", "radcliq")] == [None] * 3
    assert "OVERREAD_SCORERS" in text["bertscore"]["reason"]
    assert "pip install" in text["radgraph"]["reason"]
    with pytest.raises(UserError) as refusal:
        radcliq_reward()
    assert str(refusal.value) == text["radcliq"]["reason"]


def test_wrapped_lines_cost_nothing(folder, monkeypatch):
    scorer, seen = BertScore(folder / "distilroberta-base"), []
    tokenize = scorer._tokenizer
    monkeypatch.setattr(scorer, "_tokenizer", lambda texts, **options: seen.extend(texts) or tokenize(texts, **options))
    scorer.score(["small left effusion"], [" small\n left  effusion\n"])
    assert seen == [" small left effusion"] * 2
