"""Overread's trainer beside TRL's DPOTrainer: the real SmolVLM at 512 px, on pairs made from Open-i's reports.

python -m benchmarks.train_step [--json] [--openi FOLDER] [--pairs 32] [--batch 4]

Each pair has an image of its own, so no two share a prefix. The steady state is the second pass.
"""

import argparse
import json
import random
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from benchmarks.beside_trl import compare, report
from inference.inputs import ModelInput
from inference.responses import target_text
from studies.findings import BUILT_IN, Subtype
from studies.labelers.rules import read_report
from studies.tables.reading import read_table
from training.batches import Example
from training.pairs.documented import Documented
from training.pairs.editing import Task, edit_by_rules
from training.pairs.phrasebook import Assertion, Phrasebook
from training.presets import CPU_PAIRS

OPENI = Path(__file__).resolve().parents[2] / "shared" / "data" / "openi"
BACKBONE, IMAGE_SIZE = "HuggingFaceTB/SmolVLM-256M-Instruct", 512
TARGET = Subtype("cardiomegaly")
LOSS_TOLERANCE = {"torch.float32": 1e-3, "torch.bfloat16": 5e-2}


def openi_pairs(folder: Path, labeled: bool) -> Iterator[Example]:
    """In a seeded random order: whole reports, edited by the rule editor."""
    files = {path.stem: path for path in (folder / "images").rglob("*.*")}
    frontal = {
        row["uid"]: files.get(Path(row["filename"]).stem)
        for row in read_table(folder / "indiana_projections.csv")
        if row["projection"] == "Frontal"
    }
    rows = [row for row in read_table(folder / "indiana_reports.csv") if row["findings"] and frontal.get(row["uid"])]
    phrasebook = Phrasebook(["There is cardiomegaly.", "The heart size is normal."], BUILT_IN)
    for row in random.Random(0).sample(rows, len(rows)):
        text = target_text(row["findings"], row["impression"])
        reading = read_report(text)
        documented = Documented.from_labels(reading.labels, [each.slug for each in reading.subtypes], BUILT_IN.slugs)
        if documented.states(TARGET) == labeled:
            wording = phrasebook.wording([Assertion(TARGET, False)], True, random.Random(0))
            pair = edit_by_rules(Task(text, TARGET, text, documented, wording))
            responses = [pair.with_finding, pair.without_finding]
            yield Example(
                ModelInput.of_file(frontal[row["uid"]].resolve(), row["uid"]),
                responses,
                subtype=TARGET.slug,
                labeled=labeled,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--openi", type=Path, default=OPENI, help="Open-i in Kaggle's layout")
    parser.add_argument("--backbone", default=BACKBONE)
    parser.add_argument("--image-size", type=int, default=IMAGE_SIZE)
    parser.add_argument("--pairs", type=int, default=32)
    parser.add_argument("--batch", type=int, default=4)
    parser.add_argument("--micro-batch", type=int, default=CPU_PAIRS.micro_batch, help="Overread's")
    parser.add_argument("--trl", type=json.loads, default={}, help="DPOConfig's settings, as JSON")
    options = parser.parse_args()
    if not (options.openi / "indiana_reports.csv").exists():
        parser.error(f"{options.openi} has no indiana_reports.csv. Give Open-i's folder with --openi.")
    if options.batch < 2 or options.batch % 2 or options.pairs < options.batch or options.pairs % options.batch:
        parser.error("The batch must be even, and the pairs a multiple of it.")

    pairs = [pair for side in (True, False) for pair in islice(openi_pairs(options.openi, side), options.pairs // 2)]
    settings = replace(CPU_PAIRS, batch=options.batch, micro_batch=options.micro_batch, beta=0.1)
    trl = {"per_device_train_batch_size": options.batch, "activation_checkpointing": False} | options.trl
    with tempfile.TemporaryDirectory() as scratch:
        figures = compare(Path(scratch), options.backbone, options.image_size, pairs, settings, trl)
    report(figures, options.json, LOSS_TOLERANCE[figures["precision"]])


if __name__ == "__main__":
    main()
