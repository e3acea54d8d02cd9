"""Joining what rows, headers and reports say to their studies, or holding it."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

from django.db.models import F

from studies.datasets.pseudonyms import alias_digest, date_shift, is_patient_pseudonym
from studies.importing.models import Import
from studies.importing.records import Contribution, Skipped
from studies.importing.report_text import identifiers_in
from studies.importing.stored_texts import clean_texts, save_versions, update_studies
from studies.models import Conflict, Dataset, Identity, Patient, ReportVersion, Study
from studies.patients.claims import Claim
from studies.patients.identifiers import Identifiers
from studies.patients.person import Difference, Person, number_digest
from studies.patients.registry import Registry, fitted_on
from studies.patients.reserving import reserve

STUDY_FIELDS = [
    "key", "patient", "split", "date", "time", "age", "sex", "race", "insurance", "clinical_notes", "attributes",
]  # fmt: skip
PATIENT_FIELDS = ["patient_name", "patient_id", "issuer", "birth_date"]
IDENTITY_FIELDS = [*PATIENT_FIELDS, "accession", "study_uid", "date"]
SUPERSEDED = (
    "It is kept as a version, but its study has a report that is final, later, or from an attached table. "
    "To replace that, attach a table with the status Corrected."
)
MOST_CLEANED_AGAIN = 300
IN_TWO_SPLITS = "Studies that stay in another split than the patient whose they turned out to be"
LONE_ADDENDUM = "An addendum, which is kept until its study's report arrives."


def lock(dataset: Dataset) -> None:
    """Until the transaction ends. Whoever joins anything to a dataset's studies takes turns."""
    Dataset.objects.select_for_update(no_key=True).get(pk=dataset.pk)


