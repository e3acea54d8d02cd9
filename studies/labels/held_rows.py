"""Rows of a label table that name one study and, it seems, another patient. Each waits for a person, as a conflict."""

import datetime
import json
from collections import Counter
from collections.abc import Mapping, Sequence

from django.db import transaction

from errors import UserError
from storage.batching import batches
from studies.datasets.lookup import NAMES_PER_QUERY
from studies.datasets.pseudonyms import alias_digest
from studies.importing.disk_index import DiskIndex
from studies.importing.joining import Joins, lock
from studies.importing.records import Skipped
from studies.importing.row_subjects import claim_of
from studies.labels.store import put_rows
from studies.labels.tables import LabelRow, LabelTable
from studies.models import Conflict, Dataset, LabelSet, Study
from studies.patients.claims import Claim
from studies.patients.person import Difference
from studies.patients.registry import Registry


class HeldRows:
    def __init__(self) -> None:
        self._rows = DiskIndex()

    def add(self, study_id: int, opinion: LabelRow, differences: Sequence[Difference]) -> None:
        """Rows are one conflict where they agree on whom they are about."""
        about = json.dumps([study_id, opinion.reader, claim_of(opinion.subject).as_json(datetime.timedelta())])
        self._rows.add(about, [study_id, differences, *opinion.as_json()])

    def save(self, table: LabelTable, label_sets: Mapping[str, LabelSet]) -> list[Skipped]:
        """Once the sets of the table's readers are saved. Returns the rows that wait."""
        for label_set in label_sets.values():
            waiting = label_set.dataset.conflicts.open().filter(kind=Conflict.Kind.LABELS, held__label_set=label_set.pk)
            waiting.exclude(held__version=label_set.labeler_version).delete()
        groups = batches(self._rows.groups(), NAMES_PER_QUERY)
        return [skipped for batch in groups for skipped in _hold(table, label_sets, batch)]


@transaction.atomic
def _hold(table: LabelTable, label_sets: Mapping[str, LabelSet], groups: list[tuple[str, list]]) -> list[Skipped]:
    dataset: Dataset = next(iter(label_sets.values())).dataset
    lock(dataset)
    studies = Study.objects.in_bulk([rows[0][0] for _, rows in groups])
    joins, held_by_digest = Joins(Registry(dataset, []), None, Counter()), {}
    for about, rows in groups:
        (study_id, differences, *_), opinion = rows[0], LabelRow.joined(row[2:] for row in rows)
        if study := studies.get(study_id):
            label_set, origin = label_sets[opinion.reader], table.origin(opinion.row)
            said = {"label_set": label_set.pk, "labels": opinion.labels, "scores": opinion.scores}
            digest = alias_digest(json.dumps([about, said], sort_keys=True))
            held = held_by_digest[digest] = said | {"version": label_set.labeler_version}
            claim = claim_of(opinion.subject)
            joins.raise_conflict(study, Conflict.Kind.LABELS, differences, origin, claim, digest, held=held)
    joins.save()
    conflicts = list(Conflict.objects.filter(digest__in=held_by_digest).order_by("pk"))
    for conflict in conflicts:
        if conflict.state == Conflict.State.APPLIED:  # The table came again, and has replaced what was applied.
            conflict.held = held_by_digest[conflict.digest]
            join_held_labels(conflict)
    waiting = (conflict for conflict in conflicts if conflict.state == Conflict.State.OPEN)
    return [Skipped(conflict.origin, f"Held as conflict {conflict.pk}. {conflict.reason}") for conflict in waiting]


def hold_labels_of(waiting: Study, study: Study, differences: Sequence[Difference], joins: Joins) -> None:
    """They came first, under the name of a study whose images turn out to be about another patient or day."""
    claim = Claim(joins.registry.person(waiting.patient))
    for row in waiting.labels.select_related("label_set"):
        said = {"label_set": row.label_set_id, "labels": row.labels, "scores": row.scores}
        digest, held = alias_digest(json.dumps([waiting.key, said])), said | {"version": row.label_set.labeler_version}
        origin = f"label set {row.label_set.name}, study {waiting.key}"
        joins.raise_conflict(study, Conflict.Kind.LABELS, differences, origin, claim, digest, held=held)


def join_held_labels(conflict: Conflict) -> None:
    held = conflict.held
    if not (label_set := LabelSet.objects.filter(pk=held["label_set"]).first()):
        raise UserError(f"The label set of conflict {conflict.pk} has been deleted. Drop the row.")
    opinion = LabelRow(0, {}, "", held["labels"], held["scores"])
    put_rows(label_set, [opinion.stored_for(conflict.study_id)])
