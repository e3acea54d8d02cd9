from collections.abc import Iterator
from itertools import groupby

from django.db.models import Count

from studies.models import Conflict, Patient, Study
from studies.patients.models import DIFFERENCES
from studies.patients.person import Difference, Person
from studies.patients.registry import person_in
from webapp.doctor.outcomes import Caution

YEARS_APART = 2
"""Between the years of birth that two studies' ages and dates imply. Rounding explains less."""


def patients() -> str:
    listed = [
        f"{patient.key} in {patient.dataset} ({', '.join(DIFFERENCES[part] for part in differences)})"
        for patient, differences in lookalikes()
    ]
    if listed:
        raise Caution(
            f"These look like two people each: {'; '.join(listed)}. Import their files again, and settle the "
            "conflicts that this raises."
        )
    if held := Conflict.objects.open().count():
        raise Caution(f"Conflicts that wait for a person: {held:,}. See the Imports tabs, or `overread conflicts`.")
    return "No stored patient looks like two people, and no conflict is open."


def lookalikes() -> Iterator[tuple[Patient, list[Difference]]]:
    """Each with what differs. Those whom a person has declared to be one are left out."""
    settled = Conflict.objects.filter(state=Conflict.State.APPLIED).values("study__patient")
    patients = Patient.objects.filter(key__startswith="P-").exclude(pk__in=settled)
    several = patients.annotate(count=Count("studies")).filter(count__gt=1).values("pk")
    studies = Study.objects.filter(patient__in=several).select_related("patient__dataset", "identity")
    for patient, own in groupby(studies.order_by("patient", "pk").iterator(), lambda study: study.patient):
        known, differences, born = Person(), set(), set()
        for study in own:
            differences.update(known.differences(person := person_in(study)))
            known |= person
            if study.date and study.age is not None and study.age < 89:  # Anonymisers cap the ages above.
                born.add(study.date.year - study.age)
        if born and max(born) - min(born) > YEARS_APART:
            differences.add(Difference.BIRTH_DATE)
        if differences:
            yield patient, sorted(differences)
