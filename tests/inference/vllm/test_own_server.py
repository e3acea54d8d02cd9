import json
import os
import shlex
import signal
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from errors import UserError
from inference.registry import load, load_here
from tests import servers
from tests.inference.vllm.models import answers_of


@pytest.fixture
def starts(server, settings, tmp_path):
    """Gives what the server was started with, each time."""
    (notes := tmp_path / "starts of the server").touch()
    words = [sys.executable, Path(__file__).with_name("relay.py"), notes, server.port, "{model}"]
    settings.VLLM_URL, settings.VLLM_COMMAND = "", shlex.join(map(str, words))
    return lambda: [json.loads(line) for line in notes.read_text().splitlines()]


def is_alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def test_a_job_starts_a_server_on_its_cards_starts_it_again_and_stops_it(starts, adapted, files, monkeypatch):
    expected = load_here(adapted).write(files)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-reserved")
    with load(adapted) as generator:
        assert generator.count_tokens("Clear lungs.") and not starts()
        assert generator.write(files) == expected
        (first,) = starts()
        os.kill(first["processes"][0], signal.SIGKILL)
        assert generator.write(files) == expected
    assert len(starts()) == 2
    assert not any(is_alive(pid) for start in starts() for pid in start["processes"])

    assert (first["model"], first["host"]) == (adapted.backbone, "127.0.0.1")
    assert (first["CUDA_VISIBLE_DEVICES"], first["VLLM_API_KEY"]) == ("GPU-reserved", generator.connection.own.key)
    assert first["options"][-3:] == ["--enable-lora", "--max-lora-rank", "8"]


def test_a_job_that_is_killed_takes_its_server_with_it(starts, settings, tmp_path, subprocess_environment):
    job = (
        "import sys, time, pathlib; from inference.vllm.process import OwnServer; "
        "own = OwnServer(sys.argv[1], 'model', [], pathlib.Path(sys.argv[2])); own.keep_running(); time.sleep(600)"
    )
    with servers.process([sys.executable, "-c", job, settings.VLLM_COMMAND, tmp_path], env=subprocess_environment):
        (start,) = servers.wait_until(starts)
        assert all(map(is_alive, start["processes"]))
    servers.wait_until(lambda: not any(map(is_alive, start["processes"])))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("PYTHON -c 'raise ValueError(\"No memory is free.\")' {model}", r"started \(ValueError: No memory is free\)"),
        ("/nowhere/vllm serve {model}", "names /nowhere/vllm, which is no program"),
        ("PYTHON serve", "lacks {model}"),
        ("PYTHON 'serve {model}", "Check its quotes"),
    ],
)
def test_a_command_that_starts_no_server_is_named(server, adapted, files, settings, command, message):
    settings.VLLM_COMMAND = command.replace("PYTHON", shlex.quote(sys.executable))
    with pytest.raises(UserError, match=message):
        answers_of(adapted, files)
