import json
import subprocess
import sys

import pytest
from django.utils.html import escape

from inference.models import Draft, ReportModel, active_model
from jobs.models import Job, State
from studies.models import Dataset
from tests import servers
from tests.detectors import effusion_ward
from tests.hospital import run_jobs

FLAGS = ["pipeline", "--dataset", "ward", "--steps", "2"]


@pytest.mark.system
def test_killed_and_run_again_the_pipeline_goes_on_where_it_stopped(
    transactional_db, ward, tiny_backbone, subprocess_environment, researcher_client
):
    command = [sys.executable, "-m", "webapp", *FLAGS, "--backbone", tiny_backbone, "--json"]
    with servers.process(command, env=subprocess_environment):
        servers.wait_until(Job.objects.filter(kind="pairs", state=State.RUNNING).exists)
    sft = Job.objects.get(kind="fit")
    assert (sft.state, Job.objects.get(kind="pipeline").state) == (State.DONE, State.WAITING)

    result = json.loads(subprocess.check_output(command, env=subprocess_environment))
    trained = {role: f"ward-{role}" for role in ("sft", "dpo", "pu-dpo", "guided")}
    assert result["models"] == {"backbone": tiny_backbone.name, **trained}
    assert ReportModel.objects.get(name="ward-pu-dpo").parent.name == "ward-sft"
    assert Job.objects.values_list("attempt", "finished").get(pk=sft.pk) == (1, sft.finished)
    assert set(Job.objects.values_list("state", flat=True)) == {State.DONE}
    assert sorted(Draft.objects.values_list("study__split", flat=True)) == ["test"] * 30

    # Sixteen studies train no detector, and the comparison says what stood in for it.
    note = next(note for note in result["notes"] if "guidance is by preference" in note)
    assert escape(note) in researcher_client.get(result["url"]).text

    jobs = Job.objects.count()
    assert json.loads(subprocess.check_output(command, env=subprocess_environment)) == result
    assert Job.objects.count() == jobs

    table = subprocess.check_output(command[:-1], env=subprocess_environment, text=True)
    assert all(words in table for words in ("Specificity", "ward-pu-dpo", result["url"]))


@pytest.mark.system
def test_a_backbone_that_writes_reports_starts_preference_training_and_the_demo_gets_a_worklist(
    command, tiny_backbone_of, tiny_encoder, monkeypatch
):
    monkeypatch.setattr("inference.backbones.base.Backbone.max_response_tokens", 48)
    dataset = effusion_ward("odd/name", test=4)
    Dataset.objects.update(synthetic=True)
    backbone = tiny_backbone_of("medgemma")
    flags = ["--dataset", dataset.name, "--steps", 1, "--backbone", backbone, "--encoder", tiny_encoder]
    job = command("pipeline", *flags, "--queue")["job"]
    assert [each.error for each in run_jobs() if each.error] == []  # A worker runs it from the top after each stage.
    result = command("pipeline", *flags)
    assert result["job"] == job

    models = {role: ReportModel.objects.get(name=name) for role, name in result["models"].items()}
    assert [models[role].parent for role in ("sft", "dpo", "pu-dpo")] == [models["backbone"]] * 3
    guided = models["guided"]
    assert (guided.parent, guided.detector.name) == (models["pu-dpo"], result["detector"])
    assert active_model(dataset) == guided
    assert [review.draft.model for review in dataset.reviews.all()] == [guided] * 4