class Joins:
    """Use it in a transaction that holds the dataset's `lock`, and load the studies after taking that."""

    def __init__(self, registry: Registry, run: Import | None, remarks: Counter[str]) -> None:
        self.registry, self.run, self.remarks = registry, run, remarks
        self._joined: list[tuple[Study, Contribution]] = []
        self._conflicts: list[Conflict] = []
        self._moved: list[tuple[Study, Patient]] = []

    def offer(self, study: Study, contribution: Contribution, ignoring: Iterable[Difference] = ()) -> bool:
        """Joins it where the two agree, and holds it otherwise. Says whether it was joined."""
        differences = [one for one in self.registry.differences(contribution.claim, study) if one not in ignoring]
        if differences:
            self.hold(study, contribution, differences)
        else:
            self.join(study, contribution)
        return not differences

    def join(self, study: Study, contribution: Contribution) -> None:
        """A study that named nobody, or gave no id, goes to the patient whom the contribution names."""
        claim, known = self.registry.without_placeholder(contribution.claim), self.registry.person(study.patient)
        is_anonymous = study.patient.key == study.key and is_patient_pseudonym(study.key)
        if claim.keys and not known.id and (claim.person.id if known.handle else is_anonymous):
            self.give(study, self.enrol(study, claim, contribution.origin))
            self.registry.learn(study.patient, known)
            self.share_split(study)
        is_comparable = known.handle or is_anonymous
        self.registry.learn(study.patient, claim.person if is_comparable else claim.person.for_cleaning())
        self.registry.learn_names(study, claim)
        day = claim.dates[0] + date_shift(study.patient.key) if len(claim.dates) == 1 else None
        if day and study.date in (None, day):
            study.date, study.time = day, study.time or claim.time
        self._joined.append((study, self._with_own_reports(study, contribution)))

    def head_of(self, text: str, study: Study) -> Claim:
        """Whom a report's first lines name. Its id may lack a prefix, or be another of the patient's."""
        known = identifiers_in(text)
        is_theirs = number_digest(known.patient_id) in self.registry.person(study.patient).numbers
        return Claim.of(replace(known, patient_id="") if is_theirs else known)

    def _with_own_reports(self, study: Study, contribution: Contribution) -> Contribution:
        """A row may be the study's while the report in it, by its head, is another patient's.

        An id alone does not show that, since a table may number its patients in its own way.
        """
        own = []
        for version in contribution.versions:
            is_in_row = self.run and version.source in (ReportVersion.Source.MANIFEST, ReportVersion.Source.TABLE)
            head = self.head_of(version.text, study) if is_in_row else Claim()
            differences = self.registry.person(study.patient).differences(head.person)
            if Difference.NAME in differences or Difference.BIRTH_DATE in differences:
                self.hold(study, Contribution(contribution.origin, head, [version]), differences)
            else:
                self.registry.learn(study.patient, head.person.for_cleaning())
                own.append(version)
        return replace(contribution, versions=own)

    def enrol(self, study: Study, claim: Claim, origin: str) -> Patient:
        enrolment = self.registry.enrol(claim)
        for namesake, differences in enrolment.namesakes:
            digest = alias_digest(f"{enrolment.patient.key} {namesake.key}")
            self.raise_conflict(study, Conflict.Kind.NAMESAKE, differences, origin, claim, digest, namesake=namesake)
        return enrolment.patient

    def give(self, study: Study, patient: Patient) -> None:
        """Its dates move with it, since each patient has a shift of their own."""
        former, shift = study.patient, date_shift(patient.key) - date_shift(study.patient.key)
        study.patient, study.date = patient, study.date and study.date + shift
        if study.pk:
            self._moved.append((study, former))

    def share_split(self, study: Study) -> None:
        """It was split by itself, before its patient was known. It may follow them until a model has been fitted."""
        if study.split and (split := self.registry.split_of(study.patient, study.split)) != study.split:
            if "own split" in study.attributes or self._is_trained_on:
                self.remarks[IN_TWO_SPLITS] += 1
            else:
                study.split = split

    @cached_property
    def _is_trained_on(self) -> bool:
        return any(rows.exists() for rows, _ in fitted_on(self.registry.dataset.patients.all()))

    def hold(
        self,
        study: Study,
        contribution: Contribution,
        differences: Sequence[Difference],
        rivals: Iterable[Patient] = (),
    ) -> None:
        """`rivals` are other patients whom its text may be about."""
        claim, digest = contribution.claim, contribution.digest()
        for rival in rivals:
            contribution = contribution.cleaned(self.registry.person(rival))
        held = self._held(study, contribution, digest)
        self.raise_conflict(study, Conflict.Kind.RECORD, differences, contribution.origin, claim, digest, held=held)

    def hold_correction(
        self, study: Study, contribution: Contribution, differences: Sequence[Difference], twin: Study | None
    ) -> None:
        """The study's own images have come again, under another patient."""
        claim, known = contribution.claim, contribution.identifiers
        digest = correction_digest(claim.person)
        held = self._held(study, contribution, digest)
        if known and self.registry.dataset.clinical:
            born = known.birth_date and known.birth_date.isoformat()
            held["identity"] = {name: getattr(known, name) for name in PATIENT_FIELDS} | {"birth_date": born}
        kind = Conflict.Kind.CORRECTION
        self.raise_conflict(study, kind, differences, contribution.origin, claim, digest, held=held, twin=twin)

    def raise_conflict(
        self,
        study: Study,
        kind: Conflict.Kind,
        differences: Sequence[Difference],
        origin: str,
        claim: Claim,
        digest: str,
        **fields: Any,
    ) -> None:
        fields |= {"dataset": self.registry.dataset, "run": self.run, "handle": claim.person.handle, "digest": digest}
        self._conflicts.append(Conflict(study=study, kind=kind, differences=list(differences), origin=origin, **fields))

    def _held(self, study: Study, contribution: Contribution, digest: str) -> dict[str, Any]:
        known = self.registry.known_of(contribution.claim) | self.registry.person(study.patient)
        return contribution.cleaned(known).as_json(date_shift(digest))

    def save(self) -> list[Skipped]:
        """Returns the sources whose text did not become their study's report."""
        better_known = self.registry.save()
        joined = [(study, one.cleaned(self.registry.person(study.patient))) for study, one in self._joined]
        for study, contribution in joined:
            contribution.describe(study)
        studies = {id(study): study for study, _ in (*joined, *self._moved)}.values()
        update_studies([study for study in studies if study.pk], STUDY_FIELDS)
        Study.objects.bulk_create(study for study in studies if not study.pk)
        for study, former in self._moved:
            self._finish_move(study, former)
        if self.registry.dataset.clinical:
            _complete_identities([(study, one.identifiers) for study, one in joined if one.identifiers])
        clean_texts({*_to_clean(better_known, studies), *(study.pk for study, _ in self._moved)})
        self._save_conflicts()
        return self._save_versions(joined)

    def _finish_move(self, study: Study, former: Patient) -> None:
        """A model that was fitted on the study has seen its new patient, and a benchmark that has it tests on them."""
        if former.reserved:
            reserve(self.registry.dataset, [study.patient.pk])
        shift = date_shift(study.patient.key) - date_shift(former.key)
        study.report_versions.exclude(written=None).update(written=F("written") + shift)
        for learners, field in fitted_on(Patient.objects.filter(pk=former.pk)) if self._is_trained_on else ():
            for learner in learners:
                getattr(learner, field).add(study.patient)

    def _save_conflicts(self) -> None:
        """One that was settled stays so. An open one ends when its row or file comes again, mended."""
        joined = {(study.pk, contribution.origin) for study, contribution in self._joined}
        earlier = Conflict.objects.open().filter(
            study__in={pk for pk, _ in joined}, run=self.run, kind=Conflict.Kind.RECORD
        )
        again = {conflict.digest for conflict in self._conflicts}
        if self.run and (mended := [one.pk for one in earlier if (one.study_id, one.origin) in joined]):
            Conflict.objects.filter(pk__in=mended).exclude(digest__in=again).delete()
        Conflict.objects.bulk_create(
            {(conflict.study.pk, conflict.digest): conflict for conflict in self._conflicts}.values(),
            update_conflicts=True,
            unique_fields=["study", "digest"],
            update_fields=["run", "origin", "raised"],
        )

    def _save_versions(self, joined: list[tuple[Study, Contribution]]) -> list[Skipped]:
        arrived: dict[int, list[ReportVersion]] = defaultdict(list)
        for study, contribution in joined:
            for version in contribution.versions:
                version.written = version.written and version.written + date_shift(study.patient.key)
                arrived[study.pk].append(version)
        current = save_versions(arrived, self.remarks)
        return [
            Skipped(contribution.origin, SUPERSEDED if current[study.pk] else LONE_ADDENDUM)
            for study, contribution in joined
            if contribution.versions and not any(_is_among(one, current[study.pk]) for one in contribution.versions)
        ]


