"""Turning tables into label sets: all of them, or none."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from django.db import transaction

from errors import UserError
from storage.batching import batches
from studies.datasets.lookup import NAMES_PER_QUERY
from studies.datasets.summary import totals
from studies.importing.disk_index import DiskIndex
from studies.importing.records import Skipped
from studies.importing.row_matching import RowMatch, match_subjects
from studies.importing.row_subjects import claim_of, new_key
from studies.labels.held_rows import HeldRows
from studies.labels.models import LabelSetKind
from studies.labels.staging import Staging, staging
from studies.labels.store import require_source
from studies.labels.tables import LabelRow, LabelTable
from studies.labels.waiting_studies import create_studies
from studies.models import Dataset, LabelSet
from studies.patients.models import DIFFERENCES
from studies.patients.withdrawals import WITHDRAWN
from studies.tables.reading import table_stem

MAX_READERS = 200
LONGEST_NAME = 255


@dataclass
class ImportedLabels:
    label_sets: list[LabelSet] = field(default_factory=list)
    unmatched: dict[str, list[int]] = field(default_factory=dict)
    """For each file, the rows that name no study of the dataset."""
    skipped: list[Skipped] = field(default_factory=list)
    """The rows that are held, or are about an erased patient."""
    conflicts: int = 0
    notes: list[str] = field(default_factory=list)


@dataclass
class _Checked:
    """A table that can be imported."""

    table: LabelTable
    version: str
    set_names: dict[str, str] = field(default_factory=dict)
    """By reader."""
    rows: DiskIndex = field(default_factory=DiskIndex)
    """By reader and study: the study's id, or the key of one yet to be made, then the opinion."""
    unmatched: list[int] = field(default_factory=list)
    withdrawn: list[int] = field(default_factory=list)
    held: HeldRows = field(default_factory=HeldRows)


def import_label_tables(
    dataset_name: str,
    tables: Sequence[LabelTable],
    source: str,
    name: str = "",
    family: str = "",
    replace: bool = False,
) -> ImportedLabels:
    """A new dataset gets a study for each name. So does one of labels only, from a table that names some of its own.

    Nothing is written until every table is checked. The label sets then appear together, in one short transaction.
    """
    dataset = Dataset.objects.filter(name=dataset_name).first() or Dataset(name=dataset_name)
    create = not (dataset.pk and (dataset.synthetic or totals(dataset)["images"] or totals(dataset)["reports"]))
    bases = _base_names(tables, name)
    new_studies = DiskIndex() if create else None
    checked = [_check(dataset, table, base, new_studies) for table, base in zip(tables, bases, strict=True)]
    for one in checked:
        for set_name in one.set_names.values():
            _check_name(dataset, set_name, source, one.version, replace)
    if len(names := [own for one in checked for own in one.set_names.values()]) > len(set(names)):
        raise UserError("Two of these files would make label sets of one name. Import them one at a time.")
    dataset, _ = Dataset.objects.get_or_create(name=dataset_name)
    imported = ImportedLabels()
    with staging() as staged:
        for one in checked:
            _stage(dataset, one, staged)
            imported.notes += one.table.notes
            if rows := one.unmatched:
                file, listed = one.table.path.name, ", ".join(map(str, rows[:10])) + (", …" if len(rows) > 10 else "")
                imported.unmatched[file] = rows
                imported.notes.append(f"{file}: {len(rows):,} rows name no study of {dataset} (rows {listed}).")
        with transaction.atomic():
            for one in checked:
                shared = {
                    "findings": one.table.findings,
                    "family": family,
                    "kind": LabelSetKind.TABLE,
                    "labeler": "imported",
                }
                for _, set_name in sorted(one.set_names.items()):
                    imported.label_sets.append(
                        staged.save(dataset, set_name, source, labeler_version=one.version, **shared)
                    )
    label_sets = {label_set.name: label_set for label_set in imported.label_sets}
    for one in checked:
        held = one.held.save(one.table, {reader: label_sets[own] for reader, own in one.set_names.items()})
        imported.conflicts += len(held)
        imported.skipped += [*held, *(Skipped(one.table.origin(row), WITHDRAWN) for row in one.withdrawn)]
    if imported.conflicts:
        imported.notes.append(f"Rows held as conflicts, until a person settles them: {imported.conflicts:,}.")
    if withdrawn := sum(len(one.withdrawn) for one in checked):
        imported.notes.append(f"Rows left out since their patient was erased: {withdrawn:,}.")
    return imported


def _base_names(tables: Sequence[LabelTable], name: str) -> list[str]:
    stems = [table_stem(table.path) for table in tables]
    stem, count = Counter(stems).most_common(1)[0]
    if count > 1:
        raise UserError(f"Two files would both be called {stem!r}. Import them one at a time, each with a name.")
    if name and len(tables) == 1:
        return [name]
    return [f"{name}/{stem}" if name else stem for stem in stems]


