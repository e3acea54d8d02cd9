"""`overread serve`, which is what a bare `./run` starts."""

import signal
import subprocess
from dataclasses import replace

import psutil

from jobs.lifecycle import create_job
from jobs.models import Job, Routine, State
from tests import servers
from tests.jobs import job_kinds as kinds
from tests.jobs.watching import child_of, ended
from tests.system.visitor import Visitor, greeted_by


def test_drafts_never_wait_a_job_that_kills_its_worker_is_given_up_and_ctrl_c_stops_everything(start, tmp_path):
    serve = start("serve", "--port", servers.free_port(), stdout=subprocess.PIPE, text=True)
    try:
        address, password = greeted_by(serve)
        endless = kinds.wait_for_file.plan("Wait", path=str(tmp_path / "never"))
        long_jobs = [create_job(replace(endless, queue=queue)) for queue in ("cpu", "gpu")]
        for job in long_jobs:
            child_of(job)

        killer = ended(create_job(replace(kinds.kill_worker.plan("Kill the worker"), queue="drafts")))
        assert (killer.state, killer.attempt) == (State.FAILED, 3)
        with Visitor(address) as admin:
            admin.sign_in("admin", password)
            assert "Stopped after 3 tries: its worker stopped" in admin.get(killer.get_absolute_url()).text
        assert ended(create_job(replace(kinds.square.plan("Square", number=3), queue="drafts"))).result == {"square": 9}

        assert Routine.objects.exclude(last_run=None).exists()
        assert not Routine.objects.exclude(error="").exists()
        started = psutil.Process(serve.pid).children(recursive=True)
    finally:
        serve.send_signal(signal.SIGINT)
        status = serve.wait(60)
    assert status == 0
    assert len(started) >= 7
    assert psutil.wait_procs(started, timeout=30)[1] == []
    left = Job.objects.filter(pk__in=[job.pk for job in long_jobs])
    assert list(left.values_list("state", "attempt", "deaths")) == [(State.QUEUED, 1, 0)] * 2
