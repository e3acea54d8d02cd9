"""What an experiment compares: its arms, and the trials that repeat them."""

from dataclasses import dataclass, fields, replace
from itertools import product
from typing import Any

from training.methods import TrainingMethod

START, BALANCED_DPO = "start", "balanced-dpo"
METHODS = {
    **{
        method.value: method.label
        for method in (TrainingMethod.DPO, TrainingMethod.DR_DPO, TrainingMethod.PU_DPO, TrainingMethod.PU_SFT)
    },
    BALANCED_DPO: "Balanced DPO",
}
DEFAULT_METHODS = (TrainingMethod.DPO.value, TrainingMethod.PU_DPO.value)
DEFAULT_RATES = (0.0, 0.1, 0.2, 0.3)
AT_RANDOM, MOSTLY_MILD = "random", "mild"


@dataclass(frozen=True)
class Arm:
    method: str
    rate: float | None = None
    """The share of the positive reports that lose the finding. None leaves the reports as they are."""
    removal: str = AT_RANDOM
    prior: float | None = None
    """The α that PU-DPO is given in place of the true 0.5."""

    @property
    def name(self) -> str:
        method = "Starting model" if self.method == START else METHODS[self.method]
        return method if self.prior is None else f"{method}, α = {self.prior:g}"

    @property
    def omissions(self) -> str:
        if self.rate is None:
            return ""
        return f"{100 * self.rate:g}% omitted" + ", mostly mild" * (self.removal == MOSTLY_MILD)

    def __str__(self) -> str:
        return ", ".join(filter(None, (self.name, self.omissions)))

    @property
    def baseline(self) -> "Arm":
        return Arm(TrainingMethod.DPO.value, self.rate, self.removal)

    @property
    def trained_as(self) -> "Arm":
        """An arm whose loss and batches are DPO's is not trained a second time."""
        if self.rate is None or self.method not in (TrainingMethod.PU_DPO, BALANCED_DPO):
            return self
        nothing_hidden = round(2 * (0.5 if self.prior is None else self.prior) + self.rate, 9) <= 1
        return self.baseline if nothing_hidden else self


@dataclass(frozen=True)
class Replicate:
    """One starting model with its pairs, from which all arms of that kind of removal are trained."""

    seed: int
    fold: int = 0
    removal: str = AT_RANDOM

    @property
    def start(self) -> Arm:
        return Arm(START, removal=self.removal)


@dataclass(frozen=True)
class ExperimentDesign:
    """The part of an experiment's stored request that its arms go by."""

    dataset_id: int
    finding: str
    start_id: int
    labels_id: int | None
    """The clean labels or, beside a reference, the reports' own. None for the rule labeler's."""
    reference_id: int | None
    """With one, nothing is removed: the omissions are the reports' own, and it tells which they are."""
    methods: list[str]
    rates: list[float]
    priors: list[float]
    mild: bool
    seeds: int
    folds: int
    split: str
    studies: int
    test_studies: int
    short_reports: bool
    sft: dict[str, Any] | None
    """The settings of the SFT that makes the starting model, if there is one."""
    settings: dict[str, Any]
    data: str = ""
    """A digest of the studies and labels, so that the same design on changed data is another experiment."""

    @classmethod
    def within(cls, stored: dict[str, Any]) -> "ExperimentDesign":
        return cls(**{each.name: stored[each.name] for each in fields(cls)})

    @property
    def removals(self) -> list[str]:
        return [AT_RANDOM, MOSTLY_MILD] if self.mild else [AT_RANDOM]

    def trials(self) -> list[Replicate]:
        return [Replicate(*each) for each in product(range(self.seeds), range(self.folds), self.removals)]

    def arms(self) -> list[Arm]:
        if self.reference_id:
            return [Arm(method) for method in self.methods]
        arms = []
        for removal, rate in product(self.removals, self.rates):
            if rate or removal == AT_RANDOM:
                arms += [Arm(method, rate, removal) for method in self.methods]
            if rate and removal == AT_RANDOM:
                arms += [Arm(TrainingMethod.PU_DPO.value, rate, prior=prior) for prior in self.priors]
        return arms

    def trainings(self) -> list[tuple[Replicate, Arm]]:
        trained = dict.fromkeys(arm.trained_as for arm in self.arms())
        return [(trial, arm) for trial in self.trials() for arm in trained if arm.removal == trial.removal]

    def seen_by_start(self, trial: Replicate) -> Arm:
        """Its reports lack every mention that any arm's reports lack."""
        return replace(trial.start, rate=None if self.reference_id else max(self.rates))

    def title(self, trial: Replicate, arm: Arm) -> str:
        mild_start = " for mild omissions" * (arm == Arm(START, removal=MOSTLY_MILD))
        return f"{arm}{mild_start}, seed {trial.seed}" + f", fold {trial.fold + 1}" * (self.folds > 1)
