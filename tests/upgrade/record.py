"""`python tests/upgrade/record.py COMMIT` adds that release's data to `releases/`, where the upgrade test finds them.

The commit's own code makes them, by running `use.py`. Bring that script up to the release first.
"""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
RELEASES = HERE / "releases"
MADE_IN = Path("/tmp/overread-release")
"""Stored paths begin with this, whoever records."""
KEPT = ("home/overread.sqlite3", "home/pseudonym_key", "home/files", "backup.zip", "exported-run", "sources")


def ownerless(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def record(commit):
    MADE_IN.mkdir()
    try:
        with tempfile.TemporaryDirectory() as code:
            exported = subprocess.run(
                ["git", "archive", commit], cwd=HERE.parent.parent, capture_output=True, check=True
            )
            subprocess.run(["tar", "-x", "-C", code], input=exported.stdout, check=True)
            environment = {name: value for name, value in os.environ.items() if not name.startswith("OVERREAD_")}
            environment |= {"PYTHONPATH": code, "DJANGO_SETTINGS_MODULE": "webapp.settings"}
            environment |= {"OVERREAD_HOME": str(MADE_IN / "home"), "DATABASE_URL": "", "REDIS_URL": ""}
            setup = f"import django, runpy; django.setup(); runpy.run_path({str(HERE / 'use.py')!r}, None, '__main__')"
            subprocess.run([sys.executable, "-c", setup], cwd=MADE_IN, env=environment, check=True)
        with tarfile.open(RELEASES / f"{commit}.tar.xz", "w:xz") as archive:
            for name in KEPT:
                archive.add(MADE_IN / name, name, filter=ownerless)
        shutil.copy(MADE_IN / "inventory.json", RELEASES / f"{commit}.json")
    finally:
        shutil.rmtree(MADE_IN)


if __name__ == "__main__":
    record(*sys.argv[1:])
