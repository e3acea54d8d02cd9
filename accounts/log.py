"""The access log. The database refuses to change or delete an entry, so no entry may identify a patient."""

from datetime import timedelta
from ipaddress import ip_address

from django.conf import settings
from django.http import HttpRequest
from django.utils import timezone

from accounts.models import Action, Entry, User

__all__ = ["Action", "record", "was_recorded_lately"]

LONGEST_TEXT = 300
LATELY = timedelta(minutes=5)


def record(
    user: User | None,
    action: Action,
    what: str,
    *,
    dataset: object = "",
    study: object = "",
    request: HttpRequest | None = None,
) -> None:
    """`user` is None for a command, the scheduler or a stranger. Of the dataset and the study, the names are kept."""
    address = address_of(request) if request else ""
    texts = {"username": user, "what": what, "dataset": dataset, "study": study, "address": address}
    Entry.objects.create(action=action, **{name: _one_line(text) for name, text in texts.items()})


def was_recorded_lately(user: User, action: Action, what: str) -> bool:
    recent = Entry.objects.filter(username=user.username, time__gt=timezone.now() - LATELY)
    return recent.filter(action=action, what=_one_line(what)).exists()


def _one_line(text: object) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in str(text or "")[:LONGEST_TEXT])


def address_of(request: HttpRequest) -> str | None:
    """Behind the proxy, the address that the proxy appended. Those before it are the caller's own word."""
    forwarded = request.headers.get("X-Forwarded-For", "") if settings.SECURE_PROXY_SSL_HEADER else ""
    try:
        return str(ip_address(forwarded.rpartition(",")[2].strip() or request.META.get("REMOTE_ADDR", "")))
    except ValueError:
        return None
