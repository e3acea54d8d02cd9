"""A detector against NIH's radiologists: its AUC by their labels, and its heat maps by their boxes.

python -m benchmarks.detector NAME --labels DATASET SET --boxes DATASET BBox_List_2017.csv, in the detector's home.
"""

import argparse
import csv
import json
import os
from pathlib import Path
from typing import Any

import django
import numpy as np

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "webapp.settings")
django.setup()

from evaluation.bootstrap import Resamples, interval  # noqa: E402
from inference.detectors.heat_maps import peak  # noqa: E402
from inference.detectors.models import Detector  # noqa: E402
from inference.detectors.stored import heat_map  # noqa: E402
from studies.findings import TARGET_FINDINGS, Label  # noqa: E402
from studies.models import Dataset, LabelSet  # noqa: E402
from studies.splits import Split  # noqa: E402

BOXED = {"Cardiomegaly": "cardiomegaly", "Effusion": "pleural_effusion", "Atelectasis": "atelectasis"}
BOX_PIXELS = 1024


def aucs(detector: Detector, reference: LabelSet) -> dict[str, Any]:
    scores = dict(detector.detections.current().filter(study__dataset=reference.dataset).values_list("study", "scores"))
    rows = list(reference.rows.filter(study__in=scores).values_list("study", "study__patient", "labels"))
    resamples = Resamples([patient for _, patient, _ in rows])
    each = {
        finding: resamples.auc(
            [labels.get(finding) == Label.PRESENT for *_, labels in rows],
            [scores[study][finding] for study, *_ in rows],
        )
        for finding in TARGET_FINDINGS
    }
    each["mean"] = np.mean(list(each.values()), axis=0)
    return {"studies": len(rows)} | {name: str(interval(auc)) for name, auc in each.items()}


def pointing(detector: Detector, dataset: Dataset, table: Path, split: str) -> dict[str, Any]:
    """How often the hottest cell lies in a box, beside the middle of the average box of the train split."""
    studies = {study.key: study for study in dataset.studies.all()}
    boxes: dict[tuple[str, str], list[np.ndarray]] = {}
    for image, name, *numbers in list(csv.reader(table.read_text().splitlines()))[1:]:
        corner, size = np.array(numbers[:4], dtype=float).reshape(2, 2) / BOX_PIXELS
        boxes.setdefault((name, Path(image).stem), []).append(np.array([corner, corner + size]))
    results = {}
    for name, finding in BOXED.items():
        own = {studies[key]: each for (label, key), each in boxes.items() if label == name and key in studies}
        average = np.mean([box for study in own if study.split == Split.TRAIN for box in own[study]], axis=(0, 1))
        maps = {study: heat_map(detector, study, finding) for study in own if study.split == split}
        hits = {
            study: [_inside(point, own[study]) for point in (np.array(peak(heat)), average)]
            for study, heat in maps.items()
            if heat is not None
        }
        by_map, by_rote = map(Resamples([study.patient_id for study in hits]).mean, np.array(list(hits.values())).T)
        rates = {"heat_map": by_map, "average_box": by_rote, "difference": by_map - by_rote}
        results[finding] = {"images": len(hits)} | {key: str(interval(rate)) for key, rate in rates.items()}
    return results


def _inside(point: np.ndarray, boxes: list[np.ndarray]) -> bool:
    return any(((low <= point) & (point <= high)).all() for low, high in boxes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("detector")
    parser.add_argument("--labels", nargs=2, metavar=("DATASET", "SET"))
    parser.add_argument("--boxes", nargs=2, metavar=("DATASET", "TABLE"))
    parser.add_argument("--split", default="test", help="of the boxes")
    options = parser.parse_args()
    detector, results = Detector.objects.named(options.detector), {}
    if options.labels:
        results["auc"] = aucs(
            detector, LabelSet.objects.named(Dataset.objects.named(options.labels[0]), options.labels[1])
        )
    if options.boxes:
        dataset = Dataset.objects.named(options.boxes[0])
        results["pointing"] = pointing(detector, dataset, Path(options.boxes[1]), options.split)
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
