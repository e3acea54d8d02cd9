import json
import subprocess
import sys

from django.conf import settings

from inference.models import ReportModel
from jobs import lifecycle
from jobs.lifecycle import create_job
from jobs.models import State
from tests.jobs.watching import ended
from tests.system import work
from tests.system.breakpoints import Breakpoint
from tests.system.small_disk import small_disk

FULL = "The disk is full. Free some space, then try again: finished work is kept."


def test_a_training_that_fills_the_file_store_says_so_and_resumes_from_its_whole_checkpoint(start_worker, ward):
    with small_disk(settings.FILE_STORE / "runs", megabytes=32) as disk:
        before_a_checkpoint = Breakpoint("Training", 3)
        start_worker(prefix=disk.enter)
        job = create_job(work.a_training(ward))
        before_a_checkpoint.reached()
        disk.fill(leaving=16_000)
        before_a_checkpoint.release()
        assert (ended(job).state, ended(job).error) == (State.FAILED, FULL)
        assert not list(disk.from_outside.rglob(".partial-*"))
        assert not ReportModel.objects.exclude(adapter="").exists()

        disk.free()
        lifecycle.retry(job)
        assert len(ended(job).result["losses"]) == work.STEPS
    assert job.stages.get(kind="fit").log.filter(text="Resuming after step 1.").exists()


def test_a_command_whose_home_fills_up_says_so_and_goes_on_later(subprocess_environment, tmp_path):
    """The database is on that disk too, so not even the failure may be recorded."""
    source = work.write_studies(tmp_path / "source")
    with small_disk(tmp_path / "home", megabytes=32) as disk:
        embedded = {"OVERREAD_HOME": str(disk.folder), "DATABASE_URL": "", "REDIS_URL": ""}

        def run_import(path):
            command = [*disk.enter, sys.executable, "-m", "webapp", "import_studies", path, "--dataset=ward", "--json"]
            return subprocess.run(command, env=subprocess_environment | embedded, capture_output=True, text=True)

        assert json.loads(run_import(source / "1.dcm").stdout)["studies"] == 1
        for room in (0, 400_000):
            disk.fill(leaving=room)
            refused = run_import(source)
            assert (refused.returncode, refused.stderr) == (1, f"Error: {FULL}\n")
            disk.free()
        result = json.loads(run_import(source).stdout)
        assert (result["studies"], result["images"], result["skipped"]) == (work.STUDIES, work.STUDIES, [])
