"""What a figure rests on, in the same words on a page and on a terminal."""

from collections.abc import Iterable

from evaluation.references.agreement import Agreement
from evaluation.references.omissions import OmissionTable
from evaluation.references.opinions import Opinions
from evaluation.votes import Uncertain
from studies.models import LabelSet

STATISTICS = {"cohen": "Cohen's κ", "fleiss": "Fleiss' κ"}


def described(label_set: LabelSet) -> str:
    labeler = "" if label_set.labeler in label_set.name else label_set.labeler
    details = (f"{label_set.source} labels", labeler, *label_set.marks)
    return f"{label_set} ({', '.join(filter(None, details))})"


def kappa_form(statistic: str, uncertain: Uncertain) -> str:
    return "quadratic weights" if (statistic, uncertain) == ("cohen", Uncertain.BETWEEN) else uncertain.phrase


def omission_basis(table: OmissionTable) -> str:
    method = "Intervals are Wilson's, at 95%."
    if table.opinions.is_stratified and not table.reference.chosen_sample:
        method = "Rates are weighted back from the strata, with 95% intervals from a stratified bootstrap."
    if share := table.reference.unread_share:
        method = f"Rates hold only for the strata that were read. The others have {share:.0%} of the studies."
    return (
        f"{described(table.reports)} against the reference {described(table.reference)}, on "
        f"{table.opinions.shared.sum():,} studies, with the reference's {table.uncertain.phrase}. "
        f"A report that calls a finding uncertain has stated it. {method}"
    )


def agreement_basis(agreement: Agreement) -> str:
    names = ", ".join(map(described, agreement.opinions.label_sets))
    return (
        f"{names}, on {agreement.studies:,} studies. Unmentioned counts as absent. "
        "95% intervals come from resampling patients."
    )


def lacking_note(opinions: Opinions) -> str:
    parts = [f"{count:,} from {label_set}" for label_set, count in opinions.lacking()]
    return f"Studies missing from one side: {', '.join(parts)}." if parts else ""


def caution_of(label_sets: Iterable[LabelSet]) -> dict[str, str]:
    """For JSON, which has no caption. Empty where all are fair."""
    caution = " ".join(filter(None, (label_set.caution for label_set in label_sets)))
    return {"caution": caution} if caution else {}
