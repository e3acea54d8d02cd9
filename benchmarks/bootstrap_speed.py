"""The bootstrap of the label metrics, beside a loop over scikit-learn on the same resamples.

    python -m benchmarks.bootstrap_speed [--studies 45000] [--json]

Both give sensitivity, specificity and F1 for each of 14 findings, and their micro and macro averages over 3 and 14.
The loop gets them all from one call per resample, and does not pay for drawing the resamples. Times are CPU time.
"""

import argparse
import json
import sys
import time

import numpy as np
from sklearn.metrics import multilabel_confusion_matrix

from evaluation.reports.metrics.comparison import compare
from evaluation.reports.metrics.figures import Key
from evaluation.reports.metrics.labels import label_figures
from evaluation.reports.metrics.sample import AVERAGES, EvaluationSet, Output
from evaluation.votes import ABSENT, PRESENT
from studies.findings import CHEXPERT_FINDINGS

METRICS = ("sensitivity", "specificity", "f1")
SCOPES = (*CHEXPERT_FINDINGS, *AVERAGES)
TARGET = 20

Intervals = dict[Key, list[float]]


def synthetic_case(studies: int) -> tuple[EvaluationSet, Output]:
    random = np.random.default_rng(0)
    truth = random.random((studies, len(CHEXPERT_FINDINGS))) < np.linspace(0.02, 0.4, len(CHEXPERT_FINDINGS))
    stated = random.random(truth.shape) < np.where(truth, 0.65, 0.08)
    reference, labels = (np.where(mask, PRESENT, ABSENT).astype(np.int8) for mask in (truth, stated))
    patients = random.integers(studies // 2, size=studies)
    return EvaluationSet(patients, reference, reference), Output(labels, np.full(truth.shape, np.nan))


def by_overread(sample: EvaluationSet, output: Output) -> Intervals:
    (estimates,) = compare(sample, [output], label_figures).estimates
    return {key: [each.low, each.high] for key, each in estimates.items() if key[1] in METRICS}


def by_scikit_learn(sample: EvaluationSet, output: Output) -> Intervals:
    truth, stated, values = sample.reference == PRESENT, output.labels == PRESENT, []
    for counts in sample.resamples.counts[1:]:
        drawn = np.repeat(np.arange(len(truth)), counts[sample.resamples.patient_of])
        tables = multilabel_confusion_matrix(truth[drawn], stated[drawn]).reshape(-1, 4)
        values.append([rates(tables[sample.columns_of(scope)], scope.startswith("micro")) for scope in SCOPES])
    bounds = np.percentile(values, [2.5, 97.5], axis=0)
    return {(scope, metric): bounds[:, i, j] for i, scope in enumerate(SCOPES) for j, metric in enumerate(METRICS)}


def rates(tables: np.ndarray, pooled: bool) -> np.ndarray:
    tn, fp, fn, tp = (tables.sum(axis=0, keepdims=True) if pooled else tables).T
    return np.mean([tp / (tp + fn), tn / (tn + fp), 2 * tp / (2 * tp + fp + fn)], axis=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--studies", type=int, default=45_000)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    case, seconds, intervals = synthetic_case(options.studies), [], []
    for method in (by_overread, by_scikit_learn):
        start = time.process_time()
        intervals.append(method(*case))
        seconds.append(time.process_time() - start)
    ours, theirs = intervals
    result = {
        "studies": options.studies,
        "intervals": len(theirs),
        "overread_seconds": seconds[0],
        "scikit_learn_seconds": seconds[1],
        "speedup": seconds[1] / seconds[0],
        "largest_difference": float(np.max([np.abs(ours[key] - bounds) for key, bounds in theirs.items()])),
    }
    print(json.dumps(result) if options.json else "\n".join(f"{name:22}{value:.5g}" for name, value in result.items()))
    if not (result["speedup"] >= TARGET and result["largest_difference"] < 1e-9):
        sys.exit(f"The aim is {TARGET} times the speed, with the same intervals.")


if __name__ == "__main__":
    main()
