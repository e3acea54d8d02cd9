"""A detector's probabilities, skill and operating points, from scores of patients whose labels those never saw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from django.db import transaction
from django.db.models.functions import MD5

from evaluation.bootstrap import Resamples
from evaluation.calibration.chances import omission_rate
from evaluation.calibration.platt import Mask, fit_calibration, has_enough
from evaluation.references.choices import image_references
from evaluation.references.wording import described
from inference.detectors.detecting import detect_studies
from inference.detectors.models import Detector, DetectorCalibration
from inference.detectors.operating_points import Point, move_to, point_at, points_of, update_guided_models
from jobs.running import RunningJob
from studies.findings import STATING, TARGET_FINDINGS, Label, Subtype
from studies.labels.defaults import report_label_set
from studies.models import Dataset, LabelSet, Source, Study
from studies.splits import Split
from training.detectors.curves import qualifier_skill, reliability_bins, roc_points
from training.detectors.examples import stated_subtype

MOST_STUDIES = 5000
"""Of each label set in each split."""
AMPLE_POSITIVES = 30
"""With fewer in the validation splits, the train splits' out-of-fold scores join them."""
LEAST_DEFAULT_SPECIFICITY, SPECIFICITY_OF_OTHER_FINDINGS = 0.75, 0.98
LEAST_AUC_OF_OTHER_FINDINGS = 0.8
"""At that specificity a weaker score misses nine cases in ten, and nearly all that it states of a rare one is false."""


@dataclass(frozen=True)
class ScoredStudy:
    """A study with its scores, and one label set's word on it."""

    label_set: LabelSet
    study: int
    patient: int
    in_validation: bool
    weight: float
    labels: dict[str, str]
    subtypes: list[str]
    scores: dict[str, float]
    guesses: dict[str, str]

    def has(self, finding: str) -> bool:
        """An uncertain reading of the image counts as absent. A report that hedges has stated the finding."""
        return self.labels.get(finding) in ((Label.PRESENT,) if self.label_set.source == Source.IMAGE else STATING)


def calibrate_detector(job: RunningJob, detector: Detector, datasets: Sequence[Dataset]) -> list[DetectorCalibration]:
    """Replaces its calibrations. No test split is looked at, and a chosen operating point keeps its specificity."""
    readings, reports = [], []
    for dataset in datasets:
        fair = (each for each in image_references(dataset) if not each.caution)
        readings.append([_cases(job, detector, each) for each in fair])
        reports += _cases(job, detector, label_set) if (label_set := report_label_set(dataset)) else []
    earlier = dict(detector.calibrations.values_list("finding", "chosen_specificity"))
    calibrations = []
    patients: set[int] = set()
    for finding in job.track("Calibrating", detector.lineage["findings"], len(detector.lineage["findings"])):
        # Of each dataset, the best reference that has an opinion.
        read = [case for own in readings for case in next(filter(None, (_on(finding, each) for each in own)), [])]
        reported = _on(finding, reports)
        cases = _enough(finding, read) or _enough(finding, reported) or reported or read
        calibration = DetectorCalibration(detector=detector, finding=finding, dataset=datasets[0])
        calibration.chosen_specificity = chosen = earlier.get(finding)
        _fit(calibration, cases, reported)
        if calibration.skilled:
            _judge_qualifiers(calibration, reported)
            move_to(calibration, point_at(calibration, chosen) if chosen else default_point(calibration))
        calibrations.append(calibration)
        patients.update(case.patient for case in (*cases, *reported))
    with transaction.atomic():
        Detector.objects.select_for_update(no_key=True).get(pk=detector.pk)
        detector.calibrations.all().delete()
        detector.datasets.add(*datasets)
        links = Detector.fitted_patients.through
        links.objects.bulk_create([links(detector=detector, patient_id=pk) for pk in patients], ignore_conflicts=True)
        DetectorCalibration.objects.bulk_create(calibrations)
        update_guided_models(detector)
    return calibrations


def default_point(calibration: DetectorCalibration) -> Point:
    """For a target finding, where a study becomes likelier to have it than the average one.

    That maximises sensitivity plus specificity, whose peak stays in place when reports omit findings at random. At such
    a point each further finding would put a false alarm into every fifth draft, so the others get a strict one.
    """
    if calibration.finding not in TARGET_FINDINGS:
        return point_at(calibration, SPECIFICITY_OF_OTHER_FINDINGS)
    allowed = [point for point in points_of(calibration) if point.specificity >= LEAST_DEFAULT_SPECIFICITY]
    return min(allowed, key=lambda point: abs(point.threshold - calibration.evidence["prevalence"]))


