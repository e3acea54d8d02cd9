"""ReXrank's format: one JSON object, keyed by study. A submission adds `model_prediction` to each record."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from errors import UserError
from evaluation.reports.draft_files import listed_subjects
from storage.batching import batches
from studies.importing.row_matching import match_subjects
from studies.models import Dataset, Study


def studies_listed_in(path: Path, dataset: Dataset) -> list[int | None]:
    """For each line, row or record, the id of the one study that it names."""
    matches = (match for lot in batches(listed_subjects(path), 500) for match in match_subjects(dataset, lot))
    return [match.studies[0] if len(match.studies) == 1 and not match.differences else None for match in matches]


def submission(path: Path, dataset: Dataset, drafts: Mapping[int, str]) -> dict[str, Any]:
    """The benchmark's own file, with a draft in each record. One with gaps would be scored as a worse model."""
    try:
        records = dict(json.loads(path.read_bytes(), parse_constant=lambda _: None))
    except (ValueError, TypeError):
        raise UserError(f"{path.name} is not in ReXrank's format, one JSON object keyed by study.") from None
    studies = dict(zip(records, studies_listed_in(path, dataset), strict=True))
    if lacking := [key for key, pk in studies.items() if pk not in drafts]:
        raise UserError(
            f"{len(lacking):,} of the file's {len(records):,} studies, such as {lacking[0]}, are not in {dataset} or "
            "have no draft. Import them, run `set_split`, and then `draft`."
        )
    return {key: records[key] | {"model_prediction": drafts[pk]} for key, pk in studies.items() if pk}


def record_of(study: Study, draft: str) -> dict[str, Any]:
    report = getattr(study, "report", None)
    return {
        "image_path": [image.key for image in study.images.all()],
        "key_image_path": study.frontal_image and study.frontal_image.key,
        "context": study.clinical_notes,
        "report": report and report.text,
        "section_findings": (report and report.findings) or None,
        "section_impression": (report and report.impression) or None,
        "model_prediction": draft,
    }
