"""The real work that faults interrupt, and what shows that it came out whole."""

import hashlib

from django.conf import settings

from studies.importing.requests import ImportRequest
from studies.models import Image, Study
from tests.studies.importing import files
from training.runs.requests import TrainingRequest

STUDIES = 130  # The importer saves a hundred at a time.
STEPS = 8


def write_studies(folder):
    for number in range(1, STUDIES + 1):
        files.radiograph(folder / f"{number}.dcm", study=number)
    return folder


def an_import(folder):
    return ImportRequest(source=str(write_studies(folder)), dataset="ward").plan()


def assert_imported_once():
    assert Study.objects.count() == Image.objects.count() == STUDIES
    stored = {
        file: hashlib.sha256(file.read_bytes()).hexdigest() for file in settings.FILE_STORE.glob("images/*/[!.]*")
    }
    assert stored == {image.path: image.digest for image in Image.objects.all()}


def a_training(dataset):
    """Its checkpoints are after steps 1, 4 and 8."""
    brief = {"steps": STEPS, "batch": 4, "validations": 2, "validation_batches": 1, "choice_studies": 0}
    return TrainingRequest(dataset=dataset, method="sft", settings=brief).plan()
