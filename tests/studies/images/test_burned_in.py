import numpy as np
import pytest

from studies.images.burned_in import has_burned_in_text, is_identifying
from studies.images.decoding import decode_dataset
from studies.images.ocr import TextLine, read_lines
from tests.studies.images.dicom_factory import dicom, writing


@pytest.mark.parametrize(
    "text",
    ["L", "R", "LEFT", "PORTABLE AP L", "AP SEMI-UPRIGHT", "APPORTABLE", "PORTANLE", "L JMK", "R 23", "LT CDG",
     "BLMLT", "110 kVp 3.2 mAs", "kV: 120 mAs: 2,5", "120kV 4mAs", "kVp 110", "EI 1850 DI -0.4", "S: 200",
     "SID 180 cm", "W 4096 L: 2048", "DAP 0.85 dGycm²", "Exposure Index: 250", "SUPINE @ 14:35", "HOB 45°",
     "Thorax liegend", "DEBOUT", "Couché", "中", "Tech: JMK", "R AP ERECT 85kV 2mAs JMK"],
)  # fmt: skip
def test_markers_exposure_values_and_initials_pass(text):
    assert not is_identifying([TextLine(text, 1.0)])


@pytest.mark.parametrize(
    "text",
    ["QUILLFEATHER ODALYS", "Müller", "WRIGHT", "PORTER", "RYAN", "LI WU", "LEE, ANN", "Doe J", "MRN70001",
     "0070001", "ID 1234", "3/4/61", "04-MAR-61", "2024.01.31", "St Elsewhere Hospital", "王伟", "Иванов",
     "L 120 kV SMITH", "S 1234567", "Dr Ng"],
)  # fmt: skip
def test_names_numbers_and_dates_do_not(text):
    assert is_identifying([TextLine("L", 1.0), TextLine(text, 1.0)])


def test_a_doubtful_reading_counts_only_if_it_is_long():
    assert not is_identifying([TextLine("DZOL", 0.74)])
    assert is_identifying([TextLine("QU1LFEATHR", 0.6)])


def test_a_short_name_is_told_from_initials_by_the_header():
    assert is_identifying([TextLine("LEE", 1.0)], ["Lee^Ann"])
    assert not is_identifying([TextLine("JMK", 1.0)], ["Lee^Ann"])


@pytest.mark.parametrize(
    "elements",
    [
        {"WindowCenter": 200, "WindowWidth": 400},
        {"ShutterShape": "CIRCULAR", "CenterOfCircularShutter": [140, 100], "RadiusOfCircularShutter": 60},
    ],
)
def test_text_that_a_window_or_a_shutter_hides_is_found(elements):
    background = np.linspace(800, 0, 200).astype(np.uint16)[:, None]
    dataset = dicom(background + writing("QUILLFEATHER").astype(np.uint16) * 12, **elements)
    assert np.ptp(decode_dataset(dataset).display()[:40]) == 0
    assert has_burned_in_text(decode_dataset(dataset), dataset)


@pytest.mark.parametrize("turns", [1, 2])
def test_turned_text_is_read(turns):
    assert is_identifying(read_lines(np.rot90(writing("QUILLFEATHER"), turns)))


@pytest.mark.parametrize("shape", [(1, 300), (300, 2)])
def test_a_strip_can_be_searched(shape):
    assert read_lines(np.zeros(shape, np.uint8)) == []
