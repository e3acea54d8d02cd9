import pytest

from errors import UserError
from jobs import lifecycle, running
from jobs.inline import run_inline
from jobs.kinds import execute
from jobs.models import Job, State
from jobs.running import ClaimLost, RunningJob
from storage.disk_cache import DiskCache, cache_key
from tests.jobs import job_kinds as kinds

pytestmark = pytest.mark.django_db
PLAN = kinds.square.plan("Square", number=2)


def test_a_job_delivered_twice_is_claimed_once():
    job = lifecycle.create_job(PLAN)
    assert lifecycle.claim(job.pk)
    assert lifecycle.claim(job.pk) is None


def test_a_replaced_claim_can_neither_report_nor_finish():
    late = lifecycle.claim(lifecycle.create_job(PLAN).pk)
    lifecycle.requeue(lifecycle.held(late))
    lifecycle.claim(late.pk)
    with pytest.raises(ClaimLost):
        RunningJob(late).progress("Squaring")
    lifecycle.succeed(late, {"square": 5})
    assert Job.objects.values_list("state", "result").get() == (State.RUNNING, {})


def test_a_command_does_not_take_over_work_that_is_running():
    lifecycle.claim(lifecycle.create_job(PLAN).pk)
    with pytest.raises(UserError, match="already running"):
        run_inline(PLAN)


def test_the_page_shows_progress_and_the_time_left(researcher, researcher_client, monkeypatch):
    job = RunningJob(lifecycle.claim(lifecycle.create_job(PLAN, user=researcher).pk))
    with monkeypatch.context() as patch:
        for seconds, done in ((0, 0), (100, 10)):
            patch.setattr(running.time, "monotonic", lambda seconds=seconds: seconds)
            job.progress("Counting", done, 70)
    page = " ".join(researcher_client.get(job.row.get_absolute_url(), HTTP_HX_REQUEST="true").text.split())
    assert "Counting, 10 of 70 · about 10 min left" in page
    assert "<html" not in page


def test_a_job_with_stages_shows_the_progress_of_the_one_that_runs(researcher, researcher_client):
    job = lifecycle.claim(lifecycle.create_job(kinds.sum_of_squares.plan("Sum", numbers=[2]), user=researcher).pk)
    execute(RunningJob(job))
    RunningJob(lifecycle.claim(job.stages.get().pk)).progress("Squaring", 1, 4)
    assert "Square 2 · Squaring, 1 of 4" in " ".join(researcher_client.get("/jobs/").text.split())


def test_a_queued_job_says_when_no_worker_will_take_it(researcher, researcher_client):
    assert (
        "No worker takes jobs"
        in researcher_client.get(lifecycle.create_job(PLAN, user=researcher).get_absolute_url()).text
    )


def test_the_disk_cache_stays_within_its_limit_and_keeps_what_is_used(tmp_path):
    cache = DiskCache(tmp_path, most_bytes=10_000)
    for number in range(60):
        cache.put(cache_key(number), bytes(1000))
        assert cache.get(cache_key(0))
    assert sum(path.stat().st_size for path in tmp_path.glob("*/*")) <= 10_000
