"""Passwords: throttling, the idle time-out and resetting."""

import re
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.utils import timezone

from accounts.middleware import LAST_ACTIVE
from accounts.models import Entry
from tests.factories import PASSWORD, make_user

NEW = {"new_password1": "another good password", "new_password2": "another good password"}


@pytest.fixture
def user(db):
    return make_user("ada", email="ada@example.org", is_researcher=True)


def sign_in(client, password=PASSWORD, username="ada", **request):
    return client.post("/accounts/sign-in/", {"username": username, "password": password}, **request)


def wait(client, minutes):
    session = client.session
    session[LAST_ACTIVE] -= minutes * 60
    session.save()


def test_five_wrong_passwords_stop_even_the_right_one_for_a_while_from_that_computer_alone(client, user):
    assert [sign_in(client, "wrong").status_code for _ in range(5)] == [200, 200, 200, 200, 429]
    assert "Too many tries" in sign_in(client).text
    assert sign_in(client, headers={"X-Forwarded-For": "192.0.2.7"}).status_code == 429
    assert sign_in(client, REMOTE_ADDR="192.0.2.7").status_code == 302

    AccessAttempt.objects.update(attempt_time=timezone.now() - timedelta(minutes=16))
    assert sign_in(client).status_code == 302


def test_behind_the_proxy_only_the_address_that_it_appended_counts(client, user, settings):
    settings.SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    sign_in(client, headers={"X-Forwarded-For": "203.0.113.1, 192.0.2.7"})
    assert Entry.objects.get().address == "192.0.2.7"


def test_a_password_in_the_field_of_the_name_is_not_logged(client, user):
    sign_in(client, username=PASSWORD)
    sign_in(client, "wrong")
    assert list(Entry.objects.order_by("pk").values_list("username", "action")) == [("", "refused"), ("ada", "refused")]


def test_work_keeps_a_session_and_polling_does_not(client, user):
    sign_in(client)
    for request in (lambda: client.get("/jobs/"), lambda: client.post("/accounts/session/")):
        wait(client, 20)
        assert request().status_code == 200
    for headers in ({"HX-Request": "true"}, {"X-Unattended": "1"}):
        wait(client, 14)
        assert client.get("/jobs/", headers=headers).status_code == 200
    wait(client, 3)
    assert client.get("/jobs/", headers={"HX-Request": "true"}).status_code == 401
    assert client.get("/jobs/").url == "/accounts/sign-in/?next=/jobs/"


def test_a_form_sent_too_late_leads_back_to_its_page(client, db):
    response = client.post("/jobs/1/cancel/", headers={"Referer": "http://testserver/jobs/1/"})
    assert response.url == "/accounts/sign-in/?next=/jobs/1/"


def test_a_mailed_link_sets_the_password_once_and_ends_a_lockout(client, user, settings, mailoutbox):
    settings.SENDS_MAIL = True
    for _ in range(5):
        sign_in(client, "wrong")
    answers = [
        client.post("/accounts/forgotten/", {"email": address}, follow=True).text
        for address in ("ada@example.org", "ada@example.org", "nobody@example.org")
    ]
    assert all("If an account has that address" in answer for answer in answers)
    (mail,) = mailoutbox
    link = re.search(r"http\S+", mail.body)[0]

    client.post(client.get(link).url, NEW)

    assert "no longer works" in client.get(link).text
    assert sign_in(client, NEW["new_password1"]).status_code == 302
    assert not Entry.objects.filter(what__contains=link.split("/")[-2]).exists()


def test_without_a_mail_server_the_link_comes_from_a_command_and_ends_other_sessions(client, user, command, mailoutbox):
    assert "Ask an administrator" in client.get("/accounts/forgotten/").text
    client.post("/accounts/forgotten/", {"email": "ada@example.org"})
    assert mailoutbox == []
    elsewhere = type(client)()
    sign_in(elsewhere)

    client.post(client.get(command("user", "ada", "--reset-link")["reset_link"]).url, NEW)

    assert elsewhere.get("/jobs/").status_code == 302
    assert (sign_in(client).status_code, sign_in(client, NEW["new_password1"]).status_code) == (200, 302)
