import sys
from contextlib import ExitStack

import pytest

from jobs.models import Worker
from tests import servers

LAPSE_SECONDS = 12


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.system)


@pytest.fixture
def start(transactional_db, subprocess_environment):
    """Starts `overread ...` on this test's database. It is killed at the test's end."""
    environment = subprocess_environment | {
        "DJANGO_SETTINGS_MODULE": "tests.system.settings",
        "OVERREAD_JOB_LAPSE_SECONDS": str(LAPSE_SECONDS),
    }
    with ExitStack() as running:

        def start(*arguments, prefix=(), variables=None, **options):
            command = [*prefix, sys.executable, "-m", "webapp", *arguments]
            return running.enter_context(servers.process(command, env=environment | (variables or {}), **options))

        yield start


@pytest.fixture
def start_worker(start):
    def start_worker(**options):
        # Left in the tests' process group, a frozen one would be woken if their shell ended.
        worker = start("worker", start_new_session=True, **options)
        servers.wait_until(Worker.objects.filter(process__endswith=f":{worker.pid}").exists)
        return worker

    return start_worker


@pytest.fixture
def postgres(postgres_server):
    if postgres_server is None:
        pytest.skip("needs a server: install Postgres")
    return postgres_server
