"""The stored patients that a batch of sources may be about. Every join asks here whether its two sides agree."""

import datetime
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any

from django.db.models import OuterRef, Q, QuerySet, Subquery

from studies.datasets.models import Alias, Dataset, Identity, Patient, Study
from studies.datasets.pseudonyms import date_shift, patient_pseudonym
from studies.patients.claims import Claim
from studies.patients.person import NAME_FOR_ID, Difference, Person
from studies.patients.withdrawals import withdrawn_among

MOST_NAMESAKES = 10
"""An id that more people have is an anonymiser's or a clerk's placeholder."""


@dataclass
class Enrolment:
    patient: Patient
    namesakes: list[tuple[Patient, list[Difference]]]
    """For a new patient: who else has their id, and whom no issuer tells apart from them."""


class Registry:
    """It is loaded in a fixed number of queries, and writes nothing before `save`."""

    def __init__(
        self, dataset: Dataset, claims: Sequence[Claim], studies: Collection[Study] = (), keys: Collection[str] = ()
    ) -> None:
        """`studies` are the stored ones that the claims will be compared with, and `keys` those asked of `keyed`."""
        self.dataset = dataset
        self._own: dict[str, Patient] = {}
        self._persons: dict[str, Person] = {}
        self._by_handle: dict[str, list[Patient]] = defaultdict(list)
        self._elsewhere: dict[str, list[Patient]] = defaultdict(list)
        self._aliases: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._withdrawn = withdrawn_among(claims, dataset)
        self._splits: dict[str, str] = {}
        self._load_patients(claims, studies, keys)
        by_pk = {patient.pk: patient for patient in self._own.values()}
        for study in studies:
            study.patient = by_pk[study.patient_id]
        key_of = {study.pk: study.key for study in studies}
        aliases = Alias.objects.filter(study__in=key_of, kind__in=(Alias.Kind.ACCESSION, Alias.Kind.UID))
        for pk, kind, digest in aliases.values_list("study", "kind", "digest"):
            self._aliases[key_of[pk], kind].add(digest)

    def person(self, patient: Patient) -> Person:
        return self._persons[patient.key]

    def known_of(self, claim: Claim) -> Person:
        """For cleaning a text: all that any dataset knows of anybody with this id."""
        others = (Person.from_json(patient.person) for patient in self._elsewhere[claim.person.handle])
        return reduce(or_, (*map(self.person, self._by_handle[claim.person.handle]), *others), claim.person)

    def is_withdrawn(self, claim: Claim) -> bool:
        """Not where only a namesake was erased."""
        return claim in self._withdrawn and not self.fitting(claim)

    def without_placeholder(self, claim: Claim) -> Claim:
        is_placeholder = claim.person.id and len(self.namesakes(claim)) >= MOST_NAMESAKES and not self.fitting(claim)
        return claim.without_id() if is_placeholder else claim

    def fitting(self, claim: Claim) -> list[Patient]:
        """The patients of its id who agree with it, and of whom it confirms the most."""
        agreeing = [one for one in self.namesakes(claim) if not claim.person.differences(self.person(one))]
        best = max((claim.person.likeness(self.person(one)) for one in agreeing), default=None)
        return [one for one in agreeing if claim.person.likeness(self.person(one)) == best]

    def namesakes(self, claim: Claim) -> list[Patient]:
        return self._by_handle[claim.person.handle]

    def with_id(self, claim: Claim) -> list[Patient]:
        """Its namesakes, or the patient of a published collection whose key is its id."""
        return self.namesakes(claim) or [self._own[key] for key in (claim.public_key,) if key in self._own]

    def patient_differences(self, claim: Claim, study: Study) -> list[Difference]:
        patient, stored = study.patient, self.person(study.patient)
        differences = claim.person.differences(stored)
        # Of a published collection's patient, or one whom no import has named since an upgrade, only the key is known.
        has_other_key = not stored.handle and patient.key not in (study.key, claim.public_key, *claim.keys)
        has_other_key &= not claim.person.id.startswith(NAME_FOR_ID)
        return [Difference.PATIENT_ID, *differences] if claim.person.id and has_other_key else differences

    def differences(self, claim: Claim, study: Study) -> list[Difference]:
        """In all that both know."""
        accessions, uids = (self._aliases[study.key, kind] for kind in (Alias.Kind.ACCESSION, Alias.Kind.UID))
        day, uid = true_date(study), claim.study_uid if claim.study_uid in uids else next(iter(uids), "")
        stored = Claim(accession=tuple(accessions), study_uid=uid, dates=(day,) if day else ())
        return self.patient_differences(claim, study) + claim.differences(stored)

    def enrol(self, claim: Claim) -> Enrolment:
        """The one patient whom the claim fits, or a new one. The claim must name somebody."""
        if len(fitting := self.fitting(claim)) == 1:
            self.learn(fitting[0], claim.person)
            return Enrolment(fitting[0], [])
        compared = [(one, claim.person.differences(self.person(one))) for one in fitting or self.namesakes(claim)]
        patient = self.keyed(self._key_for(claim))
        self.learn(patient, claim.person)
        for other in self._elsewhere[claim.person.handle]:
            if other.key == patient.key:
                self.learn(patient, Person(other_words=Person.from_json(other.person).words))
        return Enrolment(patient, [(one, parts) for one, parts in compared if Difference.ISSUER not in parts])

    def keyed(self, key: str) -> Patient:
        """A published collection's patient, or the one of a study that names nobody."""
        self._persons.setdefault(key, Person())
        return self._own.setdefault(key, Patient(dataset=self.dataset, key=key))

    def learn(self, patient: Patient, person: Person) -> None:
        self._persons[patient.key] |= person
        if (handle := self._persons[patient.key].handle) and all(
            patient is not other for other in self._by_handle[handle]
        ):
            self._by_handle[handle].append(patient)

    def correct(self, patient: Patient, person: Person) -> None:
        """What was known until now only serves to clean text."""
        before = self._persons[patient.key]
        self._persons[patient.key] = person | Person(before.id, before.issuer) | before.for_cleaning()

    def learn_names(self, study: Study, claim: Claim) -> None:
        self._aliases[study.key, Alias.Kind.ACCESSION].update(claim.accession)
        self._aliases[study.key, Alias.Kind.UID].update({claim.study_uid} - {""})

    def split_of(self, patient: Patient, if_new: str) -> str:
        """That of their first study, which their later ones share however their id is spelled."""
        return self._splits.setdefault(patient.key, if_new)

    def save(self) -> dict[Patient, bool]:
        """Returns the stored patients of whom more names or numbers are known now, and whether any is their own."""
        changed, better_known = [], {}
        for key, patient in self._own.items():
            before, person = Person.from_json(patient.person), self._persons[key]
            if patient.pk and (person.words, person.numbers) != (before.words, before.numbers):
                better_known[patient] = (person.name, person.id) != (before.name, before.id)
            if person != before or not patient.pk:
                patient.person, patient.handle = person.as_json(), person.id or patient.handle or person.handle
                changed.append(patient)
        stored = [patient for patient in changed if patient.pk]
        Patient.objects.bulk_create(patient for patient in changed if not patient.pk)
        Patient.objects.bulk_create(
            stored, update_conflicts=True, unique_fields=["pk"], update_fields=["person", "handle"]
        )
        return better_known

    def _key_for(self, claim: Claim) -> str:
        """The pseudonym that they have in other datasets; else that of their id, unless somebody else has it."""
        person, others = claim.person, self._elsewhere[claim.person.handle]
        compared = [(person.differences(Person.from_json(other.person)), other.key) for other in others]
        same = [key for parts, key in sorted(compared, key=lambda each: len(each[0])) if Difference.ISSUER not in parts]
        first = [] if claim.keys[0] in {other.key for other in others} else [claim.keys[0]]
        traits = " ".join((person.handle, person.issuer, *sorted(person.name | person.birth | person.sex)))
        own = (patient_pseudonym(f"{traits} {number}") for number in range(len(self._own) + 1))
        return next(key for keys in (same, first, own) for key in keys if key not in self._own)

    def _load_patients(self, claims: Sequence[Claim], studies: Iterable[Study], keys: Iterable[str]) -> None:
        claim_of_key = {key: claim for claim in claims for key in claim.keys}
        keys = {*claim_of_key, *keys, *(claim.public_key for claim in claims)}
        wanted = Q(handle__in={claim.person.handle for claim in claims} - {""}) | Q(key__in=keys - {""})
        first_split = Study.objects.filter(patient=OuterRef("pk")).order_by("pk").values("split")[:1]
        patients = Patient.objects.filter(wanted | Q(pk__in={study.patient_id for study in studies}))
        found = list(patients.annotate(split=Subquery(first_split)).order_by("pk"))
        remembered = _remembered([one for one in found if one.dataset_id == self.dataset.pk and not one.person])
        for patient in found:
            person = remembered.get(patient.pk) or Person.from_json(patient.person)
            if not patient.handle and (claim := claim_of_key.get(patient.key)):
                person = Person(id=claim.person.id) | person if claim.person.id else claim.person | person
            if patient.dataset_id != self.dataset.pk:
                if person.handle:
                    self._elsewhere[person.handle].append(patient)
            else:
                self._own[patient.key], self._persons[patient.key] = patient, Person()
                self.learn(patient, person)
                if patient.handle not in ("", person.handle):
                    self._by_handle[patient.handle].append(patient)
                if patient.split:
                    self._splits[patient.key] = patient.split


