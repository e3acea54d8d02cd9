"""Runs whose image features outgrow the cache, and runs on several machines."""

import subprocess
import sys
from contextlib import ExitStack

import pytest
import torch
from safetensors.torch import load_file

from storage.disk_cache import DiskCache
from tests import servers
from tests.training.trainer.folders import Watcher, make_folder, trainer_for
from training.methods import TrainingMethod
from training.trainer import room
from training.trainer.loop import Trainer


def weights_in(folder):
    return load_file(folder.adapter / "adapter_model.safetensors")


@pytest.mark.parametrize(("free", "encodings"), [(2**50, 8), (0, 8 * 3)])
def test_images_are_encoded_once_if_the_disk_allows_and_else_once_an_epoch(
    tiny_backbone, tmp_path, monkeypatch, free, encodings
):
    plain, cramped = (make_folder(tmp_path / name, tiny_backbone, TrainingMethod.PU_DPO, batch=8) for name in "ab")
    trainer_for(plain).run()
    monkeypatch.setattr(room, "free_bytes", lambda cache: free)
    trainer, encoded = Trainer(cramped, DiskCache(tmp_path / "small", 100), Watcher()), []
    encode = trainer.backbone.encode_all
    trainer.backbone.encode_all = lambda images: encoded.extend(images) or encode(images)

    trainer.run()

    assert len(encoded) == 1 + encodings  # The first tells how large they are.
    torch.testing.assert_close(weights_in(cramped), weights_in(plain), atol=1e-4, rtol=0)
    assert not list((tmp_path / "small/runs").glob("*"))


@pytest.mark.system
def test_two_machines_train_the_weights_of_one_and_tell_the_tracker(tiny_backbone, tmp_path, subprocess_environment):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    alone, shared = (make_folder(tmp_path / name, tiny_backbone, TrainingMethod.PU_DPO) for name in "ab")
    trainer_for(alone).run()
    launch = [
        sys.executable,
        "-m",
        "accelerate.commands.launch",
        "--multi_gpu",
        "--num_machines=2",
        "--num_processes=2",
    ]
    launch += ["--main_process_ip=127.0.0.1", f"--main_process_port={servers.free_port()}"]
    environment = subprocess_environment | {"OVERREAD_TRACKER": "tensorboard", "GLOO_SOCKET_IFNAME": "lo"}
    with ExitStack() as stack:
        commands = ([*launch, f"--machine_rank={rank}", "-m", "training.trainer", shared.path] for rank in (0, 1))
        launchers = [
            stack.enter_context(servers.process(each, env=environment, stdin=subprocess.DEVNULL)) for each in commands
        ]
        assert [launcher.wait(300) for launcher in launchers] == [0, 0]

    torch.testing.assert_close(weights_in(shared), weights_in(alone), atol=1e-3, rtol=0)
    tracked = EventAccumulator(str(shared.path / "tracker/pu-dpo-test")).Reload().Scalars("loss")
    assert [each.value for each in tracked] == pytest.approx([record["loss"] for record in shared.metrics()])
