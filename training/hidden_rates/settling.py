"""Which rate training uses: the estimate where the data support it, and else what stands in for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from studies.findings import Subtype
from studies.findings.store import site_vocabulary
from studies.models import LabelSet
from training.hidden_rates.models import HiddenRate, RateSource
from training.pairs.targets import TrainingStudy

PAPER_OMISSION_RATES = {"pleural_effusion": 0.113, "atelectasis": 0.382, "cardiomegaly": 0.438}
"""Table 1 of the PU-DPO paper. No other finding has a default: pneumothorax's hidden rate is a fiftieth of theirs."""
HIGHEST_DEFAULT = 0.2
"""The paper finds that too low a rate is the safe side."""
HIGHEST_IN_A_BAND = 0.9


@dataclass
class Settled:
    rates: dict[str, dict[str, float]] = field(default_factory=dict)
    """By subtype and stratum."""
    notes: list[str] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    """One for each subtype that is left without a rate."""


def default_rate(omission_rate: float, stated_share: float) -> float:
    """π = c/(1 − c) · p/(1 − p): each stated case implies c/(1 − c) hidden ones, among the 1 − p unlabeled."""
    hidden, unlabeled = omission_rate / (1 - omission_rate) * stated_share, 1 - stated_share
    return min(HIGHEST_DEFAULT, hidden / unlabeled) if unlabeled else HIGHEST_DEFAULT


def settle(
    label_set: LabelSet,
    estimates: Sequence[HiddenRate],
    training: Sequence[TrainingStudy],
    multiples: Mapping[tuple[str, str], float],
) -> Settled:
    """An unsupported stratum takes its subtype's rate. That gives way to a typed one, or else to the default.

    A band of score takes its entry in `multiples` times that rate: the lowest band hides far fewer than the highest.
    """
    typed = {each.subtype: each.rate["value"] for each in label_set.hidden_rates.filter(source=RateSource.TYPED)}
    settled = Settled()
    for estimate in sorted(estimates, key=lambda estimate: bool(estimate.stratum)):
        slug, stratum, rate = estimate.subtype, estimate.stratum, estimate.rate["value"]
        if stratum and slug not in settled.rates:
            continue
        if estimate.doubt:
            where = f" where {estimate.stratify_by} is {stratum}" if stratum else ""
            doubt = (
                f"The data do not support a hidden rate for {site_vocabulary().noun(slug)}{where}: {estimate.doubt}."
            )
            if (slug, stratum) in multiples:
                rate = min(HIGHEST_IN_A_BAND, settled.rates[slug][""] * multiples[slug, stratum])
                origin = "The rate that it would have under SCAR"
            elif stratum:
                rate, origin = settled.rates[slug][""], "The rate of all strata"
            else:
                rate, origin = _stand_in(Subtype.parse(slug), typed, training)
            if rate is None:
                settled.refusals.append(
                    f"{doubt} There is no default for this finding. Type a rate in (`hidden_rates --set {slug}=RATE`, "
                    "or the dataset's Hidden rates tab), or measure it with a reader study."
                )
                continue
            settled.notes.append(f"{doubt} {origin}, {rate:.3g}, is used instead.")
        settled.rates.setdefault(slug, {})[stratum] = rate
    return settled


def _stand_in(
    subtype: Subtype, typed: Mapping[str, float], training: Sequence[TrainingStudy]
) -> tuple[float | None, str]:
    if subtype.slug in typed:
        return typed[subtype.slug], "The rate that was typed in"
    if (omitted := PAPER_OMISSION_RATES.get(subtype.finding)) is None:
        return None, ""
    stated = sum(study.documented.states(subtype) for study in training) / max(1, len(training))
    origin = (
        f"The default for {stated:.1%} of training reports stating it and the paper's omission rate of {omitted:.1%}"
    )
    return default_rate(omitted, stated), origin
