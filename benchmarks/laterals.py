"""Fits the weights of studies/images/laterals.py, and measures those that it has on images that they never saw.

python -m benchmarks.laterals OPENI NIH_TO_FIT NIH_TO_MEASURE [--fit]

Open-i's studies whose uid is divisible by 3 are never fitted on, nor are such patients of NIH_TO_FIT.
"""

import csv
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from studies.images.decoding import decode
from studies.images.laterals import LEAST_FRONTAL_SCORE, features, frontal_score

Example = tuple[np.ndarray, bool]
"""Pixels, and whether they are frontal."""


def openi(folder: Path, held_out: bool) -> Iterator[Example]:
    files = {path.stem: path for path in (folder / "images").rglob("*.*")}
    with (folder / "indiana_projections.csv").open() as table:
        for row in csv.DictReader(table):
            if (path := files.get(Path(row["filename"]).stem)) and (int(row["uid"]) % 3 == 0) == held_out:
                yield decode(path).display(), row["projection"] == "Frontal"


def nih(folder: Path, remainders: tuple[int, ...]) -> Iterator[Example]:
    for path in sorted((folder / "images").rglob("*_*.*")):
        if int(path.name.partition("_")[0]) % 3 in remainders:
            yield decode(path).display(), True


def reframed(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As another department might collimate it: each side is cut, or given a black margin."""
    margins = (rng.uniform(-0.08, 0.12, (2, 2)) * min(pixels.shape)).astype(int)
    (top, bottom), (left, right) = np.maximum(-margins, 0)
    return np.pad(pixels[top : pixels.shape[0] - bottom, left : pixels.shape[1] - right], np.maximum(margins, 0))


def ramps(rng: np.random.Generator) -> Iterator[Example]:
    """Smooth and lopsided, like a lateral, but no anatomy."""
    for angle in rng.uniform(0, 2 * np.pi, 200):
        ramp = np.add.outer(np.arange(64) * np.sin(angle), np.arange(64) * np.cos(angle))
        yield ((ramp - ramp.min()) / np.ptp(ramp) * 255).astype(np.uint8), True


def fit(examples: list[Example]) -> np.ndarray:
    rng = np.random.default_rng(0)
    examples = [*examples, *((reframed(pixels, rng), frontal) for pixels, frontal in examples), *ramps(rng)]
    table = np.array([features(pixels)[1:] for pixels, _ in examples])
    mean, scale = table.mean(axis=0), table.std(axis=0)
    model = LogisticRegression(C=0.1, class_weight={True: 1, False: 4}, max_iter=1000)
    model.fit((table - mean) / scale, [frontal for _, frontal in examples])
    return np.append(model.intercept_ - model.coef_[0] @ (mean / scale), model.coef_[0] / scale)


def measure(name: str, examples: Iterator[Example]) -> None:
    judged = [(frontal, frontal_score(pixels) >= LEAST_FRONTAL_SCORE) for pixels, frontal in examples]
    for frontal, view, other in ((False, "laterals", "frontal"), (True, "frontals", "lateral")):
        if count := sum(truth == frontal for truth, _ in judged):
            print(f"{name}: {judged.count((frontal, not frontal))} of {count} {view} are taken as {other}.")


def main(openi_folder: Path, nih_to_fit: Path, nih_to_measure: Path) -> None:
    if "--fit" in sys.argv:
        print(fit([*openi(openi_folder, held_out=False), *nih(nih_to_fit, (1, 2))]).round(2).tolist())
        return
    measure("Open-i, held out", openi(openi_folder, held_out=True))
    measure(f"{nih_to_fit.name}, held out", nih(nih_to_fit, (0,)))
    measure(nih_to_measure.name, nih(nih_to_measure, (0, 1, 2)))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:4]))
