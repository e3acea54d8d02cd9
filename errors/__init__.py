"""Failures that a person can mend, and how they are put into one line."""

import errno

_WRONG_PLACE = (errno.EACCES, errno.EROFS, errno.ENOTDIR, errno.EEXIST, errno.ENAMETOOLONG)


class EndpointError(Exception):
    """An outside server cannot be reached, or refuses the request. The message names the cause and the remedy."""


class UserError(Exception):
    """Shown as it is, with no traceback: one line that names the cause and the remedy."""


def known_cause(error: BaseException) -> str | None:
    """The line to show for a failure that is not a fault in Overread, else None."""
    if isinstance(error, UserError | EndpointError):
        return " ".join(str(error).split())
    if _is_disk_full(error):
        return "The disk is full. Free some space, then try again: finished work is kept."
    if isinstance(error, OSError) and error.errno in _WRONG_PLACE and error.filename:
        return f"Cannot use {error.filename} ({error.strerror}). Check that path and its permissions."
    if isinstance(error, ModuleNotFoundError) and error.name in ("torch", "transformers", "peft", "accelerate"):
        return f"{error.name} is not installed here. Install Overread with its `worker` extra."
    return None


def one_line(error: BaseException) -> str:
    return known_cause(error) or " ".join(f"{type(error).__name__}: {error}".split())[:500]


def _is_disk_full(error: BaseException) -> bool:
    # safetensors and the databases wrap the system's error in types of their own.
    return (
        getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(error.__cause__, "sqlite_errorname", None) == "SQLITE_IOERR_SHMSIZE"
        or "No space left on device" in str(error)
        or "database or disk is full" in str(error)
    )
