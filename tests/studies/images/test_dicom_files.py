"""Files as hospitals have them, sound and damaged."""

import shutil
import subprocess

import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydicom import uid

from errors import UserError
from studies.images.decoding import decode
from studies.images.dicom_files import read_header
from tests.studies.images.dicom_factory import RAMP, dicom, saved


def dcmtk(program, *arguments):
    if not shutil.which(program):
        pytest.skip("needs dcmtk")
    subprocess.run([program, *map(str, arguments)], check=True, capture_output=True)


@pytest.mark.parametrize(
    ("name", "program", "window"),
    [
        ("CR-MONO1-10-chest", "dcmj2pnm", ["+Wi", 1]),
        ("CR-ModalitySequenceLUT.dcm", "dcmj2pnm", ["+Wm"]),
        ("siim_jpeg_baseline.dcm", "dcmj2pnm", ["+Wm"]),
        ("RG1_JLSN.dcm", "dcml2pnm", ["+Wi", 1]),
        ("RG3_RLE", "dcmj2pnm", ["+Wi", 1]),
        ("vlut_04.dcm", "dcmj2pnm", ["+Wl", 1]),
    ],
)
def test_real_files_look_as_dcmtk_shows_them(shared_data, tmp_path, name, program, window):
    path = shared_data / "dicom" / name
    dcmtk(program, *window, "+op", path, tmp_path / "out.pgm")
    assert np.abs(decode(path).display() - np.asarray(Image.open(tmp_path / "out.pgm"), int)).max() <= 1


def test_jpeg_2000_gives_what_other_compressions_of_the_same_image_give(shared_data):
    def shown(name):
        return decode(shared_data / "dicom" / name).display().astype(int)

    assert np.array_equal(shown("RG3_J2KR.dcm"), shown("RG3_RLE"))
    assert np.abs(shown("RG1_J2KI.dcm") - shown("RG1_JLSN.dcm")).mean() < 1


def test_twelve_bit_jpeg_names_its_syntax_and_the_package_that_reads_it(shared_data):
    with pytest.raises(UserError, match=r"JPEG Extended.*pylibjpeg-libjpeg"):
        decode(shared_data / "dicom" / "RG2_JPLY_fixed.dcm")


@pytest.mark.parametrize(("implicit", "order"), [(True, "<"), (False, "<"), (False, ">")])
def test_a_file_without_preamble_or_file_meta_is_read(tmp_path, implicit, order):
    dataset = dicom(PixelData=RAMP.astype(f"{order}u2").tobytes())
    del dataset.file_meta
    pydicom.dcmwrite(tmp_path / "bare", dataset, implicit_vr=implicit, little_endian=order == "<")
    assert np.array_equal(decode(tmp_path / "bare").values, RAMP)


def test_a_deflated_file_is_read(tmp_path):
    path = saved(dicom(syntax=uid.DeflatedExplicitVRLittleEndian), tmp_path / "deflated")
    assert np.array_equal(decode(path).values, RAMP)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("declared", "encoding"),
    [(b"ISO_IR 100", "latin-1"), (b"ISO_IR 192", "utf-8"), (b"ISO IR 100", "latin-1"), (b"IS0_NONE 1", "latin-1")],
)
def test_text_is_read_in_any_character_set_even_a_misspelt_one(tmp_path, declared, encoding):
    path = saved(dicom(SpecificCharacterSet="ISO_IR 100", StudyDescription="x" * 10), tmp_path / "text.dcm")
    text = "Röntgen".encode(encoding).ljust(10)
    path.write_bytes(path.read_bytes().replace(b"ISO_IR 100", declared).replace(b"x" * 10, text))
    assert read_header(path).StudyDescription == "Röntgen"
    assert np.array_equal(decode(path).values, RAMP)


@pytest.mark.parametrize(
    ("sop_class", "name"),
    [(uid.XRayRadiationDoseSRStorage, "X-Ray Radiation Dose SR"), (uid.EncapsulatedPDFStorage, "Encapsulated PDF")],
)
def test_an_object_without_pixels_is_refused_by_name(tmp_path, sop_class, name):
    dataset = dicom(SOPClassUID=sop_class)
    del dataset.PixelData, dataset.Rows
    with pytest.raises(UserError, match=name):
        decode(saved(dataset, tmp_path / "object.dcm"))


def test_a_file_that_makes_gdcm_abort_is_refused_and_the_next_one_is_read(tmp_path):
    sound, damaged = tmp_path / "sound.dcm", tmp_path / "damaged.dcm"
    dcmtk("dcmcjpeg", saved(dicom(), tmp_path / "plain.dcm"), sound)
    content = bytearray(sound.read_bytes())
    content[content.index(b"\xff\xc3") + 4] = 255  # The precision, in bits.
    damaged.write_bytes(content)
    with pytest.raises(UserError, match="damaged"):
        decode(damaged)
    assert np.array_equal(decode(sound).values, RAMP)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("syntax", [None, uid.RLELossless, uid.JPEGLSLossless, uid.JPEG2000Lossless])
@given(place=st.integers(0, 700), byte=st.integers(0, 255), cut=st.booleans())
def test_a_damaged_file_is_shown_or_refused_in_one_line(tmp_path_factory, syntax, place, byte, cut):
    dataset = dicom(WindowCenter=100, WindowWidth=300, PatientName="Private^Person")
    if syntax:
        dataset.compress(syntax, generate_instance_uid=False)
    path = saved(dataset, tmp_path_factory.getbasetemp() / "damaged.dcm")
    content = path.read_bytes()
    path.write_bytes(content[:place] + (b"" if cut else bytes([byte]) + content[place + 1 :]))
    try:
        assert decode(path).display().ndim == 2
    except UserError as error:
        assert "\n" not in str(error) and "Private" not in str(error)