def _remembered(patients: list[Patient]) -> dict[int, Person]:
    """What their first studies say of patients who were stored as a key alone."""
    pseudonymous = [patient for patient in patients if patient.key.startswith("P-")]
    studies = Study.objects.filter(patient__in=pseudonymous).select_related("identity").order_by("-pk")
    return {study.patient_id: person_in(study) for study in studies}


def person_in(study: Study) -> Person:
    """Who the study's own row, and in a clinical dataset its identity, says that it is about."""
    identity: Identity = getattr(study, "identity", None) or Identity()
    return Person.of(identity.identifiers(sex=study.sex))


def true_date(study: Study) -> datetime.date | None:
    return study.date - date_shift(study.patient.key) if study.date else None


def patients_with(claim: Claim) -> QuerySet[Patient]:
    """In every dataset, those who have this id, or this as their key."""
    named = Q(key__in=(claim.public_key,)) | Q(handle="", key__in=claim.keys)
    return Patient.objects.filter(named | Q(handle__in={claim.person.handle} - {""}))


def fitted_on(patients: QuerySet[Patient]) -> Iterator[tuple[QuerySet[Any], str]]:
    """The models and runs of higher layers that have learned from these patients, with the field that says so."""
    for relation in (one for one in Patient._meta.related_objects if one.many_to_many):
        field, model = relation.field.name, relation.field.model
        yield model._default_manager.filter(**{f"{field}__in": patients}), field