def _check(dataset: Dataset, table: LabelTable, base: str, new_studies: DiskIndex | None) -> _Checked:
    """`new_studies` has the first row about each study that is to be made, and is None where none may be."""
    checked, matched = _Checked(table, _version(table)), False
    for opinion, match in _with_matches(dataset, table):
        study_id = next(iter(match.studies), None)
        matched |= bool(study_id) or match.is_withdrawn
        if match.is_withdrawn:
            checked.withdrawn.append(opinion.row)
        elif study_id and match.differences:
            checked.held.add(study_id, opinion, match.differences)
        elif study_id:
            _add(checked, study_id, opinion)
        elif new_studies is not None:
            _add(checked, _checked_key(table, opinion, new_studies), opinion)
        else:
            checked.unmatched.append(opinion.row)
        if study_id or (new_studies is not None and not match.is_withdrawn):
            checked.set_names[opinion.reader] = f"{base}/{opinion.reader}" if opinion.reader else base
    if checked.withdrawn and not checked.set_names:
        raise UserError(f"{table.path.name} has no row to import into {dataset} but those of erased patients.")
    example = dataset.pk and dataset.studies.values_list("key", flat=True).first()
    if not matched and (example or not checked.set_names):
        problem = (
            f"neither this row nor any other names a study of {dataset}, such as {example!r}. "
            "Check the dataset, or name a new one."
        )
        raise _error(table, next(iter(table.opinions)), problem)
    if (readers := len(checked.set_names)) > MAX_READERS:
        raise UserError(
            f"{table.path.name}: the column {table.columns.reader!r} names {readers:,} readers. Is it misnamed?"
        )
    return checked


def _with_matches(dataset: Dataset, table: LabelTable) -> Iterator[tuple[LabelRow, RowMatch]]:
    for opinions in batches(table.opinions, NAMES_PER_QUERY):
        for opinion, match in zip(opinions, match_subjects(dataset, [one.subject for one in opinions]), strict=True):
            if problem := match.problem(table.columns.subject):
                raise _error(table, opinion, problem)
            yield opinion, match


def _checked_key(table: LabelTable, opinion: LabelRow, new_studies: DiskIndex) -> str:
    if not 0 < len(key := new_key(opinion.subject)) <= LONGEST_NAME:
        raise _error(table, opinion, f"this cannot name a study. Use names of 1 to {LONGEST_NAME} characters.")
    origin, subject = new_studies.first(key, ("", opinion.subject))
    if not origin:
        new_studies.add(key, (table.origin(opinion.row), subject))
    elif subject != opinion.subject and (differences := claim_of(subject).differences(claim_of(opinion.subject))):
        problem = f"{origin} names the same study, with another {DIFFERENCES[differences[0]]}. Mend one of them."
        raise _error(table, opinion, problem)
    return key


def _add(checked: _Checked, study: int | str, opinion: LabelRow) -> None:
    """A study may have several rows, as CheXpert's has one for each view, so long as they agree."""
    table, about = checked.table, f"{study!r}/{opinion.reader}"
    if table.columns.of_boxes or (earlier := checked.rows.first(about)) is None:
        checked.rows.add(about, [study, *opinion.as_json()])
    elif ((first := LabelRow(*earlier[1:])).labels, first.scores) != (opinion.labels, opinion.scores):
        problem = (
            f"row {first.row} is about the same study, and differs in "
            f"{_first_difference(table, first, opinion)!r}. Keep one of them, or add a Reader column."
        )
        raise _error(table, opinion, problem)


def _stage(dataset: Dataset, checked: _Checked, staged: Staging) -> None:
    for batch in batches(checked.rows.groups(), NAMES_PER_QUERY):
        opinions = [(rows[0][0], LabelRow.joined(values for _, *values in rows)) for _, rows in batch]
        new = {key: (checked.table.origin(one.row), one.subject) for key, one in opinions if isinstance(key, str)}
        made = create_studies(dataset, new) if new else {}
        by_reader = defaultdict(list)
        for study, opinion in opinions:
            by_reader[opinion.reader].append(opinion.stored_for(made.get(study, study)))
        for reader, rows in by_reader.items():
            staged.add(checked.set_names[reader], rows)


def _version(table: LabelTable) -> str:
    with table.path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:8]


def _first_difference(table: LabelTable, first: LabelRow, second: LabelRow) -> str:
    differing = (
        column
        for column, findings in table.columns.findings.items()
        for finding in findings
        if first.labels.get(finding) != second.labels.get(finding)
        or first.scores.get(finding) != second.scores.get(finding)
    )
    return next(differing, table.columns.listed)


def _check_name(dataset: Dataset, name: str, source: str, version: str, replace: bool) -> None:
    """When asked, a table replaces another table's labels, but never what readers or a labeler made."""
    if len(name) > LONGEST_NAME:
        raise UserError(f"A label set's name may have {LONGEST_NAME} characters. Shorten {name[:40]!r}….")
    if existing := dataset.pk and dataset.label_sets.filter(name=name).first():
        if existing.kind != LabelSetKind.TABLE:
            raise UserError(f"{dataset} already has a label set {name!r} that no table made. Choose another name.")
        require_source(existing, source)
        if not replace and existing.labeler_version != version:
            raise UserError(
                f"{dataset} already has a label set {name!r} from another table, with {existing.rows.count():,} "
                "rows. Choose another name, or ask to replace it."
            )


def _error(table: LabelTable, opinion: LabelRow, problem: str) -> UserError:
    return UserError(f"{table.origin(opinion.row)}, column {table.columns.subject.first!r}: {problem}")
