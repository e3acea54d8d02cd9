from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from errors import UserError
from studies.importing.records import Item, ListedImage, Skipped
from studies.importing.tree import Tree
from studies.tables.reading import Table, read_table

MISSING = "It is listed, but there is no such file (or several of that name) in the folders that may be imported."
TABLES_SNIFFED = 12


@dataclass(frozen=True)
class Layout:
    """One way in which a collection arranges its files."""

    name: str
    title: str
    fits: Callable[[Tree], bool]
    read: Callable[[Tree, Counter[str]], Iterator[Item]]
    """It counts in the second argument whatever the person who imports should be told."""
    label_sets: Mapping[str, tuple[str, str, Sequence[str]]] = field(default_factory=dict)
    """{name: (source, labeler, findings)} of the labels that it brings. NAME/READER goes by NAME."""
    has_loose_reports: bool = False
    facts: Callable[[Tree], list[tuple[str, str]]] = lambda tree: []
    """What a preview says beside the layout's title."""


def open_table(tree: Tree, path: str, *required: str) -> Table:
    table = read_table(tree.file(path), required)
    if lacking := [name for name in required if not table.column(name)]:
        raise UserError(f"{table.path.name} has no column {lacking[0]!r}. Use the table as it was published.")
    return table


def tables_with(tree: Tree, *columns: str) -> list[str]:
    """A collection's tables are known by their columns too, since people rename them."""
    return [path for path in tree.tables[:TABLES_SNIFFED] if _has_columns(tree, path, columns)]


def _has_columns(tree: Tree, path: str, columns: Sequence[str]) -> bool:
    try:
        return all(map(read_table(tree.file(path), columns).column, columns))
    except UserError:
        return False


def listed_images(
    tree: Tree, listed: Iterable[tuple[str, str, str]], beside: str
) -> Generator[Skipped, None, list[ListedImage]]:
    """From (name, view, key) returns the images that are there, and yields the others."""
    images = []
    for name, view, key in listed:
        if path := tree.locate(name, beside=beside):
            images.append(ListedImage(path, view, key))
        else:
            yield Skipped(name, MISSING)
    return images