def _cases(job: RunningJob, detector: Detector, label_set: LabelSet) -> list[ScoredStudy]:
    cases, labelled = [], set(label_set.rows.filter(outdated=False).values_list("study", flat=True))
    for split in (Split.VALIDATION, Split.TRAIN):
        shuffled = label_set.dataset.studies.in_split(split).with_frontal().order_by(MD5("key"))
        patients = dict([each for each in shuffled.values_list("pk", "patient") if each[0] in labelled][:MOST_STUDIES])
        detect_studies(job, detector, Study.objects.filter(pk__in=patients))
        stored = detector.detections.current().filter(study__in=patients).values_list("study", "scores", "subtypes")
        detected = {study: rest for study, *rest in stored}
        rows = label_set.rows.filter(study__in=detected).order_by("study")
        cases += [
            ScoredStudy(
                label_set, study, patients[study], split == Split.VALIDATION, weight, labels, subtypes, *detected[study]
            )
            for study, weight, labels, subtypes in rows.values_list("study", "weight", "labels", "subtypes")
        ]
    return cases


def _on(finding: str, cases: Sequence[ScoredStudy]) -> list[ScoredStudy]:
    return [case for case in cases if finding in case.label_set.findings]


def _arrays(finding: str, cases: Sequence[ScoredStudy]) -> tuple[Mask, np.ndarray]:
    return np.array([case.has(finding) for case in cases], dtype=bool), np.array([case.patient for case in cases])


def _enough(finding: str, cases: list[ScoredStudy]) -> list[ScoredStudy]:
    """Chosen by their number, never by the result. Empty where they are too few."""
    validation = [case for case in cases if case.in_validation]
    present, patients = _arrays(finding, validation)
    if len(np.unique(patients[present])) >= AMPLE_POSITIVES and has_enough(present, patients):
        return validation
    return cases if has_enough(*_arrays(finding, cases)) else []


def _fit(calibration: DetectorCalibration, cases: Sequence[ScoredStudy], reported: Sequence[ScoredStudy]) -> None:
    finding, references = calibration.finding, list(dict.fromkeys(case.label_set for case in cases))
    scores, weights = np.array([case.scores[finding] for case in cases]), np.array([case.weight for case in cases])
    present, patients = _arrays(finding, cases)
    fit = fit_calibration(scores, present, patients, weights=weights if cases else None)
    is_weak = finding not in TARGET_FINDINGS and (fit.auc.low or 0) <= LEAST_AUC_OF_OTHER_FINDINGS
    doubt = fit.doubt or (f"its AUC is not shown to be above {LEAST_AUC_OF_OTHER_FINDINGS}" if is_weak else "")
    calibration.slope, calibration.intercept, calibration.skilled = fit.slope, fit.intercept, not doubt
    calibration.reference = "; ".join(f"{described(each)} of {each.dataset}" for each in references)
    calibration.against_reports = any(each.source != Source.IMAGE for each in references)
    calibration.evidence = {
        "auc": fit.auc.as_json(),
        "sensitivity": fit.sensitivity.as_json(),
        "positives": int(present.sum()),
        "negatives": int((~present).sum()),
        "from_train": sum(not case.in_validation for case in cases),
        "doubt": doubt,
    }
    if calibration.skilled:
        sample = (np.array([calibration.probability(score) for score in scores]), present, Resamples(patients, weights))
        calibration.curves = {"roc": roc_points(*sample), "reliability": reliability_bins(*sample)}
        calibration.evidence["prevalence"] = float(np.average(present, weights=weights))
    stated = {case.study: case.has(finding) for case in reported}
    both = np.array([case.study in stated for case in cases], dtype=bool)
    if not calibration.against_reports and (present & both).any():
        said = np.array([stated[case.study] for case in cases if case.study in stated])
        calibration.omission_rate = omission_rate(present[both], said, weights[both])


def _judge_qualifiers(calibration: DetectorCalibration, reported: Sequence[ScoredStudy]) -> None:
    """Against the reports of both splits: few state a side, and radiologists' ratings give none."""
    finding = calibration.finding
    cases = [case for case in reported if case.has(finding)]
    guessed = [Subtype.parse(case.guesses[finding]) for case in cases]
    stated, patients = [stated_subtype(case.subtypes, finding) for case in cases], _arrays(finding, cases)[1]
    for name in ("side", "grade"):
        values = (np.array([getattr(each, name) for each in group], dtype=str) for group in (guessed, stated))
        calibration.evidence[name] = qualifier_skill(next(values), next(values), patients)
    calibration.side_skilled, calibration.grade_skilled = (
        calibration.evidence[one]["skilled"] for one in ("side", "grade")
    )
