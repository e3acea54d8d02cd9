"""Where what was acknowledged lies until it is ingested. A file's name says whose it is, and when it came."""

import hashlib
import time
import uuid
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from storage.files import written_whole

MOST_AT_ONCE = 400
ABANDONED_SECONDS = 120


class Inbox:
    def __init__(self, dataset_id: int) -> None:
        self.folder = settings.FILE_STORE / "inbox" / str(dataset_id)
        self.arriving = self.folder / "arriving"
        """Objects that are still on the wire."""

    def keep_object(self, study_uid: str, received: Path) -> None:
        with written_whole(self._path(study_uid, ".dcm")) as partial:
            received.rename(partial)

    def keep_message(self, text: str) -> None:
        with written_whole(self._path("", ".hl7")) as partial:
            partial.write_bytes(text.encode())

    def ready(self, quiet_seconds: float) -> list[Path]:
        """In the order of arrival: all messages, and the objects of the studies that have been quiet for so long."""
        by_study = defaultdict(list)
        for path in sorted(self.folder.glob("[0-9]*")):
            by_study[path.name.split("-")[1], path.suffix].append(path)
        ready: list[Path] = []
        for (_, kind), paths in by_study.items():
            is_quiet = time.time() - int(paths[-1].name.split("-")[0]) / 1e9 >= quiet_seconds
            if len(ready) < MOST_AT_ONCE and (is_quiet or kind == ".hl7"):
                ready += paths[:MOST_AT_ONCE]
        return ready

    def remove_abandoned(self) -> None:
        """What a sender broke off."""
        for path in self.arriving.glob("*.dcm"):
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > ABANDONED_SECONDS:
                    path.unlink()

    def _path(self, study_uid: str, ending: str) -> Path:
        study = hashlib.sha256(study_uid.encode()).hexdigest()[:16]
        return self.folder / f"{time.time_ns()}-{study}-{uuid.uuid4().hex[:8]}{ending}"
