import pytest
from django.core.management import CommandError

from evaluation.omitted.suggestions import possibly_omitted
from studies.models import LabelSet, Study
from tests.archives import FINDINGS, make_archive, scored
from tests.factories import make_dataset, make_label_set, make_study
from tests.hospital import run_jobs


def suggested(model, study, text="Findings: The lungs are clear."):
    return [each.finding for each in possibly_omitted(model, study, text)]


def test_only_a_skilled_finding_above_its_threshold_and_unstated_is_suggested(command, researcher_client):
    dataset, model = make_archive()
    # A specificity of 0.9 lets the two highest of the 20 normal hearts pass, 18 and 19.
    below, above = (scored(model, make_study(dataset, split="test"), heart, effusion=99) for heart in (17.0, 18.0))
    assert suggested(model, above) == []

    result = command("calibrate", model, "--dataset", dataset)["calibrations"]

    assert (suggested(model, below), suggested(model, above)) == ([], ["cardiomegaly"])
    assert suggested(model, above, "Findings: No cardiomegaly.") == ["cardiomegaly"]
    assert suggested(model, above, "Findings: Possible cardiomegaly.") == []
    heart = result["cardiomegaly"]
    assert heart["auc"]["value"] == pytest.approx(1 - 12.5 / 400)
    assert (heart["sensitivity"]["value"], heart["omission_rate"]) == pytest.approx((17 / 20, 0.5))
    assert heart["reference"].startswith("truth")
    assert "not shown to be above 0.5" in result["pleural_effusion"]["doubt"]
    assert "fewer than 10" in result["atelectasis"]["doubt"]
    assert "for a specificity of 0.9" in researcher_client.get(model.get_absolute_url()).text

    form = {"dataset": dataset.name, "model": model.name, "findings": ["cardiomegaly"], "specificity": 0.99}
    researcher_client.post("/admin/launch/calibrate/", form)
    run_jobs()
    assert suggested(model, above) == []


def test_neither_other_splits_nor_unfair_references_reach_a_calibration(command):
    dataset, model = make_archive()
    before = command("calibrate", model, "--dataset", dataset)["calibrations"]
    truth = LabelSet.objects.get(name="truth")
    for split in ("train", "test"):
        truth.rows.create(study=scored(model, make_study(dataset, split=split), 99.0), labels={})
    everything = {study: {"cardiomegaly": "present"} if study.pk % 2 else {} for study in Study.objects.all()}
    for mark in ("draft_in_view", "chosen_sample"):
        make_label_set(dataset, f"truth {mark}", "image", everything, FINDINGS, for_hidden_rates=False, **{mark: True})

    assert command("calibrate", model, "--dataset", dataset)["calibrations"] == before
    with pytest.raises(CommandError, match="no independent reference"):
        command("calibrate", model, "--dataset", dataset, "--reference", "truth draft_in_view")

    truth.delete()
    by_reports = command("calibrate", model, "--dataset", dataset)
    assert by_reports["calibrations"]["cardiomegaly"]["positives"] == 10
    assert "run low" in by_reports["notes"][-1]
    assert possibly_omitted(model, Study.objects.get(key="v38"), "Clear.")[0].against_reports


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--specificity", "90"], "Write 90% as 0.9"),
        (["--specificity", "nan"], "outside"),
        (["--findings", "no_finding"], "nothing that a report can omit"),
    ],
)
def test_mistakes_are_refused(command, tiny_model, flags, cause):
    make_study(make_dataset(), "Clear.", split="validation")

    with pytest.raises(CommandError, match=cause):
        command("calibrate", tiny_model, "--dataset", "ward", *flags)
