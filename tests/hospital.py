"""Radiographs as a PACS holds them, and reports signed on them."""

import zlib
from datetime import date

import numpy as np

from jobs.kinds import execute
from jobs.lifecycle import claim
from jobs.models import Job, State
from jobs.running import RunningJob
from reporting.review.editing import ReportEdit
from reporting.review.enlisting import enlist
from reporting.review.signing import sign
from studies.models import Study
from tests.studies.images.dicom_factory import dicom

NAME = "Müller^Zoë"
SINCE = ("--since", "2026-01-01")


def xray(study, view="PA", patient=None, day=date(2026, 3, 1), **elements):
    uid = f"1.2.826.5.{study}.{zlib.crc32(view.encode())}"
    usual = {
        "SpecificCharacterSet": "ISO_IR 100",
        "StudyInstanceUID": f"1.2.826.4.{study}",
        "SeriesInstanceUID": f"{uid}.1",
        "SOPInstanceUID": uid,
        "Modality": "CR",
        "StudyDate": f"{day:%Y%m%d}",
        "StudyTime": "081500",
        "StudyDescription": "Chest two views",
        "AccessionNumber": f"ACC{study:04d}",
        "PatientID": f"MRN{patient or study:04d}",
        "PatientName": NAME,
        "PatientBirthDate": "19510203",
        "PatientSex": "F",
        "BodyPartExamined": "CHEST",
        "ViewPosition": view,
    }
    pixels = np.random.default_rng(zlib.crc32(uid.encode())).integers(0, 256, (32, 32)).astype(np.uint16)
    return dicom(pixels, **usual | elements)


def study_numbered(number):
    """Of a clinical dataset."""
    return Study.objects.get(identity__accession=f"ACC{number:04d}")


def signed(study, signer, findings="Épanchement pleural à gauche.", impression="Small effusion.", draft=None, **how):
    review = enlist(study, draft)
    return sign(review, signer, ReportEdit(findings, impression, base=review.version), **how)


def run_jobs():
    """As a worker would. Returns the jobs as they ended."""
    ended = []
    while job := Job.objects.filter(state=State.QUEUED).last():
        execute(RunningJob(claim(job.pk)))
        job.refresh_from_db()
        ended.append(job)
    return ended
