"""The files of a source, listed once. Layouts reach files only through here, so none can leave the allowed folders."""

import os
import re
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from django.conf import settings

from studies.datasets.names import bare_name, path_endings, public_keys
from studies.importing.disk_index import DiskIndex
from studies.importing.records import Skipped

PICTURE_ENDINGS = (".png", ".jpg", ".jpeg", ".jp2", ".tif", ".tiff", ".bmp", ".webp")
IMAGE_ENDINGS = (".dcm", ".dicom", *PICTURE_ENDINGS)
TABLE_ENDINGS = (".csv", ".tsv", ".xlsx", ".csv.gz", ".tsv.gz")
SYSTEM_NAMES = ("__MACOSX", "Thumbs.db", "desktop.ini")
MOST_TABLES = 200
MOST_NAMESAKES = 50
OUTSIDE = "It leads outside the folders that may be imported (OVERREAD_IMPORT_ROOTS)."


def is_within(path: Path, roots: Sequence[Path] | None) -> bool:
    """Links are followed first. Without roots, any path is allowed."""
    if roots is None:
        return True
    real = Path(os.path.realpath(path))
    # A root around Overread's own folders does not open them: they hold every dataset.
    own = [f for f in (settings.OVERREAD_HOME, settings.FILE_STORE, settings.CACHE_FOLDER) if real.is_relative_to(f)]
    return any(real.is_relative_to(root) and all(folder in root.parents for folder in own) for root in roots)


def storable(name: str) -> str:
    """A file name's bytes need not be UTF-8, but a database's text must."""
    return os.fsencode(name).decode(errors="backslashreplace")


def real_path(root: Path, stored: str) -> Path:
    """Undoes `storable`."""
    return root / re.sub(r"\\x([89a-f][0-9a-f])", lambda byte: chr(0xDC00 + int(byte[1], 16)), stored)


class Tree:
    def __init__(self, source: Path, roots: Sequence[Path] | None = None) -> None:
        """Where the source is one file, its neighbours can be located but are not listed."""
        self.source, self.roots = source, roots
        self.root = source if source.is_dir() else source.parent
        self.count = self.used = 0
        self.endings: Counter[str] = Counter()
        self.tables: list[str] = []
        self.complete = True
        self._paths, self._passed_over, self._used = DiskIndex(), DiskIndex(), DiskIndex()

    def scan(self, limit: int | None = None, on_file: Callable[[int], None] = lambda count: None) -> "Tree":
        for path in self._walk() if self.source.is_dir() else [storable(self.source.name)]:
            if self.count == limit:
                self.complete = False
                break
            self.count += 1
            self._paths.add("", path)
            ending = PurePosixPath(path).suffix.lower()
            self.endings[ending if re.fullmatch(r"\.[a-z][a-z0-9]{1,4}", ending) else ""] += 1
            # Excel saves "Unicode text" as .txt.
            is_table = path.lower().endswith(TABLE_ENDINGS) or (ending == ".txt" and self.source.is_file())
            if is_table and len(self.tables) < MOST_TABLES:
                self.tables.append(path)
            on_file(self.count)
        return self

    def paths(self, *endings: str) -> Iterator[str]:
        return (path for path in self._paths.values() if not endings or path.lower().endswith(endings))

    def file(self, path: str) -> Path:
        return real_path(self.root, path)

    def tables_named(self, pattern: str) -> list[str]:
        return [path for path in self.tables if re.match(pattern, PurePosixPath(path).name, re.IGNORECASE)]

    def locate(self, listed: str, endings: Sequence[str] = IMAGE_ENDINGS, beside: str = "") -> str | None:
        """The file that a table at `beside` means. It may have another ending, or lie under other top folders."""
        listed, folder = listed.strip().replace("\\", "/"), PurePosixPath(beside).parent
        names = (listed, *(bare_name(listed) + ending for ending in endings), f"images/{listed}")
        for path in (os.path.normpath(folder / name) for name in names):
            if os.path.isfile(self.file(path)):  # noqa: PTH113 (Path.is_file raises for a name that is too long.)
                return self._allowed(path)
        for place, tail in enumerate(path_endings(listed.lower())):
            namesakes = [
                path for path in self._by_tail.some(tail, MOST_NAMESAKES) if path.lower().endswith(tuple(endings))
            ]
            if place and not (public_keys(tail) and tail.count("/") >= 2):
                # Without its top folders a path must still be a file's whole path: b/1.png is not a/1.png.
                namesakes = [path for path in namesakes if "/" in tail and bare_name(path).lower() == tail]
            if namesakes:
                is_one_image = len({bare_name(path) for path in namesakes}) == 1
                return min(namesakes, key=lambda path: not path.endswith(listed[-4:])) if is_one_image else None
        return None

    @cached_property
    def _by_tail(self) -> DiskIndex:
        index = DiskIndex()
        for path in self.paths():
            for tail in path_endings(path.lower()):
                index.add(tail, path)
        return index

    def use(self, path: str) -> None:
        self.used += 1
        self._used.add(path)

    def left_over(self) -> Iterator[Skipped]:
        """What the scan passed over, and the files that the layout had no use for."""
        yield from (Skipped(*entry) for entry in self._passed_over.values())
        for path in self.paths():
            if path not in self._used:
                is_image = path.lower().endswith(IMAGE_ENDINGS)
                yield Skipped(path, "No table or report lists this image." if is_image else "No part of this layout.")

    def _allowed(self, path: str) -> str | None:
        if not is_within(self.file(path), self.roots):
            return None
        return storable(str(Path(path).relative_to(self.root))) if Path(path).is_relative_to(self.root) else path

    def _walk(self) -> Iterator[str]:
        """The top two levels first, then depth first, so that a scan cut short has seen both tables and images."""
        folders, followed = deque([""]), {self.root.resolve()}
        while folders:
            folder = folders.popleft()
            try:
                names = sorted(os.listdir(self.root / folder))  # noqa: PTH208 (Names alone take a third of the memory.)
            except OSError as error:
                self._passed_over.add("", (storable(folder) or ".", f"The folder cannot be read ({error.strerror})."))
                continue
            below = []
            for name in names:
                relative = f"{folder}/{name}" if folder else name
                if reason := self._objection(self.root / relative, followed):
                    self._passed_over.add("", (storable(relative), reason))
                elif (self.root / relative).is_dir():
                    below.append(relative)
                else:
                    yield storable(relative)
            if "/" in folder:
                folders.extendleft(reversed(below))
            else:
                folders.extend(below)

    def _objection(self, path: Path, followed: set[Path]) -> str:
        if path.name.startswith((".", "~$")) or path.name in SYSTEM_NAMES:
            return "A hidden or system file."
        try:
            is_link, is_folder = path.is_symlink(), path.is_dir()
            if (is_link or is_folder) and not is_within(path, self.roots):
                return OUTSIDE
            if is_link and is_folder:
                if any(path.resolve().is_relative_to(folder) for folder in followed):
                    return "A link to a folder that is imported already."
                if self.root.resolve().is_relative_to(path.resolve()):
                    return "A link to a folder above the source."
                followed.add(path.resolve())
            return "" if is_folder or path.is_file() else "A broken link, or no regular file."
        except OSError as error:
            return f"It cannot be read ({error.strerror})."
