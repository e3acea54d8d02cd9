"""A real file system of a few megabytes. It is mounted in a namespace of its own, which needs no privileges."""

import errno
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests import servers


class SmallDisk:
    def __init__(self, holder, folder):
        self.folder = folder
        self.enter = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials", "--"]
        """Put before a command, this lets it see the disk at `folder`."""
        self.from_outside = Path(f"/proc/{holder.pid}/root{folder}")
        self.ballast = self.from_outside / "ballast"

    def fill(self, leaving=0):
        with self.ballast.open("wb", buffering=0) as ballast, pytest.raises(OSError) as refusal:
            while True:
                ballast.write(bytes(2**16))
        assert refusal.value.errno == errno.ENOSPC
        with self.ballast.open("r+b") as ballast:
            ballast.truncate(self.ballast.stat().st_size - leaving)

    def free(self):
        self.ballast.unlink()


@contextmanager
def small_disk(folder, megabytes):
    folder.mkdir(parents=True, exist_ok=True)
    mount = f'mount -t tmpfs -o size={megabytes}m tmpfs "$0" && echo mounted && exec cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, folder]
    with servers.process(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("needs a kernel that allows user namespaces")
        yield SmallDisk(holder, folder)
