import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path

from storage.files import written_whole


def cache_key(*parts: object) -> str:
    """A key from all that a value depends on."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


class DiskCache:
    """Bytes that can be computed again, shared between processes. Past the limit, the least recently used go."""

    def __init__(self, folder: Path, most_bytes: int) -> None:
        self.folder, self.most_bytes = folder, most_bytes

    def has(self, key: str) -> bool:
        """Asking counts as a use. A power cut can leave a new file empty, which is as good as none."""
        try:
            os.utime(self._path(key))
            return self._path(key).stat().st_size > 0
        except FileNotFoundError:
            return False

    def get(self, key: str) -> bytes | None:
        with suppress(FileNotFoundError):
            return self._path(key).read_bytes() if self.has(key) else None
        return None

    def put(self, key: str, value: bytes) -> None:
        with written_whole(self._path(key)) as partial:
            partial.write_bytes(value)
        # Keys are uniform, so this trims about once per twentieth of the limit written, by however many processes.
        if int(key[-8:], 16) / 16**8 < 20 * len(value) / self.most_bytes:
            self._trim()

    def _path(self, key: str) -> Path:
        return self.folder / key[:2] / key

    def _trim(self) -> None:
        files = []
        for path in self.folder.glob("??/[!.]*"):
            with suppress(FileNotFoundError):
                files.append((path.stat(), path))
        kept = 0
        for status, path in sorted(files, key=lambda file: -file[0].st_mtime):
            kept += status.st_size
            if kept > self.most_bytes:
                path.unlink(missing_ok=True)
