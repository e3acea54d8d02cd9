"""A crossed study as a table. The truth stands beside each rating or, as iMRMC has it, in rows of its own."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from errors import UserError
from evaluation.votes import Mask
from studies.datasets.names import plain_id
from studies.tables.reading import Row, read_table, with_whole_ids
from studies.tables.writing import csv_text

COLUMNS = {
    "reader": ("reader", "readerID"),
    "treatment": ("treatment", "modalityID", "modality", "test", "condition"),
    "case": ("case", "caseID"),
    "rating": ("rating", "score"),
    "truth": ("truth",),
}
TRUTH = "truth"
TRUTHS = dict.fromkeys(("1", "true", "yes", "present"), True) | dict.fromkeys(("0", "false", "no", "absent"), False)


@dataclass(frozen=True)
class CrossedTable:
    treatments: list[str]
    readers: list[str]
    cases: list[str]
    ratings: NDArray[np.float64]
    """By treatment, reader and case."""
    truth: Mask

    def for_imrmc(self) -> str:
        def rows() -> Iterator[list[object]]:
            yield from ([TRUTH, case, TRUTH, int(truth)] for case, truth in zip(self.cases, self.truth, strict=True))
            for treatment, reader, case in np.ndindex(self.ratings.shape):
                rating = float(self.ratings[treatment, reader, case])
                yield [self.readers[reader], self.cases[case], self.treatments[treatment], rating]

        return csv_text(("readerID", "caseID", "modalityID", "score"), rows())


def read_crossed(path: Path) -> CrossedTable:
    """Treatments keep the order in which they appear, unless they are numbered."""
    table = read_table(path, [name for names in COLUMNS.values() for name in names])
    column = {key: table.column(*names) for key, names in COLUMNS.items()}
    if lacking := [key for key in COLUMNS if not column[key] and key != TRUTH]:
        raise UserError(f"{path.name} has no column {lacking[0]!r}. It needs {', '.join(COLUMNS)}.")
    ratings: dict[tuple[str, str, str], float] = {}
    truths: dict[str, bool] = {}
    for row in with_whole_ids(table, [column["reader"], column["case"]]):
        if empty := [name for name in column.values() if name and not row[name]]:
            raise row.error(empty[0], "it is empty. Fill it in, or remove the case.")
        treatment, reader, case = (plain_id(row[column[key]]) for key in ("treatment", "reader", "case"))
        gives_truth = not column[TRUTH] and reader in (TRUTH, "-1")
        if name := column["rating"] if gives_truth else column[TRUTH]:
            if (truth := TRUTHS.get(plain_id(row[name]).lower())) is None:
                raise row.error(name, f"{row[name]!r} is no truth. Write 1 or 0.")
            if truths.setdefault(case, truth) != truth:
                raise row.error(name, f"the case {case!r} has another truth in an earlier row.")
        if not gives_truth:
            rating = _number(row, column["rating"])
            if ratings.setdefault((treatment, reader, case), rating) != rating:
                raise row.error(
                    column["rating"], "an earlier row has another rating of this reader, treatment and case."
                )
    treatments, readers, cases = (list(dict.fromkeys(key[axis] for key in ratings)) for axis in range(3))
    if len(treatments) != 2:
        raise UserError(f"{path.name} has {len(treatments)} treatments. The analysis compares two.")
    if all(map(str.isdecimal, treatments)):
        treatments.sort(key=int)
    if unknown := [case for case in cases if case not in truths]:
        raise UserError(f"{path.name} gives no truth for the case {unknown[0]!r}. Add a column 'truth'.")
    if missing := next((key for key in product(treatments, readers, cases) if key not in ratings), None):
        raise UserError(
            f"{path.name} is not fully crossed: reader {missing[1]!r} has no rating of case {missing[2]!r} "
            f"under treatment {missing[0]!r}. Add it, or remove that case."
        )
    values = np.array([ratings[key] for key in product(treatments, readers, cases)]).reshape(2, len(readers), -1)
    return CrossedTable(treatments, readers, cases, values, np.array([truths[case] for case in cases]))


def _number(row: Row, column: str) -> float:
    with suppress(ValueError):
        if math.isfinite(number := float(row[column].replace(",", "."))):
            return number
    raise row.error(column, f"{row[column][:40]!r} is no number.")
