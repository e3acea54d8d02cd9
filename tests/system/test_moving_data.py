"""Real commands on homes of their own: from SQLite to Postgres, and by a backup from there to SQLite again."""

import json
import subprocess
import sys

import pytest

from tests import servers
from tests.workflows.department import all_files

pytestmark = pytest.mark.system

PRINT_ROWS = """
import json
from django.apps import apps
tables = {table._meta.label: table._base_manager.order_by("pk") for table in apps.get_models(include_auto_created=True)}
print(json.dumps({name: list(rows.values()) for name, rows in tables.items() if name != "accounts.Entry"}, default=str))
"""
SAVE_A_NUL = "from studies.models import Dataset; Dataset.objects.update(description='a\\0b \\\\u0000')"


@pytest.fixture
def overread(subprocess_environment):
    def run(home, database, *arguments):
        environment = subprocess_environment | {"OVERREAD_HOME": str(home), "DATABASE_URL": database}
        command = [sys.executable, "-m", "webapp", *map(str, arguments)]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    return run


def output(process):
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout or "null")


def test_data_move_to_postgres_in_one_step_and_a_backup_takes_them_back(overread, tiny_backbone, tmp_path):
    if not servers.postgres_programs():
        pytest.skip("needs a server: install Postgres")
    home, other, port = tmp_path / "home", tmp_path / "other", servers.free_port()
    postgres = f"postgres://overread@127.0.0.1:{port}/postgres"

    def rows(home, database):
        text = overread(home, database, "shell", "-v", 0, "-c", PRINT_ROWS).stdout
        return json.loads(text.replace(str(home), "HOME"))

    output(overread(home, "", "demo", "--studies", 20, "--people", "--json"))
    train = ("train", "--dataset", "demo", "--method", "sft", "--steps", 1, "--json")
    model = output(overread(home, "", *train, "--from", tiny_backbone))["model"]
    output(overread(home, "", "shell", "-v", 0, "-c", SAVE_A_NUL))
    before = rows(home, "")
    assert all(before[name] for name in ("annotation.Reading", "annotation.ReaderStudy", "training.Run"))
    assert before["studies.Dataset"][0]["description"] == "a\0b \\u0000"
    before["studies.Dataset"][0]["description"] = "a\ufffdb \\u0000"
    assert "Set DATABASE_URL" in overread(home, "", "move_to_postgres").stderr

    with servers.postgres(port):
        output(overread(home, postgres, "move_to_postgres", "--json"))
        assert rows(home, postgres) == before
        assert "not empty" in overread(home, postgres, "move_to_postgres").stderr
        output(overread(home, postgres, "backup", tmp_path / "backup.zip", "--json"))
        output(overread(home, postgres, "label", "--dataset", "demo", "--section", "impression", "--json"))

    output(overread(other, "", "restore", tmp_path / "backup.zip", "--json"))
    assert rows(other, "") == before
    assert all_files(other / "files").keys() == all_files(home / "files").keys()
    assert (other / "pseudonym_key").read_text() == (home / "pseudonym_key").read_text()
    home.rename(tmp_path / "gone")
    output(overread(other, "", "export_run", before["training.Run"][0]["id"], tmp_path / "run", "--json"))
    output(overread(other, "", "draft", "--dataset", "demo", "--model", model, "--limit", 1, "--json"))
