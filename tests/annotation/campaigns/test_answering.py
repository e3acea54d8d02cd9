from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction
from django.test import Client

from annotation.campaigns.membership import close, lock_answers
from annotation.models import Reading
from tests.annotation.readers import BIG_HEART, NORMAL, assignment_of, open_study, radiologists, rows_of, ward


@pytest.fixture
def assignment(db, client):
    ada, bo = radiologists("ada", "bo")
    client.force_login(ada)
    return assignment_of(ada, open_study(ward(), [ada, bo]))


def save(client, assignment, shown, changed=None, **more):
    sent = shown | {"changed": list(shown if changed is None else changed)} | more
    return client.post(f"{assignment.get_absolute_url()}save/", sent)


def test_an_answer_is_saved_before_the_case_is_submitted(client, assignment):
    save(client, assignment, {"cardiomegaly": "unsure"})

    assert 'value="unsure" tabindex="-1" checked' in client.get(assignment.get_absolute_url()).text
    assert not Reading.objects.exists()


def test_submitting_leads_to_the_next_case_and_at_last_to_the_list(client, assignment):
    first, second, third = assignment.reader.assignments.order_by("position")

    went = [save(client, each, NORMAL, submit=True).json()["next"] for each in (second, third, first)]

    assert went == [third.get_absolute_url(), first.get_absolute_url(), f"/reading/{assignment.reader.campaign_id}/"]


def test_every_revision_is_kept_and_the_latest_counts(client, assignment):
    save(client, assignment, BIG_HEART, submit=True)
    save(client, assignment, BIG_HEART | NORMAL, submit=True)

    assert list(assignment.revisions.order_by("revision").values_list("answers", flat=True)) == [BIG_HEART, NORMAL]
    assert rows_of(assignment.case.study.dataset, "trial/or")["s1"]["cardiomegaly"] == "absent"
    assert "2 revisions" in client.get(assignment.get_absolute_url()).text


def test_a_change_that_was_not_submitted_is_marked_and_does_not_count(client, assignment):
    save(client, assignment, NORMAL, submit=True)

    assert save(client, assignment, BIG_HEART).json()["state"] == "changed, not submitted"
    assert rows_of(assignment.case.study.dataset, "trial/or")["s1"]["cardiomegaly"] == "absent"
    assert save(client, assignment, NORMAL).json()["state"] == "read"


def test_submits_that_race_store_one_reading(transactional_db, assignment):
    def submit(_):
        client = Client()
        client.force_login(assignment.reader.user)
        try:
            return "next" in save(client, assignment, NORMAL, submit=True).json()
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(submit, range(4)))
    assert Reading.objects.count() == 1


def test_a_stale_tab_neither_undoes_answers_nor_submits_ones_that_it_did_not_show(client, assignment):
    save(client, assignment, NORMAL, submit=True)
    save(client, assignment, BIG_HEART, submit=True)

    reply = save(client, assignment, NORMAL | {"atelectasis": "unsure"}, ["atelectasis"], submit=True).json()

    assert "another tab" in reply["problem"]
    assert reply["answers"] == BIG_HEART | {"atelectasis": "unsure"}
    assert assignment.revisions.count() == 2


@pytest.mark.parametrize(
    ("answers", "problem"),
    [
        (NORMAL | {"atelectasis": ""}, "“Atelectasis” needs an answer"),
        (NORMAL | {"cardiomegaly": "definitely_present"}, "“Cardiomegaly: severity” needs an answer"),
        (NORMAL | {"cardiomegaly": "huge"}, "“huge” is no answer"),
        (NORMAL | {"seconds": "nan"}, "unexpected"),
    ],
)
def test_what_is_incomplete_or_wrong_is_not_submitted(client, assignment, answers, problem):
    assert problem in save(client, assignment, answers, submit=True).json()["problem"]
    assert not Reading.objects.exists()


def test_a_skipped_case_keeps_its_reason_alone_and_gets_no_labels(client, assignment):
    save(client, assignment, NORMAL, submit=True)

    assert save(client, assignment, NORMAL | {"skip": "wrong_body_part"}, submit=True).json()["state"] == "skipped"
    assert assignment.revisions.get(revision=2).answers == {"skip": "wrong_body_part"}
    assert rows_of(assignment.case.study.dataset, "trial/or") == {}


@pytest.mark.parametrize("end", [lock_answers, lambda reader: close(reader.campaign)])
def test_answers_are_final_once_locked_or_closed(client, assignment, end):
    save(client, assignment, NORMAL, submit=True)
    end(assignment.reader)

    assert save(client, assignment, BIG_HEART, submit=True).status_code == 409
    assert Reading.objects.get().answers == NORMAL
    assert "can no longer be changed" in client.get(assignment.get_absolute_url()).text


def test_nobody_opens_or_answers_the_case_of_another_reader(client, assignment):
    others = assignment.case.assignments.get(reader__user__username="bo")

    assert client.get(others.get_absolute_url()).status_code == 404
    assert save(client, others, NORMAL).status_code == 404


def test_a_flagged_case_is_listed_under_its_number(client, assignment):
    save(client, assignment, {}, flagged="true")

    listed = client.get(f"/reading/{assignment.reader.campaign_id}/?only=flagged").context["rows"]

    assert listed == [(assignment.position, assignment, True)]


def test_median_time_runs_to_the_first_submission(client, assignment, command):
    for each, seconds in zip(assignment.reader.assignments.all(), (4, 10, 100), strict=True):
        save(client, each, {"cardiomegaly": "unsure"}, seconds=1)
        save(client, each, NORMAL, seconds=seconds, submit=True)
        save(client, each, BIG_HEART, seconds=500, submit=True)

    ada, bo = command("readers", "trial")["readers"]

    assert (ada["submitted"], ada["assigned"], ada["median_seconds"]) == (3, 3, 11)
    assert (bo["submitted"], bo["median_seconds"]) == (0, None)


@pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one writer at a time")
def test_an_answer_is_saved_while_another_reader_submits(transactional_db, client, assignment):
    def answer():
        connection.cursor().execute("SET lock_timeout = '20s'")
        try:
            return save(client, assignment, {"cardiomegaly": "unsure"}).json()["answers"]
        finally:
            connection.close()

    with transaction.atomic(), ThreadPoolExecutor(1) as threads:
        assignment.reader.campaign.lock()
        assert threads.submit(answer).result() == {"cardiomegaly": "unsure"}
