"""Who is meant, and what holds their data."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from django.db.models import Q, QuerySet

from errors import UserError
from inference.detectors.models import Detector
from inference.models import ReportModel
from jobs.models import STOPPED, Job, State
from studies.datasets.pseudonyms import is_patient_pseudonym
from studies.models import Conflict, Dataset, Image, Import, Patient, Receipt, WaitingReport
from studies.patients.claims import Claim
from studies.patients.identifiers import Identifiers
from studies.patients.person import Difference, Person
from studies.patients.registry import patients_with
from training.models import Run
from workflows.deletion import originals
from workflows.deletion.deleting import counts_of
from workflows.deletion.dependents import Dependents
from workflows.deletion.leftovers import unnamed_files
from workflows.erasure.imports import InImport, find_in_import, learn_from_sources
from workflows.erasure.recognising import Recogniser
from workflows.experiment.models import Experiment

FILES_SAMPLED = 100
"""Of a source outside the home. Only its path is stored, and a large one's names no patient."""


class NoSuchPatient(UserError):
    pass


@dataclass(frozen=True)
class Erasure:
    claim: Claim
    named: Sequence[Dataset] | None
    """The datasets that it was asked for. None for all."""
    datasets: list[Dataset]
    """Those that hold anything of theirs."""
    patients: list[Patient]
    """One for each dataset that has a study of theirs."""
    recogniser: Recogniser
    going: Dependents
    imports: list[InImport]
    models: list[ReportModel | Detector]
    """Those that were fitted on them, or trained on from one that was."""
    notes: list[str]
    """What the erasure leaves for a person to do."""

    @property
    def places(self) -> str:
        return ", ".join(map(str, self.datasets)) or "the files of an unfinished import"

    @property
    def jobs(self) -> QuerySet[Job]:
        return _jobs_within(self.named)

    @property
    def counts(self) -> dict[str, int]:
        more = {
            "Images that are held back": sum(found.held for found in self.imports),
            "Conflicts": self.going.count(Conflict),
            "Reports that wait for their images": self.going.count(WaitingReport),
        }
        return counts_of(self.going) | {name: count for name, count in more.items() if count}


def claim_to(name: str, issuer: str = "") -> Claim:
    """To whomever a hospital's id, a pseudonym or a public collection's key stands for."""
    return Claim.of(Identifiers(patient_id=name.strip(), issuer=issuer))


def foresee_erasure(name: str, datasets: Sequence[Dataset] | None, issuer: str = "") -> Erasure:
    """Without datasets, from all of them. Somebody whose files were held back, or whose import failed, is found too."""
    claim = claim_to(name, issuer)
    if not claim.keys:
        raise UserError("That is no patient's id. Give the hospital's id, or the key on a study's page.")
    found = patients_with(claim).select_related("dataset").order_by("dataset__name")
    named = [one for one in found if Difference.ISSUER not in claim.person.differences(Person.from_json(one.person))]
    # A public collection numbers its own patients, so such a key means nobody beyond its dataset.
    known_everywhere = [patient for patient in named if is_patient_pseudonym(patient.key)]
    patients = known_everywhere if datasets is None else [patient for patient in named if patient.dataset in datasets]
    _require_one_person(patients)

    recogniser = Recogniser(claim, patients)
    going = rows_of(patients, recogniser.handles, datasets)
    runs, images = Import.objects.filter(_within(datasets)), going.ids(Image)
    was_left = not patients and _was_left(recogniser, _jobs_within(datasets))
    learn_from_sources(runs, images, recogniser)
    imports = list(filter(None, (find_in_import(run, images, recogniser) for run in runs)))
    ids = {one.run.dataset_id for one in imports if one.brought_them or one.copies}
    ids.update(*(going.values(model, "dataset") for model in (Patient, Conflict, WaitingReport)))
    if not (holding := list(Dataset.objects.filter(pk__in=ids))) and not was_left:
        others = ", ".join(patient.dataset.name for patient in named)
        remedy = f"Name the dataset: {others}." if others else "Give the hospital's id, or the key on a study's page."
        raise NoSuchPatient(f"No such patient was found there. {remedy}")
    notes = _notes(patients, going, [patient.dataset.name for patient in known_everywhere if patient not in patients])
    return Erasure(claim, datasets, holding, patients, recogniser, going, imports, _trained_on(patients), notes)


