"""Small files as a hospital or a public collection would have them."""

import csv
import gzip
import io
import zipfile
import zlib

import numpy as np
from PIL import Image as Pillow
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset

from jobs.kinds import execute
from jobs.lifecycle import claim
from jobs.running import RunningJob
from studies.datasets.lookup import find_studies
from studies.models import Dataset as StudyDataset
from studies.models import Study
from tests.studies.images.dicom_factory import dicom, saved


def _made(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _noise(path):
    return np.random.default_rng(zlib.crc32(str(path).encode(errors="replace"))).integers(
        0, 256, (16, 16), dtype=np.uint8
    )


def picture(path, pixels=None):
    Pillow.fromarray(_noise(path) if pixels is None else pixels).save(_made(path))
    return path


def text(path, content):
    _made(path).write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def table(path, *rows):
    content = io.StringIO()
    csv.writer(content).writerows(rows)
    return text(path, gzip.compress(content.getvalue().encode()) if path.suffix == ".gz" else content.getvalue())


def about(study, patient=None):
    return {
        "StudyInstanceUID": f"1.2.3.4.{study}",
        "AccessionNumber": f"ACC{study:04d}",
        "PatientID": f"MRN{patient or study:04d}",
    }


def radiograph(path, study=1, patient=None, **elements):
    usual = about(study, patient) | {"BodyPartExamined": "CHEST", "ViewPosition": "PA"}
    usual["SOPInstanceUID"] = f"1.2.3.5.{study}.{zlib.crc32(path.name.encode(errors='replace'))}"
    return saved(dicom(_noise(path).astype(np.uint16), **usual | elements), _made(path))


def item(value_type, name, relationship="CONTAINS", children=(), **values):
    content, code = Dataset(), Dataset()
    code.CodeValue, code.CodingSchemeDesignator, code.CodeMeaning = "1", "99TEST", name
    content.RelationshipType, content.ValueType, content.ConceptNameCodeSequence = relationship, value_type, [code]
    if children:
        content.ContentSequence = list(children)
    content.update(values)
    return content


def structured_report(path, content, study=1, patient=None, **elements):
    document = Dataset()
    document.file_meta = FileMetaDataset()
    document.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    document.SOPClassUID, document.SOPInstanceUID, document.Modality = uid.BasicTextSRStorage, uid.generate_uid(), "SR"
    document.ContentSequence = [item("TEXT", "Finding", TextValue=content)] if isinstance(content, str) else content
    document.update(about(study, patient) | elements)
    return saved(document, _made(path))


def zipped(folder, path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in sorted(folder.rglob("*")):
            archive.write(file, file.relative_to(folder))
    return path


def counts(result):
    return result["studies"], result["images"], result["reports"]


def reasons(result):
    return {skipped["path"]: skipped["reason"] for skipped in result["skipped"]}


def study_named(name, dataset="ward"):
    return Study.objects.get(pk=find_studies(StudyDataset.objects.get(name=dataset), [name])[name])


def run_queued(job):
    """As a worker would."""
    execute(RunningJob(claim(job.pk)))
    job.refresh_from_db()
    assert job.state == "done", job.error
    return job.result
