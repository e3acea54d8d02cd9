"""A person's decision on a conflict."""

import io
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pydicom
from django.db import transaction

from accounts.log import Action, record
from accounts.models import User
from errors import UserError
from storage.store_lock import storing
from studies.datasets.pseudonyms import date_shift
from studies.derived import announce_changes, carry_over
from studies.images.dicom_files import is_dicom, read_dicom
from studies.images.storage import store
from studies.importing.joining import Joins, correction_digest, lock
from studies.importing.records import Contribution
from studies.labels.held_rows import join_held_labels
from studies.models import Conflict, Identity, Image, Patient, Study
from studies.patients.claims import Claim
from studies.patients.person import Difference, Person
from studies.patients.registry import Registry

Kind, State = Conflict.Kind, Conflict.State
ANOTHER_ID = {Difference.PATIENT_ID, Difference.ISSUER}


@storing()
@transaction.atomic
def settle(conflict: Conflict, apply: bool, user: User | None) -> None:
    """Applying it joins what was held; dismissing it drops that. Importing its source again does not raise it anew."""
    lock(conflict.dataset)
    if not (found := Conflict.objects.open().select_related("study__patient").filter(pk=conflict.pk).first()):
        if apply and not Conflict.objects.filter(pk=conflict.pk, state=State.APPLIED).exists():
            raise UserError(f"Conflict {conflict.pk} has been settled otherwise, by itself or with its alternative.")
        return
    conflict, former = found, found.study.patient
    if apply:
        APPLY[Kind(conflict.kind)](conflict)
        _close(_alternatives(conflict), State.DISMISSED, user)
    _close([conflict], State.APPLIED if apply else State.DISMISSED, user)
    what = f"{'Applied' if apply else 'Dismissed'} a conflict: {conflict.get_kind_display().lower()}"
    record(user, Action.CHANGED, what, dataset=conflict.dataset)
    Patient.objects.filter(pk=former.pk, studies=None).delete()


def _close(conflicts: list[Conflict], state: Conflict.State, user: User | None) -> None:
    Conflict.objects.filter(pk__in=[one.pk for one in conflicts]).update(state=state, settled_by=user, held={})


def _alternatives(conflict: Conflict) -> list[Conflict]:
    """A report is one study's, and a patient one person."""
    others = conflict.dataset.conflicts.open().filter(kind=conflict.kind).exclude(pk=conflict.pk)
    if conflict.kind == Kind.NAMESAKE:
        return list(others.filter(study=conflict.study))
    return list(others.filter(digest=conflict.digest)) if not conflict.differences else []


def _held(conflict: Conflict) -> Contribution:
    return Contribution.from_json(conflict.origin, conflict.held, date_shift(conflict.digest))


def _joins(conflict: Conflict, claims: list[Claim], studies: list[Study], *keys: str) -> Joins:
    return Joins(Registry(conflict.dataset, claims, studies, keys), None, Counter())


def _join_record(conflict: Conflict) -> None:
    """The row was wrong about whose it is, so its names only serve to clean text."""
    held, joins = _held(conflict), _joins(conflict, [], [conflict.study])
    joins.join(conflict.study, replace(held, claim=Claim(Person(other_words=held.claim.person.words))))
    joins.save()


def _join_namesakes(conflict: Conflict) -> None:
    assert conflict.namesake
    former, studies = conflict.study.patient, list(conflict.study.patient.studies.all())
    joins = _joins(conflict, [], studies, conflict.namesake.key)
    patient = joins.registry.keyed(conflict.namesake.key)
    joins.registry.learn(patient, joins.registry.person(former))
    for study in studies:
        joins.give(study, patient)
        joins.share_split(study)
    joins.save()


def _move_study(conflict: Conflict) -> None:
    study, held = conflict.study, _held(conflict)
    joins = _joins(conflict, [held.claim], [study])
    former, registry = study.patient, joins.registry
    was = registry.person(former)
    if ANOTHER_ID.intersection(conflict.differences) or conflict.twin or former.studies.count() > 1:
        joins.give(study, joins.enrol(study, held.claim, conflict.origin))
        study.split = registry.split_of(study.patient, study.split)
    else:
        registry.correct(former, held.claim.person)
    study.age, study.sex, study.race = None, "", ""
    joins.join(study, held)
    joins.save()
    if identity := conflict.held.get("identity"):
        Identity.objects.update_or_create(study=study, defaults=identity)
    for image in study.images.all():
        _name_patient_in(image, study)
    announce_changes([study.pk])
    # The files under the former patient may be imported again, and must not ask to undo this.
    settled = {"dataset": conflict.dataset, "kind": Kind.CORRECTION, "state": State.DISMISSED}
    Conflict.objects.get_or_create(study=study, digest=correction_digest(was), defaults=settled)


def _name_patient_in(image: Image, study: Study) -> None:
    """A stored header must not go on naming the former patient. An original that lies elsewhere is its owner's."""
    if Path(image.location).is_absolute() or not is_dicom(old := image.path):
        return
    key, dicom, content = study.patient.key, read_dicom(old), io.BytesIO()
    known = Identity.objects.filter(study=study).first() or Identity(patient_id=key, patient_name=key)
    dicom.decode()
    for element in dicom.group_dataset(0x0010):
        del dicom[element.tag]
    dicom.SpecificCharacterSet = "ISO_IR 192"
    dicom.PatientID, dicom.PatientName, dicom.IssuerOfPatientID = known.patient_id, known.patient_name, known.issuer
    dicom.PatientBirthDate, dicom.PatientSex = known.birth_date or "", study.sex[:1].upper()
    pydicom.dcmwrite(content, dicom)
    former_digest = image.digest
    image.digest, image.location = store(content.getvalue(), ".dcm")
    image.save(update_fields=["digest", "location"])
    carry_over(study.pk, former_digest, image.digest)
    transaction.on_commit(lambda: _remove_unless_shared(old))


def _remove_unless_shared(file: Path) -> None:
    if not Image.objects.filter(digest=file.stem).exists():
        file.unlink(missing_ok=True)


APPLY = {
    Kind.RECORD: _join_record,
    Kind.LABELS: join_held_labels,
    Kind.NAMESAKE: _join_namesakes,
    Kind.MERGE: _join_namesakes,
    Kind.CORRECTION: _move_study,
}
