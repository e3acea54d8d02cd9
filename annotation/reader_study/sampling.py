"""Drawing a stratified sample, and how exact its rates will be."""

import random
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple


class EligibleStudy(NamedTuple):
    study: int
    patient: int
    stratum: str


class StratumSize(NamedTuple):
    population: int
    drawn: list[EligibleStudy]

    @property
    def weight(self) -> float:
        return self.population / len(self.drawn)


def draw(candidates: Iterable[EligibleStudy], per_stratum: int, total: int | None, seed: int) -> dict[str, StratumSize]:
    """Up to `per_stratum` studies from each stratum, `total` in all, and no patient twice."""
    pools = defaultdict(list)
    for candidate in candidates:
        pools[candidate.stratum].append(candidate)
    for name, pool in pools.items():
        random.Random(f"{seed}/{name}").shuffle(pool)
    drawn = _in_turns(pools, per_stratum, total)
    return {name: StratumSize(len(pools[name]), drawn[name]) for name in sorted(pools)}


def _in_turns(
    pools: Mapping[str, Sequence[EligibleStudy]], turns: int, total: int | None
) -> dict[str, list[EligibleStudy]]:
    # The smallest stratum picks first, or a large one could take the only patient that it has.
    unspent = {name: iter(pools[name]) for name in sorted(pools, key=lambda name: (len(pools[name]), name))}
    drawn: dict[str, list[EligibleStudy]] = {name: [] for name in pools}
    patients: set[int] = set()
    while unspent:
        for name, pool in list(unspent.items()):
            if len(patients) == total:
                return drawn
            candidate = next((candidate for candidate in pool if candidate.patient not in patients), None)
            if candidate:
                drawn[name].append(candidate)
                patients.add(candidate.patient)
            if not candidate or len(drawn[name]) == turns:
                del unspent[name]
    return drawn


def effective_size(weights: Sequence[float]) -> float:
    """Kish's: the size of the unweighted sample that would be as exact as this weighted one."""
    return sum(weights) ** 2 / sum(weight**2 for weight in weights) if weights else 0.0
