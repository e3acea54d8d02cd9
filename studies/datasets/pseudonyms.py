"""Stand-ins for identifiers: always the same for one identifier, and unguessable without this installation's key."""

import hmac
import re
from base64 import b32encode
from datetime import timedelta
from functools import cache

from django.conf import settings

from accounts.keys import stored_key
from storage.files import written_whole
from studies.datasets.names import plain_id

KEY_FILE = "pseudonym_key"
LONGEST_SHIFT_DAYS = 3650


def study_pseudonym(identifier: str) -> str:
    return f"S-{_letters('study', identifier)}"


def patient_pseudonym(identifier: str) -> str:
    return f"P-{_letters('patient', plain_id(identifier))}"


def is_patient_pseudonym(key: str) -> bool:
    """A study that names no patient is its own."""
    return bool(re.fullmatch("[PS]-[A-Z2-7]{14}", key))


def image_pseudonym(identifier: str) -> str:
    return f"I-{_letters('image', identifier)}"


def uid_pseudonym(uid: str) -> str:
    """Under the root 2.25, which takes any 128-bit number."""
    return f"2.25.{int.from_bytes(_keyed('uid', uid)[:16])}"


def alias_digest(name: str) -> str:
    return _keyed("alias", name.casefold())[:16].hex()


def trait_digest(trait: str) -> str:
    """Of one word of a name, an id or a birth date."""
    return _keyed("trait", trait)[:8].hex()


def date_shift(patient_key: str) -> timedelta:
    """One to ten years back, the same for all of a patient's dates, so that intervals between them hold."""
    return timedelta(days=-(366 + int.from_bytes(_keyed("shift", patient_key)[:8]) % (LONGEST_SHIFT_DAYS - 365)))


def pseudonym_key() -> str:
    return str(settings.PSEUDONYM_KEY or _generated_key())


def adopt_pseudonym_key(key: str) -> None:
    """For a home that holds no data yet."""
    with written_whole(settings.OVERREAD_HOME / KEY_FILE) as partial:
        partial.touch(mode=0o600)
        partial.write_text(key)
    _generated_key.cache_clear()


def key_fingerprint() -> str:
    return _letters("fingerprint", "")


def _letters(purpose: str, identifier: str) -> str:
    # 70 bits: among a million identifiers, two share a pseudonym with a chance of 1 in 2 billion.
    return b32encode(_keyed(purpose, identifier)).decode()[:14]


def _keyed(purpose: str, identifier: str) -> bytes:
    return hmac.digest(pseudonym_key().encode(), f"{purpose}\0{identifier}".encode(errors="surrogatepass"), "sha256")


@cache
def _generated_key() -> str:
    return stored_key(settings.OVERREAD_HOME / KEY_FILE)
