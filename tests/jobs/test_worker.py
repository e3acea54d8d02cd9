"""A real Celery worker. What it does when things break is in tests/system."""

import sys

import pytest

from jobs import lifecycle
from jobs.models import State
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
