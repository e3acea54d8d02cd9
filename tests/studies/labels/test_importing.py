import csv
import io
from collections import Counter

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from studies.models import Dataset, LabelSet, Study, StudyLabels
from tests.factories import make_dataset, make_label_set, make_study
from tests.studies.importing.files import picture, study_named


@pytest.fixture
def import_tables(command, tmp_path):
    def run(*options, source="image", **tables):
        for stem, content in tables.items():
            (tmp_path / f"{stem}.csv").write_text(content)
        files = [tmp_path / f"{stem}.csv" for stem in tables]
        return command("import_labels", *files, "--dataset", "ward", "--source", source, *options)

    return run


def labels_of(name):
    return dict(StudyLabels.objects.filter(label_set__name=name).values_list("study__key", "labels"))


def test_a_new_dataset_gets_studies_with_their_patients_and_a_set_per_reader(import_tables):
    result = import_tables("--name", "panel", t="Study,Patient,Reader,Edema\na,p,r2,yes\na,p,r1,no\nb,p,r1,\nc,q,r1,1")
    assert result["label_sets"] == ["panel/r1", "panel/r2"]
    assert labels_of("panel/r1") == {"a": {"edema": "absent"}, "b": {}, "c": {"edema": "present"}}
    assert labels_of("panel/r2") == {"a": {"edema": "present"}}
    assert sorted(Counter(Study.objects.values_list("patient", flat=True)).values()) == [1, 2]


def test_the_views_of_one_chexpert_study_are_one_row(import_tables):
    folder = "CheXpert-v1.0/train/patient00001/study1"
    import_tables(train=f"Path,Edema\n{folder}/view1_frontal.jpg,1\n{folder}/view2_lateral.jpg,1")
    assert labels_of("train") == {"patient00001/study1": {"edema": "present"}}
    assert Study.objects.get().patient.key == "patient00001"


def test_a_dataset_with_images_keeps_its_studies_and_unmatched_rows_are_listed(import_tables):
    make_study(make_dataset(), key="00000211_006")
    result = import_tables(t="Image ID,Edema\n00000211_006.png,1\n00000999_000.png,0")
    assert labels_of("t") == {"00000211_006": {"edema": "present"}}
    assert (result["unmatched_rows"], Study.objects.count()) == ({"t.csv": [3]}, 1)
    with pytest.raises(CommandError, match="nor any other names a study of ward"):
        import_tables(other="Study,Edema\nstranger,1")


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("a,1\nb,perhaps", "row 3, column 'Edema'"),
        ("a,1\nb,1\na,0", "row 2 is about the same study, and differs in 'Edema'"),
    ],
)
def test_one_bad_row_imports_nothing_of_any_file(import_tables, bad, message):
    with pytest.raises(CommandError, match=message):
        import_tables(good="Study,Edema\na,1", bad=f"Study,Edema\n{bad}")
    assert not Dataset.objects.exists()


def test_a_table_replaces_an_earlier_table_when_asked_but_not_what_readers_made(import_tables):
    import_tables(t="Study,Edema\na,1\nb,1")
    import_tables(t="Study,Edema\na,1\nb,1")
    with pytest.raises(CommandError, match=r"from another table, with 2 rows.*ask to replace it"):
        import_tables(t="Study,Edema\na,0")
    assert len(labels_of("t")) == 2
    import_tables("--replace", t="Study,Edema\na,0")
    assert labels_of("t") == {"a": {"edema": "absent"}}
    make_label_set(Dataset.objects.get(), "adjudicated", "image", {}, labeler="readers")
    with pytest.raises(CommandError, match="that no table made"):
        import_tables("--replace", adjudicated="Study,Edema\na,1")


def test_a_table_about_none_of_a_datasets_studies_adds_none(import_tables):
    import_tables(t="Study,Edema\na,1")
    with pytest.raises(CommandError, match="nor any other names a study of ward, such as 'a'"):
        import_tables(other="Study,Edema\nx,1\ny,1")
    assert Study.objects.count() == 1
    import_tables(more="Study,Edema\na,1\nb,1")
    assert Study.objects.count() == 2


def test_a_table_adds_no_study_to_the_demo(import_tables):
    make_dataset(synthetic=True)
    with pytest.raises(CommandError, match="nor any other names a study of ward"):
        import_tables(t="Study,Edema\na,1")


def test_a_readers_boxes_add_up(import_tables):
    boxes = "a,Cardiomegaly,R1,10\na,No finding,R2,\na,Pleural effusion,R1,5\na,Other lesion,R1,7"
    import_tables(t=f"image_id,class_name,rad_id,x_min\n{boxes}")
    assert [*labels_of("t/R1").values()] == [{"cardiomegaly": "present", "pleural_effusion": "present"}]
    assert [*labels_of("t/R2").values()] == [{"no_finding": "present"}]


@pytest.fixture
def numbered_pictures(command, tmp_path):
    for number in (1, 2, 3):
        picture(tmp_path / "pictures" / f"{number}.png")
    command("import_studies", tmp_path / "pictures", "--dataset", "ward")


