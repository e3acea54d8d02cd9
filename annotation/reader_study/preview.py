"""What a sample holds, and what it can show, before anybody reads it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from annotation.reader_study.design import DrawnCases, ReaderStudyDesign
from annotation.reader_study.models import CHOSEN_PURPOSES, Judged, Purpose
from annotation.reader_study.sampling import effective_size
from evaluation.estimates import Estimate, wilson_interval
from studies.findings import Label
from studies.models import Study
from studies.splits import Split

SUPPOSED_RATES = (0.1, 0.3)
DEMOGRAPHICS = ("sex", "age", "race", "insurance")


@dataclass(frozen=True)
class Precision:
    finding: str
    unstated: int
    """Cases whose report does not state the finding: a hidden rate rests on these alone."""
    effective: int
    intervals: list[Estimate]
    """One for each supposed rate."""


def demographics(studies: Sequence[Study]) -> dict[str, list[tuple[str, int]]]:
    return {name: sorted(Counter(study.attribute(name) for study in studies).items()) for name in DEMOGRAPHICS}


def precision(design: ReaderStudyDesign, sample: DrawnCases) -> list[Precision]:
    if design.judged != Judged.IMAGE or sample.report_labels is None or design.purpose in CHOSEN_PURPOSES:
        return []
    weights = {case.study: stratum.weight for stratum in sample.strata.values() for case in stratum.drawn}
    labelled = [(sample.labels[study], weight) for study, weight in weights.items() if study in sample.labels]
    rows = []
    for finding in (finding for finding in design.findings if finding in sample.report_labels.findings):
        unstated = [weight for labels, weight in labelled if labels.get(finding, Label.ABSENT) == Label.ABSENT]
        size = round(effective_size(unstated))
        intervals = [wilson_interval(round(rate * size), size, "every report states it") for rate in SUPPOSED_RATES]
        rows.append(Precision(finding, len(unstated), size, intervals))
    return rows


def cautions(design: ReaderStudyDesign, sample: DrawnCases) -> list[str]:
    notes = []
    if sample.merged:
        notes.append(
            f"So few cases cannot cover every stratum, so they are not stratified by {' or '.join(sample.merged)}."
        )
    if design.purpose == Purpose.TEACH:
        return [*notes, "These cases were chosen, so they give no rate. Their readings go into the next training."]
    if sample.waves:
        notes.append(f"This is the first wave. Others follow, up to {sample.waves.most} cases in all.")
    if len(sample.studies) < design.fewest_readings:
        notes.append(f"A reader counts from {design.fewest_readings} readings on, and the sample has fewer cases.")
    if empty := [name for name, stratum in sample.strata.items() if not stratum.drawn]:
        notes.append(f"No case stands for {'; '.join(empty)}: those patients were drawn in other strata.")
    outside_test = sum(study.split != Split.TEST for study in sample.studies)
    if design.judged == Judged.IMAGE and 0 < outside_test < len(sample.studies):
        notes.append(f"Training takes its hidden rates from the {outside_test} cases outside the test split alone.")
    return notes
