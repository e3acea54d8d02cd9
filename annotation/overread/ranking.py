"""Making an overread list from stored scores and the labels of the reports."""

from collections.abc import Iterator, Sequence

import numpy as np
from django.db import transaction
from django.utils import timezone

from annotation.overread.models import OverreadList, Suspect
from errors import UserError
from evaluation.calibration.chances import any_of, given_silence
from evaluation.calibration.requests import as_json
from evaluation.calibration.suggestions import states
from evaluation.reports.leakage import leaked_patients
from inference.best_scores import BestScores, Score
from inference.calibrations import BaseCalibration
from inference.detectors.models import Detector
from inference.models import ReportModel
from jobs.running import RunningJob
from storage.batching import batches
from studies.datasets.models import StudyQuerySet
from studies.derived import flag_outdated, study_digest
from studies.findings import Label
from studies.findings.store import site_vocabulary
from studies.models import LabelSet, Study

STUDIES_PER_COMMIT = 2000


def usable_scores(
    job: RunningJob, detector: Detector | None, model: ReportModel | None, reports: LabelSet, findings: Sequence[str]
) -> list[Score]:
    """The best for each finding that has one. A list has one detector, so a guided model's gives way to another."""
    scorers = [each for each in (detector, model) if each]
    ranked, usable, doubts = BestScores(detector, model).ranked, [], []
    for finding in findings:
        score = next((each for each in ranked.get(finding, ()) if not detector or each.scorer in scorers), None)
        if score and finding in reports.findings:
            usable.append(score)
        else:
            doubt = f"{reports} has no opinion on it" if score else _doubt(scorers[0], finding)
            doubts.append(f"{site_vocabulary().name(finding)} is left out: {doubt}.")
    if not usable:
        raise UserError(
            f"{scorers[0]} can rank nothing. {' '.join(doubts)} Calibrate it on more studies, or choose another."
        )
    for doubt in doubts:
        job.note(doubt)
    return usable


def _doubt(scorer: Detector | ReportModel, finding: str) -> str:
    if calibration := scorer.calibrations.filter(finding=finding).first():
        return str(calibration.evidence.get("doubt") or "no skill is shown")
    return f"{scorer} has no score for it"


def make_list(job: RunningJob, reports: LabelSet, studies: StudyQuerySet, scores: Sequence[Score]) -> OverreadList:
    """Nobody sees it until it is whole. It then takes the place of the same scorers' list for the same findings."""
    dataset, findings = reports.dataset, [score.finding for score in scores]
    detector = next((score.detector for score in scores if score.detector), None)
    model = next((score.scorer for score in scores if isinstance(score.scorer, ReportModel)), None)
    for note in _notes(model, reports, studies, scores):
        job.note(note)
    made = dataset.overread_lists.create(
        model=model,
        detector=detector,
        report_labels=reports,
        findings=findings,
        calibrations={score.finding: as_json(score.calibration) | {"whose": score.whose} for score in scores},
        notes=job.row.notes,
    )
    study_ids = list(studies.order_by("pk").values_list("pk", flat=True))
    for number, ids in enumerate(batches(study_ids, STUDIES_PER_COMMIT)):
        job.progress("Ranking reports", number * STUDIES_PER_COMMIT, len(study_ids))
        sources = dict(Study.objects.filter(pk__in=ids).values_list("pk", study_digest("")))
        said = dict(reports.rows.filter(study__in=ids).values_list("study", "labels"))
        stored = {score.finding: score.stored(list(said)) for score in scores}
        complete = sorted(study for study in said if all(study in own for own in stored.values()))
        scored = {study: {finding: own[study] for finding, own in stored.items()} for study in complete}
        Suspect.objects.bulk_create(_suspects(made, [score.calibration for score in scores], scored, said, sources))
        made.size += len(scored)
    with transaction.atomic():
        flag_outdated(made.suspects.all())
        made.finished = timezone.now()
        made.save()
        dataset.overread_lists.filter(model=model, detector=detector, findings=findings, pk__lt=made.pk).delete()
    return made


def _suspects(
    made: OverreadList,
    calibrations: Sequence[BaseCalibration],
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
    model: ReportModel | None, reports: LabelSet, studies: StudyQuerySet, scores: Sequence[Score]
) -> Iterator[str]:
    """A detector needs no word on leakage: it scores the patients that it learned from out of fold."""
    if any(score.calibration.omission_rate is None for score in scores):
        yield (
            "No image reference on validation says how often reports omit these findings. Read the chances as scores."
        )
    if model and (patients := leaked_patients(model, reports.dataset, studies)):
        yield (
            f"{model} was fitted on {patients:,} of these patients. It may have learnt their reports' silence, and "
            "rank their omissions too low."
        )
