"""Workers that are killed, frozen or stopped in the middle of a job."""

import signal
from contextlib import contextmanager

import pytest
from safetensors.numpy import load_file

from inference.models import ReportModel
from jobs import lifecycle
from jobs.inline import run_inline
from jobs.lifecycle import create_job
from jobs.models import Job, State, Worker
from studies.models import Dataset, Study
from tests import servers
from tests.factories import make_dataset
from tests.jobs import job_kinds as kinds
from tests.jobs.watching import child_of, ended, is_gone
from tests.system import work
from tests.system.breakpoints import Breakpoint
from tests.training.wards import labelled
from training.models import Pair, PairSet
from training.pairs.requests import PairsRequest


def kill_at(worker, breakpoint):
    child = breakpoint.reached()
    worker.kill()
    servers.wait_until(lambda: is_gone(child))


@contextmanager
def frozen_at(worker, breakpoint):
    """The worker together with its job, as on a paused virtual machine. Afterwards the job alone is woken."""
    child = breakpoint.reached()
    worker.send_signal(signal.SIGSTOP)
    child.suspend()
    breakpoint.release()
    try:
        yield
    finally:
        child.resume()
    servers.wait_until(lambda: is_gone(child))


def test_killed_during_an_import_every_study_is_there_once(start_worker, tmp_path):
    midway = Breakpoint("Importing files", 101)
    job = create_job(work.an_import(tmp_path))
    kill_at(start_worker(), midway)
    assert 0 < Study.objects.count() < work.STUDIES

    start_worker()
    assert (ended(job).state, ended(job).deaths) == (State.DONE, 1)
    work.assert_imported_once()


def test_killed_during_pair_building_the_pairs_are_those_of_an_undisturbed_job(start_worker, ward):
    def pairs():
        return sorted(Pair.objects.values_list("study", "subtype", "with_finding", "without_finding"))

    plan = PairsRequest(
        dataset=ward, from_reports=True, label_set=labelled(ward), subtypes=["cardiomegaly/mild"], pairs_per_subtype=12
    ).plan()
    run_inline(plan)
    undisturbed = pairs()
    PairSet.objects.all().delete()

    midway = Breakpoint("Making pairs", 1)
    job = create_job(plan)
    kill_at(start_worker(), midway)
    assert 0 < len(pairs()) < len(undisturbed)
    assert not PairSet.objects.get().complete

    start_worker()
    assert ended(job).state == State.DONE
    assert pairs() == undisturbed


def test_killed_and_then_frozen_during_training_the_model_is_that_of_an_undisturbed_run(start_worker, ward):
    plan = work.a_training(ward)
    undisturbed = run_inline(plan)

    early = Breakpoint("Training", 2)
    job = create_job(plan)
    kill_at(start_worker(), early)

    # When it wakes, the job is about to write step 6 into the files of its replacement, which is at step 7.
    later, second = Breakpoint("Training", 5), start_worker()
    with frozen_at(second, later):
        last = Breakpoint("Training", 7)
        start_worker()
        last.reached()
    second.send_signal(signal.SIGCONT)
    servers.wait_until(Worker.objects.filter(process__endswith=f":{second.pid}").exists)
    last.release()

    result = ended(job).result
    fit = job.stages.get(kind="fit")
    assert (fit.state, fit.attempt, fit.deaths) == (State.DONE, 3, 2)
    assert [line.text for line in fit.log.filter(text__startswith="Resuming").order_by("pk")] == [
        "Resuming after step 1.",
        "Resuming after step 4.",
    ]
    assert result["losses"] == pytest.approx(undisturbed["losses"], rel=1e-4)
    expected, got = (
        load_file(model.adapter_folder / "adapter_model.safetensors")
        for model in ReportModel.objects.exclude(adapter="").order_by("pk")
    )
    assert all(got[name] == pytest.approx(expected[name], abs=1e-4) for name in expected)


def test_a_frozen_workers_locks_do_not_hold_up_its_replacement(postgres, start_worker):
    dataset, holding_the_lock = make_dataset(), Breakpoint("Holding the lock", 0)
    first, job = start_worker(), create_job(kinds.add_a_mark.plan("Mark", dataset_id=dataset.pk))
    with frozen_at(first, holding_the_lock):
        start_worker()
        assert ended(job).state == State.DONE
    assert Dataset.objects.get().description == "x"


def test_a_job_delivered_twice_to_two_workers_runs_once_and_one_that_is_stopped_hands_it_on(start_worker, tmp_path):
    workers = {worker.pid: worker for worker in (start_worker(), start_worker())}
    job = create_job(kinds.wait_for_file.plan("Wait", path=str(tmp_path / "go")))
    lifecycle.announce(job)
    child = child_of(job)
    lifecycle.announce(job)
    # The idle worker takes messages in order, so once this is done it has seen both repeats.
    assert ended(create_job(kinds.square.plan("Square", number=2))).state == State.DONE
    assert Job.objects.get(pk=job.pk).attempt == 1

    busy = workers[child.ppid()]
    busy.terminate()
    assert busy.wait(60) == 0
    (tmp_path / "go").touch()
    assert (ended(job).state, ended(job).attempt, ended(job).deaths) == (State.DONE, 2, 0)


def test_a_job_that_keeps_crashing_fails_with_the_reason_on_its_page(start_worker, researcher, researcher_client):
    start_worker()
    job = ended(create_job(kinds.crash.plan("Crash"), user=researcher))
    assert (job.state, job.attempt) == (State.FAILED, 3)
    assert "killed by SIGKILL" in researcher_client.get(job.get_absolute_url()).text
