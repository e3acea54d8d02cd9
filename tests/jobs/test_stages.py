import re
from types import SimpleNamespace

import pytest

from errors import UserError
from jobs import lifecycle
from jobs.inline import JobInCommand, run_inline
from jobs.kinds import execute
from jobs.models import Job
from jobs.running import RunningJob
from tests.hospital import run_jobs
from tests.jobs import job_kinds as kinds

pytestmark = pytest.mark.django_db
PLAN = kinds.sum_of_squares.plan("Sum", numbers=[2, 3])


@pytest.fixture(autouse=True)
def forget_calls():
    kinds.calls.clear()
    kinds.broken.clear()


def test_each_stage_runs_once_and_hands_up_its_result_and_notes():
    result = run_inline(PLAN)
    assert result["square"] == 169
    assert kinds.calls == [2, 3, 13]
    assert result["notes"] == ["Squared 2.", "Squared 3.", "Squared 13."]


def test_a_failed_stage_fails_the_job_with_its_reason_and_a_second_run_repeats_only_that_stage():
    kinds.broken.add(3)
    with pytest.raises(UserError, match="3 is broken"):
        run_inline(PLAN)
    kinds.broken.clear()
    assert run_inline(PLAN)["square"] == 169
    assert kinds.calls == [2, 3, 3, 13]


def test_a_stage_is_found_again_whatever_it_was_called():
    kinds.broken.add(3)
    with pytest.raises(UserError):
        run_inline(PLAN)
    Job.objects.update(title="In an earlier release's words")
    kinds.broken.clear()
    run_inline(PLAN)
    assert kinds.calls == [2, 3, 3, 13]


def test_a_job_whose_stage_is_cancelled_is_cancelled_and_has_not_failed():
    job = lifecycle.create_job(PLAN)
    execute(RunningJob(lifecycle.claim(job.pk)))
    lifecycle.cancel(job.stages.first())
    run_jobs()
    job.refresh_from_db()
    assert (job.state, job.error, job.can_retry) == ("cancelled", "", True)


def test_off_a_terminal_a_long_job_prints_a_line_now_and_then(capsys, monkeypatch):
    clock = iter(range(0, 10**6, 20))
    monkeypatch.setattr("jobs.inline.time", SimpleNamespace(monotonic=lambda: next(clock)))
    job = JobInCommand(lifecycle.claim(lifecycle.create_job(PLAN).pk))
    job.bar.mininterval = 0
    for done in range(1, 10):
        job.progress("Adding", done, 9)
    lines = capsys.readouterr().err.split("\n")
    assert 2 < len(lines) < 9 and all(re.fullmatch(r"(Sum: Adding: \d of 9)?", line) for line in lines)


def test_an_unexpected_error_is_one_line_with_its_traceback_in_the_log():
    with pytest.raises(UserError, match=r"^ZeroDivisionError: division by zero"):
        run_inline(kinds.divide.plan("Divide", by=0))
    assert "Traceback" in Job.objects.get().log.get().text
