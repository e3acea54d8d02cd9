"""Which examples each step trains on. It depends on the seed alone, so methods can share their batches."""

import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from training.methods import Method
from training.presets import Settings

HiddenRates = Mapping[str, Mapping[str, float]]
"""By subtype, then by stratum. The stratum "" is all studies."""


@dataclass(frozen=True)
class Example:
    """An image with its responses: a report, a pair (with the finding first) or a group of rollouts."""

    path: Path
    digest: str
    responses: Sequence[str]
    stated: Sequence[str] = ()
    """Of a report: the target findings that it states."""
    opening: str = ""
    """Of a report: the start that gets the emphasis."""
    finished: bool = True
    subtype: str = ""
    stratum: str = ""
    labeled: bool = False
    rewards: Sequence[float] = ()


@dataclass(frozen=True)
class Batch:
    examples: Sequence[Example]
    hidden_rate: float = 0.0
    labeled_share: float | None = None
    """The weight of the labeled pairs, where that is not simply their share of the batch."""


def batches(
    method: Method, examples: Sequence[Example], settings: Settings, rates: HiddenRates, prevalence: HiddenRates
) -> Iterator[Batch]:
    """Without end. `prevalence` is the share of studies whose report states a subtype."""
    dice = random.Random(settings.seed)
    if not examples:
        return iter(())
    if method.uses_pairs:
        return _of_one_subtype(examples, settings, rates, prevalence, dice)
    if settings.balanced and len({bool(example.stated) for example in examples}) == 2:
        drawn = _half_stating(examples, settings.batch, dice)
    else:
        stream = _reshuffled(examples, dice)
        drawn = iter(lambda: list(islice(stream, settings.batch)), None)
    return (
        Batch([_to_first_word(each) if index % settings.whole_every else each for index, each in enumerate(batch)])
        for batch in drawn
    )


def _to_first_word(report: Example) -> Example:
    """That word says whether there is a finding, which a small model is slowest to learn. It costs half as much."""
    start = " ".join(report.opening.split()[:2])
    return replace(report, responses=[start], opening=start, finished=False) if start else report


def _reshuffled(examples: Sequence[Example], dice: random.Random) -> Iterator[Example]:
    while True:
        yield from dice.sample(examples, len(examples))


def _half_stating(examples: Sequence[Example], size: int, dice: random.Random) -> Iterator[list[Example]]:
    stating = _reshuffled([example for example in examples if example.stated], dice)
    others = _reshuffled([example for example in examples if not example.stated], dice)
    while True:
        yield [*islice(stating, size // 2), *islice(others, size - size // 2)]


def two_sided(pairs: Sequence[Example]) -> dict[str, dict[str, list[Example]]]:
    """Pairs by subtype and stratum, where there are both labeled and unlabeled ones to fill a batch with."""
    groups = defaultdict(list)
    for pair in pairs:
        groups[pair.subtype, pair.stratum].append(pair)
    usable: dict[str, dict[str, list[Example]]] = {}
    for (subtype, stratum), group in sorted(groups.items()):
        if len({pair.labeled for pair in group}) == 2:
            usable.setdefault(subtype, {})[stratum] = group
    return usable


def _of_one_subtype(
    pairs: Sequence[Example], settings: Settings, rates: HiddenRates, prevalence: HiddenRates, dice: random.Random
) -> Iterator[Batch]:
    groups = two_sided(pairs)
    streams = {
        (subtype, stratum, labeled): _reshuffled([pair for pair in group if pair.labeled == labeled], dice)
        for subtype, strata in groups.items()
        for stratum, group in strata.items()
        for labeled in (True, False)
    }
    shares = {
        (subtype, stratum): sum(pair.labeled for pair in group) / len(group)
        for subtype, strata in groups.items()
        for stratum, group in strata.items()
    }
    while groups:
        subtype = dice.choice(list(groups))
        (stratum,) = dice.choices(list(groups[subtype]), weights=[len(group) for group in groups[subtype].values()])
        count, share = settings.batch // 2, None
        if settings.natural_batches:
            share = shares[subtype, stratum]  # As a weight too, since the count is rounded.
            count = min(max(1, round(share * settings.batch)), settings.batch - 1)
        labeled = islice(streams[subtype, stratum, True], count)
        unlabeled = islice(streams[subtype, stratum, False], settings.batch - count)
        yield Batch(
            [*labeled, *unlabeled],
            hidden_rate=rates[subtype][stratum] if rates else 0.0,
            labeled_share=prevalence[subtype][stratum] if settings.natural_weighting else share,
        )
