"""Phantoms that an experiment on the demo draws for itself, since the demo has too few to tell methods apart."""

import hashlib
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

from jobs.files import written_whole
from studies.splits import Split
from workflows.demo.cases import SEEDS, Case, draw_case
from workflows.experiment.cohorts import Member

FRESH_SEEDS = {split.value: SEEDS + index for index, split in enumerate(Split)}
"""No demo can have these, so no model has seen their phantoms."""


def fresh_cases(split: str, finding: str, positive: bool, wanted: int) -> list[Case]:
    cases: Iterator[Case] = (draw_case(FRESH_SEEDS[split], number) for number in count())
    return list(islice((case for case in cases if bool(case.subtype_of(finding)) == positive), max(0, wanted)))


def drawn(case: Case, finding: str, folder: Path) -> Member:
    from workflows.demo.dicom_files import dicom_of

    path, subtype = folder / f"{case.key}.dcm", case.subtype_of(finding)
    if not path.exists():
        with written_whole(path) as partial:
            dicom_of(case).save_as(partial, enforce_file_format=True)
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    return Member(path, digest, case.key, bool(subtype), bool(subtype), mild=bool(subtype and subtype.is_mild))
