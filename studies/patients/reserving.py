"""A benchmark's patients are never trained on, in whichever dataset they are or turn up later."""

from collections.abc import Collection
from typing import Any

from django.db.models import QuerySet

from storage.batching import batches
from studies.models import Dataset, Patient, Study
from studies.patients.overlap import IDS_PER_QUERY, persons_of, same_patients


def reserve(dataset: Dataset, patient_ids: Collection[int]) -> QuerySet[Patient]:
    """Returns them, with those who are the same persons in other datasets."""
    studies, others = Study.objects.filter(patient__in=patient_ids), Patient.objects.exclude(dataset=dataset)
    elsewhere = (other for _, other in same_patients(dataset, studies, others))
    patients = Patient.objects.filter(pk__in=[*patient_ids, *elsewhere])
    patients.update(reserved=True)
    return patients


def reserve_arrivals(studies: list[int], **_: Any) -> None:
    reserved = Patient.objects.filter(reserved=True)
    if not reserved.exists():
        return
    for batch in batches(studies, IDS_PER_QUERY):
        persons = persons_of(batch)
        known = set(reserved.filter(pk__in=set().union(*persons.values())).values_list("pk", flat=True))
        Patient.objects.filter(pk__in=[pk for pk, same in persons.items() if same & known]).update(reserved=True)
