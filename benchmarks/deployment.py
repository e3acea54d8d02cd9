"""A Postgres and web servers of the benchmarks' own, on loopback, and Overread's commands on them."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import psutil
import psycopg

from tests.servers import free_port, is_listening, postgres_programs, wait_until

PASSWORD = "a password for benchmarks"


@dataclass(frozen=True)
class Cost:
    output: Any
    cpu_seconds: float
    """The command's and the database server's."""
    megabytes: float
    """The command's peak."""


@dataclass(frozen=True)
class Postgres:
    folder: Path
    port: int

    def site(self, name: str, like: "Site | None" = None) -> "Site":
        """A new one, empty or with a copy of another's database."""
        site = Site(self, name)
        shutil.rmtree(site.home, ignore_errors=True)
        with psycopg.connect(self.url("postgres"), autocommit=True) as server:
            server.execute(f"DROP DATABASE IF EXISTS {name}")
            server.execute(f"CREATE DATABASE {name} TEMPLATE {like.name if like else 'template0'}")
        site.python("-m", "webapp", "migrate", "--verbosity=0")
        return site

    def url(self, database: str) -> str:
        return f"postgres://overread@127.0.0.1:{self.port}/{database}"

    def cpu_seconds(self) -> float:
        server = psutil.Process(int((self.folder / "postgres/data/postmaster.pid").read_text().split()[0]))
        seconds = sum(server.cpu_times()[:4])
        for child in server.children():
            with suppress(psutil.NoSuchProcess):
                seconds += sum(child.cpu_times()[:2])
        return seconds


@contextmanager
def postgres(keep: Path | None = None) -> Iterator[Postgres]:
    """With Postgres's default settings."""
    user, port = "nobody" if os.geteuid() == 0 else None, free_port()  # Postgres refuses to run as root.
    with tempfile.TemporaryDirectory(prefix="overread-benchmark-") as scratch:
        folder = (keep or Path(scratch)).resolve()
        (own := folder / "postgres").mkdir(parents=True, exist_ok=True)
        if user:
            folder.chmod(0o755)
            shutil.chown(own, user)

        def run(program: str, *arguments: str) -> None:
            command = [postgres_programs() / program, "-D", own / "data", *arguments]
            subprocess.run(command, user=user, cwd=own, check=True, stdout=subprocess.DEVNULL)

        if not (own / "data").exists():
            run("initdb", "--username=overread", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "start", "--log=log", "--timeout=600", "-o", f"-h 127.0.0.1 -p {port} -k ''")
        try:
            yield Postgres(folder, port)
        finally:
            run("pg_ctl", "stop", "--mode=fast", "--timeout=600")


@dataclass(frozen=True)
class Site:
    """One database, with its home."""

    server: Postgres
    name: str

    @property
    def home(self) -> Path:
        return self.server.folder / self.name

    @property
    def environment(self) -> dict[str, str]:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("OVERREAD_")}
        own = {"OVERREAD_HOME": str(self.home), "DATABASE_URL": self.server.url(self.name), "REDIS_URL": ""}
        return inherited | own | {"DJANGO_SETTINGS_MODULE": "webapp.settings"}

    def python(self, *arguments: object) -> Cost:
        """Its standard output is JSON, or nothing."""
        before, command = self.server.cpu_seconds(), [sys.executable, *map(str, arguments)]
        with subprocess.Popen(command, env=self.environment, stdout=subprocess.PIPE) as process:
            output = process.stdout.read() if process.stdout else b""
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"{' '.join(command)} failed.")
        time.sleep(0.3)  # For Postgres to collect the time of the connection's process.
        seconds = usage.ru_utime + usage.ru_stime + self.server.cpu_seconds() - before
        return Cost(json.loads(output or "null"), seconds, usage.ru_maxrss / 1024)

    def call(self, function: str, *arguments: object) -> Any:
        """Calls `module:function` in a process on this site. Arguments and result are JSON values."""
        script = (
            "import django, json, pkgutil, sys; django.setup(); "
            "print(json.dumps(pkgutil.resolve_name(sys.argv[1])(*json.loads(sys.argv[2]))))"
        )
        return self.python("-c", script, function, json.dumps(arguments)).output

    def command(self, *arguments: object) -> Cost:
        return self.python("-m", "webapp", *arguments, "--json")

    @contextmanager
    def web(self, processes: int = 1) -> Iterator[str]:
        """The address of `overread web`."""
        port = free_port()
        command = ["-m", "webapp", "web", f"--bind=127.0.0.1:{port}", f"--processes={processes}"]
        with subprocess.Popen([sys.executable, *command], env=self.environment) as process:
            try:
                wait_until(lambda: is_listening(port))
                yield f"http://127.0.0.1:{port}"
            finally:
                process.send_signal(signal.SIGQUIT)


def signed_in(address: str, username: str) -> httpx.Client:
    client = httpx.Client(base_url=address, timeout=None, trust_env=False, limits=httpx.Limits(keepalive_expiry=1))
    client.get("/accounts/sign-in/")
    form = {"username": username, "password": PASSWORD, "csrfmiddlewaretoken": client.cookies["csrftoken"]}
    if not client.post("/accounts/sign-in/", data=form).is_redirect:
        sys.exit(f"{username} could not sign in.")
    client.headers["X-CSRFToken"] = client.cookies["csrftoken"]
    return client