@pytest.mark.parametrize(
    "table",
    [
        "Study ID,Accession Number,Image,Cardiomegaly\n1,X3,3.png,1\n2,X1,1.png,0\n3,X2,2.png,0",
        "ID,Img,Cardiomegaly\n1,3.png,1\n2,1.png,0\n3,2.png,0",
        "ID,Film,Cardiomegaly\n1,3.png,1\n2,1.png,0",
        "Study,Image,Cardiomegaly\n2,3.png,1\n1,elsewhere.png,1\n3,1.png,0",
    ],
)
def test_a_row_number_does_not_name_the_picture_of_that_number(numbered_pictures, import_tables, table):
    import_tables(t=table)
    assert StudyLabels.objects.get(labels__cardiomegaly="present").study == study_named("3.png")


def test_a_row_whose_ids_name_two_studies_is_refused(numbered_pictures, import_tables):
    with pytest.raises(CommandError, match=r"row 2.*'Study' names one study, and 'Image' another"):
        import_tables(t=f"Study,Image,Edema\n{study_named('1.png').key},2.png,1")


def test_scores_keep_their_family(import_tables):
    result = import_tables(
        "--name", "zoo", "--family", "zero-shot", source="model", a="id,Edema\nx,0.25", b="id,Edema\nx,3"
    )
    assert result["label_sets"] == ["zoo/a", "zoo/b"]
    assert set(StudyLabels.objects.values_list("label_set__family", "scores__edema")) == {
        ("zero-shot", 0.25),
        ("zero-shot", 3),
    }


@pytest.mark.parametrize(
    ("source", "table"),
    [
        ("report", "Study,No Finding,Edema,Pleural Effusion\na,,-1.0,0.0\nb,1.0,,\n"),
        ("model", "Study,Edema\n'=a,0.32138414285714284\nb,-2.5\n"),
    ],
)
def test_a_table_in_chexperts_format_is_exported_as_it_came(import_tables, command, tmp_path, source, table):
    import_tables(source=source, t=table)
    command("export_labels", "t", tmp_path / "out.csv", "--dataset", "ward")
    assert (tmp_path / "out.csv").read_text() == table
    call_command("export_labels", "t", "--dataset", "ward", stdout=(printed := io.StringIO()))
    assert printed.getvalue() == table


def test_chexperts_test_set_imports_as_it_is(command, shared_data):
    folder = shared_data / "chexpert-test"
    files = {
        "image": [folder / "groundtruth.csv", *folder.glob("readers/*")],
        "report": [folder / "chexbert_labels.csv"],
    }
    for source, paths in (files | {"model": list(folder.glob("models/*"))}).items():
        command("import_labels", *paths, "--dataset", "chexpert", "--source", source)
    assert (Study.objects.count(), LabelSet.objects.count(), StudyLabels.objects.count()) == (500, 20, 10_000)
    truth, reports = labels_of("groundtruth"), labels_of("chexbert_labels")
    enlarged = [key for key in truth if truth[key]["cardiomegaly"] == "present"]
    assert (len(enlarged), sum("cardiomegaly" not in reports[key] for key in enlarged)) == (151, 102)
    with (folder / "models" / "drnet_predictions.csv").open() as file:
        expected = sorted(float(row["Atelectasis"]) for row in csv.DictReader(file))
    stored = StudyLabels.objects.filter(label_set__name="drnet_predictions").values_list("scores", flat=True)
    assert sorted(scores["atelectasis"] for scores in stored) == expected


def test_nihs_readers_and_lists_import_as_they_are(command, shared_data):
    result = command("import_labels", *shared_data.glob("nih-readers/*.csv"), "--dataset", "nih", "--source", "image")
    command(
        "import_labels",
        *shared_data.glob("nih/Data_Entry*"),
        "--dataset",
        "nih",
        "--source",
        "report",
        "--name",
        "mined",
    )
    assert len(result["label_sets"]) == 6 and "individual_readers/4343882785" in result["label_sets"]
    majority, mined = labels_of("majority_labels"), labels_of("mined")
    unmentioned = {key for key in mined if "pleural_effusion" not in mined[key]}
    positive = {key for key in majority if majority[key]["pleural_effusion"] == "present"}
    assert (len(positive), len(positive & unmentioned), len(unmentioned)) == (226, 141, 677)


def test_rows_are_staged_outside_a_transaction_and_a_crash_leaves_the_earlier_labels(
    transactional_db, import_tables, monkeypatch
):
    import_tables(t="Study,Edema\na,1")
    in_transaction = []

    def fail(*_):
        in_transaction.append(connection.in_atomic_block)
        raise MemoryError

    with monkeypatch.context() as patch, pytest.raises(CommandError):
        patch.setattr("studies.labels.staging.Staging.add", fail)
        import_tables("--replace", t="Study,Edema\na,0\nb,0")

    assert (in_transaction, labels_of("t")) == ([False], {"a": {"edema": "present"}})
    import_tables("--replace", t="Study,Edema\na,0\nb,0")
    assert labels_of("t") == {"a": {"edema": "absent"}, "b": {"edema": "absent"}}
