"""Guided drafts beside the labels of the reports, by their agreement with a reference.

python -m benchmarks.guided_drafts DETECTOR DATASET REFERENCE REPORT_LABELS --words-from DATASET

Run it in the detector's home. Other patients' reports stand in for a language model's drafts: they know nothing of the
image, and are harder to edit.
"""

import argparse
import json
import os
from random import Random

import django
import numpy as np

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "webapp.settings")
django.setup()

from evaluation.bootstrap import Resamples, Statistic, interval, paired_difference, ratio  # noqa: E402
from inference.best_scores import BestScores  # noqa: E402
from inference.detectors.models import Detector  # noqa: E402
from inference.guidance.editing import guided_draft  # noqa: E402
from inference.responses import Response, target_text  # noqa: E402
from studies.findings import STATING, TARGET_FINDINGS, Label  # noqa: E402
from studies.labelers.rules import read_report  # noqa: E402
from studies.models import Dataset, LabelSet, Report, Source  # noqa: E402
from studies.splits import Split  # noqa: E402


def agreement(resamples: Resamples, stated: np.ndarray, present: np.ndarray) -> dict[str, Statistic]:
    found, called, positive, cleared, negative = resamples.totals(
        np.column_stack([stated & present, stated, present, ~stated & ~present, ~present])
    ).T
    return {
        "sensitivity": ratio(found, positive),
        "specificity": ratio(cleared, negative),
        "their mean": (ratio(found, positive) + ratio(cleared, negative)) / 2,
        "f1": ratio(2 * found, called + positive),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("detector", "dataset", "reference", "report_labels"):
        parser.add_argument(name)
    parser.add_argument("--words-from", required=True, metavar="DATASET")
    parser.add_argument("--split", default="all", help="test, if the operating points were set on this dataset")
    options = parser.parse_args()
    dataset = Dataset.objects.named(options.dataset)
    reference = LabelSet.objects.named(dataset, options.reference)
    rows = reference.rows.filter(study__in=dataset.studies.in_split(options.split).with_frontal()).order_by("study")
    studies, patients, truth = zip(*rows.values_list("study", "study__patient", "labels"), strict=True)
    reported = dict(LabelSet.objects.named(dataset, options.report_labels).rows.values_list("study", "labels"))
    detected = BestScores(Detector.objects.named(options.detector)).of(studies)
    reports = Report.objects.filter(study__dataset__name=options.words_from, study__split=Split.TRAIN).order_by("study")
    words = Random(0).choices(list(reports.values_list("findings", "impression")), k=len(studies))

    guided, disobeying = [], 0
    for study, sections in zip(studies, words, strict=True):
        decisions = {finding: each.subtype if each.passes else None for finding, each in detected[study].items()}
        labels = read_report(guided_draft(Response.parse(target_text(*sections)), decisions).report).labels
        disobeying += any((labels.get(each) in STATING) != bool(decisions[each]) for each in TARGET_FINDINGS)
        guided.append(labels)
    resamples, figures = Resamples(patients), {}
    positive = (Label.PRESENT,) if reference.source == Source.IMAGE else STATING
    for finding in TARGET_FINDINGS:
        present = np.array([labels.get(finding) in positive for labels in truth])
        ours, theirs = (
            agreement(resamples, np.array([labels.get(finding) in STATING for labels in said]), present)
            for said in (guided, [reported[study] for study in studies])
        )
        figures[finding] = {name: str(interval(statistic)) for name, statistic in ours.items()} | {
            "f1 of the reports": str(interval(theirs["f1"])),
            "difference": str(paired_difference(ours["f1"], theirs["f1"])),
        }
    print(json.dumps({"studies": len(studies), "not as the scores say": disobeying, **figures}, indent=2))


if __name__ == "__main__":
    main()