def _to_clean(better_known: dict[Patient, bool], joined: Iterable[Study]) -> list[int]:
    """Staff's names and visits' numbers keep coming with every study, so they reach a patient's latest ones only."""
    limits = {patient.pk: None if is_own else MOST_CLEANED_AGAIN for patient, is_own in better_known.items()}
    rows = Study.objects.filter(patient__in=limits).order_by("patient", "-pk").values_list("patient", "pk")
    latest = (pk for patient, own in groupby(rows, itemgetter(0)) for _, pk in islice(own, limits[patient]))
    return [*latest, *(study.pk for study in joined if study.patient_id in limits)]


def correction_digest(person: Person) -> str:
    """One for all the files of a study that name the same other person."""
    return alias_digest(json.dumps([person.id, person.issuer, sorted(person.name), sorted(person.birth)]))


def _is_among(version: ReportVersion, current: list[ReportVersion]) -> bool:
    return any(version.digest == one.digest or version.text in one.text for one in current)


def _complete_identities(stated: list[tuple[Study, Identifiers]]) -> None:
    identities = Identity.objects.in_bulk([study.pk for study, _ in stated])
    for study, known in stated:
        if values := {name: value for name in IDENTITY_FIELDS if (value := getattr(known, name))}:
            identity = identities.setdefault(study.pk, Identity(study=study))
            vars(identity).update({name: value for name, value in values.items() if not getattr(identity, name)})
    Identity.objects.bulk_create(
        identities.values(), update_conflicts=True, unique_fields=["study"], update_fields=IDENTITY_FIELDS
    )
