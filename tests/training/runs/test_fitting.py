import os
import signal
import sys

import psutil
import pytest

from errors import UserError
from tests import servers
from tests.training.trainer.folders import Watcher, make_folder
from training.methods import TrainingMethod
from training.runs import fitting
from training.trainer.folder import RunFolder

TRAIN_IN_TWO_PROCESSES = """
import sys, django
django.setup()
from pathlib import Path
from unittest.mock import Mock
from training.runs.fitting import RunFolder, train_folder
train_folder(Mock(), RunFolder(Path(sys.argv[1])), 2)
"""


@pytest.mark.system
def test_no_training_process_outlives_a_job_that_its_worker_kills(tmp_path, tiny_backbone, subprocess_environment):
    folder = make_folder(tmp_path / "run", tiny_backbone, TrainingMethod.SFT, steps=20_000)
    command = [sys.executable, "-c", TRAIN_IN_TWO_PROCESSES, str(folder.path)]
    environment = subprocess_environment | {"CUDA_VISIBLE_DEVICES": ""}
    with servers.process(command, env=environment, start_new_session=True) as job:
        try:
            servers.wait_until(folder.metrics)
            started = psutil.Process(job.pid).children(recursive=True)
        finally:
            os.killpg(job.pid, signal.SIGKILL)
    survivors = [each for each in psutil.wait_procs(started, timeout=5)[1] if each.status() != psutil.STATUS_ZOMBIE]
    for survivor in survivors:
        survivor.kill()
    assert len(started) >= 3
    assert survivors == []


def test_a_run_cannot_have_more_gpus_than_its_machine(tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "local_gpus", lambda: ["0"])
    with pytest.raises(UserError, match="asks for 2 GPUs and this machine has 1"):
        fitting.train_folder(Watcher(), RunFolder(tmp_path), 2)
