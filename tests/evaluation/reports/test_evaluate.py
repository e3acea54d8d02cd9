import numpy as np
import pytest
from django.core.management import CommandError, call_command

from evaluation.models import Evaluation, Judgement
from evaluation.reports.choices import ChoicesForm, reference_key
from evaluation.reports.evidence import Evidence
from evaluation.reports.results import Results
from inference.models import Draft, ReportModel
from studies.labelers.rules import RuleLabeler
from studies.models import Report
from tests.evaluation.reports.conftest import BIG, NORMAL, outside_model
from tests.factories import make_dataset, make_label_set, make_study


def heart(result, model, metric):
    return result["figures"][model]["cardiomegaly"][metric]


def test_models_are_judged_against_the_truth_where_there_is_one(ward, evaluate):
    result = evaluate()
    assert result["reference"] == "truth"
    expected = {"sensitivity": 5 / 6, "specificity": 2 / 3, "f1": 5 / 6, "omission_recovery": 3 / 4, "auc": 3 / 4}
    assert {metric: heart(result, "pu-dpo", metric)["value"] for metric in expected} == pytest.approx(expected)
    difference = result["differences"]["pu-dpo"]["cardiomegaly"]["sensitivity"]
    assert 0 < difference["low"] < difference["value"] == pytest.approx(4 / 6)
    assert result["summary"].startswith("Against truth (image labels), pu-dpo is better than sft.")
    assert "pu-dpo: The hidden rate is a default." in result["notes"]


def test_the_reports_count_recovered_findings_as_errors(ward, evaluate):
    result = evaluate("--reference", "reports")
    assert heart(result, "pu-dpo", "specificity")["value"] == pytest.approx(3 / 7)
    assert result["figures"]["sft"]["cardiomegaly/mild"]["sensitivity"]["value"] == 1 / 2
    stated_only = evaluate("--reference", "reports", "--unmentioned", "exclude")
    assert heart(stated_only, "pu-dpo", "specificity")["value"] == 1 / 2


def test_what_cannot_be_computed_is_undefined_with_its_reason(ward, evaluate):
    outside_model("mute", dict.fromkeys(ward.studies.all(), ""))
    result = evaluate(models=["sft", "mute"])
    figures = result["figures"]
    reasons = {
        "no positives": [figures["sft"]["atelectasis"]["f1"]],
        "not in the reference": [figures["sft"]["edema"]["specificity"]],
        "no preferences": [heart(result, "sft", "auc")],
    }
    for reason, estimates in reasons.items():
        assert all(each == {"value": None, "low": None, "high": None, "reason": reason} for each in estimates)
    assert [heart(result, model, "omissions")["value"] for model in ("sft", "mute")] == pytest.approx([4 / 6, 1])
    assert any("mute's draft is empty or missing for 36 of 36" in note for note in result["notes"])


def test_one_model_and_a_reference_that_shares_no_study(ward, evaluate):
    make_label_set(ward, "readers", "image", {make_study(ward, image=False): {"cardiomegaly": "present"}})
    result = evaluate("--reference", "readers", models=["sft"])
    assert heart(result, "sft", "f1")["reason"] == "the reference shares no study with the evaluation"
    assert "one model only" in result["summary"]
    assert "36 of 36 studies are missing from readers (image labels), and are left out." in result["notes"]


def test_a_stratified_reference_is_weighted_back(ward, evaluate):
    reported = ward.studies.filter(report__findings=BIG)
    ward.label_sets.get().rows.filter(study__in=reported).update(stratum="stated", weight=4)
    assert heart(evaluate(), "sft", "sensitivity")["value"] == pytest.approx(4 / (8 + 4))


def test_a_section_is_judged_apart_from_the_other(ward, evaluate):
    Draft.objects.filter(model__name="sft").update(findings=NORMAL, impression=BIG)
    sensitivities = [heart(evaluate("--section", name), "sft", "sensitivity") for name in ("findings", "impression")]
    assert [each["value"] for each in sensitivities] == [0, 1]


def test_a_subset_is_said_to_be_one(ward, evaluate):
    assert "The figures rest on a subset: 10 of the 36 studies of the test split." in evaluate("--limit", 10)["notes"]


def test_evaluating_again_judges_only_the_texts_that_changed(ward, evaluate, monkeypatch):
    first, rows, read = evaluate(), Judgement.objects.count(), []
    label = RuleLabeler.label
    monkeypatch.setattr(RuleLabeler, "label", lambda self, texts: read.extend(texts) or label(self, texts))
    Report.objects.filter(study__key="s1").update(text="Edema.", findings="Edema.")
    assert evaluate()["evaluation"] == first["evaluation"]
    assert (read, Judgement.objects.count()) == (["Edema."], rows)


