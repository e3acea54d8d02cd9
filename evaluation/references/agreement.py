"""κ between label sets: Cohen's for two, Fleiss' for more. Unmentioned counts as absent."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import combinations

from django.db.models import QuerySet

from evaluation.bootstrap import Resamples
from evaluation.estimates import Estimate
from evaluation.references.kappa import cohen_kappa, fleiss_kappa
from evaluation.references.opinions import read_opinions
from evaluation.votes import Uncertain, Votes, levels
from studies.models import LabelSet, Study


class Agreement:
    def __init__(
        self, label_sets: Sequence[LabelSet], studies: QuerySet[Study] | None = None, findings: Iterable[str] = ()
    ) -> None:
        self.opinions = read_opinions(label_sets, studies, findings, to_compare=True)
        self.statistic = "cohen" if len(label_sets) == 2 else "fleiss"
        self._compared = self.opinions.covered.sum(axis=0) >= 2
        self.studies = int(self._compared.sum())

    def kappa(self, finding: str, uncertain: Uncertain) -> Estimate:
        readers = self._levels(finding, uncertain)
        if self.statistic == "cohen":
            return cohen_kappa(readers[0], readers[1], self._resamples)
        return fleiss_kappa(readers, self._resamples)

    def pairs(self) -> list[tuple[LabelSet, LabelSet]]:
        return list(combinations(self.opinions.label_sets, 2))

    def pairwise(self, finding: str, uncertain: Uncertain) -> list[Estimate]:
        """Cohen's κ of each of `pairs`."""
        readers = self._levels(finding, uncertain)
        return [cohen_kappa(first, second, self._resamples) for first, second in combinations(readers, 2)]

    def _levels(self, finding: str, uncertain: Uncertain) -> Votes:
        return levels(self.opinions.votes[finding][:, self._compared], uncertain)

    @cached_property
    def _resamples(self) -> Resamples:
        return Resamples(self.opinions.patients[self._compared])
