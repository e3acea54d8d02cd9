from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from errors import one_line


class CheckStatus(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    SKIPPED = "skipped"


class Caution(Exception):
    """Overread works, but the operator should know."""


class NotChecked(Exception):
    """There is nothing to check, or not from here."""


@dataclass(frozen=True)
class CheckResult:
    name: str
    status: CheckStatus
    message: str


def outcome_of(name: str, check: Callable[[], str]) -> CheckResult:
    try:
        return CheckResult(name, CheckStatus.OK, check())
    except Caution as caution:
        return CheckResult(name, CheckStatus.WARNING, str(caution))
    except NotChecked as reason:
        return CheckResult(name, CheckStatus.SKIPPED, str(reason))
    except Exception as error:
        return CheckResult(name, CheckStatus.FAILED, one_line(error))
