import os
import runpy
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from safetensors.torch import load_file, save_file

from clients.vllm import ServedModel
from errors import UserError
from inference.backbones.loading import load_backbone
from inference.models import ReportModel
from inference.registry import load, model_or_backbone
from inference.vllm.connection import served_name
from tests.hub_server import TOKEN, hub_server
from tests.servers import free_port

# A process of its own, since the hub's client reads its environment once. It imports no torch.
LOCATE = """
import sys
from inference.backbones import location
from errors import UserError
location.SECONDS_FOR_THE_HUB = float(sys.argv[2])
try:
    print(location.architecture_of(sys.argv[1]), location.locate(sys.argv[1]))
except UserError as error:
    sys.exit(str(error))
"""


@pytest.fixture
def hub(tiny_backbone):
    files = {path.name: path.read_bytes() for path in tiny_backbone.iterdir()}
    with hub_server(files | {"pytorch_model.bin": b"a pickle", "modeling.py": b"code"}) as server:
        yield server


@pytest.fixture
def locate(tmp_path):
    def run(name, endpoint, seconds=60, **variables):
        environment = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
        environment |= {"HF_ENDPOINT": endpoint, "HF_HOME": str(tmp_path), "HF_HUB_DISABLE_TELEMETRY": "1"}
        command, root = [sys.executable, "-c", LOCATE, name, str(seconds)], Path(__file__).parents[2]
        return subprocess.run(
            command, env=environment | variables, cwd=root, capture_output=True, text=True, timeout=120
        )

    return run


def only_line(process):
    assert process.returncode == 1
    (line,) = process.stderr.splitlines()
    return line


def test_a_gated_model_says_how_to_gain_access_and_loads_once_that_is_done(hub, locate):
    line = only_line(locate("gated/model", hub.url))
    assert "Accept its terms at https://huggingface.co/gated/model, then set HF_TOKEN" in line
    assert locate("gated/model", hub.url, HF_TOKEN=TOKEN).stdout.startswith("idefics3 ")


@pytest.mark.parametrize(
    ("name", "cause"), [("nobody/model", "The hub has no model nobody/model"), ("down/model", "the hub answered 503")]
)
def test_a_refusal_by_the_hub_is_one_line(hub, locate, name, cause):
    assert cause in only_line(locate(name, hub.url))


def test_a_hub_that_never_answers_is_given_up_on(locate):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        process = locate("open/model", f"http://127.0.0.1:{silent.getsockname()[1]}", seconds=0.2)
    assert "the hub cannot be reached" in only_line(process)


def test_a_backbone_that_was_downloaded_once_loads_without_the_hub(hub, locate):
    nowhere = f"http://127.0.0.1:{free_port()}"
    assert "the hub cannot be reached" in only_line(locate("open/model", nowhere))
    online = locate("open/model", hub.url).stdout
    assert hub.asked_for == set(hub.files) - {"pytorch_model.bin", "modeling.py"}
    assert locate("open/model", nowhere).stdout == online
    assert load_backbone(online.split(maxsplit=1)[1].strip(), None).end_of_turn == "<end_of_utterance>"


def lose_a_weight(path):
    weights = load_file(path)
    save_file({name: weight for name, weight in weights.items() if "connector" not in name}, path, {"format": "pt"})


@pytest.mark.parametrize(
    ("file", "damage", "cause"),
    [
        ("", shutil.rmtree, "There is no folder"),
        ("config.json", Path.unlink, "lacks config.json"),
        ("config.json", lambda path: path.write_text("{"), "Cannot read .*config.json"),
        ("config.json", lambda path: path.write_text('{"model_type": "bert"}'), "is a bert model. Give one of"),
        ("model.safetensors", Path.unlink, "lacks model.safetensors"),
        ("model.safetensors", lambda path: os.truncate(path, 9000), "Cannot load .* again"),
        ("model.safetensors", lose_a_weight, "its weights lack .*connector"),
        ("tokenizer.json", Path.unlink, "Cannot load .*tokenizer"),
        ("chat_template.jinja", Path.unlink, "Cannot load .*chat template"),
        ("processor_config.json", Path.unlink, "Cannot load .*processor"),
    ],
)
def test_a_bad_folder_is_refused_in_one_line(tiny_backbone, tmp_path, file, damage, cause):
    folder = shutil.copytree(tiny_backbone, tmp_path / "copy")
    damage(folder / file)
    with pytest.raises(UserError, match=cause) as refusal:
        load_backbone(str(folder), None)
    assert "\n" not in str(refusal.value)


def test_a_model_keeps_the_commit_of_its_first_use_when_the_cache_moves_on(db, tiny_backbone, tmp_path, monkeypatch):
    cached, (first, newer) = tmp_path / "models--lab--model", ("a" * 40, "b" * 40)
    for commit in (first, newer):
        shutil.copytree(tiny_backbone, cached / "snapshots" / commit)
    (cached / "refs").mkdir()
    (cached / "refs/main").write_text(first)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    load(model_or_backbone("lab/model"))

    (cached / "refs/main").write_text(newer)

    model = ReportModel.objects.get()
    assert load(model).backbone.folder.name == model.revision == first
    assert load(model_or_backbone(f"lab/model@{newer}")).backbone.folder.name == newer
    served = [ServedModel("lab/model", str(cached / "snapshots" / newer), False)]
    with pytest.raises(UserError, match=f"OVERREAD_BACKBONE=lab/model@{first}"):
        served_name(model.source, served, "host")
    assert runpy.run_path("docker/serve_pinned.py")["folder_of"]("lab/model").endswith(newer)
