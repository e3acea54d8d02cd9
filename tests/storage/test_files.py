import os
import signal
import subprocess
import sys

from storage.files import remove_abandoned_partials, written_whole

KILLED_WHILE_WRITING = """
import os, pathlib, signal, sys
from storage.files import written_whole
with written_whole(pathlib.Path(sys.argv[1])) as partial:
    partial.mkdir()
    (partial / "weights").write_text("ha")
    os.kill(os.getpid(), signal.SIGKILL)
"""


def write_adapter(folder, **files):
    with written_whole(folder) as partial:
        partial.mkdir()
        for name, text in files.items():
            (partial / name).write_text(text)


def test_a_killed_writer_leaves_the_old_folder_whole_and_its_scraps_are_removed_later(tmp_path, subprocess_environment):
    adapter = tmp_path / "run/adapter"
    write_adapter(adapter, weights="old")
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, adapter], env=subprocess_environment)
    assert killed.returncode == -signal.SIGKILL
    assert (adapter / "weights").read_text() == "old"

    remove_abandoned_partials(tmp_path, untouched_seconds=3600)
    assert len(list(adapter.parent.iterdir())) == 2
    remove_abandoned_partials(tmp_path, untouched_seconds=0)
    assert sorted(adapter.parent.rglob("*")) == [adapter, adapter / "weights"]


def test_a_folder_replaces_the_old_one_entirely(tmp_path):
    write_adapter(tmp_path / "adapter", weights="old", notes="old")
    write_adapter(tmp_path / "adapter", weights="new")
    assert [(file.name, file.read_text()) for file in tmp_path.glob("*/*")] == [("weights", "new")]


def test_content_is_on_the_disk_before_it_has_its_name_and_the_name_before_the_block_ends(tmp_path, monkeypatch):
    adapter, flushed = tmp_path / "adapter", []
    monkeypatch.setattr(os, "fsync", lambda descriptor: flushed.append((os.fstat(descriptor).st_ino, adapter.exists())))
    write_adapter(adapter, weights="new")
    assert flushed == [((adapter / "weights").stat().st_ino, False), (tmp_path.stat().st_ino, True)]
