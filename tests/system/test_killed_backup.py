"""`backup` and `restore`, ended by SIGKILL as they call some function."""

import json
import os
import signal
import subprocess
import sys
import tarfile

import pytest

from tests.upgrade.record import RELEASES
from tests.workflows.department import all_files

pytestmark = pytest.mark.system

KILLED = """
import django, os, signal, sys
from unittest.mock import patch
django.setup()
from webapp.cli import main
with patch(sys.argv.pop(1), lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL)):
    main()
"""
WITHOUT_NAMELESS_FILES = "import os; vars(os).pop('O_TMPFILE', None)"


@pytest.fixture
def overread(subprocess_environment, tmp_path):
    """In a home that holds nothing, beside `old`, the home and the backup of a release."""
    with tarfile.open(RELEASES / "c50527a.tar.xz") as archive:
        archive.extractall(tmp_path / "old", filter="data")

    def run(*arguments, home="new", killed_at="", first=""):
        program = ["-c", first + KILLED, killed_at] if killed_at else ["-m", "webapp"]
        environment = subprocess_environment | {"OVERREAD_HOME": str(tmp_path / home), "DATABASE_URL": ""}
        command = [sys.executable, *program, *map(str, arguments)]
        ended = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert (ended.returncode == -signal.SIGKILL) == bool(killed_at), ended.stderr
        return ended

    return run


def test_a_restore_that_is_killed_at_each_step_in_turn_is_finished_by_running_it_again(overread, tmp_path):
    restore, files = ("restore", tmp_path / "old/backup.zip", "--json"), tmp_path / "new/files"
    for step in ("rows.fill", "adopt_pseudonym_key"):
        overread(*restore, killed_at=f"workflows.backup.restoring.{step}")
    (files / "precious").write_text("Not the backup's.")
    assert "not empty" in overread(*restore).stderr
    (files / "precious").unlink()
    overread(*restore, killed_at="workflows.backup.restoring.call_command")

    assert json.loads(overread(*restore).stdout)["restored"]
    assert all_files(files).keys() == all_files(tmp_path / "old/home/files").keys()
    assert not list(files.glob(".*restor*"))
    assert (tmp_path / "new/pseudonym_key").read_text() == (tmp_path / "old/home/pseudonym_key").read_text()
    assert overread("migrate", "--check").returncode == 0
    assert json.loads(overread("delete_dataset", "labels-only", "--json").stdout)["with_it"]["Studies"] == 2
    assert "not empty" in overread(*restore).stderr


def test_a_killed_backup_leaves_no_part_behind(overread, tmp_path):
    target = tmp_path / "backups" / "overread.zip"
    late = {"home": "old/home", "killed_at": "workflows.backup.saving.stored_files"}
    if hasattr(os, "O_TMPFILE"):
        overread("backup", target, **late)
        assert list(target.parent.iterdir()) == []
    overread("backup", target, **late, first=WITHOUT_NAMELESS_FILES)
    assert [path.name[0] for path in target.parent.iterdir()] == ["."]
    assert overread("backup", target, home="old/home").returncode == 0
    assert list(target.parent.iterdir()) == [target]
    assert overread("restore", target, "--check").returncode == 0
