"""Recognising a patient in another dataset, or under another key."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.db.models import Q, QuerySet

from jobs.batching import batches
from studies.models import Dataset, Image, Import, Patient, Study
from studies.patients.person import Person

PAIRS_PER_QUERY = 500


def same_patients(dataset: Dataset, studies: QuerySet[Study], others: QuerySet[Patient]) -> set[tuple[int, int]]:
    """The ids of each patient of these studies and each of the others who is the same person.

    In whichever dataset, a patient is known by their key, or by their id in any spelling. Otherwise, they are
    known by an image's pixels.
    """
    own = dataset.patients.filter(pk__in=Study.objects.filter(pk__in=studies.values("pk")).values("patient"))
    pairs = set(_sharing("key", own, _known_by_key_in(dataset, others), "pk"))
    same_id = set(_sharing("handle", own, others.exclude(handle=""), "pk")) - pairs
    for batch in batches(same_id, PAIRS_PER_QUERY):
        known = Patient.objects.in_bulk({pk for pair in batch for pk in pair})
        persons = {pk: Person.from_json(patient.person) for pk, patient in known.items()}
        pairs.update((one, other) for one, other in batch if not persons[one].differences(persons[other]))
    images = [Image.objects.filter(study__patient__in=patients) for patients in (own, others)]
    for digest in ("pixel_digest", "digest"):
        pairs.update(_sharing(digest, images[0], images[1].exclude(**{digest: ""}), "study__patient"))
    return pairs


def _sharing(field: str, own: QuerySet[Any], others: QuerySet[Any], patient: str) -> Iterator[tuple[int, int]]:
    holders = defaultdict(set)
    for value, other in others.filter(**{f"{field}__in": own.values(field)}).values_list(field, patient):
        holders[value].add(other)
    for value, one in own.values_list(field, patient) if holders else ():
        yield from ((one, other) for other in holders.get(value, ()))


def _known_by_key_in(dataset: Dataset, patients: QuerySet[Patient]) -> QuerySet[Patient]:
    """A plain number holds within its public collection alone: NIH's patient 211 is not Open-i's."""
    alike = Import.objects.filter(layout__in=dataset.imports.values("layout")).values_list("dataset", flat=True)
    return patients.filter(Q(dataset__in={dataset.pk, *alike}) | ~Q(key__regex=r"^[0-9]+$"))
