"""Which examples each step trains on. It depends on the seed alone, so methods can share their batches."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from inference.inputs import ModelInput
from training.methods import TrainingMethod
from training.presets import Settings

HiddenRates = Mapping[str, Mapping[str, float]]
"""By subtype, then by stratum. The stratum "" is all studies."""


@dataclass(frozen=True)
class Example:
    """An input with its responses: a report, a pair (with the finding first) or a group of rollouts."""

    input: ModelInput
    responses: Sequence[str]
    stated: Sequence[str] = ()
    """Of a report: the target findings that it states. To choose a checkpoint by: all its subtypes."""
    opening: str = ""
    """Of a report: the start that gets the emphasis."""
    finished: bool = True
    subtype: str = ""
    stratum: str = ""
    labeled: bool = False
    read: bool = False
    """A radiologist read the image. `labeled`, and a report's text, then follow the reading."""
    rewards: Sequence[float] = ()

    @property
    def digest(self) -> str:
        return self.input.digest

    def as_json(self) -> dict[str, Any]:
        return self.input.as_json() | {name: value for name, value in vars(self).items() if name != "input"}


@dataclass(frozen=True)
class Batch:
    examples: Sequence[Example]
    hidden_rate: float = 0.0
    labeled_share: float | None = None
    """The weight of the labeled pairs, where that is not simply their share of the batch."""


def batches(
    method: TrainingMethod, examples: Sequence[Example], settings: Settings, rates: HiddenRates, prevalence: HiddenRates
) -> Iterator[Batch]:
    """Without end. `prevalence` is the share of studies whose report states a subtype.

    Only the examples' indices are kept, so they may lie in a file.
    """
    rng = random.Random(settings.seed)
    if not examples:
        return iter(())
    if method.uses_pairs:
        return _of_one_subtype(examples, settings, rates, prevalence, rng)
    stating = [index for index, example in enumerate(examples) if example.stated] if settings.balanced else []
    if 0 < len(stating) < len(examples):
        drawn = _half_stating(examples, stating, settings.batch, rng)
    else:
        stream = _reshuffled(examples, range(len(examples)), rng)
        drawn = iter(lambda: list(islice(stream, settings.batch)), None)
    return (
        Batch([_to_first_word(each) if index % settings.whole_every else each for index, each in enumerate(batch)])
        for batch in drawn
    )


def _to_first_word(report: Example) -> Example:
    """That word says whether there is a finding, which a small model is slowest to learn. It costs half as much."""
    start = " ".join(report.opening.split()[:2])
    return replace(report, responses=[start], opening=start, finished=False) if start else report


def _reshuffled(examples: Sequence[Example], indices: Sequence[int], rng: random.Random) -> Iterator[Example]:
    while True:
        yield from (examples[index] for index in rng.sample(indices, len(indices)))


def _half_stating(
    examples: Sequence[Example], stating: Sequence[int], size: int, rng: random.Random
) -> Iterator[list[Example]]:
    others = sorted(set(range(len(examples))).difference(stating))
    first, second = _reshuffled(examples, stating, rng), _reshuffled(examples, others, rng)
    while True:
        yield [*islice(first, size // 2), *islice(second, size - size // 2)]


def two_sided(pairs: Iterable[Example]) -> dict[str, dict[str, dict[bool, list[int]]]]:
    """The pairs' indices by subtype, stratum and whether they are labeled, where there are both kinds."""
    groups: dict[tuple[str, str], dict[bool, list[int]]] = defaultdict(lambda: {True: [], False: []})
    for index, pair in enumerate(pairs):
        groups[pair.subtype, pair.stratum][pair.labeled].append(index)
    usable: dict[str, dict[str, dict[bool, list[int]]]] = {}
    for (subtype, stratum), sides in sorted(groups.items()):
        if all(sides.values()):
            usable.setdefault(subtype, {})[stratum] = sides
    return usable


def _of_one_subtype(
    pairs: Sequence[Example], settings: Settings, rates: HiddenRates, prevalence: HiddenRates, rng: random.Random
) -> Iterator[Batch]:
    groups = two_sided(pairs)
    streams = {
        (subtype, stratum, labeled): _reshuffled(pairs, indices, rng)
        for subtype, strata in groups.items()
        for stratum, sides in strata.items()
        for labeled, indices in sides.items()
    }
    while groups:
        subtype = rng.choice(list(groups))
        sizes = {stratum: len(sides[True]) + len(sides[False]) for stratum, sides in groups[subtype].items()}
        (stratum,) = rng.choices(list(sizes), weights=list(sizes.values()))
        count, share = settings.batch // 2, None
        if settings.natural_batches:
            share = len(groups[subtype][stratum][True]) / sizes[stratum]  # As a weight too, since the count is rounded.
            count = min(max(1, round(share * settings.batch)), settings.batch - 1)
        labeled = islice(streams[subtype, stratum, True], count)
        unlabeled = islice(streams[subtype, stratum, False], settings.batch - count)
        yield Batch(
            [*labeled, *unlabeled],
            hidden_rate=rates[subtype][stratum] if rates else 0.0,
            labeled_share=prevalence[subtype][stratum] if settings.natural_weighting else share,
        )
