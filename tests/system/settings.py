"""The real settings, for processes that also know the tests' kinds of job and their breakpoints."""

from tests.jobs.worker_settings import *  # noqa: F403
from webapp.settings import INSTALLED_APPS

INSTALLED_APPS = [*INSTALLED_APPS, "tests.system.breakpoints.Breakpoints"]
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]  # As for the users that tests make.
