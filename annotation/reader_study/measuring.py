"""A study to measure. When a wave is read, another follows until the hidden rate's interval is narrow enough."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from annotation.campaigns.membership import add_cases
from annotation.campaigns.models import Case
from annotation.reader_study.models import ReaderStudy
from annotation.reader_study.tally import counted_readers, tally
from evaluation.estimates import Estimate
from evaluation.readers.waves import BANDS, Waves
from storage.batching import batches
from studies.findings import Label
from studies.models import Study

STRATA = (*(f"not stated, score in quintile {band + 1}" for band in range(BANDS)), "stated in the report")
WAVE = ", wave "


@dataclass(frozen=True)
class WavePlan:
    size: int
    """Of each wave."""
    most: int
    width: float
    reserve: list[list[int]]
    """For each stratum, its studies in the random order in which they are taken."""


def stratum_of(case: Case) -> str:
    return f"{case.stratum}{WAVE}{case.wave}" if case.wave else case.stratum


def wave_weights(reader_study: ReaderStudy, sizes: Mapping[str, int]) -> dict[str, float]:
    places = {name: (int(name.partition(WAVE)[2]) - 1, STRATA.index(name.partition(WAVE)[0])) for name in sizes}
    read = np.zeros((max((wave for wave, _ in places.values()), default=0) + 1, len(STRATA)), dtype=np.int64)
    for name, place in places.items():
        read[place] = sizes[name]
    weights = Waves(_population(reader_study), read, read).weights()
    return {name: float(weights[place]) for name, place in places.items()}


def waves_so_far(reader_study: ReaderStudy) -> tuple[Waves, bool]:
    """By the OR of the readers, and whether every case has all the readings that it will get."""
    tallies = tally(reader_study, reader_study.cases.all(), counted_readers(reader_study))
    read, positive = np.zeros((2, max((each.case.wave for each in tallies), default=1), len(STRATA)), dtype=np.int64)
    for each in (each for each in tallies if each.opinions):
        place = each.case.wave - 1, STRATA.index(each.case.stratum)
        read[place] += 1
        positive[place] += any(one.labels[reader_study.findings[0]] == Label.PRESENT for one in each.opinions.values())
    is_read = all(not each.awaited and (each.opinions or each.skipped) for each in tallies)
    return Waves(_population(reader_study), read, positive), is_read


def is_narrow(rate: Estimate, plan: WavePlan) -> bool:
    return rate.low is not None and rate.high is not None and rate.high - rate.low <= plan.width


def go_on(reader_study: ReaderStudy) -> None:
    """The caller holds the reader study."""
    if not reader_study.waves or reader_study.closed:
        return
    plan, (waves, is_read) = WavePlan(**reader_study.waves), waves_so_far(reader_study)
    if not is_read or is_narrow(waves.hidden_rate(), plan):
        return
    taken = set(reader_study.cases.values_list("study", flat=True))
    reserve = [pk for own in plan.reserve for pk in own if pk not in taken]
    there = {
        pk for ids in batches(reserve, 500) for pk in Study.objects.filter(pk__in=ids).values_list("pk", flat=True)
    }
    left = [[pk for pk in own if pk in there] for own in plan.reserve]
    if len(taken) + len(STRATA) > plan.most or not any(left[:BANDS]):
        return
    counts = waves.next_wave(min(plan.size, plan.most - len(taken)), np.array(list(map(len, left))))
    cases = [
        Case(campaign=reader_study, study_id=pk, stratum=name, wave=len(waves.read) + 1)
        for name, own, count in zip(STRATA, left, counts, strict=True)
        for pk in own[:count]
    ]
    add_cases(reader_study, cases)


def standing_of(reader_study: ReaderStudy) -> dict[str, Any]:
    plan, (waves, is_read) = WavePlan(**reader_study.waves), waves_so_far(reader_study)
    rate = waves.hidden_rate()
    return {
        "rate": rate,
        "waves": len(waves.read),
        "plan": plan,
        "is_read": is_read,
        "is_narrow": is_narrow(rate, plan),
    }


def _population(reader_study: ReaderStudy) -> NDArray[np.int64]:
    return np.array([reader_study.populations.get(name, 0) for name in STRATA])
