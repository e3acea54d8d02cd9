"""CPU time and peak memory of the commands that read a whole dataset."""

import csv
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.deployment import Postgres, Site
from benchmarks.scale.databases import filled
from benchmarks.scale.reports import report_pool

FIRST_PATIENT, FIRST_STUDY = 10_000_000, 50_000_000
Costs = dict[str, dict[str, float]]


def of_import(server: Postgres, table: Path, size: int) -> Costs:
    """From a copy in MIMIC-CXR-JPG's layout, into an empty database."""
    folder = server.folder / f"mimic_{size}"
    if not (written := folder.with_suffix(".written")).exists():
        _write_collection(folder, size, report_pool(table))
        written.touch()
    return _run(server.site(f"import_{size}"), size, "import_studies", [folder, "--in-place"], "reports", size)


def of_the_rest(server: Postgres, table: Path, size: int) -> Costs:
    """On a copy of the filled database, whose test split is one study in 50. MIMIC-CXR's is about one in 70."""
    site, pool = server.site(f"work_{size}", like=filled(server, table, size)), report_pool(table)
    tested = [n for n in range(1, size + 1) if (n + 1) // 2 % 50 == 0]
    labels = ((FIRST_STUDY + n, *(int(n % prime == 0) for prime in (5, 7, 11))) for n in range(1, size + 1))
    _write_table(site.home / "table.csv", ["Study", "Cardiomegaly", "Pleural Effusion", "Atelectasis"], labels)
    steps = {"one": 2, "other": 3}
    drafts = ((FIRST_STUDY + n, model, pool[n * step % len(pool)]) for model, step in steps.items() for n in tested)
    _write_table(site.home / "drafts.csv", ["study", "model", "draft"], drafts)
    commands = {
        "label": ([], "labelled", size - size // 100),
        "import_labels": ([site.home / "table.csv", "--source", "image"], "label_sets", ["table"]),
        "reader_study": (["--size", 300], "cases", 300),
        "import_drafts": ([site.home / "drafts.csv"], "drafts", 2 * len(tested)),
        "evaluate": (["--models", *steps, "--reference", "table", "--no-learned-scorers"], "studies", len(tested)),
    }
    return {name: _run(site, size, name, *command)[name] for name, command in commands.items()}


def describe(results: Sequence[Costs], sizes: Sequence[int]) -> str:
    lines = [f"CPU-seconds, with Postgres's, and peak MB at {' and '.join(f'{size:,}' for size in sizes)} studies"]
    for name in results[0]:
        costs = (f"{own[name]['cpu_seconds']:8.1f} s {own[name]['megabytes']:5.0f} MB" for own in results)
        lines.append(f"{name:16} {' '.join(costs)}")
    return "\n".join(lines)


def _run(site: Site, size: int, name: str, arguments: list[object], key: str, expected: object) -> Costs:
    cost = site.command(name, *arguments, "--dataset", "large")
    if cost.output[key] != expected:
        sys.exit(f"{name} gave {cost.output[key]} {key}, not {expected}.")
    print(f"{size:,} studies, {name}: {cost.cpu_seconds:.1f} s, {cost.megabytes:.0f} MB", file=sys.stderr)
    return {name: {"cpu_seconds": cost.cpu_seconds, "megabytes": cost.megabytes}}


def _split(number: int) -> str:
    return {0: "test", 1: "validate"}.get(number // 3 % 50, "train")


def _write_collection(folder: Path, size: int, pool: list[str]) -> None:
    """Three studies a patient, each with a report and a 32 × 32 image."""
    rng = np.random.default_rng(0)
    for n in range(size):
        patient = str(FIRST_PATIENT + n // 3)
        (study := folder / "files" / f"p{patient[:2]}" / f"p{patient}" / f"s{FIRST_STUDY + n}").mkdir(
            parents=True, exist_ok=True
        )
        Image.fromarray(rng.integers(0, 256, (32, 32), np.uint8)).save(study / f"image-{n}.jpg")
        study.with_suffix(".txt").write_text(pool[n % len(pool)])
    views = ((f"image-{n}", "PA") for n in range(size))
    _write_table(folder / "mimic-cxr-2.0.0-metadata.csv", ["dicom_id", "ViewPosition"], views)
    splits = ((FIRST_STUDY + n, _split(n)) for n in range(size))
    _write_table(folder / "mimic-cxr-2.0.0-split.csv", ["study_id", "split"], splits)


def _write_table(path: Path, header: list[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerow(header)
        csv.writer(file).writerows(rows)
