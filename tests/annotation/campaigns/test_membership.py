from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.utils import timezone

from accounts.models import Entry, User
from annotation.campaigns.membership import invite
from annotation.models import Invitation
from studies.access import open_studies
from tests.annotation.readers import NORMAL, answer, assignment_of, open_study, radiologists, ward
from tests.factories import PASSWORD, make_user

pytestmark = pytest.mark.django_db


def order_of(study, user):
    cases = study.readers.get(user=user).assignments.order_by("position")
    return list(cases.values_list("case__study__key", flat=True))


def test_each_reader_has_an_order_of_their_own():
    ada, bo = radiologists("ada", "bo")
    study = open_study(ward(12), [ada, bo])

    assert order_of(study, ada) != order_of(study, bo)
    assert sorted(order_of(study, ada)) == sorted(order_of(study, bo))


def test_a_later_reader_takes_unopened_cases_and_is_blinded(client, command):
    ada, bo = radiologists("ada", "bo", is_researcher=True)
    study = open_study(ward(4), [ada], readers_per_case=1)
    client.force_login(ada)
    for key in ("s1", "s2", "s3"):
        client.get(assignment_of(ada, study, key).get_absolute_url())

    command("readers", "trial", "--add", "bo")

    assert order_of(study, bo) == ["s4"]
    assert not open_studies(bo).exists()


def test_locking_lifts_one_readers_blinding_and_hands_on_what_they_did_not_read(client):
    ada, bo = radiologists("ada", "bo", is_researcher=True)
    study = open_study(ward(4), [ada, bo], readers_per_case=1)
    read, unread = order_of(study, ada)
    answer(assignment_of(ada, study, read), NORMAL)
    client.force_login(ada)

    client.post(f"/reading/{study.pk}/lock/")

    assert (open_studies(ada).count(), open_studies(bo).count()) == (4, 0)
    assert order_of(study, bo)[2:] == [unread]


def test_a_locked_reader_cannot_come_back(command):
    (ada,) = radiologists("ada")
    open_study(ward(), [ada])
    command("readers", "trial", "--lock", "ada")

    (reader,) = command("readers", "trial", "--add", "ada")["readers"]

    assert (reader["locked"], reader["assigned"]) == (True, 0)


def test_closing_lifts_the_blindings_of_that_study_alone(researcher_client):
    ada, bo = radiologists("ada", "bo", is_researcher=True)
    dataset = ward()
    study = open_study(dataset, [ada, bo])
    open_study(dataset, [bo], name="second")

    researcher_client.post(f"/reader-studies/{study.pk}/close/")

    assert (open_studies(ada).count(), open_studies(bo).count()) == (3, 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["other"], "Choose from trial/adjudication, trial"),
        (["trial", "--add", "nobody"], "no user 'nobody'"),
        (["trial", "--add", "researcher"], "researcher is no radiologist"),
        (["trial", "--lock", "researcher"], "no reader of trial"),
    ],
)
def test_a_mistake_about_readers_is_named(command, researcher, arguments, message):
    open_study(ward(), [])
    with pytest.raises(CommandError, match=message):
        command("readers", *arguments)


def test_an_invitation_makes_an_account_and_a_reader_once(client, command):
    study = open_study(ward(), [])
    (link,) = command("readers", "trial", "--invite", 1)["invitations"]
    account = {"password1": PASSWORD, "password2": PASSWORD}

    assert client.post(link, account | {"username": "new", "password2": "mistyped"}).status_code == 422
    home = client.post(link, account | {"username": "new", "is_researcher": "on"}, follow=True)

    user = User.objects.get()
    assert (user.is_radiologist, user.is_researcher) == (True, False)
    assert user.check_password(PASSWORD)
    assert Entry.objects.filter(username="new", what__endswith="is_radiologist=True").exists()
    assert study.readers.get().assignments.get(position=1).get_absolute_url() in home.text
    client.logout()
    assert client.post(link, account | {"username": "second"}).status_code == 404


def test_a_signed_in_user_joins_by_confirming_and_not_by_looking(client):
    study = open_study(ward(), [])
    link = invite(study).get_absolute_url()
    client.force_login(make_user("doctor", is_clinician=True))

    client.get(link)
    assert not study.readers.exists()
    client.post(link)
    assert study.readers.get().user.is_radiologist


def test_a_link_stops_working_when_withdrawn_old_or_closed(researcher_client, command):
    study = open_study(ward(), [])
    withdrawn, old, last = (invite(study) for _ in range(3))
    researcher_client.post(f"/reader-studies/{study.pk}/invitations/{withdrawn.pk}/withdraw/")
    Invitation.objects.filter(pk=old.pk).update(created=timezone.now() - timedelta(days=15))

    assert [researcher_client.get(one.get_absolute_url()).status_code for one in (withdrawn, old, last)] == [
        404,
        404,
        200,
    ]
    command("readers", "trial", "--close")
    assert researcher_client.get(last.get_absolute_url()).status_code == 404
