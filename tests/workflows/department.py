"""Two datasets of the same four patients, with something of every kind that can depend on them."""

from collections import Counter
from dataclasses import dataclass

from django.apps import apps
from django.conf import settings

from accounts.models import User
from inference.inputs import ModelInput
from inference.models import Draft, ReportModel
from jobs.models import Job, State
from reporting.review.signing import add_addendum
from studies.importing.stored_texts import save_versions
from studies.models import Dataset, Patient
from studies.reports.versions import new_version
from tests.annotation.readers import NORMAL, open_study, radiologists, read
from tests.factories import make_user
from tests.hospital import SINCE, signed, study_numbered, xray
from tests.training.wards import labelled
from training.batches import Example
from training.models import Pair, PairSet, Run
from workflows.experiment.models import Experiment

NAMES = {1: "Zeppelin^Quentin", 2: "Other^Olga", 3: "Third^Tom", 4: "Fourth^Fay"}
ONLY_OF_THE_FIRST = "xylophone"
"""It stands in every text about the first patient, and in no other."""


@dataclass
class Department:
    clinic: Dataset
    research: Dataset
    clinician: User
    run: Run
    """It trained on the first two patients."""


def make_department(command, pacs):
    pacs.objects += [xray(number, PatientName=name) for number, name in NAMES.items()]
    command("pull_studies", "--dataset", "clinic", "--clinical", *SINCE)
    command("pull_studies", "--dataset", "clinic", "--patient-id", "MRN0001")
    command("pull_studies", "--dataset", "research", *SINCE)
    clinic, studies = Dataset.objects.get(name="clinic"), list(map(study_numbered, NAMES))
    words = {study: ONLY_OF_THE_FIRST if study == studies[0] else "wire" for study in studies}
    texts = {study: f"Mild cardiomegaly. A {word} is seen." for study, word in words.items()}
    save_versions({study.pk: [new_version(text, "table")] for study, text in texts.items()}, Counter())
    label_set = labelled(clinic)
    command("degrade", "blur:1", "--dataset", clinic)

    (reader,) = radiologists("reader")
    reader_study = open_study(clinic, [reader], size=4, written_share=1)
    for study, text in texts.items():
        read(reader, reader_study, study.key, NORMAL | {"findings": text, "impression": text})

    pair_set = PairSet.objects.create(dataset=clinic, label_set=label_set)
    for study, text in texts.items():
        Pair.objects.create(pair_set=pair_set, study=study, subtype="cardiomegaly", base=text, with_finding=text)
    run = trained(pair_set, {study: texts[study] for study in studies[:2]})
    ReportModel.objects.create(name="second", parent=run.model, dataset=clinic)
    ReportModel.objects.create(name="unrelated", dataset=clinic).fitted_patients.add(studies[3].patient)

    clinician = make_user("clinician", is_clinician=True)
    for study in studies[:2]:
        draft = Draft.objects.create(model=run.model, study=study, findings=texts[study])
        add_addendum(signed(study, clinician, texts[study], draft=draft), clinician, texts[study])
    command("send_reports", "--dataset", clinic)
    return Department(clinic, Dataset.objects.get(name="research"), clinician, run)


def trained(pair_set, texts, name="first"):
    launch = Job.objects.create(kind="train", title="Train", state=State.DONE, dataset_name=pair_set.dataset.name)
    start = ReportModel.objects.get_or_create(name="backbone", backbone="some/backbone")[0]
    given = {"dataset": pair_set.dataset, "label_set": pair_set.label_set, "pair_set": pair_set, "start": start}
    run = Run.objects.create(launch=launch, method="dpo", settings={}, **given)
    images = {study.frontal_image: text for study, text in texts.items()}
    run.folder.write_examples("train", (Example(ModelInput(image), [text]) for image, text in images.items()))
    run.folder.write_metrics([{"step": 1, "samples": {image.digest: text for image, text in images.items()}}])
    run.exported_zip.write_text(" ".join(texts.values()))
    run.folder.adapter.mkdir()
    (run.folder.adapter / "adapter_model.safetensors").write_bytes(b"weights")
    adapter = str(run.folder.adapter.relative_to(settings.FILE_STORE))
    run.model = ReportModel.objects.create(name=name, parent=start, dataset=run.dataset, adapter=adapter)
    run.model.fitted_patients.set(Patient.objects.filter(studies__in=texts))
    run.save()
    return run


def experiment_with_a_file(dataset, state):
    job = Job.objects.create(kind="experiment", title="Experiment", state=state, dataset_name=dataset.name)
    experiment = Experiment.objects.create(dataset=dataset, job=job)
    experiment.folder.work.mkdir(parents=True)
    experiment.folder.cohorts_file.write_text("{}")
    return experiment


def all_rows():
    """Through the ORM, which the backup does not use to write."""
    tables = apps.get_models(include_auto_created=True)
    return {table._meta.label: list(table._base_manager.order_by("pk").values()) for table in tables}


def all_files(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("."))
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}
