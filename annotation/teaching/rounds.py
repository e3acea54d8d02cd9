"""A dataset's detectors, each taught by more readings than the one before, and how good each is."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass

import numpy as np
from django.db.models import QuerySet, Sum

from annotation.campaigns.models import Assignment, Kind
from evaluation.bootstrap import Resamples, Statistic, interval, paired_difference
from evaluation.calibration.references import references_to_calibrate_by, validation_studies
from evaluation.charts import Chart, drawing
from evaluation.estimates import Estimate
from evaluation.reports.metrics.figures import macro_average
from inference.detectors.models import Detector
from studies.findings import STATING, TARGET_FINDINGS, Label
from studies.models import Dataset, LabelSet, Source
from studies.splits import Split
from training.readings import readings_of


@dataclass(frozen=True)
class Round:
    detector: Detector
    readings: int
    minutes: float
    auc: Estimate
    gain: Estimate | None
    """Over the detector before it, on the same studies."""


def lineage_of(dataset: Dataset, detectors: QuerySet[Detector]) -> list[Detector]:
    """The latest, after those that it was trained again from."""
    own = {each.name: each for each in detectors.filter(datasets=dataset).order_by("pk")}
    chain = list(own.values())[-1:]
    while chain and (before := own.get(chain[0].lineage.get("before", ""))) and before not in chain:
        chain.insert(0, before)
    return chain


def judge_of(dataset: Dataset) -> LabelSet | None:
    """Radiologists' labels of the validation split if there are any. The test split is kept for the last word."""
    return next(iter(references_to_calibrate_by(dataset)), None)


def rounds_of(dataset: Dataset, chain: Sequence[Detector], reference: LabelSet) -> list[Round]:
    findings = [each for each in TARGET_FINDINGS if each in reference.findings] or reference.findings
    rows = list(
        reference.rows.filter(study__in=validation_studies(dataset), outdated=False)
        .order_by("study")
        .values_list("study", "study__patient", "weight", "labels")
    )
    resamples = Resamples([row[1] for row in rows], [row[2] for row in rows])
    positive = STATING if reference.source == Source.REPORT else (Label.PRESENT,)

    def mean_auc(detector: Detector) -> Statistic:
        scores = dict(
            detector.detections.current().filter(study__in=validation_studies(dataset)).values_list("study", "scores")
        )
        aucs = [
            resamples.auc(
                [labels.get(finding) in positive for *_, labels in rows],
                [scores.get(study, {}).get(finding, np.nan) for study, *_ in rows],
            )
            for finding in findings
        ]
        return macro_average(np.column_stack(aucs))

    aucs, none = list(map(mean_auc, chain)), "the validation split has no positive"
    return [
        Round(
            detector,
            detector.lineage.get("readings", 0),
            _minutes(dataset, detector),
            interval(auc, none),
            paired_difference(auc, aucs[number - 1], none) if number else None,
        )
        for number, (detector, auc) in enumerate(zip(chain, aucs, strict=True))
    ]


def _minutes(dataset: Dataset, detector: Detector) -> float:
    """That readers and adjudicators had spent on training studies when it was trained."""
    spent = Assignment.objects.filter(
        case__campaign__dataset=dataset,
        case__campaign__kind__in=(Kind.READER_STUDY, Kind.ADJUDICATION),
        case__campaign__simulated=False,
        case__study__split=Split.TRAIN,
        reading__created__lt=detector.created,
    )
    seconds = spent.aggregate(seconds=Sum("reading__seconds"))["seconds"] or 0
    return seconds / 60 if detector.lineage.get("readings") else 0


def skill_chart(axis: str, series: Mapping[str, Sequence[tuple[float, Estimate]]]) -> Chart:
    with drawing(f"Mean AUC by {axis}", width=4.6, height=2.8) as (chart, axes):
        for name, points in series.items():
            at, values, lows, highs = np.array([(x, *astuple(auc)[:3]) for x, auc in points], dtype=float).T
            (line,) = axes.plot(at, values, "o-", label=name)
            axes.vlines(at, lows, highs, line.get_color(), alpha=0.45)
        axes.set(xlabel=axis.capitalize(), ylabel="Mean AUC")
        axes.grid(axis="y")
        if len(series) > 1:
            axes.legend(fontsize="small")
    return chart


def unlearned(detector: Detector) -> int:
    """How many readings have come since."""
    there = sum(len(readings_of(dataset)) for dataset in detector.datasets.all())
    return int(max(0, there - detector.lineage.get("readings", 0)))
