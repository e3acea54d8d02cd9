"""A real Celery worker. What it does when things break is in tests/system."""

import sys
from contextlib import ExitStack

import pytest

from jobs import lifecycle
from jobs.models import Job, State
from tests import servers
from tests.jobs import job_kinds as kinds
from tests.jobs.watching import child_of, ended, is_gone


@pytest.mark.django_db(transaction=True)
@pytest.mark.system
def test_cancel_ends_the_process_and_retry_finishes_the_job(
    subprocess_environment, researcher, researcher_client, tmp_path
):
    environment = subprocess_environment | {"DJANGO_SETTINGS_MODULE": "tests.jobs.worker_settings"}
    with servers.process([sys.executable, "-m", "webapp", "worker"], env=environment):
        job = lifecycle.create_job(kinds.wait_for_file.plan("Wait", path=str(tmp_path / "go")), user=researcher)
        child = child_of(job)
        researcher_client.post(f"/jobs/{job.pk}/cancel/")
        servers.wait_until(lambda: is_gone(child))
        assert ended(job).state == State.CANCELLED
        (tmp_path / "go").touch()
        researcher_client.post(f"/jobs/{job.pk}/retry/")
        assert ended(job).state == State.DONE
    assert "The file came." in researcher_client.get(job.get_absolute_url()).text


@pytest.mark.django_db(transaction=True)
@pytest.mark.system
def test_workers_lease_their_cards_and_drafting_stays_loaded_and_never_waits(subprocess_environment, command, tmp_path):
    environment = subprocess_environment | {"DJANGO_SETTINGS_MODULE": "tests.jobs.worker_settings"}
    start = [sys.executable, "-m", "webapp", "worker", "--gpus", "GPU-a", "GPU-b", "--queues"]
    with ExitStack() as workers:
        for queue in ("gpu", "gpu", "gpu", "drafts"):
            workers.enter_context(servers.process([*start, queue], env=environment))
        trainings = [lifecycle.create_job(kinds.hold_a_card.plan("Train", path=str(tmp_path / "go"))) for _ in range(3)]
        servers.wait_until(lambda: Job.objects.exclude(notes=[]).count() == 2)
        servers.wait_until(Job.objects.filter(activity="Waiting for a free card").exists)
        assert sorted(job.notes for job in Job.objects.all()) == [[], ["GPU-a"], ["GPU-b"]]

        first, second = (ended(lifecycle.create_job(kinds.load_once.plan("Draft"))) for _ in range(2))
        assert first.result == second.result == {"loaded_by": first.pk, "card": "GPU-b"}

        (tmp_path / "go").touch()
        assert [ended(job).state for job in trainings] == [State.DONE] * 3
        (found,) = [check for check in command("doctor")["checks"] if check["name"] == "GPU"]
        assert found["status"] == "failed" and "The worker " in found["message"] and "CUDA" in found["message"]
