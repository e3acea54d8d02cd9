import json
import subprocess
import sys
from datetime import timedelta

import pytest
from django.utils import timezone

from jobs.cards import local_gpus
from jobs.models import Queue, Routine, Worker
from studies.importing.models import Import
from tests import servers
from tests.chat_server import chat_server
from tests.factories import make_dataset, make_study
from webapp.doctor import storage


@pytest.fixture
def doctor(command, tiny_model, settings, monkeypatch):
    """On a deployment in good health. It returns the checks that have something to mend."""
    settings.ALLOWED_HOSTS = ["localhost"]
    now = timezone.now()
    Worker.objects.bulk_create(Worker(process=f"{queue}:1", queues=[queue], heartbeat=now) for queue in Queue.values)
    Routine.objects.create(name="poll", last_run=now)
    monkeypatch.setattr(storage, "FEWEST_FREE_GB", 0)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    local_gpus.cache_clear()

    def examine():
        found = command("doctor")["checks"]
        return {c["name"]: f"{c['status']}: {c['message']}" for c in found if c["status"] in ("warning", "failed")}

    yield examine
    local_gpus.cache_clear()


def assert_found(found, expected):
    assert found.keys() == expected.keys(), found
    for name, (status, words) in expected.items():
        assert found[name].startswith(status) and words in found[name], found[name]


def test_it_finds_nothing_in_health_and_then_each_fault_with_its_remedy(doctor, settings, monkeypatch, tmp_path):
    study = make_study(make_dataset())
    with chat_server(lambda request: "Yes") as server:
        settings.LLM_URL, settings.LLM_MODEL = server.url, "scripted"
        assert doctor() == {}
        assert len(server.requests) == 1

    long_ago = timezone.now() - timedelta(hours=1)
    Worker.objects.filter(process="drafts:1").update(heartbeat=long_ago)
    Routine.objects.update(last_run=long_ago)
    study.frontal_image.path.unlink()
    Import.objects.create(dataset=study.dataset, source="elsewhere", key_fingerprint="ANOTHER")
    (tmp_path / "config.json").write_text("{}")
    settings.BACKBONE = str(tmp_path)
    settings.BROKER_URL = f"redis://:hunter2@127.0.0.1:{servers.free_port()}/0"
    settings.VLLM_URL = f"http://127.0.0.1:{servers.free_port()}/v1"
    settings.PACS_URL = f"http://127.0.0.1:{servers.free_port()}/dicom-web"
    settings.CACHE_FOLDER = tmp_path / "config.json" / "cache"
    settings.ALLOWED_HOSTS = ["overread.example.org"]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "97,98,99")
    monkeypatch.setattr("torch.cuda.device_count", lambda: 0)
    local_gpus.cache_clear()
    expected = {
        "queue drafts": ("failed", "`overread worker --queues drafts`"),
        "scheduler": ("failed", "`overread scheduler`"),
        "file store": ("failed", "the same OVERREAD_FILE_STORE"),
        "pseudonym key": ("failed", "Restore the file pseudonym_key"),
        "GPU": ("failed", "CUDA"),
        "weights": ("failed", "lacks model.safetensors"),
        "vLLM": ("failed", "127.0.0.1"),
        "broker": ("failed", "Start Redis, or check REDIS_URL"),
        "cache": ("failed", "Check that path and its permissions"),
        "LLM": ("failed", "Start it, or check its address"),
        "PACS": ("failed", "127.0.0.1"),
        "settings": ("failed", "set OVERREAD_HTTPS"),
    }
    assert_found(found := doctor(), expected)
    assert "hunter2" not in str(found)


def test_it_warns_of_what_works_today_and_will_do_harm(doctor, settings, monkeypatch):
    Worker.objects.filter(process="drafts:1").update(queues=["drafts", "gpu"], gpus=["0"])
    Routine.objects.update(error="The PACS is away.")
    monkeypatch.setattr(storage, "FEWEST_FREE_GB", 10**9)
    monkeypatch.setenv("OVERREAD_CAHCE_GB", "5")
    settings.BACKBONE = "nobody/never-downloaded"
    expected = {
        "queue drafts": ("warning", "can wait behind other work"),
        "scheduler": ("warning", "poll failed last time: The PACS is away."),
        "file store": ("warning", "Enlarge the disk"),
        "cache": ("warning", "Enlarge the disk"),
        "GPU": ("warning", "A worker without a card takes `gpu` jobs too"),
        "weights": ("warning", "the first job downloads it"),
        "settings": ("warning", "OVERREAD_CAHCE_GB is no setting. Did you mean OVERREAD_CACHE_GB?"),
    }
    assert_found(doctor(), expected)


def test_without_a_database_it_checks_the_rest_and_ends_in_failure(subprocess_environment):
    away = {"DATABASE_URL": f"postgres://overread:hunter2@127.0.0.1:{servers.free_port()}/overread", "REDIS_URL": ""}
    command = [sys.executable, "-m", "webapp", "doctor", "--json"]
    ended = subprocess.run(command, env=subprocess_environment | away, capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (1, "Error: mend what failed: database.\n")
    found = {check["name"]: check for check in json.loads(ended.stdout)["checks"]}
    assert "check DATABASE_URL" in found["database"]["message"]
    assert (found["queue cpu"]["status"], found["broker"]["status"]) == ("skipped", "ok")
    assert "hunter2" not in ended.stdout
