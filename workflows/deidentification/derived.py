"""Cleaning the texts that were copied from a dataset's reports, or that a model learned from them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from inference.models import Draft
from studies.models import Image, SignedText
from studies.patients.person import Person
from studies.patients.redaction import without_identifiers
from training.batches import Example
from training.models import Drop, Pair, Rollouts, Run, Sample
from training.trainer.folder import PARTS

TEXTS: dict[Any, tuple[str, ...]] = {
    Pair: Pair.quoting,
    Drop: Drop.quoting,
    Sample: ("text",),
    Draft: ("findings", "impression", "trace"),
    SignedText: ("text", "findings", "impression"),
}


def clean_rows(patient_ids: Sequence[int]) -> None:
    for model, fields in TEXTS.items():
        for row in model.objects.filter(study__patient__in=patient_ids).select_related("study__patient"):
            person = Person.from_json(row.study.patient.person)
            cleaned = {name: without_identifiers(getattr(row, name), person) for name in fields}
            if any(getattr(row, name) != text for name, text in cleaned.items()):
                model.objects.filter(pk=row.pk).update(**cleaned)
    for rollouts in Rollouts.objects.filter(study__patient__in=patient_ids).select_related("study__patient"):
        person = Person.from_json(rollouts.study.patient.person)
        rollouts.texts = [without_identifiers(text, person) for text in rollouts.texts]
        rollouts.save(update_fields=["texts"])


def clean_examples(run: Run) -> None:
    for part in (part for part in PARTS if run.folder.examples_file(part).exists()):
        examples = run.folder.examples(part)
        if any(_cleaned(example, run).responses != list(example.responses) for example in examples):
            run.exported_zip.unlink(missing_ok=True)
            run.folder.write_examples(part, (_cleaned(example, run) for example in examples))


def _cleaned(example: Example, run: Run) -> Example:
    shown = Image.objects.filter(digest=example.digest).values_list("study__dataset", "study__patient__person")
    person = next((Person.from_json(known) for dataset_id, known in shown if dataset_id == run.dataset_id), Person())
    responses = [without_identifiers(response, person) for response in example.responses]
    return replace(example, responses=responses, opening=without_identifiers(example.opening, person))
