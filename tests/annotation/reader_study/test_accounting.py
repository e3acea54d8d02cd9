"""Results account for every case, and show a blinded researcher nothing of theirs."""

import csv
import io
import re

import pytest

from annotation.campaigns.answering import AnswerEdit, save_answers
from annotation.campaigns.membership import add_readers, close, lock_answers
from annotation.campaigns.models import Assignment
from annotation.pair_audit.requests import AuditRequest
from studies.access import open_studies
from studies.derived import announce_changes
from studies.models import Image, Study
from tests.annotation.readers import (
    BIG_HEART,
    NORMAL,
    answer,
    assignment_of,
    make_pair_set,
    open_study,
    radiologists,
    read,
    rows_of,
    ward,
)
from tests.evaluation.reports.conftest import outside_model
from tests.factories import make_dataset, make_label_set, make_study
from training.models import PairSet

pytestmark = pytest.mark.django_db


def fates(client, study):
    shown = client.get(f"/reader-studies/{study.pk}/results/").context["fates"]
    return {fate: sorted(each.key for each in studies) for fate, studies in shown.items() if studies}


def test_a_reader_who_locks_with_too_few_readings_gives_their_cases_up(researcher_client):
    ada, bo, cy, judge = radiologists("ada", "bo", "cy", "judge")
    study = open_study(ward(), [ada, bo], [judge], fewest_readings=2)
    for key in ("s1", "s2", "s3"):
        read(ada, study, key, NORMAL)
    read(bo, study, "s1", BIG_HEART)
    lock_answers(study.readers.get(user=bo))
    assert fates(researcher_client, study) == {"One counted reading only": ["s1", "s2", "s3"]}

    add_readers(study, [cy])
    read(cy, study, "s2", BIG_HEART)
    read(cy, study, "s3", NORMAL)
    read(judge, study.adjudication, "s2", {"cardiomegaly": "absent"})
    lock_answers(study.readers.get(user=cy))

    assert sorted(rows_of(study.dataset, "trial/adjudicated")) == ["s2", "s3"]
    assert fates(researcher_client, study) == {
        "Agreed": ["s3"],
        "Adjudicated": ["s2"],
        "One counted reading only": ["s1"],
    }


def test_no_dispute_is_stranded_without_a_word_and_the_csv_has_the_adjudicators_answers(researcher_client):
    ada, bo, judge, other = radiologists("ada", "bo", "judge", "other")
    study = open_study(ward(), [ada, bo], [judge])
    for key in ("s1", "s2", "s3"):
        read(ada, study, key, NORMAL)
    read(bo, study, "s1", BIG_HEART)
    read(judge, study.adjudication, "s1", {"skip": "unreadable"})
    assert fates(researcher_client, study)["Skipped by the adjudicator: add another"] == ["s1"]

    add_readers(study.adjudication, [other])
    read(other, study.adjudication, "s1", {"cardiomegaly": "absent"})
    close(study.adjudication)
    read(bo, study, "s2", BIG_HEART)

    assert fates(researcher_client, study) == {
        "Adjudicated": ["s1"],
        "Disputed after adjudication closed": ["s2"],
        "Waiting for a reader": ["s3"],
    }
    rows = csv.DictReader(io.StringIO(researcher_client.get(f"/reader-studies/{study.pk}/readings.csv").text))
    assert [(row["reader"], row["answer"]) for row in rows if row["role"] == "adjudicator"] == [
        ("judge", "unreadable"),
        ("other", "absent"),
    ]


def test_a_skipped_pair_goes_to_another_reader_and_is_listed_meanwhile(researcher_client):
    dataset, readers = ward(1), radiologists("ada", "bo")
    labels = make_label_set(dataset, "rules", "report", {})
    make_pair_set(labels, [(dataset.studies.get(), "cardiomegaly", "tn")])
    audit = AuditRequest(dataset=dataset, readers=readers).submit()

    answer(Assignment.objects.get(), {"skip": "unreadable"})

    assert Assignment.objects.filter(reading=None).count() == 1
    assert list(researcher_client.get(f"/pair-audits/{audit.pk}/results/").context["fates"]) == ["Skipped"]


