"""What a clinician is shown before signing. None of it stands in the way."""

from collections.abc import Iterator
from dataclasses import dataclass

from accounts.models import User
from evaluation.reports.errors import comparisons_in
from inference.responses import Response
from reporting.review.models import Review
from reporting.review.priors import priors_of
from studies.findings import STATING, Label, Vocabulary
from studies.findings.store import site_vocabulary
from studies.labelers.interface import ReportLabels
from studies.labelers.rules import read_report


@dataclass(frozen=True)
class Checks:
    remarks: list[str]
    urgent: str
    """The urgent findings that it states, in words."""


def checks_of(review: Review, user: User) -> Checks:
    vocabulary, text = site_vocabulary(), Response(review.findings, review.impression).report
    whole = read_report(text, vocabulary=vocabulary)
    remarks = list(between_sections(review.findings, review.impression, vocabulary))
    if comparisons_in(text, whole) and not priors_of(review.study, user):
        remarks.append("The text compares with an earlier study, and this patient has none here.")
    since = "the draft" if review.draft_id else "the study came onto the worklist"
    if late := review.late_images().count():
        remarks.append(
            f"{'An image' if late == 1 else f'{late} images'} arrived after {since}. Reload to be sure to see all."
        )
    if review.study.report_versions.filter(received__gt=review.arrived).exists():
        remarks.append(f"An outside report arrived after {since}. The study may be reported already.")
    urgent = vocabulary.urgent(whole.labels, whole.subtypes)
    return Checks(remarks, vocabulary.listed(list(urgent)) if urgent else "")


def between_sections(findings: str, impression: str, vocabulary: Vocabulary) -> Iterator[str]:
    body, summary = (read_report(text, vocabulary=vocabulary) for text in (findings, impression))
    urgent = vocabulary.urgent(body.labels, body.subtypes)
    for finding in (each for each in body.labels if each != "no_finding"):
        name, labels = vocabulary.name(finding), (body.labels[finding], summary.labels.get(finding))
        sides = [_sides(each, finding) for each in (body, summary)]
        if (
            labels[0] in STATING
            and labels[1] == Label.ABSENT
            and not _denies_the_other_side(summary, sides[0], finding)
        ):
            yield f"{name}: the findings state it, and the impression denies it."
        elif labels[0] == Label.ABSENT and labels[1] in STATING and not _denies_the_other_side(body, sides[1], finding):
            yield f"{name}: the findings deny it, and the impression states it."
        elif all(sides) and not sides[1] <= sides[0]:
            said = (" and ".join(sorted(each)) for each in sides)
            yield "{}: {} in the findings, and {} in the impression.".format(name, *said)
        elif finding in urgent and labels[1] not in STATING:
            yield f"{name} is urgent, and missing from the impression."


def _sides(read: ReportLabels, finding: str, stated: bool = True) -> set[str]:
    own = (each for each in read.statements if each.finding == finding and (each.certainty in STATING) == stated)
    return {side for each in own for side in ("left", "right") if each.side in (side, "bilateral")}


def _denies_the_other_side(read: ReportLabels, stated: set[str], finding: str) -> bool:
    denied = _sides(read, finding, stated=False)
    return bool(stated and denied and not stated & denied)
