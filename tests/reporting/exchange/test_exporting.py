import io
import json
import shutil
import subprocess
import zipfile
from base64 import b64decode
from xml.etree import ElementTree

import pydicom
import pytest
from django.core.management import CommandError
from django.urls import reverse
from fhirclient.models.diagnosticreport import DiagnosticReport

from accounts.models import Entry
from inference.models import Draft, ReportModel
from reporting.review.enlisting import enlist
from reporting.review.signing import add_addendum
from studies.importing.dicom.structured_reports import report_text
from studies.models import Study
from studies.reports.sections import split_sections
from tests.factories import make_dataset, make_study
from tests.hospital import NAME, signed, study_numbered, xray
from tests.studies.images.dicom_factory import saved

pytestmark = pytest.mark.filterwarnings("ignore:.*intended person name")

FINDINGS = "Épanchement à gauche, 5 µm <b>&\nDéjà vu: 胸水.\x0b\tC:\\end"


@pytest.fixture
def export(command, tmp_path):
    def run(dataset, format):
        command("export_reports", "--dataset", dataset, "--format", format, "--out", tmp_path / format)
        return sorted((tmp_path / format).iterdir())

    return run


@pytest.fixture
def report(clinic, clinician):
    model = ReportModel.objects.create(name="clinic-sft")
    drafts = [Draft.objects.create(model=model, study=study_numbered(n), findings="Unsigned words.") for n in (1, 2)]
    enlist(study_numbered(2), drafts[1])
    return signed(study_numbered(1), clinician, FINDINGS, draft=drafts[0])


def dsrdump(path):
    if not shutil.which("dsrdump"):
        pytest.skip("needs dcmtk")
    dumped = subprocess.run(["dsrdump", "+Pl", "+U8", path], capture_output=True, check=True, encoding="utf-8")
    assert [line for line in dumped.stderr.splitlines() if "VR checker does not support" not in line] == []
    return dumped.stdout


def valid_fhir(path):
    return DiagnosticReport(json.loads(path.read_bytes()), strict=True)


def test_dcmtk_reads_the_sr_with_its_accents_under_the_original_study(export, report, clinician):
    (path,) = export("clinic", "dicom-sr")
    dump, first = dsrdump(path), pydicom.dcmread(path)
    for words in (NAME, "Núñez^José", "Épanchement à gauche, 5 µm", "胸水", "clinic-sft", ": VERIFIED", "MRN0001"):
        assert words in dump
    assert "Unsigned words" not in dump
    assert (path.suffix, first.StudyInstanceUID, first.StudyTime) == (".dcm", "1.2.826.4.1", "081500")
    series = first.CurrentRequestedProcedureEvidenceSequence[0].ReferencedSeriesSequence
    assert {one.SeriesInstanceUID for one in series} == {xray(1, view).SeriesInstanceUID for view in ("PA", "LL")}
    assert split_sections(report_text(first)).impression == "Small effusion."
    content = path.read_bytes()
    assert export("clinic", "dicom-sr")[0].read_bytes() == content
    assert Entry.objects.filter(action="exported", dataset="clinic").count() == 2

    add_addendum(report, clinician, "À droite, pas à gauche.")
    assert export("clinic", "dicom-sr") == [path]
    dump, second = dsrdump(path), pydicom.dcmread(path)
    assert dump.index('"Addendum"') < dump.index("À droite") < dump.index("Épanchement")
    replaced = second.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence[0]
    assert replaced.ReferencedSOPInstanceUID == first.SOPInstanceUID != second.SOPInstanceUID


def test_the_fhir_file_is_valid_r4_and_keeps_text_as_text(export, report, clinician):
    (path,) = export("clinic", "fhir")
    resource = valid_fhir(path)
    patient, study, signer = resource.contained
    assert (path.suffix, resource.status, resource.conclusion) == (".json", "final", "IMPRESSION: Small effusion.")
    assert (patient.name[0].family, patient.identifier[0].value, patient.gender) == ("Müller", "MRN0001", "female")
    assert [one.value for one in study.identifier] == ["urn:oid:1.2.826.4.1", "ACC0001"]
    assert (signer.name[0].text, resource.effectiveDateTime.as_json()) == ("José Núñez", "2026-03-01")
    assert "5 µm <b>&" in "".join(ElementTree.fromstring(resource.text.div).itertext())
    assert "Déjà vu: 胸水." in b64decode(resource.presentedForm[0].data).decode()

    add_addendum(report, clinician, "Right, not left.")
    resource = valid_fhir(export("clinic", "fhir")[0])
    assert resource.status == "appended"
    assert resource.conclusion.startswith("ADDENDUM: Right, not left.")


def test_a_simulated_report_on_a_picture_leaves_marked_in_both_formats(export, clinician):
    signed(make_study(make_dataset(), key="patient1/study1"), clinician, impression="", simulated=True)
    (sr,), (fhir,) = export("ward", "dicom-sr"), export("ward", "fhir")
    assert sr.name.startswith("simulated-patient1-study1")
    assert all(words in dsrdump(sr) for words in ("SIMULATED: no person", "UNVERIFIED", "PRELIMINARY"))
    resource = valid_fhir(fhir)
    assert (resource.status, resource.meta.security[0].code) == ("preliminary", "HTEST")
    assert resource.conclusion.startswith("WARNING: SIMULATED")
    assert "Épanchement" in resource.conclusion


@pytest.mark.parametrize("flags", [[], ["--in-place"]])
def test_a_research_report_leaves_under_pseudonyms(command, export, clinician, tmp_path, flags):
    command(
        "import_studies", saved(xray(1, ReferringPhysicianName="Abel^Kay"), tmp_path / "a"), "--dataset", "r", *flags
    )
    study = signed(Study.objects.get(), clinician).study
    dates = ("19510203", "1951-02-03", "20260301", "2026-03-01")
    for format in ("dicom-sr", "fhir"):
        content = export("r", format)[0].read_bytes().decode(errors="replace")
        assert study.patient.key in content
        assert not any(word in content for word in ("MRN0001", "ACC0001", "ller", "Abel", "1.2.826.4", *dates))


def test_a_draft_never_leaves(export, clinic, client, clinician):
    study = study_numbered(1)
    enlist(study, Draft.objects.create(model=ReportModel.objects.create(name="m"), study=study, findings="Clear."))
    with pytest.raises(CommandError, match="no signed report"):
        export("clinic", "fhir")
    client.force_login(clinician)
    assert client.get(reverse("exchange:download", args=[study.pk, "fhir"])).status_code == 404
    assert client.post(reverse("exchange:send", args=[study.pk])).status_code == 404


def test_downloads_equal_the_export_and_those_with_names_are_for_clinicians(
    export, report, client, clinician, researcher
):
    signed(study_numbered(3), clinician)
    files = {path.name: path.read_bytes() for path in export("clinic", "dicom-sr")}
    one = reverse("exchange:download", args=[report.study_id, "dicom-sr"])
    whole = reverse("exchange:download_all", args=[report.study.dataset_id, "dicom-sr"])
    client.force_login(clinician)
    archive = zipfile.ZipFile(io.BytesIO(b"".join(client.get(whole).streaming_content)))
    assert {name: archive.read(name) for name in archive.namelist()} == files
    assert client.get(one).content in files.values()
    client.force_login(researcher)
    assert [client.get(address).status_code for address in (one, whole)] == [403, 403]
