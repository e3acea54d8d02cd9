import datetime

import numpy as np
import pydicom
import pytest
from dicomanonymizer.dicom_anonymization_databases.dicomfields_2026c import ALL_TAGS
from pydicom import uid
from pydicom.datadict import dictionary_has_tag, dictionary_VR
from pydicom.dataset import Dataset
from pydicom.tag import Tag

from studies.images.decoding import decode
from studies.importing.dicom.deidentification import deidentify
from studies.models import Image
from tests.studies.images.dicom_factory import RAMP, dicom, lut, saved
from tests.studies.importing.files import radiograph, study_named

PLANTED = dict.fromkeys(("AE", "CS", "LO", "LT", "PN", "SH", "ST", "UC", "UR", "UT"), "SECRET")
PLANTED |= {"UI": "1.2.3.987654321", "DA": "20200229", "DT": "20200229101500", "OB": b"SECRET", "UN": b"SECRET"}


def stored(name):
    return pydicom.dcmread(study_named(name).images.get().path)


def test_no_attribute_of_the_standards_table_keeps_its_value_at_any_depth(tmp_path):
    dataset, inner, middle = dicom(), Dataset(), Dataset()
    for tag in (Tag(*entry) for entry in ALL_TAGS if len(entry) == 2 and entry[0] >= 8):
        if dictionary_has_tag(tag) and (vr := dictionary_VR(tag)) in PLANTED:
            for level in (dataset, inner):
                level.add_new(tag, vr, PLANTED[vr])
    characteristics = {"PatientSex", "PatientSexNeutered", "EthnicGroup", "SmokingStatus"}
    for level in (dataset, inner):
        for keyword in characteristics:
            delattr(level, keyword)
        level.private_block(0x0029, "SECRET", create=True).add_new(0x10, "LO", "SECRET")
        level.add_new(0x60004000, "LT", "SECRET")
    middle.PurposeOfReferenceCodeSequence = [inner]
    dataset.ContributingEquipmentSequence = [middle]
    dataset.preamble, dataset.file_meta.SourceApplicationEntityTitle = b"SECRET".ljust(128), "SECRET"
    assert saved(dataset, tmp_path / "before.dcm").read_bytes().count(b"SECRET") > 500

    deidentify(dataset, "P-1")

    after = saved(dataset, tmp_path / "after.dcm").read_bytes()
    assert [planted for planted in (b"SECRET", b"987654321", b"20200229") if planted in after] == []
    assert dataset.ContributingEquipmentSequence[0].PurposeOfReferenceCodeSequence[0].SOPInstanceUID


def test_a_patients_studies_stay_together_with_their_intervals_and_characteristics(run_import, source):
    person = {"PatientSex": "F", "PatientBirthDate": "19500615", "PatientWeight": "70", "StudyTime": "101500"}
    radiograph(source / "1.dcm", 1, 7, StudyDate="20200614", AcquisitionDateTime="20200614101500.5+0100", **person)
    radiograph(source / "2.dcm", 2, 7, StudyDate="20200624", **person)
    radiograph(source / "3.dcm", 3, 8, StudyDate="20200614")
    run_import()
    first, second, other = map(stored, ("ACC0001", "ACC0002", "ACC0003"))
    dates = [datetime.date.fromisoformat(file.StudyDate) for file in (first, second)]
    assert first.PatientID == second.PatientID != other.PatientID
    assert ((dates[1] - dates[0]).days, dates[0].year < 2020) == (10, True)
    assert study_named("ACC0001").date == dates[0]
    assert first.AcquisitionDateTime == f"{first.StudyDate}101500"
    assert (first.PatientSex, first.PatientAge, second.PatientAge, first.PatientWeight) == ("F", "069Y", "070Y", 70)
    assert (first.PatientBirthDate, first.PatientIdentityRemoved) == ("", "YES")
    assert [code.CodeValue for code in first.DeidentificationMethodCodeSequence] == ["113100", "113107", "113108"]


def test_pseudonyms_and_shifts_depend_on_the_key_and_splits_do_not(run_import, source, settings):
    radiograph(source / "1.dcm", StudyDate="20200614")
    seen = []
    for key in ("one", "two"):
        settings.PSEUDONYM_KEY = key
        run_import(dataset=key)
        study = study_named("ACC0001", key)
        seen.append((study.key, study.patient.key, study.date, study.split))
    assert [one == two for one, two in zip(*seen, strict=True)] == [False, False, False, True]


@pytest.mark.parametrize(
    "syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRBigEndian, uid.DeflatedExplicitVRLittleEndian]
)
def test_the_stored_copy_shows_the_same_pixels_in_any_encoding(run_import, source, syntax):
    dataset = dicom(syntax=syntax, WindowCenter="1000.5", WindowWidth="900", SpecificCharacterSet="ISO_IR 100")
    dataset.PixelData = RAMP.astype("<u2" if syntax.is_little_endian else ">u2").tobytes()
    original = saved(dataset, source / "1.dcm")
    run_import()
    assert np.array_equal(decode(Image.objects.get().path).display(), decode(original).display())


@pytest.mark.filterwarnings("ignore:Unknown encoding")
def test_the_stored_copy_shows_the_same_pixels_despite_a_faulty_header(run_import, source):
    curve = lut(np.sqrt(np.arange(4096)) * 1000, as_bytes="<u2")
    files = {
        "comma": dicom(WindowCenter="1000.5", WindowWidth="900"),
        "misspelt": dicom(SpecificCharacterSet="ISO_IR 100", Manufacturer="Röntgen"),
        "signed": dicom(RAMP.astype(np.int16) - 2000, uid.ImplicitVRLittleEndian, PixelPaddingValue=-2000),
        "table": dicom(syntax=uid.ImplicitVRLittleEndian, VOILUTSequence=curve),
        "unknown": dicom(np.tile(RAMP, (4, 4))),
    }
    for name, dataset in files.items():
        content = saved(dataset, source / name).read_bytes().replace(b"1000.5", b"1000,5").replace(b"O_IR", b"O IX")
        (source / name).write_bytes(content.replace(b"\x10\x00OW", b"\x10\x00UN") if name == "unknown" else content)
        assert run_import(path=source / name, dataset=name)["skipped"] == []
        stored = study_named(name, name).images.get().path
        assert np.array_equal(decode(stored).display(), decode(source / name).display())


def test_the_public_samples_show_the_same_pixels_once_stored(run_import, shared_data):
    for name in ("CR-MONO1-10-chest", "vlut_04.dcm", "CR-ModalitySequenceLUT.dcm"):
        run_import("--release", name, path=shared_data / "dicom" / name)
        copy, original = decode(study_named(name).images.get().path), decode(shared_data / "dicom" / name)
        assert np.array_equal(copy.display(), original.display())
