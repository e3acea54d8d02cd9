"""Servers that the tests start for themselves, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=300, pause=0.1):
    """The condition's first true value. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(pause)
    return value


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def postgres_programs():
    """The folder of initdb and pg_ctl, which Debian keeps off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return Path(found).parent if found else None


class Postgres:
    USER = "nobody" if os.geteuid() == 0 else None  # Postgres refuses to run as root.

    def __init__(self, folder, port):
        self.folder, self.port = folder, port
        if self.USER:
            shutil.chown(folder, self.USER)
        self.run("initdb", "--username=overread", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")

    def run(self, program, *arguments):
        command = [postgres_programs() / program, "-D", f"{self.folder}/data", *arguments]
        subprocess.run(command, user=self.USER, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        # Tests never commit, so autovacuum would tell the planner that every table is empty, and joins would crawl.
        options = f"-h 127.0.0.1 -p {self.port} -k '' -c fsync=off -c autovacuum=off"
        self.run("pg_ctl", "start", "--log=log", "-o", options)

    def crash(self):
        self.run("pg_ctl", "stop", "--mode=immediate")


@contextmanager
def postgres(port):
    with tempfile.TemporaryDirectory(prefix="overread-postgres-") as folder:
        server = Postgres(folder, port)
        server.start()
        try:
            yield server
        finally:
            server.crash()


@contextmanager
def process(command, **options):
    with subprocess.Popen([str(part) for part in command], **options) as running:
        try:
            yield running
        finally:
            running.kill()


@contextmanager
def redis(port):
    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with process(command, stdout=subprocess.DEVNULL) as server:
        wait_until(lambda: is_listening(port))
        yield server
