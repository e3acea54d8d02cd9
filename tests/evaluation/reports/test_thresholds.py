import numpy as np
import pytest
from sacrebleu import corpus_bleu
from sklearn.metrics import roc_curve

from evaluation.bootstrap import Resamples
from evaluation.reports.judging import NORMAL_REPORT
from inference.models import Preference, ReportModel
from tests.evaluation.reports.conftest import BIG, CASES, NORMAL, outside_model


@pytest.mark.parametrize("decimals", [0, 6], ids=["ties", "no ties"])
def test_sensitivity_at_a_specificity_is_read_off_each_resamples_roc_curve(decimals):
    rng = np.random.default_rng(0)
    truth, resamples = rng.random(200) < 0.3, Resamples(np.arange(200) // 2, rng.uniform(1, 3, 200), count=5)
    scores = (truth + rng.normal(size=200)).round(decimals)
    curves = [roc_curve(truth, scores, sample_weight=resamples.study_weights(row))[:2] for row in range(6)]
    assert resamples.sensitivity(0.9, truth, scores) == pytest.approx([np.interp(0.1, *each) for each in curves])


def scoring_model(ward, name, separation, shift=0.0, **fields):
    """It states cardiomegaly where its preference is above 0."""
    studies, truth = ward.studies.order_by("pk"), np.array([case[0] == "present" for case in CASES])
    scores = dict(zip(studies, separation * truth + np.random.default_rng(0).normal(size=36) + shift, strict=True))
    model = outside_model(name, {study: BIG if score > 0 else NORMAL for study, score in scores.items()}, **fields)
    for study, score in scores.items():
        Preference.objects.create(model=model, study=study, scores={"cardiomegaly": score})
    return model


@pytest.mark.system
def test_a_moved_threshold_is_told_from_better_sight_and_set_against_guidance(ward, evaluate, researcher_client):
    start = scoring_model(ward, "start", 0.5, -1, method="sft")
    scoring_model(ward, "shifted", 0.5, 0.5, method="pu-dpo", parent=start)
    scoring_model(ward, "sharper", 9, -4, method="pu-dpo", parent=start)
    scoring_model(ward, "guided", 9, -4, method="guided", parent=start)
    result = evaluate(models=["sft", "start", "shifted", "sharper", "guided"])
    verdicts = {(each["model"], each["rival"]): each for each in result["equal_specificity"]}
    assert {pair: each["outcome"] for pair, each in verdicts.items()} == {
        ("shifted", "start"): "unsettled",
        ("shifted", "guided"): "worse",
        ("sharper", "start"): "better",
        ("sharper", "guided"): "unsettled",
    }
    before, after = (result["figures"][name]["cardiomegaly"] for name in ("start", "shifted"))
    assert after["sensitivity"]["low"] > before["sensitivity"]["high"]
    assert after["sensitivity_at_90"] == before["sensitivity_at_90"]
    assert result["roc"]["shifted"] == result["roc"]["start"] != result["roc"]["sft"] == {}

    page = researcher_client.get(f"/evaluations/{result['evaluation']}/thresholds/")
    for words in ("shifted is not shown to do more than move", "sharper did more than move", "shifted loses to guid"):
        assert words in result["summary"] and words in page.text
    assert [chart.description for chart in page.context["charts"]] == ["ROC: Cardiomegaly"]


def test_without_the_starts_scores_nothing_is_claimed_of_pu_dpo(ward, evaluate):
    ReportModel.objects.filter(name="pu-dpo").update(method="pu-dpo")
    assert "Whether pu-dpo did more than move the threshold of sft cannot be told" in evaluate()["summary"]


def test_a_constant_normal_report_is_the_floor_of_the_text_metrics(ward, evaluate, researcher_client):
    outside_model("blind", dict.fromkeys(ward.studies.all(), NORMAL_REPORT.text))
    result = evaluate(models=["sft", "blind"])
    floor, text = result["floor"], f"{NORMAL_REPORT.findings} {NORMAL_REPORT.impression}"
    expected = corpus_bleu([text] * 36, [[case[1] for case in CASES]]).score / 100
    assert floor["figures"]["text"]["bleu4"]["value"] == pytest.approx(expected) and expected > 0
    assert floor["differences"]["blind"]["text"]["rougeL"] == {"value": 0, "low": 0, "high": 0}
    page = researcher_client.get(f"/evaluations/{result['evaluation']}/text/").text
    assert "No figure here shows a difference between blind and a constant normal report." in page
