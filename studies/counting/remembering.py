"""Figures that take a pass over a dataset are computed once, and kept until a row that they rest on is written."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache

from django.conf import settings
from django.forms import model_to_dict

from accounts.models import User
from storage.disk_cache import cache_key
from storage.shared_cache import shared_cache
from studies.access import blindings_of
from studies.counted import LABELS, STUDIES
from studies.findings.store import site_vocabulary
from studies.models import Dataset, LabelSet


def state_of(dataset: Dataset, label_sets: Iterable[LabelSet], user: User | None = None) -> list[object]:
    """Changes with the dataset's studies, these label sets, the vocabulary, and what the user is blinded to."""
    label_sets = list(label_sets)
    labels = LABELS.of_each(label_sets)
    blinded = blindings_of(user).values_list("study", flat=True) if user else []
    return [
        model_to_dict(dataset),
        site_vocabulary().digest,
        STUDIES.of(dataset).stamp,
        [(model_to_dict(one), labels[one.pk].stamp) for one in label_sets],
        sorted(set(blinded)),
    ]


def remembered(depends_on: list[object], compute: Callable[[], bytes]) -> bytes:
    """Take `depends_on` before reading anything else, so that a write in between cannot leave old figures standing."""
    store, key = shared_cache(), key_of(depends_on)
    if (value := store.get(key)) is None:
        value = compute()
        with suppress(OSError):  # On a full disk the page is slow, but there.
            store.put(key, value)
    return value


def key_of(depends_on: list[object]) -> str:
    return cache_key(repr(depends_on), _code_version())


@cache
def _code_version() -> float:
    folders = (settings.BASE_DIR / name for name in (*settings.OVERREAD_APPS, "templates"))
    sources = (file for folder in folders for pattern in ("*.*", "*/*.*", "*/*/*.*") for file in folder.glob(pattern))
    return max(file.stat().st_mtime for file in sources if file.suffix in (".py", ".html"))
