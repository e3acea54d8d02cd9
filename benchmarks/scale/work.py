"""CPU time and peak memory of the commands that read a whole dataset, from a copy in MIMIC-CXR-JPG's layout."""

import csv
import io
import shutil
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.deployment import Postgres
from benchmarks.scale.reports import report_pool

FIRST_PATIENT, FIRST_STUDY = 10_000_000, 50_000_000
TEST_SHARE = 50
"""One patient in so many is in the test split. In MIMIC-CXR about one study in 70 is."""


def measure(server: Postgres, table: Path, sizes: Sequence[int]) -> dict[str, list[dict[str, float]]]:
    results: dict[str, list[dict[str, float]]] = {}
    for size in sizes:
        site = server.site(f"work_{size}")
        folder, tested = site.home / "source", [n for n in range(size) if _split(n) == "test"]
        _write_collection(folder, size, tested, report_pool(table))
        steps = {
            "import_studies": ([folder / "mimic", "--in-place"], "reports", size),
            "label": ([], "labelled", size),
            "import_labels": ([folder / "truth.csv", "--source", "image"], "label_sets", ["truth"]),
            "reader_study": (["--size", 300], "cases", 300),
            "import_drafts": ([folder / "drafts.csv"], "drafts", 2 * len(tested)),
            "evaluate": (["--models", "first", "second", "--no-learned-scorers"], "studies", len(tested)),
        }
        for name, (arguments, key, expected) in steps.items():
            cost = site.command(name, *arguments, "--dataset", "mimic")
            if cost.output[key] != expected:
                sys.exit(f"{name} gave {cost.output[key]} {key}, not {expected}.")
            results.setdefault(name, []).append({"cpu_seconds": cost.cpu_seconds, "megabytes": cost.megabytes})
            print(f"{size:,} studies, {name}: {cost.cpu_seconds:.1f} s, {cost.megabytes:.0f} MB", file=sys.stderr)
        shutil.rmtree(folder)
    return results


def describe(results: dict[str, Any], sizes: Sequence[int]) -> str:
    lines = [f"CPU-seconds, with Postgres's, and peak MB at {sizes[0]:,} and {sizes[1]:,} studies"]
    for name, (small, large) in results.items():
        seconds = f"{small['cpu_seconds']:8.1f} {large['cpu_seconds']:8.1f}"
        ratio = large["cpu_seconds"] / small["cpu_seconds"]
        lines.append(f"{name:16} {seconds} ×{ratio:<5.1f} {small['megabytes']:6.0f} {large['megabytes']:6.0f}")
    return "\n".join(lines)


def _split(number: int) -> str:
    return {0: "test", 1: "validate"}.get(number // 3 % TEST_SHARE, "train")


def _write_collection(folder: Path, size: int, tested: list[int], pool: list[str]) -> None:
    """Three studies a patient, each with a report and a 32 × 32 image."""
    jpeg = io.BytesIO()
    Image.fromarray(np.arange(1024).reshape(32, 32).astype(np.uint8)).save(jpeg, "JPEG")
    for n in range(size):
        patient = str(FIRST_PATIENT + n // 3)
        (study := folder / "mimic/files" / f"p{patient[:2]}" / f"p{patient}" / f"s{FIRST_STUDY + n}").mkdir(
            parents=True
        )
        (study / f"image-{n}.jpg").write_bytes(jpeg.getvalue() + str(n).encode())
        study.with_suffix(".txt").write_text(pool[n % len(pool)])
    views = ((f"image-{n}", "PA") for n in range(size))
    _write_table(folder / "mimic/mimic-cxr-2.0.0-metadata.csv", ["dicom_id", "ViewPosition"], views)
    splits = ((FIRST_STUDY + n, _split(n)) for n in range(size))
    _write_table(folder / "mimic/mimic-cxr-2.0.0-split.csv", ["study_id", "split"], splits)
    truths = ((FIRST_STUDY + n, *(int(n % prime == 0) for prime in (5, 7, 11))) for n in range(size))
    _write_table(folder / "truth.csv", ["Study", "Cardiomegaly", "Pleural Effusion", "Atelectasis"], truths)
    drafts = (
        (FIRST_STUDY + n, model, pool[n * step % len(pool)])
        for model, step in (("first", 2), ("second", 3))
        for n in tested
    )
    _write_table(folder / "drafts.csv", ["study", "model", "draft"], drafts)


def _write_table(path: Path, header: list[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerow(header)
        csv.writer(file).writerows(rows)
