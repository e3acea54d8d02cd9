"""No identifier comes into a research dataset in an image's pixels, or beside them in a picture's metadata."""

import io

import numpy as np
import pytest
from PIL import Image as Pillow
from PIL import PngImagePlugin
from pydicom import uid
from pydicom.encaps import encapsulate

from studies.images.decoding import decode
from studies.models import Image
from tests.studies.images.dicom_factory import dicom, saved, writing
from tests.studies.importing.files import about, counts, picture, reasons, table, text

NAME = "QUILLFEATHER"
NAMED = writing(f"{NAME} MRN70001")
GREY = np.add.outer(np.arange(24), np.arange(40) * 5).astype(np.uint8)


def film(path, pixels=NAMED, study=1, **elements):
    return saved(dicom(pixels, **about(study) | elements), path)


def exif(orientation=1):
    tags = Pillow.Exif()
    tags.update({0x010E: NAME, 0x0112: orientation})
    return tags


def png_text():
    chunks = PngImagePlugin.PngInfo()
    chunks.add_text("Patient", NAME)
    return chunks


def test_an_unmarked_image_with_a_name_is_held_and_one_with_markers_is_not(run_import, source, settings):
    film(source / "named.dcm")
    film(source / "marked.dcm", writing("L JMK\nPORTABLE AP\n110 kVp 3.2 mAs"), study=2)
    result = run_import()
    assert counts(result) == (1, 1, 0)
    assert reasons(result) == {"named.dcm": "It has burned-in text, and is held back until someone has looked at it."}
    assert len(list(settings.FILE_STORE.glob("images/*/*"))) == 1
    assert counts(run_import("--release", "named.dcm")) == (2, 2, 0)


def test_a_picture_is_held_with_its_report_until_it_is_released(run_import, source):
    picture(source / "1.png", NAMED)
    text(source / "1.txt", "The lungs are clear.")
    assert counts(run_import()) == (0, 0, 0)
    assert counts(run_import("--release", "1.png")) == (1, 1, 1)


def test_a_header_that_rules_text_out_is_believed(run_import, source):
    film(source / "1.dcm", BurnedInAnnotation="NO")
    assert run_import()["images"] == 1


def test_a_published_collection_is_not_searched(run_import, source):
    picture(source / "images/00000001_000.png", NAMED)
    table(
        source / "Data_Entry_2017.csv",
        ["Image Index", "Finding Labels", "Patient ID", "Patient Age", "Patient Gender", "View Position"],
        ["00000001_000.png", "No Finding", 1, 50, "F", "PA"],
    )
    assert run_import()["images"] == 1


def test_a_clinical_image_is_never_held_for_its_text(run_import, source):
    film(source / "1.dcm")
    film(source / "2.dcm", writing(NAME), study=2, BurnedInAnnotation="YES")
    assert run_import("--clinical")["images"] == 2


@pytest.mark.parametrize(
    ("name", "pixels", "options"),
    [
        ("1.png", GREY, {"pnginfo": png_text(), "exif": exif()}),
        ("1.png", GREY.astype(np.uint16) * 200, {"exif": exif(6)}),
        ("1.jpg", GREY, {"comment": NAME, "exif": exif(), "xmp": NAME.encode()}),
        (
            "1.jpg",
            np.dstack([GREY, GREY // 2, GREY]),
            {"comment": NAME, "progressive": True, "restart_marker_blocks": 1},
        ),
        ("1.jpg", GREY, {"exif": exif(6)}),
        ("1.tif", GREY.astype(np.uint16) * 200 + 7, {"description": NAME}),
        ("1.webp", GREY, {"exif": exif()}),
    ],
)
def test_a_picture_is_stored_with_its_pixels_and_without_its_metadata(run_import, source, name, pixels, options):
    Pillow.fromarray(pixels).save(source / name, **options)
    content = (source / name).read_bytes()
    assert NAME.encode() in content
    (source / name).write_bytes(content + NAME.encode())
    run_import()
    image = Image.objects.get()
    assert NAME.encode() not in image.path.read_bytes()
    np.testing.assert_array_equal(decode(image.path).display(), decode(source / name).display())
    assert decode(image.path).pixel_digest() == image.pixel_digest


def test_a_jpeg_that_was_wrapped_as_dicom_loses_its_metadata_too(run_import, source):
    Pillow.fromarray(GREY).save(jpeg := io.BytesIO(), "JPEG", comment=NAME)
    path = film(source / "1.dcm", GREY, syntax=uid.JPEGBaseline8Bit, PixelData=encapsulate([jpeg.getvalue()]))
    run_import()
    assert NAME.encode() not in Image.objects.get().path.read_bytes()
    np.testing.assert_array_equal(decode(Image.objects.get().path).values, decode(path).values)
