"""Blinding covers a person: their other studies tell of the one being read, and so do its copies in other datasets."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from django.db.models import Q

from storage.batching import batches
from studies.models import Blinding, Dataset, Image, Patient, Study
from studies.patients.overlap import IDS_PER_QUERY, same_patients


def blind(users: Collection[int], study_ids: Collection[int], reason: str) -> None:
    patients = {each for person in _persons(study_ids).values() for each in person} if users else set()
    for batch in batches(patients, IDS_PER_QUERY):
        studies = Study.objects.filter(patient__in=batch).values_list("pk", flat=True)
        _store(Blinding(user_id=user, study_id=study, reason=reason) for study in studies for user in users)


def blind_to_arrivals(studies: list[int], **_: Any) -> None:
    if not Blinding.objects.exists():
        return
    for batch in batches(studies, IDS_PER_QUERY):
        persons, standing = _persons(batch), defaultdict(set)
        blindings = Blinding.objects.filter(study__patient__in={each for own in persons.values() for each in own})
        for patient, user, reason in blindings.values_list("study__patient", "user", "reason"):
            standing[patient].add((user, reason))
        _store(
            Blinding(user_id=user, study_id=study, reason=reason)
            for study, patient in Study.objects.filter(pk__in=batch).values_list("pk", "patient")
            for same in persons[patient]
            for user, reason in standing[same]
        )


def _persons(study_ids: Collection[int]) -> dict[int, set[int]]:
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


def _store(blindings: Iterable[Blinding]) -> None:
    Blinding.objects.bulk_create(blindings, batch_size=1000, ignore_conflicts=True)
