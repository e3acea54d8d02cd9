"""Environments outside the checkout. Their dependencies are links to the ones installed here, so nothing is fetched."""

import os
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import distribution

from packaging.requirements import Requirement

from tests.conftest import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def link(requirements, folder):
    """These and all that they need, and no more: an import that pyproject.toml does not declare must fail."""
    folder.mkdir(exist_ok=True)
    seen, waiting = set(), [(Requirement(text), "") for text in requirements]
    while waiting:
        requirement, extra = waiting.pop()
        if (str(requirement), extra) in seen or (
            requirement.marker and not requirement.marker.evaluate({"extra": extra})
        ):
            continue
        seen.add((str(requirement), extra))
        installed = distribution(requirement.name)
        waiting += [
            (Requirement(text), extra) for text in installed.requires or [] for extra in ("", *requirement.extras)
        ]
        for top in {file.parts[0] for file in installed.files} - {"..", "__pycache__"}:
            if not (folder / top).is_symlink():
                (folder / top).symlink_to(installed.locate_file(top))
    return folder


class Installation:
    """A new virtual environment, a new home, and a working folder that has nothing to do with either."""

    def __init__(self, folder):
        self.folder, self.venv = folder, folder / "venv"
        venv.create(self.venv, symlinks=True)
        self.packages = folder / sysconfig.get_path("purelib", "venv", {"base": "venv"})
        link(PROJECT["project"]["dependencies"], self.packages)
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "OMP_NUM_THREADS": "1"}
        (folder / "inference.py").write_text("raise SystemExit('A script of the user was imported.')")

    def add_dependencies_of(self, extra):
        link(PROJECT["project"]["optional-dependencies"][extra], self.packages)

    def pip(self, *arguments):
        backend = link(PROJECT["build-system"]["requires"], self.folder / "build-backend")
        pip = [sys.executable, "-m", "pip", "--python", self.venv / "bin/python", "--quiet", "--no-cache-dir"]
        command = [*pip, *arguments, "--no-index", "--no-build-isolation"]
        subprocess.run(command, env=self.environment | {"PYTHONPATH": str(backend)}, check=True)

    def command(self, *arguments):
        return [str(part) for part in (self.venv / "bin/overread", *arguments)]

    def run(self, *arguments):
        return subprocess.run(
            self.command(*arguments), env=self.environment, cwd=self.folder, capture_output=True, text=True
        )


def committed_copy(folder):
    """A git repository of the working tree as it is now."""
    git = ["git", f"--git-dir={folder}", f"--work-tree={ROOT}", "-c", "user.name=test", "-c", "user.email=test@invalid"]
    subprocess.run(["git", "init", "--quiet", "--bare", folder], check=True)
    subprocess.run([*git, "add", "--all"], check=True, cwd=ROOT)
    subprocess.run([*git, "commit", "--quiet", "--no-gpg-sign", "--message=test"], check=True, cwd=ROOT)
    return folder
