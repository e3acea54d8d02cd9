"""Which rate training uses: the estimate where the data support it, and else what stands in for it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from errors import UserError
from evaluation.references.omissions import reference_studies
from jobs.models import Result
from studies.findings import Subtype
from studies.findings.store import site_vocabulary
from studies.models import LabelSet
from studies.splits import Split
from training.hidden_rates.bands import Bands
from training.hidden_rates.models import HiddenRate, RateSource
from training.hidden_rates.store import outdated_among, scar_warnings
from training.pairs.targets import (
    TrainingStudy,
    candidates,
    learnable_studies,
)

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
) -> Settled:
    """An unsupported stratum takes its subtype's rate. That gives way to a typed one, or else to the default.

    A band of score takes its multiple of that rate: the lowest band hides far fewer than the highest.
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
            if estimate.band:
                rate = min(HIGHEST_IN_A_BAND, settled.rates[slug][""] * estimate.band["multiple"])
                origin = "The rate that it would have under SCAR"
            elif stratum:
                rate, origin = settled.rates[slug][""], "The rate of all strata"
            else:
                rate, origin = _stand_in(Subtype.parse(slug), typed, training)
            if rate is None:
                settled.refusals.append(
                    f"{doubt} There is no default for this finding. Type a rate in on the dataset's Hidden rates tab, "
                    "or measure it with a reader study."
                )
                continue
            settled.notes.append(f"{doubt} {origin}, {rate:.3g}, is used instead.")
        settled.rates.setdefault(slug, {})[stratum] = rate
    return settled


def for_training(label_set: LabelSet, estimates: Sequence[HiddenRate], training: Sequence[TrainingStudy]) -> Result:
    """The settled `rates` of one source's estimates, what they were fitted on, and what a reader must know of them."""
    settled, reference = settle(label_set, estimates, training), estimates[0].reference
    detector = next((each.detector_id for each in estimates if each.detector_id), None)
    cuts = {Subtype.parse(each.subtype).finding: each.band["cuts"] for each in estimates if each.band}
    warnings = scar_warnings(label_set, [Subtype.parse(each.subtype) for each in estimates])
    return {
        "rates": settled.rates,
        "label_set": label_set.pk,
        "reference": reference and reference.pk,
        "detector": detector,
        "bands": Bands(detector, cuts).as_json() if detector and cuts else None,
        "refusals": settled.refusals,
        "notes": [*settled.notes, *settled.refusals, *_notes_on(reference), *warnings],
    }


def saved_rates(
    label_set: LabelSet,
    reference: LabelSet | None,
    subtypes: Sequence[Subtype],
    stratify_by: str,
    uncertain_is_stated: bool,
) -> Result | None:
    """From the estimates by that reference, or without one by BBE, if they are all there and up to date."""
    stored = label_set.hidden_rates.exclude(source=RateSource.TYPED).filter(
        reference=reference,
        subtype__in=map(str, subtypes),
        stratify_by__in=("", stratify_by),
        uncertain_is_stated=uncertain_is_stated,
    )
    estimates = list(stored)
    is_whole = len({(each.subtype, each.stratify_by) for each in estimates}) == len(subtypes) * len({"", stratify_by})
    if (
        not is_whole
        or outdated_among(label_set, estimates)
        or any(each.band and not each.detector_id for each in estimates)
    ):
        return None
    training = candidates(label_set, learnable_studies(label_set.dataset), uncertain_is_stated=uncertain_is_stated)
    if (result := for_training(label_set, estimates, training))["refusals"]:
        raise UserError(" ".join(result["refusals"]))
    return result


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


def _notes_on(reference: LabelSet | None) -> Iterator[str]:
    if reference and reference.is_outdated:
        yield reference.why_outdated
    if reference and reference.simulated:
        yield f"The hidden rates come from {reference}, whose readers are simulated."
    if reference and reference_studies(reference).filter(split=Split.TEST).exists():
        yield (
            f"The hidden rates come from test studies, since {reference} holds no others. An evaluation against it "
            "is not independent of training."
        )
