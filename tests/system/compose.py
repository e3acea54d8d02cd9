"""docker/compose.yaml without a Docker engine: what Compose makes of it, and its commands as plain processes."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests import servers

ROOT = Path(__file__).parent.parent.parent


def compose_command():
    for command in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(command[0]) and subprocess.run([*command, "version"], capture_output=True).returncode == 0:
            return command
    return pytest.skip("needs Docker Compose, though no engine")


def copy_of_docker_folder(folder):
    return shutil.copytree(ROOT / "docker", folder, ignore=shutil.ignore_patterns(".env", "import"))


def resolve(folder):
    """`docker compose config`, with none of this process's settings."""
    environment = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    command = [*compose_command(), "config", "--format=json"]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def configured_services(folder, *arguments):
    subprocess.run([copy_of_docker_folder(folder) / "configure", *arguments], check=True, capture_output=True)
    resolved = resolve(folder)
    assert (resolved.returncode, resolved.stderr) == (0, "")
    return json.loads(resolved.stdout)["services"]


class PlainProcesses:
    """Only places change: each host is loopback, each port a free one, and each volume a folder."""

    def __init__(self, services, folder):
        self.services, self.folder = services, folder
        self.ports = {port: str(servers.free_port()) for port in ("5432", "6379", "8000")}
        self.image_environment = dict(re.findall(r"(\w+)=(/data/\w+)", (ROOT / "docker/Dockerfile").read_text()))

    def command(self, name, arguments=None):
        service = self.services[name]
        entry_point = [sys.executable, "-m", "webapp"] if "build" in service else []
        return [*entry_point, *(self._here(name, part) for part in arguments or service["command"])]

    def environment(self, name):
        service = self.services[name]
        own = (self.image_environment if "build" in service else {}) | service["environment"]
        path = f"{os.environ['PATH']}:{servers.postgres_programs()}"
        return {"PATH": path, "PYTHONPATH": str(ROOT)} | {key: self._here(name, value) for key, value in own.items()}

    def is_healthy(self, name):
        form, *test = [self._here(name, part) for part in self.services[name]["healthcheck"]["test"]]
        checked = subprocess.run(test, shell=form == "CMD-SHELL", env=self.environment(name), capture_output=True)
        return checked.returncode == 0

    def _here(self, name, text):
        text = re.sub(r"(?<=@)(postgres|redis)(?=:)|^0\.0\.0\.0", "127.0.0.1", text)
        text = re.sub(r"\b(5432|6379|8000)\b", lambda port: self.ports[port[0]], text)
        text = text.replace("/tmp/alive", f"{self.folder}/alive-{name}")
        for volume in self.services[name].get("volumes", []):
            if text == volume["target"]:
                return str(self.folder / volume["source"])
        assert not text.startswith("/data/"), f"{name} has no volume at {text}, so it would lose what it writes there"
        return text
