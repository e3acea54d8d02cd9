"""From a dataset's studies and labels to the cohorts of an experiment."""

import hashlib
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

from django.db.models import QuerySet
from django.db.models.functions import MD5

from errors import UserError
from jobs.running import RunningJob
from storage.files import written_whole
from studies.findings import STATING, Label, Subtype
from studies.findings.store import site_vocabulary
from studies.images.screening import Screening
from studies.labels.models import LabelSetKind
from studies.models import LabelSet, Study
from studies.splits import Split
from training.pairs.targets import learnable_studies
from workflows.demo.cases import SEEDS, PhantomCase, draw_case
from workflows.experiment.cohorts import Cohort, CohortMember, balanced, folds_of, hidden_rate
from workflows.experiment.design import ExperimentDesign

FEWEST_OF_A_KIND = 2
FRESH_SEEDS = {split.value: SEEDS + index for index, split in enumerate(Split)}
"""No demo can have these, so no model has seen their phantoms."""


def gather_cohorts(job: RunningJob, design: ExperimentDesign, labels: LabelSet, folder: Path) -> list[Cohort]:
    """One for each fold."""
    cohorts = _readable_cohorts(job, design, labels)
    if draws_phantoms(design, labels):
        cohorts = [_with_phantoms(job, design, cohorts[0].training, folder)]
    require_enough(design, labels, cohorts)
    if not design.reference_id and not _ever_denies(labels, design.finding):
        job.note(f"{labels} never denies this finding, so studies where it is unmentioned are the negatives.")
    if design.folds > 1:
        job.note(f"Cross-validated over {design.folds} folds of patients, whatever the dataset's splits.")
    return cohorts


def _readable_cohorts(job: RunningJob, design: ExperimentDesign, labels: LabelSet) -> list[Cohort]:
    """If one of those drawn cannot be read, they are drawn again from those that can, so that they stay balanced."""
    cohorts, screening = cohorts_at_hand(design, labels), Screening()
    drawn = {member.study_id or 0 for each in cohorts for member in (*each.training, *each.test)}
    if set(screening.readable(job.track("Checking images", drawn, len(drawn)))) != drawn:
        everyone = set(labels.rows.filter(study__frontal_image__isnull=False).values_list("study", flat=True))
        readable = set(screening.readable(job.track("Checking images", everyone, len(everyone))))
        cohorts = cohorts_at_hand(design, labels, without=everyone - readable)
    screening.require_some()
    screening.conclude(job.note)
    return cohorts


def draws_phantoms(design: ExperimentDesign, labels: LabelSet) -> bool:
    return labels.kind == LabelSetKind.TRUTH and labels.dataset.synthetic and design.folds == 1


def cohorts_at_hand(design: ExperimentDesign, labels: LabelSet, without: Collection[int] = ()) -> list[Cohort]:
    def members(studies: QuerySet[Study]) -> list[CohortMember]:
        found = _as_read(design, labels, studies) if design.reference_id else _clean(design, labels, studies)
        return [each for each in found if each.study_id not in without]

    def some(members: list[CohortMember], most: int) -> list[CohortMember]:
        return members[:most] if design.reference_id else balanced(members, most)

    frontal = labels.dataset.studies.all().with_frontal()
    if design.folds > 1:
        cohorts = folds_of(members(frontal), design.folds)
    else:
        judged = [each for each in members(frontal.in_split(design.split)) if each.positive is not None]
        cohorts = [Cohort(members(learnable_studies(labels.dataset)), judged)]
    return [Cohort(some(each.training, design.studies), some(each.test, design.test_studies)) for each in cohorts]


def require_enough(design: ExperimentDesign, labels: LabelSet, cohorts: list[Cohort]) -> None:
    name = site_vocabulary().noun(design.finding)
    for cohort in cohorts:
        kinds = {
            "to train on": [each.stated for each in cohort.training],
            "to test on": [bool(each.positive) for each in cohort.test],
        }
        for purpose, truths in kinds.items():
            if min(truths.count(True), truths.count(False)) < FEWEST_OF_A_KIND:
                raise UserError(
                    f"{labels.dataset} has too few studies {purpose}: it takes {FEWEST_OF_A_KIND} with {name} and as "
                    "many without, each with a frontal image. Import more, or choose another finding or label set."
                )
        if not hidden_rate(cohort.training) < 1:
            raise UserError(
                f"The reference gives no hidden rate of {name}: of the training studies whose report does not state "
                "it, it has read none as negative. Have more of them read, or cross-validate in several folds."
            )
        if design.mild and len({each.mild for each in cohort.training if each.positive}) < 2:
            raise UserError(f"{labels} does not tell mild {name} from other grades. Leave out the mild sweep.")


