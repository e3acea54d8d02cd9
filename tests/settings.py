"""The real settings in a scratch home: on Postgres and Redis where installed, unless OVERREAD_TEST_SQLITE is set."""

import atexit
import os
import shutil
import tempfile

from tests.servers import free_port, postgres_programs

_use_postgres = postgres_programs() and not os.environ.get("OVERREAD_TEST_SQLITE")
_use_redis = _use_postgres and shutil.which("redis-server")
for _name in [name for name in os.environ if name.startswith("OVERREAD_") and not name.startswith("OVERREAD_TEST_")]:
    del os.environ[_name]

_home = tempfile.mkdtemp(prefix="overread-test-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
os.environ |= {
    "OVERREAD_HOME": _home,
    "DATABASE_URL": f"postgres://overread@127.0.0.1:{free_port()}/overread" if _use_postgres else "",
    "REDIS_URL": f"redis://127.0.0.1:{free_port()}/0" if _use_redis else "",
    "OVERREAD_PRECISION": "fp32",
    "DJANGO_ALLOW_ASYNC_UNSAFE": "1",  # Playwright keeps an event loop in the tests' thread.
}

from webapp.settings import *  # noqa: E402, F403
from webapp.settings import DATABASES  # noqa: E402

# The test database keeps its name, so that workers and commands started by a test find it.
DATABASES["default"]["TEST"] = {"NAME": str(DATABASES["default"]["NAME"])}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
