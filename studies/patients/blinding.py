"""Blinding covers a person: their other studies tell of the one being read, and so do its copies in other datasets."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from storage.batching import batches
from studies.models import Blinding, Study
from studies.patients.overlap import IDS_PER_QUERY, persons_of


def blind(users: Collection[int], study_ids: Collection[int], reason: str) -> None:
    patients = {each for person in persons_of(study_ids).values() for each in person} if users else set()
    for batch in batches(patients, IDS_PER_QUERY):
        studies = Study.objects.filter(patient__in=batch).values_list("pk", flat=True)
        _store(Blinding(user_id=user, study_id=study, reason=reason) for study in studies for user in users)


def blind_to_arrivals(studies: list[int], **_: Any) -> None:
    if not Blinding.objects.exists():
        return
    for batch in batches(studies, IDS_PER_QUERY):
        persons, standing = persons_of(batch), defaultdict(set)
        blindings = Blinding.objects.filter(study__patient__in={each for own in persons.values() for each in own})
        for patient, user, reason in blindings.values_list("study__patient", "user", "reason"):
            standing[patient].add((user, reason))
        _store(
            Blinding(user_id=user, study_id=study, reason=reason)
            for study, patient in Study.objects.filter(pk__in=batch).values_list("pk", "patient")
            for same in persons[patient]
            for user, reason in standing[same]
        )


def _store(blindings: Iterable[Blinding]) -> None:
    Blinding.objects.bulk_create(blindings, batch_size=1000, ignore_conflicts=True)
