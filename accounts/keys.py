import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path


def stored_key(path: Path) -> str:
    """The random key in this file, made on first use. Processes that start together all get the same one."""
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as candidate, suppress(FileExistsError):
            candidate.write(secrets.token_urlsafe(48))
            candidate.flush()
            os.fsync(candidate.fileno())
            os.link(candidate.name, path)
    return path.read_text().strip()
