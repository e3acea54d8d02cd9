"""The order of some models under each reference, for one finding or on average."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evaluation.bootstrap import Statistic, interval
from evaluation.estimates import Estimate
from evaluation.rankings.correlation import CORRELATIONS

ALL_MODELS = "all"


@dataclass(frozen=True)
class RankAgreement:
    """The first reference's ranking of a family of models against another reference's."""

    reference: str
    family: str
    statistics: dict[str, Statistic]
    if_undefined: str

    @property
    def spearman(self) -> Estimate:
        return interval(self.statistics["spearman"], self.if_undefined)

    @property
    def kendall(self) -> Estimate:
        return interval(self.statistics["kendall"], self.if_undefined)

    def as_json(self) -> dict[str, Any]:
        return {"spearman": self.spearman.as_json(), "kendall": self.kendall.as_json()}


@dataclass(frozen=True)
class Leaderboard:
    models: list[str]
    aucs: dict[str, Statistic]
    """By reference: resamples × models."""
    gaps: dict[str, str]
    """By reference: why it ranks nothing, or empty."""
    comparisons: list[RankAgreement]

    def auc(self, reference: str, model: str) -> Estimate:
        return interval(self.aucs[reference][:, self.models.index(model)], self.gaps[reference])

    def order(self, reference: str) -> list[str]:
        """Best first."""
        return [self.models[index] for index in np.argsort(-self.aucs[reference][0], kind="stable")]

    def rank(self, reference: str, model: str) -> int | None:
        """Tied models share the higher place."""
        values = self.aucs[reference][0]
        return None if self.gaps[reference] else 1 + int((values > values[self.models.index(model)]).sum())

    def best(self, reference: str) -> list[str]:
        return [model for model in self.models if self.rank(reference, model) == 1]

    @property
    def is_ranked(self) -> bool:
        return len(self.models) > 1 and not any(self.gaps.values())

    @property
    def winner_changes(self) -> bool:
        return self.is_ranked and not set.intersection(*(set(self.best(reference)) for reference in self.aucs))

    def as_json(self) -> dict[str, Any]:
        estimates = {name: {model: self.auc(name, model) for model in self.models} for name in self.aucs}
        return {
            "auc": {name: {model: auc.value for model, auc in own.items()} for name, own in estimates.items()},
            **self.comparisons[0].as_json(),
            "auc_intervals": {name: {m: auc.as_json() for m, auc in own.items()} for name, own in estimates.items()},
            "best": {name: self.best(name) for name in self.aucs},
            "comparisons": [{"reference": c.reference, "family": c.family, **c.as_json()} for c in self.comparisons],
        }


def compare(families: dict[str, str], aucs: dict[str, Statistic], gaps: dict[str, str]) -> Leaderboard:
    """`families` maps each model to its family. A family gets its own correlations unless it holds every model."""
    first, *others = aucs
    groups = {ALL_MODELS: np.ones(len(families), dtype=bool)}
    for family in sorted(set(filter(None, families.values()))):
        if not (members := np.array([own == family for own in families.values()])).all():
            groups[family] = members
    comparisons = []
    for other in others:
        for family, members in groups.items():
            both = (aucs[first][:, members], aucs[other][:, members])
            statistics = {name: correlation(*both) for name, correlation in CORRELATIONS.items()}
            reason = gaps[first] or gaps[other] or ("one model only" if members.sum() == 1 else "all models tie")
            comparisons.append(RankAgreement(other, family, statistics, reason))
    return Leaderboard(list(families), aucs, gaps, comparisons)


def average(findings: Sequence[Leaderboard]) -> Leaderboard:
    """The mean over findings of each correlation, and of the AUC of each model that scores them all."""
    models = [model for model in findings[0].models if all(model in leaderboard.models for leaderboard in findings)]
    aucs = {
        name: np.mean([each.aucs[name][:, [each.models.index(model) for model in models]] for each in findings], axis=0)
        for name in findings[0].aucs
    }
    groups: dict[tuple[str, str], list[RankAgreement]] = {}
    for comparison in (comparison for leaderboard in findings for comparison in leaderboard.comparisons):
        groups.setdefault((comparison.reference, comparison.family), []).append(comparison)
    comparisons = []
    for (reference, family), members in groups.items():
        defined = [member for member in members if member.spearman.value is not None] or members
        means = {name: np.mean([member.statistics[name] for member in defined], axis=0) for name in CORRELATIONS}
        comparisons.append(RankAgreement(reference, family, means, members[0].if_undefined))
    return Leaderboard(models, aucs, findings[0].gaps, comparisons)
