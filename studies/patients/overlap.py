"""Recognising a patient in another dataset, or under another key.

Lists of ids are compared here and not in SQL: right after an import, Postgres plans nested subqueries as nested loops.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from django.db.models import Q, QuerySet

from storage.batching import batches
from studies.models import Dataset, Image, Import, Patient, Study
from studies.patients.person import Person

IDS_PER_QUERY = 500
Marks = Iterable[tuple[int, str]]
"""Patients' ids, each with something that they are known by."""


def same_patients(dataset: Dataset, studies: QuerySet[Study], others: QuerySet[Patient]) -> set[tuple[int, int]]:
    """The ids of each patient of these studies and each of the others who is the same person.

    In whichever dataset, a patient is known by their key, by their id in any spelling, or by an image's pixels.
    """
    if not (theirs := list(others.values_list("pk", "key", "handle", "dataset"))):
        return set()
    ids = {patient for patient, home in studies.values_list("patient", "dataset") if home == dataset.pk}
    patients = dataset.patients.all() if len(ids) > IDS_PER_QUERY else Patient.objects.filter(pk__in=ids)
    own = [row for row in patients.values_list("pk", "key", "handle") if row[0] in ids]
    # A plain number holds within its public collection alone: NIH's patient 211 is not Open-i's.
    layouts = set(dataset.imports.values_list("layout", flat=True))
    alike = {dataset.pk, *Import.objects.filter(layout__in=layouts).values_list("dataset", flat=True)}
    keys = ((pk, key) for pk, key, _, home in theirs if home in alike or not key.isdecimal())
    pairs = _sharing(((pk, key) for pk, key, _ in own), keys)
    namesakes = _sharing(((pk, handle) for pk, _, handle in own), ((pk, handle) for pk, _, handle, _ in theirs))
    return {*pairs, *_agreeing(namesakes - pairs), *_sharing(_digests(ids), _digests(row[0] for row in theirs))}


def persons_of(study_ids: Collection[int]) -> dict[int, set[int]]:
    """For each of the studies' patients, all who are the same person."""
    persons: dict[int, set[int]] = {}
    for batch in batches(study_ids, IDS_PER_QUERY):
        studies = Study.objects.filter(pk__in=batch)
        rows = list(studies.values_list("patient", "patient__key", "patient__handle"))
        keys, handles = ({row[column] for row in rows} - {""} for column in (1, 2))
        digests = set(Image.objects.filter(study__in=batch).values_list("pixel_digest", flat=True)) - {""}
        alike = {*Image.objects.filter(pixel_digest__in=digests).values_list("study__patient", flat=True)}
        alike.update(Patient.objects.filter(Q(key__in=keys) | Q(handle__in=handles)).values_list("pk", flat=True))
        persons |= {pk: persons.get(pk, {pk}) for pk, _, _ in rows}
        for dataset in Dataset.objects.filter(pk__in=studies.values("dataset")):
            for own, other in same_patients(dataset, studies, Patient.objects.filter(pk__in=alike)):
                persons[own].add(other)
    return persons


def _sharing(own: Marks, others: Marks) -> set[tuple[int, int]]:
    holders = defaultdict(list)
    for pk, mark in own:
        holders[mark].append(pk)
    return {(one, other) for other, mark in others if mark for one in holders.get(mark, ())}


def _agreeing(pairs: Iterable[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    for batch in batches(pairs, IDS_PER_QUERY):
        stored = Patient.objects.filter(pk__in={pk for pair in batch for pk in pair}).values_list("pk", "person")
        persons = {pk: Person.from_json(person) for pk, person in stored}
        yield from ((one, other) for one, other in batch if not persons[one].differences(persons[other]))


def _digests(patient_ids: Iterable[int]) -> Marks:
    for batch in batches(patient_ids, IDS_PER_QUERY):
        patient_of = dict(Study.objects.filter(patient__in=batch).values_list("pk", "patient"))
        for study_ids in batches(patient_of, IDS_PER_QUERY):
            for pk, *digests in Image.objects.filter(study__in=study_ids).values_list(
                "study", "pixel_digest", "digest"
            ):
                yield from ((patient_of[pk], digest) for digest in digests)
