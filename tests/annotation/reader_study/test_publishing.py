import csv
import io

import pytest

from annotation.campaigns.membership import lock_answers
from annotation.reader_study.design import ReaderStudyDesign
from tests.annotation.readers import BIG_HEART, NORMAL, assignment_of, open_study, radiologists, read, rows_of, ward
from tests.factories import make_dataset, make_label_set, make_study

pytestmark = pytest.mark.django_db


def test_the_five_answers_become_three_labels():
    (ada,), dataset = radiologists("ada"), ward(5)
    study = open_study(dataset, [ada], findings=["support_devices"])
    scale = ("definitely_absent", "probably_absent", "unsure", "probably_present", "definitely_present")
    for number, said in enumerate(scale, 1):
        read(ada, study, f"s{number}", {"support_devices": said})

    labels = [labels["support_devices"] for _, labels in sorted(rows_of(dataset, "trial/reader-ada").items())]

    assert labels == ["absent", "absent", "uncertain", "present", "present"]


def test_the_reference_is_the_or_of_present_at_the_highest_grade():
    (ada, bo), dataset = radiologists("ada", "bo"), ward(1)
    study = open_study(dataset, [ada, bo])
    effusion = {"pleural_effusion": "definitely_present", "pleural_effusion_side": "left"}

    read(ada, study, "s1", BIG_HEART | effusion | {"pleural_effusion_severity": "large"})
    read(bo, study, "s1", NORMAL | effusion | {"pleural_effusion_severity": "small"})

    assert rows_of(dataset, "trial/or")["s1"] == {
        "cardiomegaly": "present",
        "pleural_effusion": "present",
        "atelectasis": "absent",
    }
    assert rows_of(dataset, "trial/or", "subtypes")["s1"] == ["cardiomegaly/mild", "pleural_effusion/large/left"]


def test_a_reader_counts_only_with_more_than_five_readings():
    (ada,), dataset = radiologists("ada"), ward(7)
    study = open_study(dataset, [ada], fewest_readings=ReaderStudyDesign.fewest_readings)
    for number in range(1, 6):
        read(ada, study, f"s{number}", NORMAL)
    read(ada, study, "s6", {"skip": "unreadable"})
    assert not dataset.label_sets.exists()

    read(ada, study, "s7", NORMAL)
    assert len(rows_of(dataset, "trial/or")) == 6

    read(ada, study, "s1", {"skip": "unreadable"})
    assert rows_of(dataset, "trial/or") == rows_of(dataset, "trial/reader-ada") == {}


def test_the_cases_read_so_far_stand_for_their_whole_stratum(researcher_client):
    (ada,), dataset = radiologists("ada"), make_dataset()
    studies = [make_study(dataset, sex=sex) for sex in ["female"] * 12 + ["male"] * 4]
    make_label_set(dataset, "rules", "report", {study: {} for study in studies})
    study = open_study(dataset, [ada], strata=["sex"], per_stratum=4, findings=["cardiomegaly"])
    women, men = (study.cases.filter(study__sex=sex).values_list("study__key", flat=True) for sex in ("female", "male"))
    for key, answers in zip([*women[:3], *men], [BIG_HEART, NORMAL, NORMAL, *[BIG_HEART] * 4], strict=True):
        read(ada, study, key, answers)

    page = researcher_client.get(f"/reader-studies/{study.pk}/results/").text

    assert sorted(rows_of(dataset, "trial/or", "weight").values()) == [1, 1, 1, 1, 4, 4, 4]
    # A third of twelve women and all four men, where the raw rate is 5/7.
    assert "hidden_rates=cardiomegaly%3D0.5000" in page
    assert "8 of 8 cases</a> are neither agreed nor adjudicated" in page and "One counted reading only" in page


def test_a_study_for_evaluation_offers_no_hidden_rates(researcher_client):
    (ada,), dataset = radiologists("ada"), make_dataset()
    make_label_set(dataset, "rules", "report", {make_study(dataset, split="test"): {} for _ in range(2)})
    study = open_study(dataset, [ada], purpose="evaluation")
    read(ada, study, "s1", BIG_HEART)
    read(ada, study, "s2", NORMAL)

    page = researcher_client.get(f"/reader-studies/{study.pk}/results/").text

    assert "50.0%" in page
    assert "Use these hidden rates" not in page


def test_readers_of_the_text_see_no_image_and_make_report_labels(client):
    (ada,), dataset = radiologists("ada"), ward(1)
    study = open_study(dataset, [ada], judged="text")
    client.force_login(ada)

    page = client.get(assignment_of(ada, study).get_absolute_url()).text
    read(ada, study, "s1", {"cardiomegaly": "not_mentioned", "pleural_effusion": "absent", "atelectasis": "uncertain"})

    assert "The lungs are clear." in page
    assert "<overread-viewer" not in page
    assert dataset.label_sets.get(name="trial/reader-ada").source == "report"
    assert rows_of(dataset, "trial/reader-ada")["s1"] == {"pleural_effusion": "absent", "atelectasis": "uncertain"}


def test_the_text_is_held_back_from_someone_who_is_reading_its_image(client):
    (ada,), dataset = radiologists("ada"), ward(1)
    of_images, of_text = open_study(dataset, [ada]), open_study(dataset, [ada], name="text", judged="text")
    address = assignment_of(ada, of_text).get_absolute_url()
    client.force_login(ada)

    assert client.get(address).status_code == 404
    assert client.get(assignment_of(ada, of_images).get_absolute_url()).status_code == 200
    lock_answers(of_images.readers.get())
    assert client.get(address).status_code == 200


def test_written_reports_reach_the_page_and_the_spreadsheet_as_text(researcher_client):
    (ada,), dataset = radiologists("ada"), ward(1)
    study = open_study(dataset, [ada], written_share=1)
    read(ada, study, "s1", NORMAL | {"findings": "Clear.", "impression": "Normal."})
    read(ada, study, "s1", NORMAL | {"findings": "=SUM(1)", "impression": "<b>Normal</b>\0"})

    rows = csv.DictReader(io.StringIO(researcher_client.get(f"/reader-studies/{study.pk}/readings.csv").text))

    written = [(row["revision"], row["latest"], row["answer"]) for row in rows if row["question"] == "findings"]
    assert written == [("1", "False", "Clear."), ("2", "True", "'=SUM(1)")]
    assert "&lt;b&gt;Normal&lt;/b&gt;" in researcher_client.get(f"/reader-studies/{study.pk}/results/").text


def test_an_open_results_page_reloads_when_a_reading_comes_in(researcher_client):
    (ada,) = radiologists("ada")
    study = open_study(ward(1), [ada])
    version = researcher_client.get(f"/reader-studies/{study.pk}/results/").context["version"]
    changes = f"/reader-studies/{study.pk}/changes/?since={version}"

    assert researcher_client.get(changes).status_code == 204
    read(ada, study, "s1", NORMAL)
    assert researcher_client.get(changes).headers["HX-Refresh"] == "true"
