"""Rows for tests, made directly and not through an importer."""

import io

import numpy as np
from PIL import Image as Pillow

from accounts.models import User
from studies.findings import CHEXPERT_FINDINGS
from studies.images.storage import store
from studies.labels.store import save_label_set
from studies.models import Dataset, Image, Patient, Report, Study, StudyLabels

PASSWORD = "a password for tests"


def make_user(username, **roles):
    """With every dataset, unless `has_every_dataset=False`."""
    return User.objects.create_user(username, password=PASSWORD, **{"has_every_dataset": True} | roles)


def make_dataset(name="ward", **fields):
    return Dataset.objects.create(name=name, **fields)


def make_study(dataset, findings=None, impression="", *, image=True, patient=None, split="train", **fields):
    """A study with a report if `findings` is given. `image` is an array, True for seeded noise, or False for none."""
    key = fields.pop("key", f"s{dataset.studies.count() + 1}")
    patient, _ = Patient.objects.get_or_create(dataset=dataset, key=patient or key)
    study = Study.objects.create(dataset=dataset, patient=patient, key=key, split=split, **fields)
    if findings is not None:
        text = f"FINDINGS: {findings}" + (f"\nIMPRESSION: {impression}" if impression else "")
        Report.objects.create(study=study, text=text, findings=findings, impression=impression)
    if image is not False:
        noise = np.random.default_rng(list(f"{dataset.name}/{key}".encode())).integers(0, 256, (64, 64), dtype=np.uint8)
        study.frontal_image = make_image(study, noise if image is True else image)
        study.save()
    return study


def make_image(study, pixels, view="PA"):
    content = io.BytesIO()
    Pillow.fromarray(pixels).save(content, "PNG")
    digest, location = store(content.getvalue(), ".png")
    return Image.objects.create(study=study, key=digest, digest=digest, location=location, view=view)


def make_label_set(dataset, name, source, labels_by_study, findings=CHEXPERT_FINDINGS, **fields):
    rows = [StudyLabels(study=study, labels=labels) for study, labels in labels_by_study.items()]
    return save_label_set(dataset, name, source, rows, findings=list(findings), **fields)
