"""Making an overread list from stored preferences and the labels of the reports."""

from collections.abc import Iterator, Sequence

import numpy as np
from django.db import transaction
from django.utils import timezone

from annotation.overread.models import OverreadList, Suspect
from evaluation.omitted.chances import any_of, given_silence
from evaluation.omitted.job_kinds import as_json
from evaluation.omitted.suggestions import states
from evaluation.reports.leakage import leaked_patients
from inference.models import Calibration, ReportModel
from jobs.batching import batches
from jobs.errors import UserError
from jobs.running import RunningJob
from studies.datasets.models import StudyQuerySet
from studies.derived import flag_outdated, study_digest
from studies.findings import Label
from studies.findings.store import site_vocabulary
from studies.models import LabelSet, Study

STUDIES_PER_COMMIT = 2000


def skilled_calibrations(
    job: RunningJob, model: ReportModel, reports: LabelSet, findings: Sequence[str]
) -> list[Calibration]:
    usable, doubts = [], []
    for each in model.calibrations.filter(finding__in=findings):
        if each.skilled and each.finding in reports.findings:
            usable.append(each)
        else:
            doubt = (
                f"{reports} has no opinion on it" if each.skilled else each.evidence.get("doubt", "no skill is shown")
            )
            doubts.append(f"{site_vocabulary().name(each.finding)} is left out: {doubt}.")
    if not usable:
        raise UserError(
            f"{model} can rank nothing. {' '.join(doubts)} Calibrate it on more studies, or choose another."
        )
    for doubt in doubts:
        job.note(doubt)
    return usable


def make_list(
    job: RunningJob, model: ReportModel, reports: LabelSet, studies: StudyQuerySet, calibrations: list[Calibration]
) -> OverreadList:
    """Nobody sees it until it is whole. It then takes the place of the same model's list for the same findings."""
    dataset, findings = reports.dataset, [each.finding for each in calibrations]
    for note in _notes(model, reports, studies, calibrations):
        job.note(note)
    made = dataset.overread_lists.create(
        model=model,
        report_labels=reports,
        findings=findings,
        calibrations={each.finding: as_json(each) for each in calibrations},
        notes=job.row.notes,
    )
    study_ids = list(studies.order_by("pk").values_list("pk", flat=True))
    for number, ids in enumerate(batches(study_ids, STUDIES_PER_COMMIT)):
        job.progress("Ranking reports", number * STUDIES_PER_COMMIT, len(study_ids))
        sources = dict(Study.objects.filter(pk__in=ids).values_list("pk", study_digest("")))
        said = dict(reports.rows.filter(study__in=ids).values_list("study", "labels"))
        stored = model.preferences.current().filter(study__in=said).order_by("study").values_list("study", "scores")
        scored = {study: scores for study, scores in stored if scores.keys() >= set(findings)}
        Suspect.objects.bulk_create(_suspects(made, calibrations, scored, said, sources))
        made.size += len(scored)
    with transaction.atomic():
        flag_outdated(made.suspects.all())
        made.finished = timezone.now()
        made.save()
        dataset.overread_lists.filter(model=model, findings=findings, pk__lt=made.pk).delete()
    return made


def _suspects(
    made: OverreadList,
    calibrations: list[Calibration],
    scored: dict[int, dict[str, float]],
    said: dict[int, dict[str, str]],
    sources: dict[int, str],
) -> Iterator[Suspect]:
    table = np.zeros((len(scored), len(calibrations)))
    for column, each in enumerate(calibrations):
        probabilities = [each.probability(scores[each.finding]) for scores in scored.values()]
        stated = [states(said[study], each.finding) for study in scored]
        table[:, column] = np.where(stated, np.nan, given_silence(probabilities, each.omission_rate or 1))
    for study, row, chance in zip(scored, table, any_of(np.nan_to_num(table)), strict=True):
        chances = {
            name: round(own, 4) for name, own in zip(made.findings, row.tolist(), strict=True) if not np.isnan(own)
        }
        if chances:
            denied = [finding for finding in chances if said[study].get(finding) == Label.ABSENT]
            yield Suspect(
                overread_list=made,
                study_id=study,
                chance=chance,
                chances=chances,
                denied=denied,
                source_digest=sources[study],
            )


def _notes(
    model: ReportModel, reports: LabelSet, studies: StudyQuerySet, calibrations: list[Calibration]
) -> Iterator[str]:
    if any(each.omission_rate is None for each in calibrations):
        yield (
            "No image reference on validation says how often reports omit these findings. Read the chances as scores."
        )
    if patients := leaked_patients(model, reports.dataset, studies):
        yield (
            f"{model} was fitted on {patients:,} of these patients. It may have learnt their reports' silence, and "
            "rank their omissions too low."
        )
