"""How many readings a study in waves saves, replayed on CheXpert's test set.

python -m benchmarks.measuring_in_waves CHEXPERT_TEST_FOLDER SCORES.csv
"""

import argparse
import csv
import json
from pathlib import Path

import numpy as np
from scipy.stats import hypergeom

from evaluation.readers.waves import replay_waves, wilson_at

FINDINGS = ("Cardiomegaly", "Pleural Effusion", "Atelectasis")


def column(path: Path, name: str) -> np.ndarray:
    with path.open() as file:
        return np.array([float(row[name] or 0) for row in sorted(csv.DictReader(file), key=lambda row: row["Study"])])


def width_of_a_simple_sample(readings: int, stated: np.ndarray, truth: np.ndarray) -> float:
    """Of all studies, as it is drawn today. It too gains from being a large part of the dataset."""
    unstated = truth[~stated]
    size = round(readings * len(unstated) / len(truth))
    counts = np.arange(size + 1)
    effective = size * (len(unstated) - 1) / (len(unstated) - size)
    widths = [(each := wilson_at(count / size, effective)).high - each.low for count in counts]
    return float(hypergeom.pmf(counts, len(unstated), unstated.sum(), size) @ widths)


def measure(folder: Path, scores: Path, sizes: list[int], repeats: int) -> dict:
    results = {}
    for finding in FINDINGS:
        truth, stated = (column(folder / name, finding) != 0 for name in ("groundtruth.csv", "chexbert_labels.csv"))
        score, rate = column(scores, finding), truth[~stated].mean()
        found = [replay_waves(score, stated, truth, sizes, seed) for seed in range(repeats)]
        width = np.mean([each.high - each.low for each in found])
        simple = next(size for size in range(20, len(truth)) if width_of_a_simple_sample(size, stated, truth) <= width)
        results[finding] = {
            "bias": round(float(np.mean([each.value for each in found]) - rate), 4),
            "width": round(float(width), 4),
            "share of a simple sample's readings": round(sum(sizes) / simple, 3),
            "coverage": float(np.mean([each.low <= rate <= each.high for each in found])),
        }
    return results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("scores", type=Path)
    parser.add_argument("--waves", type=int, nargs="+", default=[30, 30, 30, 30])
    parser.add_argument("--repeats", type=int, default=2000)
    given = parser.parse_args()
    print(json.dumps(measure(given.folder, given.scores, given.waves, given.repeats), indent=2))
