from unittest.mock import patch

import pytest
from django.core.management import CommandError
from django.utils.timezone import now

from errors import UserError
from inference.backbones.smolvlm import SmolVLM
from inference.models import ReportModel
from jobs.models import Job, Queue, Worker
from studies.models import Blinding
from tests.factories import make_dataset, make_label_set
from workflows.experiment import arms
from workflows.experiment.models import Experiment

BRIEF = ("--sft-steps", 1, "--steps", 1, "--batch", 4)
ON_THE_WARD = ("experiment", "--dataset", "ward", "--finding", "cardiomegaly")


@pytest.fixture
def trained(ward, monkeypatch):
    """The recipe and the examples of each training, by the name of its folder."""
    monkeypatch.setattr(SmolVLM, "max_response_tokens", 16)
    seen, train = {}, arms.train_folder

    def noting(job, folder, processes):
        seen[folder.path.name] = (folder.recipe(), list(folder.examples("train")))
        train(job, folder, processes)

    monkeypatch.setattr(arms, "train_folder", noting)
    return seen


@pytest.mark.system
def test_a_failed_experiment_resumes_and_shows_its_figures(command, trained, researcher_client, tmp_path):
    flags = (*ON_THE_WARD, "--rates", 0, 0.3, "--seeds", 1, *BRIEF, "--export", tmp_path)
    broken = patch.object(arms.TrialRunner, "run_arm", side_effect=UserError("The card fell out."))
    with broken, pytest.raises(CommandError, match="The card fell out"):
        command(*flags)
    experiment = Experiment.objects.get()
    assert "The card fell out" in researcher_client.get(experiment.get_absolute_url()).text

    rows = command(*flags)

    assert [(row["method"], row["rate"]) for row in rows] == [("dpo", 0), ("pu-dpo", 0), ("dpo", 0.3), ("pu-dpo", 0.3)]
    assert all(row[name].keys() == {"value", "low", "high"} for row in rows for name in ("f1", "specificity", "ece"))
    assert Job.objects.get(title="Starting model, seed 0").attempt == 1
    (_, reports), (_, clean), (dpo, pairs), (pu_dpo, same_pairs) = trained.values()
    removed = {a.digest for a, b in zip(clean, pairs, strict=True) if a.labeled and not b.labeled}
    assert (len(clean), sum(pair.labeled for pair in clean), len(removed)) == (14, 7, 2)
    assert {each.responses[0] for each in reports if each.digest in removed} == {"Findings: No cardiomegaly."}
    assert (pairs, dpo.settings) == (same_pairs, pu_dpo.settings)
    assert pu_dpo.hidden_rates == {"cardiomegaly": {"": pytest.approx(2 / 9)}}

    page = researcher_client.get(experiment.get_absolute_url()).text
    assert all(text in page for text in ("Paired difference from DPO", "Preference AUC", "Brier", "Is DPO here"))
    assert len(list(tmp_path.glob("*.svg"))) == 2
    assert not experiment.folder.work.exists()
    assert command(*flags) == rows

    Blinding.objects.create(
        user_id=researcher_client.session["_auth_user_id"], study=experiment.dataset.studies.first()
    )
    assert researcher_client.get(experiment.get_absolute_url()).status_code == 403


