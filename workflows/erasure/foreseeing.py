"""Who is meant, and what holds their data."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Q

from inference.models import ReportModel
from jobs.errors import UserError
from jobs.models import STOPPED, Job
from studies.datasets.pseudonyms import is_patient_pseudonym
from studies.models import Conflict, Dataset, Image, Patient, Receipt
from studies.patients.claims import Claim
from studies.patients.identifiers import Identifiers
from studies.patients.person import Difference, Person
from studies.patients.registry import patients_with
from training.models import Run
from workflows.deletion.deleting import counts_of
from workflows.deletion.dependents import Dependents
from workflows.experiment.models import Experiment


@dataclass(frozen=True)
class Erasure:
    patients: list[Patient]
    """One for each dataset that has them."""
    everywhere: bool
    going: Dependents
    models: list[ReportModel]
    """Those that were fitted on them, or trained on from one that was."""
    notes: list[str]
    """What the erasure leaves for a person to do."""

    @property
    def datasets(self) -> list[Dataset]:
        return [patient.dataset for patient in self.patients]

    @property
    def counts(self) -> dict[str, int]:
        return counts_of(self.going)


def claim_to(name: str, issuer: str = "") -> Claim:
    """To whomever a hospital's id, a pseudonym or a public collection's key stands for."""
    return Claim.of(Identifiers(patient_id=name.strip(), issuer=issuer))


def foresee_erasure(name: str, datasets: Sequence[Dataset] | None, issuer: str = "") -> Erasure:
    """Without datasets, from all of them."""
    claim = claim_to(name, issuer)
    found = patients_with(claim).select_related("dataset").order_by("dataset__name")
    named = [one for one in found if Difference.ISSUER not in claim.person.differences(Person.from_json(one.person))]
    # A public collection numbers its own patients, so such a key means nobody beyond its dataset.
    known_everywhere = [patient for patient in named if is_patient_pseudonym(patient.key)]
    patients = known_everywhere if datasets is None else [patient for patient in named if patient.dataset in datasets]
    if not patients:
        others = ", ".join(patient.dataset.name for patient in named)
        remedy = f"Name the dataset: {others}." if others else "Give the hospital's id, or the key on a study's page."
        raise UserError(f"No such patient was found there. {remedy}")
    persons = [Person.from_json(patient.person) for patient in patients]
    if len({patient.dataset for patient in patients}) < len(patients) or (
        len({patient.key for patient in patients}) > 1 and any(one.differences(persons[0]) for one in persons)
    ):
        keys = ", ".join(f"{patient.key} in {patient.dataset}" for patient in patients)
        raise UserError(f"That fits several people: {keys}. Give the id's issuer, or the key on their study's page.")
    going = Dependents(Patient.objects.filter(pk__in=[patient.pk for patient in patients]))
    for patient in patients:
        own = Q(patient_key=patient.key) | Q(study_key__in=patient.studies.values("key"))
        going.add(Receipt.objects.filter(own, dataset=patient.dataset))
        if patient.handle:  # What names them, and is held beside another patient's study or waits for one.
            going.add(patient.dataset.conflicts.filter(handle=patient.handle).exclude(kind=Conflict.Kind.NAMESAKE))
            going.add(patient.dataset.waiting_reports.filter(handle=patient.handle))
        # Until it ends, an experiment keeps reports and adapters in files, and it cannot go on without a member.
        stopped = Experiment.objects.filter(dataset=patient.dataset, job__state__in=STOPPED)
        going.add(Job.objects.filter(pk__in=stopped.values("job")))
    elsewhere = [patient.dataset.name for patient in known_everywhere if patient not in patients]
    return Erasure(patients, datasets is None, going, _trained_on(patients), _notes(patients, going, elsewhere))


def _trained_on(patients: list[Patient]) -> list[ReportModel]:
    found: set[ReportModel] = set()
    generation = set(ReportModel.objects.filter(fitted_patients__in=patients))
    while generation:
        found |= generation
        generation = set(ReportModel.objects.filter(parent__in=generation)) - found
    return sorted(found, key=lambda model: model.pk)


def _notes(patients: list[Patient], going: Dependents, elsewhere: list[str]) -> list[str]:
    in_place = sum(part.filter(location__startswith="/").count() for part in going.parts(Image))
    runs = Run.objects.filter(fitted_patients__in=patients, model=None).distinct().order_by("pk")
    remarks = {
        "Other datasets that keep a patient of this id": ", ".join(elsewhere),
        "Images that were imported in place, whose originals their owner must delete": in_place,
        "Unfinished runs that may have learned from the patient, and should not be resumed": ", ".join(map(str, runs)),
    }
    return [f"{remark}: {what}." for remark, what in remarks.items() if what]
