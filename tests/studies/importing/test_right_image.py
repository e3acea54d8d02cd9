"""Which of a study's images a model sees."""

import numpy as np
import pytest
from pydicom import uid
from pydicom.dataset import Dataset

from studies.images.decoding import decode
from studies.images.laterals import LEAST_FRONTAL_SCORE, frontal_score
from studies.importing.descriptions import view_in
from studies.importing.dicom.radiographs import is_chest, view_of
from studies.models import Image, Import, Study
from tests.studies.images.dicom_factory import RAMP, dicom, lateral_chest, saved
from tests.studies.importing.files import about, picture, radiograph
from workflows.demo.cases import draw_case
from workflows.demo.phantom import draw_phantom

RAW = {"SOPClassUID": uid.DigitalXRayImageStorageForProcessing}
CAPTURE = {"SOPClassUID": uid.SecondaryCaptureImageStorage, "ImageType": ["DERIVED", "SECONDARY"]}
HEAT_MAP = CAPTURE | {"SeriesDescription": "AI result heat map"}


def seen_file():
    return Import.objects.get().files.get(image=Study.objects.get().frontal_image).path


def coded(value, meaning):
    code = Dataset()
    code.CodeValue, code.CodeMeaning = value, meaning
    return [code]


@pytest.mark.parametrize("names", [("1.dcm", "2.dcm"), ("2.dcm", "1.dcm")])
@pytest.mark.parametrize(
    ("worse", "better"),
    [
        (RAW, {}),
        ({"PresentationIntentType": "FOR PROCESSING"}, {"ImageType": ["DERIVED", "PRIMARY"]}),
        (HEAT_MAP, {"ViewPosition": "AP"}),
        ({"ImageType": ["DERIVED", "PRIMARY"], "SeriesDescription": "Bone suppressed"}, {"ImageType": ["DERIVED"]}),
        (CAPTURE, {"ImageType": ["ORIGINAL", "PRIMARY"], "ViewPosition": ""}),
    ],
)
def test_the_original_for_presentation_wins(run_import, source, worse, better, names):
    radiograph(source / names[0], **worse)
    radiograph(source / names[1], **better)
    run_import()
    assert seen_file() == names[1]
    assert Study.objects.get().view == better.get("ViewPosition", "PA")


def test_a_grey_capture_wins_over_one_in_colour(run_import, source):
    colour = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8)
    saved(dicom(colour, ViewPosition="PA", **about(1) | CAPTURE), source / "1.dcm")
    radiograph(source / "2.dcm", **CAPTURE)
    run_import()
    assert seen_file() == "2.dcm"


def test_no_model_sees_another_products_result_even_alone(run_import, source):
    radiograph(source / "1.dcm", **HEAT_MAP)
    assert run_import()["images"] == 1
    assert Study.objects.get().frontal_image is None


@pytest.mark.parametrize(
    "part",
    ["HRUDNIK", "BORSTKAS", "THORAX", "KLATKA PIERSIOWA", "PEITO", "TORAX", "AKCIGER", "Göğüs", "TORACE", "Poumons",
     "PORTCHEST", "Röntgenthorax", "Płuca", "Lungor", "Θώρακος", "Органы грудной клетки", "CHESTABDOMEN", "UNKNOWN"],
)  # fmt: skip
def test_a_chest_is_known_in_any_main_language(part):
    assert is_chest(dicom(BodyPartExamined=part))


@pytest.mark.parametrize(
    "description",
    ["GENOU FACE", "Brustwirbelsäule ap", "XR THORACIC SPINE AP", "BWS 2 Ebenen", "Rachis thoracique",
     "Columna torácica", "Kręgosłup piersiowy", "Hüfte rechts", "Ginocchio dx", "Abdomen leer", "Épaule",
     "Mão esquerda", "T-spine"],
)  # fmt: skip
def test_another_part_is_no_chest(description):
    assert not is_chest(dicom(SeriesDescription=description, StudyDescription="XR CHEST"))


def test_a_body_part_that_says_nothing_gives_way_to_the_descriptions_and_codes():
    assert is_chest(dicom(BodyPartExamined="OTHER", StudyDescription="XR CHEST PA"))
    assert is_chest(dicom(AnatomicRegionSequence=coded("51185008", "胸部")))
    assert not is_chest(dicom(BodyPartExamined="OTHER", StudyDescription="Knie links"))
    assert not is_chest(dicom(BodyPartExamined="CALCANEUS"))
    assert not is_chest(dicom(BodyPartExamined="THORAX", SeriesDescription="Thoracic spine"))


@pytest.mark.parametrize(
    ("text", "view"),
    [("p.a.", "PA"), ("AP AXIAL", "AP"), ("postero-anterior", "PA"), ("Thorax a.p. liegend", "AP"),
     ("THORAX FACE", "frontal"), ("LAO", "oblique"), ("Thorax schräg", "oblique"), ("Chest PA and Lateral", ""),
     ("Thorax face + profil", ""), ("Apical", ""), ("Left lateral decubitus", ""), ("Decúbito lateral", ""),
     ("Yan Li 2", ""), ("bilateral", ""), *((text, "lateral") for text in ("LL", "view2_lateral", "Chest Lat",
     "THORAX PROFIL", "Thorax seitlich", "TORACE LATERALE", "TORAX PERFIL", "Thorax dwars",
     "RTG klatki piersiowej boczne", "Hrudník boční", "Akciğer yan", "Lungor sida", "боковая"))],
)  # fmt: skip
def test_views(text, view):
    assert view_in(text) == view


def test_a_view_is_read_from_its_code_and_last_from_the_examination():
    assert view_of(dicom(ViewCodeSequence=coded("399173006", "links"))) == "lateral"
    assert view_of(dicom(ProtocolName="Thorax seitlich")) == "lateral"
    assert view_of(dicom(ProtocolName="Thorax seitlich", ViewPosition="PA")) == "PA"
    assert view_of(dicom(StudyDescription="Chest 2 views with lateral")) == ""


def test_an_image_that_looks_lateral_is_frontal_nowhere(run_import, source):
    picture(source / "1.png", lateral_chest())
    run_import("--clinical")
    assert Image.objects.get().looks_lateral
    assert not Study.objects.with_frontal().exists()


def test_phantoms_and_images_without_anatomy_are_not_judged_lateral():
    phantoms = [draw_phantom(draw_case(0, number)) for number in range(3)]
    noise = np.random.default_rng(0).integers(0, 4096, (20, 64, 64))
    for pixels in (*phantoms, *noise, RAMP, RAMP.T, RAMP * 0):
        assert frontal_score((pixels >> 4).astype(np.uint8)) >= LEAST_FRONTAL_SCORE


@pytest.mark.system
def test_real_frontals_and_laterals_are_told_apart(shared_data):
    from benchmarks.laterals import openi

    scores = [(frontal, frontal_score(pixels)) for pixels, frontal in openi(shared_data / "openi", held_out=True)]
    assert np.mean([score >= LEAST_FRONTAL_SCORE for frontal, score in scores if not frontal]) <= 0.05
    assert np.mean([score < LEAST_FRONTAL_SCORE for frontal, score in scores if frontal]) <= 0.005
    for name in ("RG1_J2KI.dcm", "CR-MONO1-10-chest", "CR-ModalitySequenceLUT.dcm", "siim_jpeg_baseline.dcm"):
        assert frontal_score(decode(shared_data / "dicom" / name).display()) > 0.9
