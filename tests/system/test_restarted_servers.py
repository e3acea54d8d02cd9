"""Redis and Postgres go away under a running worker, and come back."""

import shutil
import subprocess
import sys

import httpx
import pytest
from django.db import connection

from jobs.lifecycle import create_job
from jobs.models import Job, State
from tests import servers
from tests.jobs import job_kinds as kinds
from tests.jobs.watching import child_of, ended
from tests.system import work
from tests.system.breakpoints import Breakpoint


def test_jobs_that_an_emptied_redis_forgot_or_never_heard_of_each_run_once(
    start_worker, subprocess_environment, tmp_path
):
    if not shutil.which("redis-server"):
        pytest.skip("needs a server: install Redis")
    port, source = servers.free_port(), work.write_studies(tmp_path)
    broker = {"REDIS_URL": f"redis://127.0.0.1:{port}/0"}

    def queue_the_import():
        """From a process of its own, since this one knows another broker."""
        command = [sys.executable, "-m", "webapp", "import_studies", source, "--dataset", "ward", "--queue"]
        subprocess.run(command, env=subprocess_environment | broker, check=True, timeout=120)
        return Job.objects.filter(parent=None).first()

    with servers.redis(port):
        start_worker(variables=broker)
        midway = Breakpoint("Importing files", 101)
        running = queue_the_import()
        midway.reached()
        forgotten = queue_the_import()
    unheard_of = queue_the_import()
    with servers.redis(port):
        midway.release()
        for job in map(ended, (running, forgotten, unheard_of)):
            assert (job.state, job.attempt) == (State.DONE, 1)
    work.assert_imported_once()


def test_an_import_and_the_site_go_on_after_postgres_crashed(postgres, start, start_worker, tmp_path):
    port = servers.free_port()
    start("web", "--bind", f"127.0.0.1:{port}")
    start_worker()
    midway = Breakpoint("Importing files", 101)
    job = create_job(work.an_import(tmp_path))
    midway.reached()
    servers.wait_until(lambda: servers.is_listening(port))

    def health():
        return httpx.get(f"http://127.0.0.1:{port}/health/", trust_env=False, timeout=60).status_code

    assert health() == 200
    postgres.crash()
    try:
        midway.release()
        assert health() == 503
    finally:
        connection.close()
        postgres.start()
    assert health() == 200
    assert ended(job).state == State.DONE
    work.assert_imported_once()


def test_a_job_that_does_not_need_postgres_while_it_is_away_keeps_its_process(postgres, start_worker, tmp_path):
    start_worker()
    job = create_job(kinds.wait_for_file.plan("Wait", path=str(tmp_path / "go")))
    child_of(job)
    postgres.crash()
    try:
        (tmp_path / "go").touch()
    finally:
        connection.close()
        postgres.start()
    assert (ended(job).state, ended(job).attempt) == (State.DONE, 1)
