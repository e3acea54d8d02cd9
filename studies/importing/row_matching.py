"""Finding the study of a row of labels or of drafts. All that the row says of study and patient must agree with it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from studies.datasets.lookup import is_crowd, patients_own, studies_by_alias, studies_named, study_key
from studies.datasets.names import plain_id
from studies.importing.row_subjects import (
    IDS,
    Subject,
    SubjectColumns,
    claim_of,
    has_small_number,
    name_of,
    new_key,
    published_patient,
)
from studies.models import Alias, Dataset, Study
from studies.patients.person import Difference
from studies.patients.registry import Registry
from studies.patients.withdrawals import withdrawn_names


@dataclass
class RowMatch:
    studies: list[int]
    """Those that fit every id which fits any."""
    rivals: tuple[str, str] | None = None
    """The meanings of two ids that name different studies."""
    differences: list[Difference] = field(default_factory=list)
    """Between the row and its one study."""
    is_withdrawn: bool = False

    def problem(self, columns: SubjectColumns) -> str:
        if self.rivals:
            first, second = (columns.ids[meaning] for meaning in self.rivals)
            return f"{first!r} names one study, and {second!r} another. Mend the row, or remove a column that is no id."
        return "this name fits several studies. Give the study's key, or the whole path." if self.studies[1:] else ""


def match_subjects(dataset: Dataset, subjects: Sequence[Subject]) -> list[RowMatch]:
    """Pass a batch of rows, not a whole table. The dataset may be unsaved."""
    matches = _by_ids(dataset, subjects) if dataset.pk else [RowMatch([]) for _ in subjects]
    pairs = list(zip(subjects, matches, strict=True))
    _compare(dataset, [(subject, match) for subject, match in pairs if len(subject) > 1])
    unmatched = [(_erasable_names(subject), match) for subject, match in pairs if not match.studies]
    erased = withdrawn_names((name for names, _ in unmatched for name in names), dataset) if unmatched else set()
    for names, match in unmatched:
        match.is_withdrawn |= not erased.isdisjoint(names)
    return matches


def _by_ids(dataset: Dataset, subjects: Sequence[Subject]) -> list[RowMatch]:
    found = {meaning: _studies_by(dataset, meaning, {s[meaning] for s in subjects if meaning in s}) for meaning in IDS}
    numbers = {plain_id(subject["study"]) for subject in subjects if has_small_number(subject)}
    keys = set(dataset.studies.filter(key__in=numbers).values_list("key", flat=True)) if numbers else set()
    matches = []
    for subject in subjects:
        named = {meaning: ids for meaning in IDS if (ids := found[meaning].get(subject.get(meaning, "")))}
        if has_small_number(subject) and plain_id(subject["study"]) not in keys:
            named.pop("study", None)  # It would also fit the file 1.png, whichever image the row names.
        if any(map(is_crowd, named.values())):
            handle = claim_of(subject).person.handle
            named = {meaning: patients_own(dataset, ids, subject[meaning], handle) for meaning, ids in named.items()}
            named = {meaning: ids for meaning, ids in named.items() if not is_crowd(ids)} or named
        matches.append(_agreed(named))
    return matches


def _studies_by(dataset: Dataset, meaning: str, names: set[str]) -> dict[str, list[int]]:
    """An accession number is first looked for among accession numbers, since it may be another study's file name."""
    found = studies_by_alias(dataset, Alias.Kind.ACCESSION, names) if meaning == "accession number" else {}
    return found | studies_named(dataset, names - found.keys())


def _agreed(named: dict[str, list[int]]) -> RowMatch:
    first = next(iter(named), "")
    studies = named.get(first, [])
    for meaning, ids in named.items():
        if not (studies := sorted({*studies} & {*ids})):
            return RowMatch([], (first, meaning))
    return RowMatch(studies)


def _compare(dataset: Dataset, pairs: list[tuple[Subject, RowMatch]]) -> None:
    """Of several studies with one number, the row is about the one that agrees with it."""
    if not pairs:
        return
    studies = Study.objects.in_bulk([pk for _, match in pairs for pk in match.studies])
    claims = [claim_of(subject) for subject, _ in pairs]
    registry = Registry(dataset, claims, studies.values())
    for (subject, match), claim in zip(pairs, claims, strict=True):
        compared = {pk: registry.differences(claim, studies[pk]) for pk in match.studies}
        if key := subject.get("patient key"):
            for pk in (pk for pk in compared if studies[pk].patient.key != key):
                compared[pk].append(Difference.PATIENT_ID)
        agreeing = [pk for pk, differences in compared.items() if not differences]
        match.is_withdrawn = registry.is_withdrawn(claim) and (bool(claim.person.id) or not agreeing)
        match.studies = [] if match.is_withdrawn else agreeing or match.studies
        match.differences = compared[match.studies[0]] if len(match.studies) == 1 else []


def _erasable_names(subject: Subject) -> set[str]:
    """A row that gives a patient id goes by that, since a study's number may be used again."""
    patient = plain_id(subject.get("patient", ""))
    names = {published_patient(subject), subject.get("patient key", ""), patient}
    return (names if patient else {*names, study_key(name_of(subject)), new_key(subject)}) - {""}
