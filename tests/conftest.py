import gc
import importlib
import io
import json
import os
import shutil
import sys
from contextlib import nullcontext
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from django.conf import settings as django_settings
from django.core.management import call_command, get_commands, load_command_class
from django.db import connection
from django.utils import timezone
from hypothesis import settings as hypothesis_settings

from annotation.review.sealing import unsealed
from jobs.models import Worker
from tests import servers
from tests.factories import make_user

pytest_plugins = [
    "tests.detectors",
    "tests.browser",
    "tests.tiny_backbones.fixtures",
    "tests.bright_hearts",
    "tests.pacs_server",
]

ROOT = Path(__file__).parent.parent

hypothesis_settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # Loading a backbone collects garbage, which would scan all that has been imported, each time.


def pytest_terminal_summary(terminalreporter):
    if not servers.postgres_programs():
        terminalreporter.write_line("Postgres is not installed, so the tests ran on SQLite alone.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"In CI a skip is a failure. {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def postgres_server():
    """None where the tests run on SQLite."""
    database = django_settings.DATABASES["default"]
    with servers.postgres(database["PORT"]) if "postgres" in database["ENGINE"] else nullcontext() as server:
        yield server


@pytest.fixture(scope="session")
def django_db_modify_db_settings(postgres_server):
    port = urlsplit(django_settings.BROKER_URL).port
    with servers.redis(port) if port else nullcontext():
        yield


@pytest.fixture(scope="session", autouse=True)
def flush_guarded_tables_too():
    """Django empties the tables between tests, which the database refuses for signed reports and the log."""
    log = importlib.import_module("accounts.migrations.0002_append_only")
    operations = type(connection.ops)
    flush = operations.execute_sql_flush

    def flush_unsealed(self, statements):
        with unsealed(self.connection.alias):
            flush(self, [*log.REMOVALS[self.connection.vendor], *statements, *log.GUARDS[self.connection.vendor]])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(operations, "execute_sql_flush", flush_unsealed)
        yield


@pytest.fixture(autouse=True)
def empty_file_store():
    yield
    shutil.rmtree(django_settings.FILE_STORE, ignore_errors=True)


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the public datasets in ../shared/data")
    return folder


@pytest.fixture
def command(db):
    """Runs `overread NAME ... --json` in this process. A user's mistake raises CommandError.

    The result is worded for people too, so that every test fails on one which the command could not print.
    """

    def run(name, *arguments):
        output, own = io.StringIO(), load_command_class(get_commands()[name], name)
        call_command(own, *map(str, arguments), "--json", stdout=output)
        own._for_people(result := json.loads(output.getvalue()))
        return result

    return run


@pytest.fixture
def charts_as_numbers(monkeypatch):
    """Drawing them would take most of the time of a test that opens every page."""

    def save(figure, file, **_):
        file.write(str([line.get_xydata().tolist() for axes in figure.axes for line in axes.lines]))

    monkeypatch.setattr("matplotlib.figure.Figure.savefig", save)


@pytest.fixture
def researcher(db):
    return make_user("researcher", is_researcher=True)


@pytest.fixture
def researcher_client(client, researcher):
    client.force_login(researcher)
    return client


@pytest.fixture
def workers(db):
    """As far as a page can tell, some are running."""
    Worker.objects.create(process="host:1", queues=["cpu", "gpu"], heartbeat=timezone.now())


@pytest.fixture
def subprocess_environment():
    """For a process that shares this test's home and database."""
    return os.environ | {"DJANGO_SETTINGS_MODULE": "webapp.settings", "PYTHONPATH": str(ROOT)}


@pytest.fixture
def worker(transactional_db, subprocess_environment):
    """A real Celery worker on every queue."""
    with servers.process([sys.executable, "-m", "webapp", "worker"], env=subprocess_environment) as running:
        servers.wait_until(Worker.objects.exists)
        yield running
