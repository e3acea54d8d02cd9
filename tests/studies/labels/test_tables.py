import pytest

from errors import UserError
from studies.findings import BUILT_IN, Finding
from studies.labels.tables import read_label_table


@pytest.fixture
def read(tmp_path):
    def read(content, of_model=False):
        (tmp_path / "t.csv").write_text(content)
        return read_label_table(tmp_path / "t.csv", of_model)

    return read


@pytest.mark.parametrize(
    "cells", ["1;0;-1;", "1.0;0.0;-1.0;NaN", "1,0;0,0;−1,0; ", "YES;No;uncertain;not mentioned", "TRUE;false;Unsure;"]
)
def test_numbers_and_words_give_the_same_labels(read, cells):
    table = read(f"STUDY;pleural_effusion;EDEMA;Lung Opacity;Fracture\ns1;{cells}")
    assert next(iter(table.opinions)).labels == {
        "pleural_effusion": "present",
        "edema": "absent",
        "lung_opacity": "uncertain",
    }
    assert table.findings == ["lung_opacity", "edema", "pleural_effusion", "fracture"]


def test_a_list_leaves_what_it_does_not_name_unmentioned(read):
    table = read("Image Index,Finding Labels\na.png,Effusion|Mass|Scoliosis\nb.png,No Finding")
    assert [opinion.labels for opinion in table.opinions] == [
        {"pleural_effusion": "present", "lung_lesion": "present"},
        {"no_finding": "present"},
    ]
    assert "cardiomegaly" in table.findings and "fracture" not in table.findings
    assert "Scoliosis (1)" in table.notes[0]


def test_vindrs_parts_of_a_finding_are_joined(read):
    header = "image_id,rad_id,Clavicle fracture,Infiltration,Lung Opacity,Nodule/Mass,Rib fracture,Pulmonary fibrosis"
    first, second = read(f"{header}\na,R1,0,1,0,1,1,1\na,R2,0,0,0,0,0,0").opinions
    findings = ("fracture", "lung_opacity", "lung_lesion", "fibrosis")
    assert (first.reader, first.labels) == ("R1", dict.fromkeys(findings, "present"))
    assert (second.reader, second.labels) == ("R2", dict.fromkeys(findings, "absent"))


def test_padchests_lists_are_read(read):
    table = read(
        "ImageID,StudyID,Labels\n"
        "a.png,9001,\"['cardiomegaly', ' hydropneumothorax', 'subcutaneous emphysema', 'pseudonodule']\"\n"
        "b.png,9002,['normal']"
    )
    assert [{*opinion.labels} for opinion in table.opinions] == [
        {"cardiomegaly", "pneumothorax", "pleural_effusion"},
        {"no_finding"},
    ]


def test_mimics_test_labels_are_read(read):
    [opinion] = read("study_id,No Finding,Cardiomegaly,Airspace Opacity\n59990001,,1.0,1.0").opinions
    assert opinion.labels == {"cardiomegaly": "present", "lung_opacity": "present"}


def test_a_sites_own_finding_is_read_and_stays_a_part_of_the_wider_one(tmp_path):
    (tmp_path / "t.csv").write_text("Study,Nodule,Mass\na,1,0")
    table = read_label_table(tmp_path / "t.csv", vocabulary=BUILT_IN.with_finding(Finding("nodule", "Nodule")))
    assert [opinion.labels for opinion in table.opinions] == [{"nodule": "present", "lung_lesion": "present"}]
    assert table.findings == ["lung_lesion", "nodule"]


def test_a_mass_or_a_nodule_is_a_lesion(read):
    table = read("id,Mass,Nodule\na,NO,YES\nb,YES,NO\nc,NO,NO")
    assert [opinion.labels["lung_lesion"] for opinion in table.opinions] == ["present", "present", "absent"]


@pytest.mark.parametrize(
    ("cells", "labels", "scores"),
    [
        ("1;2,5e-1", {}, {"edema": 1.0, "fracture": 0.25}),
        ("-3.5;", {}, {"edema": -3.5}),
        ("1;0", {"edema": "present", "fracture": "absent"}, {"edema": 1.0, "fracture": 0.0}),
        ("-1;0", {"edema": "uncertain", "fracture": "absent"}, {}),
        ("yes;", {"edema": "present"}, {}),
    ],
)
def test_a_models_table_holds_scores_or_labels(read, cells, labels, scores):
    [opinion] = read(f"Study;Edema;fracture_score\ns1;{cells}", of_model=True).opinions
    assert (opinion.labels, opinion.scores) == (labels, scores)


def test_a_totals_row_and_unknown_columns_are_left_out_with_a_note(read):
    table = read("Study,Edema,Cardiomegally\ns1,1,1\ns2,1,0\nTotal,2,1")
    assert [opinion.subject["study"] for opinion in table.opinions] == ["s1", "s2"]
    assert "Row 4" in table.notes[0] and "Cardiomegally" in table.notes[1]


@pytest.mark.parametrize(
    ("content", "of_model", "message"),
    [
        ("Title\n\nStudy,Edema\ns1,maybe", False, "row 4, column 'Edema': 'maybe' is no label"),
        ("Study,Edema\ns1,2", False, "row 2, column 'Edema': '2' is no label"),
        ("Study,Edema\ns1,0.7", False, "with the source `model`"),
        ("Study,Edema\ns1,1e999", True, "row 2, column 'Edema'"),
        ("Study,Edema\ns1,0.5\ns2,yes", True, "row 3, column 'Edema': 'yes' has a word, but row 2"),
        ("Study;Edema\ns1;0.5\ns2;1,234", True, "row 3, column 'Edema': '1,234' has a decimal comma"),
        ("Study,Edema\ns1,0,5", True, "row 2: there are cells after the last column"),
        ("Study,Edema,Fracture\ns1,1,0\ns2,1", False, "row 3, column 'Fracture': the row ends before"),
        ("Study,Edema\n,1", False, "row 2, column 'Study': the cell is empty"),
        ("Study,Reader,Edema\ns1,4.34388E+09,1", False, "row 2, column 'Reader': a spreadsheet has rounded"),
        ("accession,Edema\n2E+11,1\n2E+11,1", False, "row 2, column 'accession': a spreadsheet has rounded"),
        ("image,class_name,x_min,score\na,Edema,1,0.01", True, "boxes with scores are not read"),
        ("Study,Edema,edema\ns1,1,0", False, "row 1: the column 'Edema' is there twice"),
        ("Study,Effusion,Pleural Effusion\ns1,1,0", False, "'Effusion' and 'Pleural Effusion' both give"),
        ("id,Labels\na,Hernia|Cardiomegally", False, "row 2, column 'Labels': is 'Cardiomegally' cardiomegaly"),
        ("id,Labels\na,Edema Mass", False, "row 2, column 'Labels'"),
        ("Case,Edema\ns1,1", False, "no column names the study"),
        ("s1,1,0\ns2,1,1", False, "no column is named after a finding"),
        ("Study,Edema", False, "no rows below its header"),
    ],
)
def test_what_could_be_read_two_ways_is_refused_by_row_and_column(read, content, of_model, message):
    with pytest.raises(UserError, match=message):
        read(content, of_model)
