"""Readers with and without the model. Only those who have finished count, on the cases that none of them skipped."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from annotation.campaigns.models import Assignment
from annotation.crossed_study.models import WITH, WITHOUT, Aid, CrossedStudy
from annotation.reader_study.rubric import LIKERT
from evaluation.bootstrap import crossed_mean, interval
from evaluation.estimates import Estimate, wilson_interval
from evaluation.readers.mrmc import CrossedAnalysis, analyse
from evaluation.readers.table import CrossedTable
from evaluation.votes import Mask

CONDITIONS = (WITH, WITHOUT)
RATINGS = {answer: rating for rating, answer in enumerate(LIKERT, 1)}
CALLED_PRESENT = RATINGS["probably_present"]


@dataclass(frozen=True)
class ReaderRow:
    """Each figure is with the model, then without it."""

    name: str
    auc: Sequence[float]
    sensitivity: Sequence[Estimate]
    specificity: Sequence[Estimate]
    seconds: Sequence[float]


class CrossedReadings:
    def __init__(self, study: CrossedStudy) -> None:
        assignments = Assignment.objects.filter(case__campaign=study)
        done = assignments.exclude(reading=None).select_related("reading", "case__study", "reader__user")
        self.read = {(each.case.stratum, each.reader.user.username, each.case.study.key): each.reading for each in done}
        self.aids = {
            each.case.study.key: each
            for each in Aid.objects.filter(case__campaign=study).select_related("case__study").defer("heat_maps")
        }
        counts = Counter(reader for _, reader, _ in self.read)
        names = study.readers.values_list("user__username", flat=True)
        self.readers = [name for name in names if counts[name] == 2 * len(self.aids)]
        self.unfinished = [name for name in names if name not in self.readers]
        skipped = {
            case for (_, reader, case), each in self.read.items() if each and each.skipped and reader in self.readers
        }
        self.cases, self.skipped = sorted(self.aids.keys() - skipped), len(skipped)

    def table(self, finding: str) -> CrossedTable:
        truth = np.array([self.aids[case].case.known[finding] for case in self.cases], dtype=bool)
        ratings = self._array(lambda reading: RATINGS[reading.answers[finding]])
        return CrossedTable(list(CONDITIONS), self.readers, self.cases, ratings, truth)

    def figures(self, finding: str) -> dict[str, Any]:
        """Raises UserError where there are too few readers or cases."""
        table = self.table(finding)
        analysis, right = analyse(table.ratings, table.truth), (table.ratings >= CALLED_PRESENT) == table.truth
        draft_right = np.array([finding in self.aids[case].stated for case in self.cases]) == table.truth
        aided, unaided = right
        return {
            "analysis": analysis,
            "rows": self._rows(analysis, right, table.truth),
            "positives": int(table.truth.sum()),
            "followed": _share(~aided, unaided & ~draft_right),
            "corrected": _share(aided, ~unaided & draft_right),
        }

    def _rows(self, analysis: CrossedAnalysis, right: Mask, truth: Mask) -> list[ReaderRow]:
        seconds = np.median(self._array(lambda reading: reading.seconds), axis=-1)
        return [
            ReaderRow(
                name,
                analysis.aucs[:, reader].tolist(),
                [wilson_interval(int(own[truth].sum()), int(truth.sum())) for own in right[:, reader]],
                [wilson_interval(int(own[~truth].sum()), int((~truth).sum())) for own in right[:, reader]],
                seconds[:, reader].tolist(),
            )
            for reader, name in enumerate(self.readers)
        ]

    def _array(self, value: Callable[[Any], float]) -> NDArray[np.float64]:
        values = [value(self.read[key]) for key in product(CONDITIONS, self.readers, self.cases)]
        return np.array(values, dtype=float).reshape(2, len(self.readers), len(self.cases))


def _share(happened: Mask, could: Mask) -> dict[str, Any]:
    """Both are by reader and case."""
    readers, cases = np.nonzero(could)
    rate = Estimate.undefined("no such reading")
    if could.any():
        rate = interval(crossed_mean(happened[could], cases, readers), trials=len(set(cases)))
    return {"count": int(happened[could].sum()), "of": int(could.sum()), "rate": rate}
