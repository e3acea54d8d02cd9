"""Who reads which case."""

import math
import random
from collections import Counter
from collections.abc import Collection, Mapping, Sequence


def allocate(
    holders: Mapping[int, Collection[int]],
    movable: Collection[tuple[int, int]],
    readers: Sequence[int],
    per_case: int | None,
    seed: int,
    void: Mapping[int, int] | None = None,
) -> dict[int, set[int]]:
    """Each case's readers, given those who hold it now.

    Cases are filled up to `per_case` from `readers`, and the (case, reader) holdings that are `movable` change hands
    until the loads are even. Ties fall at random, so that every two readers share cases and can be compared.
    `void` says how many of a case's holders do not count.
    """
    chance = random.Random(seed)
    allocation = {case: set(holders[case]) for case in sorted(holders)}
    cases = chance.sample(list(allocation), len(allocation))
    load = Counter(reader for held in allocation.values() for reader in held)

    def least_loaded(case: int) -> int | None:
        others = (reader for reader in readers if reader not in allocation[case])
        return min(others, key=lambda reader: (load[reader], chance.random()), default=None)

    def give(case: int, reader: int) -> None:
        allocation[case].add(reader)
        load[reader] += 1

    for case in cases:
        wanted = math.inf if per_case is None else per_case + (void or {}).get(case, 0)
        while len(allocation[case]) < wanted and (reader := least_loaded(case)) is not None:
            give(case, reader)

    moved = True
    while moved:
        moved = False
        for case in cases:
            for holder in sorted(allocation[case], key=lambda reader: -load[reader]):
                may_move = (case, holder) in movable or holder not in holders[case]
                if may_move and (reader := least_loaded(case)) is not None and load[holder] > load[reader] + 1:
                    allocation[case].remove(holder)
                    load[holder] -= 1
                    give(case, reader)
                    moved = True
    return allocation