@pytest.mark.system
def test_real_omissions_take_each_folds_hidden_rate_from_its_training_patients(
    command, ward, trained, researcher_client
):
    studies = list(ward.studies.order_by("pk"))
    truth = {study: {"cardiomegaly": "present" if index % 2 else "absent"} for index, study in enumerate(studies)}
    make_label_set(ward, "readers", "image", truth)
    omitted = {study.frontal_image.digest for study in (studies[9], studies[19])}

    (row,) = command(*ON_THE_WARD, "--reference", "readers", "--folds", 2, "--seeds", 1, "--methods", "pu-dpo", *BRIEF)

    folds = [(recipe, pairs) for recipe, pairs in trained.values() if recipe.method == "pu-dpo"]
    assert not {pair.digest for pair in folds[0][1]} & {pair.digest for pair in folds[1][1]}
    for recipe, pairs in folds:
        unlabeled = [pair.digest in omitted for pair in pairs if not pair.labeled]
        assert recipe.hidden_rates["cardiomegaly"][""] == pytest.approx(sum(unlabeled) / len(unlabeled))
    assert (row["drafts"], row["overread"]["random"]["value"]) == (26, pytest.approx(2 / 26))
    assert "Real omissions" in researcher_client.get(Experiment.objects.get().get_absolute_url()).text


def test_on_the_demo_it_is_judged_on_fresh_phantoms(command, trained):
    command("demo", "--studies", 3)
    sizes = ("--studies", 4, "--test-studies", 4, "--seeds", 1, "--sft-steps", 0, "--steps", 1, "--batch", 2)
    flags = ("--dataset", "demo", "--finding", "atelectasis", "--rates", 0.5, "--methods", "balanced-dpo")
    command("experiment", *flags, *sizes)
    experiment = Experiment.objects.get()
    assert (experiment.method["test"], experiment.method["positive"], experiment.dataset.studies.count()) == (4, 2, 3)
    assert "4 drawn from a fresh seed" in experiment.job.notes[0]
    assert [recipe.settings.natural_batches for recipe, _ in trained.values()] == [False]


def test_mistakes_are_named_before_any_job_exists(command, ward, tiny_model):
    seen = ReportModel.objects.create(name="seen", backbone=tiny_model.backbone, adapter="x", dataset=ward)
    seen.fitted_patients.add(ward.patients.first())
    ungraded = {study: {"cardiomegaly": ["present", "absent"][study.pk % 2]} for study in ward.studies.all()}
    make_label_set(ward, "ungraded", "image", ungraded)
    make_dataset("empty")
    mistakes = {
        ("--rates", 30): "Write 30% as 0.3",
        ("--rates", "nan"): "outside",
        ("--seeds", 0): "cannot have 0 seeds",
        ("--rates", 0, "--priors", 0.6): "A sweep needs omissions",
        ("--finding", "cardiomegaly/mild"): "no finding that a report can omit",
        ("--from", "seen"): "has seen the mentions",
        ("--reference", "ungraded", "--rates", 0.3): "Leave out the rates",
        ("--labels", "ungraded", "--mild"): "does not tell mild",
        ("--labels", "ungraded", "--finding", "edema"): "too few studies to train on",
        ("--dataset", "empty"): "neither reports nor labels",
    }
    for flags, cause in mistakes.items():
        with pytest.raises(CommandError, match=cause):
            command(*ON_THE_WARD, *flags)
    assert not Job.objects.exists()


def test_the_admin_launches_it_with_its_sweeps(ward, researcher_client):
    Worker.objects.create(process="worker", queues=[Queue.CPU, Queue.GPU], heartbeat=now())
    form = {"dataset": "ward", "finding": "cardiomegaly", "methods": ["dpo", "pu-sft"], "seeds": 2, "folds": 1}
    form |= {"split": "test", "preset": "machine", "priors": "0.6", "mild": "on"}
    assert researcher_client.post("/admin/launch/experiment/", form | {"rates": "0, a fifth"}).status_code == 422
    assert researcher_client.post("/admin/launch/experiment/", form | {"rates": "0, 0.2"}).status_code == 302
    assert [str(arm) for arm in Experiment(job=Job.objects.get()).design.arms()] == [
        "DPO, 0% omitted",
        "PU-SFT, 0% omitted",
        "DPO, 20% omitted",
        "PU-SFT, 20% omitted",
        "PU-DPO, α = 0.6, 20% omitted",
        "DPO, 20% omitted, mostly mild",
        "PU-SFT, 20% omitted, mostly mild",
    ]