@pytest.fixture
def mixed(db):
    dataset = make_dataset()
    studies = [make_study(dataset, "Clear.", sex=("female", "male")[n % 2], age=20 * (n // 2 % 4)) for n in range(16)]
    make_label_set(dataset, "rules", "report", {study: {} for study in studies})
    return dataset


def test_a_study_with_unread_strata_does_not_claim_to_be_weighted_back(mixed, researcher_client):
    (ada,) = radiologists("ada")
    study = open_study(mixed, [ada], strata=["sex"], size=4)
    women, men = ([each.study.key for each in study.cases.filter(stratum=f"sex {sex}")] for sex in ("female", "male"))
    address = f"/reader-studies/{study.pk}/results/"

    read(ada, study, women[0], BIG_HEART)
    page = researcher_client.get(address).text
    assert "The others have 50% of the studies" in page and "weighted back" not in page
    assert "strata without a reading" in mixed.label_sets.get(name="trial/or").caution

    for key in men:
        read(ada, study, key, NORMAL)
    assert "weighted back" in researcher_client.get(address).text


def test_few_cases_get_coarser_strata(mixed, command):
    sample = command("reader_study", "--dataset", mixed, "--size", 3, "--preview")
    assert (sample["cases"], len(sample["strata"])) == (3, 2)
    assert "not stratified by age." in sample["notes"][0]


def test_a_locked_case_shows_what_was_submitted(client):
    (ada,) = radiologists("ada")
    study = open_study(ward(1), [ada])
    read(ada, study, "s1", NORMAL)
    save_answers(assignment_of(ada, study), AnswerEdit({"cardiomegaly": "unsure"}, changed=["cardiomegaly"]))
    lock_answers(study.readers.get())
    client.force_login(ada)

    shown = client.get(assignment_of(ada, study).get_absolute_url()).context["questions"]

    assert {question.name: given for question, given in shown if given} == NORMAL


def test_blinding_covers_the_patients_other_studies_and_copies_even_later_ones():
    dataset, elsewhere = make_dataset(), make_dataset("elsewhere")
    case = make_study(dataset, "Clear.", patient="ada")
    other = make_study(dataset, "Clear.", patient="ada", image=False)
    copy, stranger = (make_study(elsewhere, "Clear.", patient=key) for key in ("77", "78"))
    Image.objects.filter(study__in=[case, copy]).update(pixel_digest="same")
    (reader,) = radiologists("reader", is_researcher=True)
    study = open_study(dataset, [reader])
    later = make_study(elsewhere, "Clear.", patient="77")
    announce_changes([later.pk, stranger.pk])

    assert list(open_studies(reader)) == [stranger]
    close(study)
    assert set(open_studies(reader)) == {case, other, copy, stranger, later}


def test_no_stored_count_is_shown_to_a_blinded_researcher(mixed, client, command):
    (reader,), studies = radiologists("reader", is_researcher=True), list(mixed.studies.all())
    pair_set = make_pair_set(mixed.label_sets.get(), [(studies[0], "cardiomegaly", "tn")])
    PairSet.objects.update(notes=["It has 7 labeled pairs."])
    outside_model("writer2", dict.fromkeys(studies, "Clear."), notes=["It has 7 labeled pairs."])
    evaluation = command(
        "evaluate", "--dataset", mixed, "--split", "all", "--no-learned-scorers", "--models", "writer2"
    )
    Study.objects.filter(pk=studies[1].pk).update(split="test")
    others = open_study(mixed, [], name="others", purpose="hidden-rates", strata=["pleural_effusion"])
    client.force_login(reader)

    def told():
        addresses = (pair_set.get_absolute_url(), evaluation["url"], f"/reader-studies/{others.pk}/results/")
        return [bool(re.search("7 labeled|effusion unmentioned", client.get(each).text)) for each in addresses]

    assert told() == [True] * 3
    open_study(mixed, [reader], purpose="evaluation")
    assert told() == [False] * 3
