"""How often reports leave out what a reference finds."""

from dataclasses import dataclass
from math import ceil, floor
from typing import Any

import numpy as np

from evaluation.bootstrap import Resamples, interval, ratio
from evaluation.estimates import Estimate, wilson_interval
from evaluation.votes import ABSENT, UNCERTAIN, UNMENTIONED, Mask, Votes

COUNTS = {
    "positive": "positive in the reference",
    "omitted": "positive in the reference and unmentioned in the report",
    "unmentioned": "unmentioned in the report",
    "hidden": "positive in the reference and not stated in the report",
    "unstated": "unmentioned or denied in the report",
    "denied": "positive in the reference and denied in the report",
    "overcalled": "stated in the report and negative in the reference",
}
RATES = {
    "omission_rate": ("omitted", "positive", "no positives"),
    "unmentioned_positive_rate": ("omitted", "unmentioned", "every report mentions it"),
    "hidden_rate": ("hidden", "unstated", "every report states it"),
}
NO_SHARED_STUDY = "the label sets share no study"


@dataclass(frozen=True)
class Omissions:
    """In a stratified sample the rates are weighted back to the dataset, and `raw` holds those of the sample."""

    studies: int
    positive: int
    omitted: int
    unmentioned: int
    hidden: int
    unstated: int
    denied: int
    overcalled: int
    omission_rate: Estimate
    unmentioned_positive_rate: Estimate
    hidden_rate: Estimate
    raw: dict[str, Estimate]

    def as_json(self) -> dict[str, Any]:
        counts = {name: getattr(self, name) for name in ("studies", *COUNTS)}
        rates = {name: getattr(self, name).as_json() for name in RATES}
        return counts | rates | ({"raw": {name: rate.as_json() for name, rate in self.raw.items()}} if self.raw else {})


def classify(report: Votes, positive: Mask, negative: Mask, among: Mask) -> dict[str, Mask]:
    """The studies behind each of COUNTS. A report that calls a finding uncertain has stated it."""
    unmentioned, denies, states = report == UNMENTIONED, report == ABSENT, report >= UNCERTAIN
    masks = {
        "studies": among,
        "positive": positive,
        "omitted": positive & unmentioned,
        "unmentioned": unmentioned,
        "hidden": positive & (unmentioned | denies),
        "unstated": unmentioned | denies,
        "denied": positive & denies,
        "overcalled": negative & states,
    }
    return {name: mask & among for name, mask in masks.items()}


def count_omissions(masks: dict[str, Mask], stratified: Resamples | None = None) -> Omissions:
    counts = {name: int(mask.sum()) for name, mask in masks.items()}
    raw = {
        name: wilson_interval(counts[part], counts[whole], if_none if counts["studies"] else NO_SHARED_STUDY)
        for name, (part, whole, if_none) in RATES.items()
    }
    if stratified is None:
        return Omissions(**counts, **raw, raw={})  # type: ignore[arg-type]
    weighted = {
        name: _weighted_rate(masks[part], masks[whole], stratified) if counts[whole] else raw[name]
        for name, (part, whole, _) in RATES.items()
    }
    return Omissions(**counts, **weighted, raw=raw)  # type: ignore[arg-type]


def _weighted_rate(part: Mask, whole: Mask, resamples: Resamples) -> Estimate:
    rate = interval(ratio(*resamples.totals(np.column_stack([part, whole])).T))
    if rate.value is None or not np.isclose(rate.low or 0, rate.high or 0):
        return rate
    # Every resample agrees, as at a rate of 0. Wilson's interval at Kish's effective size claims no such certainty.
    weights = resamples.weights[whole]
    size = round(weights.sum() ** 2 / (weights**2).sum())
    ends = [wilson_interval(min(size, rounded(rate.value * size)), size) for rounded in (floor, ceil)]
    return Estimate(rate.value, ends[0].low, ends[1].high)
