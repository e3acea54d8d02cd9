import json
import subprocess
import sys

import pytest
from django.utils.html import escape

from inference.models import Draft, ReportModel
from jobs.models import Job, State
from tests import servers

FLAGS = ["pipeline", "--dataset", "ward", "--steps", "2"]


@pytest.mark.system
def test_killed_and_run_again_the_pipeline_goes_on_where_it_stopped(
    transactional_db, ward, tiny_backbone, subprocess_environment, researcher_client
):
    command = [sys.executable, "-m", "webapp", *FLAGS, "--backbone", tiny_backbone, "--json"]
    with servers.process(command, env=subprocess_environment):
        servers.wait_until(Job.objects.filter(kind="pairs", state=State.RUNNING).exists, seconds=300)
    sft = Job.objects.get(kind="fit")
    assert (sft.state, Job.objects.get(kind="pipeline").state) == (State.DONE, State.WAITING)

    result = json.loads(subprocess.check_output(command, env=subprocess_environment))
    assert result["models"] == {"sft": "ward-sft", "pu-dpo": "ward-pu-dpo"}
    assert Job.objects.values_list("attempt", "finished").get(pk=sft.pk) == (1, sft.finished)
    assert set(Job.objects.values_list("state", flat=True)) == {State.DONE}
    assert sorted(Draft.objects.values_list("study__split", flat=True)) == ["test"] * 12

    # Sixteen studies support no estimate, and the comparison says what stood in for it.
    note = next(note for note in result["notes"] if "0.1" in note)
    assert note in ReportModel.objects.get(name="ward-pu-dpo").notes
    assert escape(note) in researcher_client.get(result["url"]).text

    jobs = Job.objects.count()
    assert json.loads(subprocess.check_output(command, env=subprocess_environment)) == result
    assert Job.objects.count() == jobs

    table = subprocess.check_output(command[:-1], env=subprocess_environment, text=True)
    assert all(words in table for words in ("Specificity", "ward-pu-dpo", result["url"]))
