from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from jobs.errors import one_line


class Status(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    SKIPPED = "skipped"


class Caution(Exception):
    """Overread works, but the operator should know."""


class NotChecked(Exception):
    """There is nothing to check, or not from here."""


@dataclass(frozen=True)
class Outcome:
    name: str
    status: Status
    message: str


def outcome_of(name: str, check: Callable[[], str]) -> Outcome:
    try:
        return Outcome(name, Status.OK, check())
    except Caution as caution:
        return Outcome(name, Status.WARNING, str(caution))
    except NotChecked as reason:
        return Outcome(name, Status.SKIPPED, str(reason))
    except Exception as error:
        return Outcome(name, Status.FAILED, one_line(error))
