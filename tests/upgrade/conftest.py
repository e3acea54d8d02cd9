"""Each recorded release, opened by today's code in a database and a home of its own."""

import json
import shutil
import sqlite3
import tarfile
import zipfile
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from django.conf import settings
from django.contrib.contenttypes.models import ContentType
from django.core.management import call_command
from django.db import connection
from django.test import override_settings

from studies.datasets import pseudonyms
from tests.upgrade.record import MADE_IN, RELEASES
from usecases.commands import prepare_database

COMMITS = sorted(path.stem for path in RELEASES.glob("*.json"))
WITH_PATHS = {"studies_import": ("source", "folder", "arguments"), "jobs_job": ("arguments",)}


@dataclass
class Release:
    commit: str
    folder: Path
    """With `backup.zip`, `exported-run`, `sources`, and the `home` as it was recorded."""

    @property
    def inventory(self):
        return json.loads((RELEASES / f"{self.commit}.json").read_text())

    def rows(self):
        """As the release's own backup wrote them down: by table, a list of {column: value}."""
        with zipfile.ZipFile(self.folder / "backup.zip") as backup:
            columns = json.loads(backup.read("manifest.json"))["columns"]
            lines = {label: relocated(backup.read(f"tables/{label}.jsonl").decode()).splitlines() for label in columns}
        return {
            label: [dict(zip(names, json.loads(line), strict=True)) for line in lines[label]]
            for label, names in columns.items()
        }


def relocated(text):
    return text.replace(str(MADE_IN / "home"), str(settings.OVERREAD_HOME))


def open_home(release):
    """As if it had always lain here. It reaches Postgres as a department's does."""
    shutil.copytree(release.folder / "home", settings.OVERREAD_HOME, dirs_exist_ok=True)
    for path in settings.FILE_STORE.glob("runs/*/*.jsonl"):
        path.write_text(relocated(path.read_text()))
    with closing(sqlite3.connect(settings.SQLITE_FILE)) as database, database:
        database.create_function("relocated", 1, relocated)
        for table, columns in WITH_PATHS.items():
            database.execute(f"UPDATE {table} SET {', '.join(f'{name} = relocated({name})' for name in columns)}")
    prepare_database() if connection.vendor == "sqlite" else call_command("move_to_postgres")


def restore_backup(release):
    """Into a home that today's release has started in once, so that migrations run backwards too."""
    call_command("migrate", verbosity=0)
    call_command("restore", release.folder / "backup.zip")


@contextmanager
def new_home(home):
    def use(database):
        connection.close()
        connection.settings_dict["NAME"] = database
        ContentType.objects.clear_cache()
        pseudonyms._generated_key.cache_clear()

    home.mkdir()
    places = {"FILE_STORE": home / "files", "CACHE_FOLDER": home / "cache", "SQLITE_FILE": home / "overread.sqlite3"}
    usual, own = connection.settings_dict["NAME"], places["SQLITE_FILE"]
    if connection.vendor == "postgresql":
        connection.cursor().execute(f"CREATE DATABASE {(own := home.parent.name)}")
    use(own)
    try:
        with override_settings(OVERREAD_HOME=home, **places):
            yield
    finally:
        use(usual)


@pytest.fixture(
    scope="module",
    params=[(commit, upgrade) for commit in COMMITS for upgrade in (open_home, restore_backup)],
    ids=lambda param: f"{param[0]}-{param[1].__name__}",
)
def upgraded(request, django_db_setup, django_db_blocker, tmp_path_factory):
    (commit, upgrade), folder = request.param, tmp_path_factory.mktemp("upgrade")
    with tarfile.open(RELEASES / f"{commit}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    release = Release(commit, folder)
    with django_db_blocker.unblock(), new_home(folder / "today"):
        upgrade(release)
        settings.FILE_STORE.rename(folder / "upgraded-files")
        yield release


@pytest.fixture
def release(upgraded, db):
    """Each test has the files anew, and its changes to rows are rolled back."""
    shutil.copytree(upgraded.folder / "upgraded-files", settings.FILE_STORE, dirs_exist_ok=True)
    return upgraded
