import pytest
from django.core.management import CommandError

from evaluation.calibration.suggestions import possibly_omitted
from studies.grants import grant
from studies.models import LabelSet, Study
from tests.archives import FINDINGS, make_archive, scored
from tests.factories import make_dataset, make_label_set, make_study, make_user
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


def test_a_missing_image_file_leaves_out_its_own_study(command, tiny_model):
    dataset = make_dataset()
    # A key of its own gives it pixels that no other test has left in the cache of features.
    make_study(dataset, "Clear.", split="validation", key="lost file").frontal_image.path.unlink()
    with pytest.raises(CommandError, match="No image of these studies can be read"):
        command("calibrate", tiny_model, "--dataset", dataset)

    sound = {make_study(dataset, "Clear.", split="validation").pk for _ in range(2)}
    command("label", "--dataset", dataset)
    for _ in range(2):  # The second time, the lost one is all that is left to score.
        notes = command("calibrate", tiny_model, "--dataset", dataset)["notes"]
        assert "its image cannot be read: study lost file." in " ".join(notes)
        assert set(tiny_model.preferences.values_list("study", flat=True)) == sound


def test_a_shared_backbones_calibration_is_not_replaced_from_another_dataset(command, client):
    theirs, model = make_archive()
    model.dataset = None
    model.save()
    own, user = make_dataset("own"), make_user("outsider", is_researcher=True, has_every_dataset=False)
    make_study(own, "Clear.", split="validation")
    grant(user, own)
    client.force_login(user)

    def is_refused():
        form = {"dataset": "own", "model": model.name, "findings": ["cardiomegaly"], "specificity": 0.9}
        response = client.post("/admin/launch/calibrate/", form)
        assert response.status_code == 302 or "a dataset that you were not given" in response.text
        return response.status_code != 302

    command("calibrate", model, "--dataset", theirs)
    assert is_refused()
    model.calibrations.update(dataset=own)
    assert not is_refused()
    theirs.activations.create(model=model)
    assert is_refused()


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
