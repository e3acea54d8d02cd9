"""Storing drafts that were made elsewhere, as the drafts of a model without a backbone."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from django.db import transaction

from errors import UserError
from evaluation.reports.draft_files import OutsideDraft, read_drafts
from evaluation.reports.evaluations import outdate_drafts
from evaluation.reports.models import Judgement
from inference.models import ReportModel, store_drafts
from inference.responses import Response
from storage.batching import batches
from studies.derived import frontal_digest
from studies.importing.row_matching import RowMatch, match_subjects
from studies.importing.row_subjects import name_of
from studies.models import Dataset, Study
from studies.patients.models import DIFFERENCES
from studies.tables.reading import table_stem

LONGEST_NAME = 255
DRAFTS_PER_QUERY = 500


def import_drafts(
    path: Path,
    dataset: Dataset,
    model_name: str = "",
    *,
    replace: bool = False,
    study_column: str = "",
    text_column: str = "",
) -> dict[str, Any]:
    """All of the file or nothing. A column `model` gives several models, whose names follow `model_name`."""
    columns, drafts = read_drafts(path, study_column, text_column)
    if not drafts:
        raise UserError(f"{path.name} holds no draft. Give a row or line for each study.")
    stem = table_stem(path).removesuffix(".jsonl").removesuffix(".json")
    in_batches = batches((draft.subject for draft in drafts), DRAFTS_PER_QUERY)
    matches = [match for subjects in in_batches for match in match_subjects(dataset, subjects)]
    by_model: dict[str, dict[int, OutsideDraft]] = defaultdict(dict)
    skipped = []
    for draft, match in zip(drafts, matches, strict=True):
        study, studies = name_of(draft.subject)[:80], match.studies
        if match.rivals:
            raise UserError(f"{path.name}, {draft.place}: {match.problem(columns)}")
        if reason := _objection(match, study, dataset):
            skipped.append({"place": draft.place, "reason": reason})
            continue
        name = "/".join(filter(None, (model_name.strip(), draft.model))) or stem
        if (earlier := by_model[name].setdefault(studies[0], draft)).response != draft.response:
            raise UserError(
                f"{path.name}, {earlier.place} and {draft.place} give two drafts for the study {study!r}. "
                "Keep one, or tell them apart by a column `model`."
            )
    if not by_model and (first := next((match for match in matches if match.differences or match.is_withdrawn), None)):
        place = drafts[matches.index(first)].place
        raise UserError(f"No draft in {path.name} was taken. In {place}, {_objection(first, '', dataset)}.")
    if not by_model:
        example = dataset.studies.values_list("key", flat=True).first()
        raise UserError(
            f"No draft in {path.name} is for a study of {dataset}: it has {name_of(drafts[0].subject)[:80]!r}, "
            f"and the dataset {example!r}. Check the dataset, or give the right study column."
        )
    responses = {name: {study: draft.response for study, draft in own.items()} for name, own in by_model.items()}
    with transaction.atomic():
        changed = sum(_store(_outside_model(name), own, replace) for name, own in responses.items())
    count = sum(map(len, responses.values()))
    empty = sum(not response.report for own in responses.values() for response in own.values())
    details = f"{changed:,} new or changed, {empty:,} empty, {len(skipped):,} skipped"
    return {
        "models": list(responses),
        "drafts": count,
        "changed": changed,
        "empty": empty,
        "skipped": skipped,
        "summary": f"{count:,} drafts of {', '.join(responses)}: {details}.",
    }


def _objection(match: RowMatch, name: str, dataset: Dataset) -> str:
    if match.is_withdrawn:
        return "its patient was erased"
    if match.differences:
        return f"its study has another {' and '.join(DIFFERENCES[difference] for difference in match.differences)}"
    if len(match.studies) != 1:
        return f"{name!r} names {'several studies' if match.studies else 'no study'} of {dataset}"
    return ""


def _outside_model(name: str) -> ReportModel:
    if len(name) > LONGEST_NAME:
        raise UserError(f"{name[:60]!r}… is too long for a model's name. Use at most {LONGEST_NAME} characters.")
    note = "Its drafts were made elsewhere, so leakage from its training data cannot be checked."
    model, _ = ReportModel.objects.get_or_create(name=name, defaults={"notes": [note]})
    if model.backbone:
        raise UserError(f"{name} is a model that writes its own drafts. Give these another model's name.")
    return model


def _store(model: ReportModel, responses: dict[int, Response], replace: bool) -> int:
    changed = 0
    for studies in batches(responses, DRAFTS_PER_QUERY):
        stored = {
            draft.study_id: Response(draft.findings, draft.impression, draft.trace)
            for draft in model.drafts.current().filter(study__in=studies)
        }
        if outdated := [study for study, response in stored.items() if response != responses[study]]:
            if not replace:
                raise UserError(
                    f"{model} has other drafts for some of these studies. Choose another name, or ask to replace them."
                )
            Judgement.objects.filter(model=model, study__in=outdated).delete()
            model.drafts.current().filter(study__in=outdated).delete()
        new = [study for study in studies if stored.get(study) != responses[study]]
        digests = dict(Study.objects.filter(pk__in=new).values_list("pk", frontal_digest("")))
        store_drafts(model, (({"study_id": pk, "image_digest": digests[pk]}, responses[pk]) for pk in new))
        outdate_drafts(model, new)
        changed += len(new)
    return changed
