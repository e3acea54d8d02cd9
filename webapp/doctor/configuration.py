"""Settings that start without complaint and do harm later."""

import os
import re
from collections.abc import Iterator
from difflib import get_close_matches

from django.conf import settings
from django.core import checks
from django.db import connection

from errors import UserError
from jobs.broker import is_embedded
from studies.datasets.pseudonyms import key_fingerprint
from studies.importing.models import Import
from webapp.doctor.outcomes import Caution

LOCAL_NAMES = {"127.0.0.1", "localhost", "[::1]"}


def configuration() -> str:
    faults, doubts = list(_faults()), list(_doubts())
    if faults:
        raise UserError(" ".join(faults + doubts))
    if doubts:
        raise Caution(" ".join(doubts))
    return f"Served as {', '.join(settings.ALLOWED_HOSTS)}" + (", over HTTPS." if settings.SECURE_SSL_REDIRECT else ".")


def pseudonym_key() -> str:
    if Import.objects.exclude(key_fingerprint=key_fingerprint()).exists():
        raise UserError(
            "Studies were imported under another key, so their patients would not be recognised. "
            "Restore the file pseudonym_key, or give every process the same OVERREAD_PSEUDONYM_KEY."
        )
    return "The one that all imports used."


def _faults() -> Iterator[str]:
    if settings.DEBUG:
        yield "OVERREAD_DEBUG shows patients' data on error pages. Unset it."
    if set(settings.ALLOWED_HOSTS) - LOCAL_NAMES and not settings.SECURE_SSL_REDIRECT:
        yield "Other machines reach the site without HTTPS. Put a proxy that ends TLS before it; set OVERREAD_HTTPS."
    for root in settings.IMPORT_ROOTS:
        if not (root.is_dir() and os.access(root, os.R_OK | os.X_OK)):
            yield f"The import root {root} cannot be read. Mount it, or take it out of OVERREAD_IMPORT_ROOTS."


def _doubts() -> Iterator[str]:
    if connection.vendor != "sqlite" and is_embedded():
        yield "Without REDIS_URL, only workers that share this home are told of jobs. Set it."
    if settings.SECURE_SSL_REDIRECT:
        for warning in checks.run_checks(include_deployment_checks=True, tags=[checks.Tags.security]):
            yield f"`overread check --deploy` explains {warning.id}."
    known = _variables_in_the_source()
    for name in sorted(os.environ.keys() - known):
        if name.startswith("OVERREAD_") and not name.startswith("OVERREAD_TEST_"):
            meant = get_close_matches(name, known, n=1, cutoff=0.85)
            yield f"{name} is no setting. " + (f"Did you mean {meant[0]}?" if meant else "Unset it.")


def _variables_in_the_source() -> set[str]:
    """Not all are in the settings: the trainer and the labeler, which run without Django, read their own."""
    files = (file for app in settings.OVERREAD_APPS for file in (settings.BASE_DIR / app).rglob("*.py"))
    return {name for file in files for name in re.findall(r"OVERREAD_[A-Z_]+", file.read_text(encoding="utf-8"))}