def rows_of(patients: list[Patient], handles: Collection[str], datasets: Sequence[Dataset] | None) -> Dependents:
    going = Dependents(Patient.objects.filter(pk__in=[patient.pk for patient in patients]))
    # What names them, and is held beside another patient's study or waits for one.
    naming = _within(datasets) & Q(handle__in=handles)
    going.add(Conflict.objects.filter(naming).exclude(kind=Conflict.Kind.NAMESAKE))
    going.add(WaitingReport.objects.filter(naming))
    for patient in patients:
        own = Q(patient_key=patient.key) | Q(study_key__in=patient.studies.values("key"))
        going.add(Receipt.objects.filter(own, dataset=patient.dataset))
        # Until it ends, an experiment keeps reports and adapters in files, and it cannot go on without a member.
        stopped = Experiment.objects.filter(dataset=patient.dataset, job__state__in=STOPPED)
        going.add(Job.objects.filter(pk__in=stopped.values("job")))
    return going


def _within(datasets: Sequence[Dataset] | None) -> Q:
    return Q() if datasets is None else Q(dataset__in=datasets)


def _jobs_within(datasets: Sequence[Dataset] | None) -> QuerySet[Job]:
    """A failed import may have left no dataset."""
    return Job.objects.all() if datasets is None else Job.objects.filter(dataset_name__in=list(map(str, datasets)))


def _require_one_person(patients: list[Patient]) -> None:
    persons = [Person.from_json(patient.person) for patient in patients]
    if len({patient.dataset for patient in patients}) < len(patients) or (
        len({patient.key for patient in patients}) > 1 and any(one.differences(persons[0]) for one in persons)
    ):
        keys = ", ".join(f"{patient.key} in {patient.dataset}" for patient in patients)
        raise UserError(f"That fits several people: {keys}. Give the id's issuer, or the key on their study's page.")


def _was_left(patient: Recogniser, jobs: QuerySet[Job]) -> bool:
    """By an import that failed or was killed. Their name may be learned on the way."""
    sources = {source for job in jobs.exclude(state=State.DONE) for source in originals.sources_of(job)}
    sampled = (file for source in map(Path, sources) for file in (source, *islice(source.rglob("*"), FILES_SAMPLED)))
    waiting = (file for folder in originals.abandoned() for file in filter(Path.is_file, folder.rglob("*")))
    return (
        any(map(patient.is_their_dicom, chain(sampled, unnamed_files())))
        or any(map(patient.is_in, waiting))
        or any(map(patient.names, sources))
    )


def _trained_on(patients: list[Patient]) -> list[ReportModel | Detector]:
    found: set[ReportModel] = set()
    generation = set(ReportModel.objects.filter(fitted_patients__in=patients))
    while generation:
        found |= generation
        generation = set(ReportModel.objects.filter(parent__in=generation)) - found
    detectors = Detector.objects.filter(fitted_patients__in=patients).distinct().order_by("pk")
    return [*sorted(found, key=lambda model: model.pk), *detectors]


def _notes(patients: list[Patient], going: Dependents, elsewhere: list[str]) -> list[str]:
    in_place = sum(part.filter(location__startswith="/").count() for part in going.parts(Image))
    runs = Run.objects.filter(fitted_patients__in=patients, model=None).distinct().order_by("pk")
    remarks = {
        "Other datasets that keep a patient of this id": ", ".join(elsewhere),
        "Images that were imported in place, whose originals their owner must delete": in_place,
        "Unfinished runs that may have learned from the patient, and should not be resumed": ", ".join(map(str, runs)),
    }
    return [f"{remark}: {what}." for remark, what in remarks.items() if what]