def test_a_report_in_another_language_is_no_reference_and_a_draft_in_one_states_nothing(ward, evaluate):
    german = "Das Herz ist deutlich vergrößert."
    Report.objects.exclude(findings=BIG).update(text=german, findings=german, impression="")
    Draft.objects.filter(model__name="sft").update(findings=german, impression="")
    result = evaluate("--reference", "reports")
    assert heart(result, "pu-dpo", "specificity")["value"] is None
    assert heart(result, "sft", "sensitivity")["value"] == 0


def test_labels_of_reports_serve_where_there_is_no_text(db, evaluate):
    dataset = make_dataset("mined")
    studies = [make_study(dataset, split="test", image=False) for _ in range(2)]
    make_label_set(dataset, "mined", "report", dict(zip(studies, [{"cardiomegaly": "present"}, {}], strict=True)))
    make_label_set(dataset, "readers", "image", {study: {"cardiomegaly": "present"} for study in studies})
    outside_model("sft", dict.fromkeys(studies, BIG))
    assert evaluate(dataset="mined", models=["sft"])["reference"] == "mined"
    result = evaluate("--reference", "readers", dataset="mined", models=["sft"])
    assert heart(result, "sft", "omission_recovery")["value"] == 1
    assert result["figures"]["sft"]["text"]["bleu1"]["reason"] == "no study has both a draft and a report"


def test_the_command_prints_subgroups_and_exports_everything(ward, tmp_path, capsys):
    options = {"models": ["sft", "pu-dpo"], "no_learned_scorers": True, "by": "sex", "export": tmp_path}
    call_command("evaluate", "--dataset", "ward", **options)
    printed = capsys.readouterr().out
    assert "Reference: truth (image labels)" in printed and "\nfemale  sft" in printed
    assert r"Cardiomegaly & sft & 0.167 {[}" in (tmp_path / "targets.tex").read_text()
    assert (tmp_path / "reliability-cardiomegaly.svg").read_text().startswith("<?xml")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--split", "train"], "has no study in the split “train”"),
        (["--reference", "gold"], "no label set 'gold'. Choose from truth"),
        (["--by", "height"], "no attribute 'height'. Choose from sex"),
        (["--limit", "0"], "at least 1"),
    ],
)
def test_mistakes_are_named(ward, evaluate, arguments, message):
    with pytest.raises(CommandError, match=message):
        evaluate(*arguments)


def test_a_model_without_drafts_for_the_split_is_named(ward, evaluate):
    ReportModel.objects.create(name="other")
    with pytest.raises(CommandError, match="other has no draft for these studies"):
        evaluate(models=["other"])


def test_a_bare_backbone_writes_its_drafts_once(tiny_model, evaluate):
    dataset = make_dataset()
    for report in (BIG, NORMAL):
        make_study(dataset, report, split="test")
    make_study(dataset, BIG, split="test", image=False)
    result = evaluate(models=[tiny_model.backbone])
    assert result["coverage"].startswith("2 of the 3 studies of the test split")
    scores = [each.scores["cardiomegaly"] for each in tiny_model.preferences.order_by("study")]
    assert heart(result, tiny_model.name, "auc")["value"] == (np.sign(scores[0] - scores[1]) + 1) / 2
    written = list(Draft.objects.values_list("pk", flat=True))
    evaluate("--section", "findings", models=[tiny_model.name])
    assert list(Draft.objects.values_list("pk", flat=True)) == written and len(written) == 2


def test_a_finding_added_later_is_undefined_until_the_drafts_are_read_for_it(ward, evaluate, command):
    studies = list(ward.studies.all())
    outside_model("seer", {study: BIG + " Macrocalcification." * (n < 9) for n, study in enumerate(studies)})
    before = evaluate("--reference", "reports", models=["seer"])
    command("finding", "--new", "Macrocalcification")
    seen = {study: {"macrocalcification": "present" if n < 12 else "absent"} for n, study in enumerate(studies)}
    read = make_label_set(ward, "read", "image", seen, findings=["macrocalcification"])

    evaluation = Evaluation.objects.get()
    old = Results(Evidence(evaluation, ChoicesForm(evaluation, {"reference": reference_key(read)}).choices()))
    assert old.detection.estimates[0]["macrocalcification", "omissions"].reason == "the drafts were not read for it"

    figures = evaluate("--reference", "read", models=["seer"])["figures"]["seer"]
    assert figures["macrocalcification"]["sensitivity"]["value"] == 9 / 12
    after = evaluate("--reference", "reports", models=["seer"])["figures"]["seer"]
    assert after["micro_14"] == before["figures"]["seer"]["micro_14"]
