import numpy as np
import pytest

from studies.models import Dataset, Image, Report, Study
from tests.studies.importing.files import counts, picture, reasons, study_named, table, text

HEADER = ("uid", "MeSH", "Problems", "image", "indication", "comparison", "findings", "impression")


def citation(uid, *images, doctype=""):
    figures = "".join(f'<parentImage id="{image}"><caption>Chest</caption></parentImage>' for image in images)
    return (
        f'<?xml version="1.0" encoding="utf-8"?>{doctype}<eCitation><uId id="CXR{uid}"/><MedlineCitation><Abstract>'
        '<AbstractText Label="INDICATION">Cough</AbstractText>'
        '<AbstractText Label="FINDINGS">Large heart.</AbstractText><AbstractText Label="IMPRESSION"/>'
        f"</Abstract></MedlineCitation><MeSH><major>Coded</major></MeSH>{figures}</eCitation>"
    )


@pytest.mark.system
def test_the_public_copy_gives_its_known_counts(run_import, shared_data):
    result = run_import("--in-place", path=shared_data / "openi")
    assert counts(result) == (3080, 3384, 3080 - 21)
    assert len(result["skipped"]) == 21
    assert Study.objects.with_frontal().count() == 2929


def test_nlms_xml_gives_the_reports_of_the_tables(run_import, shared_data, source):
    run_import(path=shared_data / "openi-xml", dataset="xml")
    lines = (shared_data / "openi" / "indiana_reports.csv").read_text().splitlines()
    text(source / "indiana_reports.csv", "\n".join(lines[:21]))
    run_import(dataset="tables")
    xml, tables = (
        dict(Report.objects.filter(study__dataset__name=name).values_list("study__key", "text"))
        for name in ("xml", "tables")
    )
    assert len(xml) == 19
    assert xml == tables


def test_tables_give_sections_notes_and_views_but_no_mesh(run_import, source):
    table(
        source / "indiana_reports.csv", HEADER, (7, "Coded", "Coded", "Chest", "Cough", "None.", "Large heart.", "Big.")
    )
    listed = [
        (7, "7_IM-1-1.dcm.png", "Lateral"),
        (7, "7_IM-1-2.dcm.png", "Frontal"),
        (7, "7_IM-1-3.dcm.png", "Frontal"),
    ]
    table(source / "indiana_projections.csv", ("uid", "filename", "projection"), *listed)
    for name in ("7_IM-1-1", "7_IM-1-2", "8_IM-9-9"):
        picture(source / "images" / "images_normalized" / f"{name}.dcm.jpg")

    result = run_import()

    study = study_named("7")
    assert (study.report.findings, study.report.impression, study.clinical_notes) == ("Large heart.", "Big.", "Cough")
    assert study.frontal_image.key == "7_IM-1-2"
    assert "Coded" not in f"{vars(study)} {study.report.text}"
    assert not Dataset.objects.get().label_sets.exists()
    assert reasons(result).keys() == {"7_IM-1-3.dcm.png", "images/images_normalized/8_IM-9-9.dcm.jpg"}
    assert counts(run_import()) == counts(result) == (1, 2, 1)


def test_xml_states_no_view_so_the_image_with_two_lungs_is_chosen(run_import, source):
    frontal, lateral = np.full((2, 64, 64), 200, dtype=np.uint8)
    frontal[10:50, 10:26] = frontal[10:50, 38:54] = lateral[10:50, 16:48] = 30
    text(source / "ecgen-radiology" / "1.xml", citation(1, "CXR1_1_IM-0001-3001", "CXR1_1_IM-0001-4001"))
    picture(source / "CXR1_1_IM-0001-3001.png", lateral)
    picture(source / "CXR1_1_IM-0001-4001.png", frontal)
    assert counts(run_import()) == (1, 2, 1)
    assert study_named("1_IM-0001-3001.dcm.png").frontal_image == Image.objects.get(key="1_IM-0001-4001")


def test_xml_with_a_dtd_or_cut_short_is_skipped_and_the_rest_comes_in(run_import, source):
    text(source / "1.xml", citation(1))
    text(source / "2.xml", citation(2, doctype="<!DOCTYPE eCitation>"))
    text(source / "3.xml", citation(3)[:-20])
    result = run_import()
    assert counts(result) == (1, 0, 1)
    assert "DTD" in reasons(result)["2.xml"]
    assert "cut short" in reasons(result)["3.xml"]