def _rows(labels: LabelSet, finding: str, studies: QuerySet[Study]) -> Iterator[tuple[str | None, CohortMember]]:
    """In an order that is blind to their content, and the same every time."""
    rows = (
        labels.rows.filter(study__in=studies, outdated=False)
        .select_related("study__frontal_image")
        .order_by(MD5("study__key"))
    )
    for row in rows.iterator():
        label, image = row.labels.get(finding), row.study.frontal_image
        assert image
        subtypes = [subtype for subtype in map(Subtype.parse, row.subtypes) if subtype.finding == finding]
        mild = bool(subtypes) and all(subtype.is_mild for subtype in subtypes)
        known = (image.path, image.digest, str(row.study.patient_id))
        yield label, CohortMember(*known, None, label in STATING, bool(label), mild, study_id=row.study_id)


def _clean(design: ExperimentDesign, labels: LabelSet, studies: QuerySet[Study]) -> Iterator[CohortMember]:
    """Only the confirmed ones: an uncertain or silent report may be an omission already."""
    negative = Label.ABSENT if _ever_denies(labels, design.finding) else None
    rows = _rows(labels, design.finding, studies)
    return (replace(each, positive=each.stated) for label, each in rows if label in (Label.PRESENT, negative))


def _as_read(design: ExperimentDesign, labels: LabelSet, studies: QuerySet[Study]) -> Iterator[CohortMember]:
    """Those that the reference has read come first, so that a limit drops the others."""
    reference = LabelSet.objects.get(pk=design.reference_id or 0)
    read: dict[int, dict[str, Any]] = {
        study: {"positive": seen.get(design.finding) in STATING, "weight": weight}
        for study, seen, weight in reference.rows.filter(outdated=False).values_list("study", "labels", "weight")
    }
    members = (replace(each, **read.get(each.study_id or 0, {})) for _, each in _rows(labels, design.finding, studies))
    return iter(sorted(members, key=lambda each: each.positive is None))


def _ever_denies(labels: LabelSet, finding: str) -> bool:
    return labels.rows.filter(**{f"labels__{finding}": Label.ABSENT}).exists()


def _with_phantoms(job: RunningJob, design: ExperimentDesign, own: list[CohortMember], folder: Path) -> Cohort:
    def fresh(split: str, size: int) -> list[CohortMember]:
        cases = [fresh_cases(split, design.finding, truth, size // 2) for truth in (True, False)]
        tracked = job.track(f"Drawing {split} phantoms", chain(*zip(*cases, strict=True)), 2 * len(cases[0]))
        return [drawn(case, design.finding, folder) for case in tracked]

    more, test = fresh(Split.TRAIN, design.studies - len(own)), fresh(design.split, design.test_studies)
    job.note(
        f"Phantoms, not patients: trained on {len(own):,} of the dataset's and {len(more):,} newly drawn, and judged "
        f"on {len(test):,} drawn from a fresh seed."
    )
    return Cohort(own + more, test)


def fresh_cases(split: str, finding: str, positive: bool, wanted: int) -> list[PhantomCase]:
    cases: Iterator[PhantomCase] = (draw_case(FRESH_SEEDS[split], number) for number in count())
    return list(islice((case for case in cases if bool(case.subtype_of(finding)) == positive), max(0, wanted)))


def drawn(case: PhantomCase, finding: str, folder: Path) -> CohortMember:
    from workflows.demo.dicom_files import dicom_of

    path, subtype = folder / f"{case.key}.dcm", case.subtype_of(finding)
    if not path.exists():
        with written_whole(path) as partial:
            dicom_of(case).save_as(partial, enforce_file_format=True)
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    return CohortMember(path, digest, case.key, bool(subtype), bool(subtype), mild=bool(subtype and subtype.is_mild))
