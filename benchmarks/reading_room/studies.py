"""What the benchmark does inside the site: opening reader studies, and reading back what was stored."""

import hashlib
from pathlib import Path

import numpy as np
from django.conf import settings
from django.contrib.auth.hashers import make_password
from django.db import transaction
from pydicom import uid
from pydicom.dataset import Dataset as Dicom
from pydicom.dataset import FileMetaDataset

from accounts.models import User
from annotation.campaigns.models import Assignment
from annotation.reader_study.design import ReaderStudyDesign, set_up
from benchmarks.deployment import PASSWORD
from studies.images.decoding import decode
from studies.models import Dataset, Image, Patient, Study


@transaction.atomic
def open_study(name: str, readers: int, cases: int, radiograph: str = "") -> dict[str, list[int]]:
    """Each reader's assignments, in their order. Two readers read each case, and a third adjudicates."""
    dataset, password = Dataset.objects.create(name=name), make_password(PASSWORD)
    pixels = _square(decode(Path(radiograph)).values, 2000) if radiograph else np.zeros((32, 32), np.uint16)
    for number in range(cases):
        patient = Patient.objects.create(dataset=dataset, key=str(number))
        study = Study.objects.create(dataset=dataset, patient=patient, key=str(number), split="train", age=number % 80)
        location = _store(np.roll(pixels, number, axis=1), f"{name}-{number}" if radiograph else name)
        digest = hashlib.sha256(location.encode()).hexdigest()
        study.frontal_image = Image.objects.create(study=study, key="1", location=location, digest=digest, view="PA")
        study.save()
    judge, *users = (
        User.objects.create(username=f"{name}-{number}", password=password, is_radiologist=True)
        for number in range(readers + 1)
    )
    design = ReaderStudyDesign(
        dataset=dataset,
        name=name,
        readers=users,
        adjudicators=[judge],
        strata=("age",),
        per_stratum=cases,
        written_share=0,
        fewest_readings=2,
    )
    return {
        reader.user.username: list(reader.assignments.order_by("position").values_list("pk", flat=True))
        for reader in set_up(design).readers.all()
    }


def stored(name: str) -> dict[int, dict[str, object]]:
    begun = Assignment.objects.filter(case__campaign__name=name).exclude(answers={})
    return {
        pk: {"answers": answers, "submitted": submitted}
        for pk, answers, submitted in begun.values_list("pk", "answers", "reading__answers")
    }


def _square(pixels: np.ndarray, side: int) -> np.ndarray:
    """Mirrored where it is too small, and not resampled, which would smooth its noise away."""
    return np.pad(pixels, [(0, max(0, side - length)) for length in pixels.shape], "reflect")[:side, :side]


def _store(pixels: np.ndarray, name: str) -> str:
    path = settings.FILE_STORE / f"{name}.dcm"
    if not path.exists():
        file = Dicom()
        file.file_meta, file.SOPClassUID = FileMetaDataset(), uid.ComputedRadiographyImageStorage
        file.set_pixel_data(pixels, "MONOCHROME2", 16)
        path.parent.mkdir(exist_ok=True)
        file.save_as(path, enforce_file_format=True)
    return path.name
