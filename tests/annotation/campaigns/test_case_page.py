"""The script of a case's page. These studies judge the text, which spares them the viewer."""

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from annotation.campaigns.membership import close
from annotation.models import Assignment, Campaign, Case, Reading
from tests.annotation.readers import open_study, radiologists, ward
from tests.factories import PASSWORD

ALL_ABSENT = dict.fromkeys(("cardiomegaly", "pleural_effusion", "atelectasis"), "absent")


@pytest.fixture
def page(transactional_db, sign_in):
    (ada,) = radiologists("ada")
    open_study(ward(), [ada], judged="text")
    page = sign_in(ada)
    return visit(page)


def first():
    return Assignment.objects.get(position=1)


def visit(page):
    page.goto(first().get_absolute_url())
    return at_case(page, 1)


def at_case(page, number):
    expect(page.get_by_role("heading", level=1)).to_have_text(f"{number} of 3")
    expect(page.locator(".question.current")).to_be_visible()
    return page


def expect_state(page, state):
    expect(page.get_by_label("State")).to_have_text(state)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_answers_survive_a_reload_and_the_cursor_returns_to_the_next_question(page):
    press(page, "2", "2")
    page.reload()

    press(at_case(page, 1), "2", "Enter")

    at_case(page, 2)
    assert Reading.objects.get().answers == ALL_ABSENT


def test_answers_given_without_a_connection_are_sent_once_it_is_back(page):
    page.context.set_offline(True)
    press(page, "2", "2", "2", "Enter")
    expect(page.get_by_role("alert")).to_contain_text("No connection")
    assert first().answers == {}

    page.context.set_offline(False)

    at_case(page, 2)
    assert Reading.objects.get().answers == ALL_ABSENT


def test_a_submission_that_waits_outlives_a_reload(page):
    press(page, "2", "2", "2")
    expect_state(page, "Saved")
    page.route("**/save/", lambda route: route.abort())
    press(page, "Enter")
    expect_state(page, "Not sent yet")

    page.reload()
    expect_state(page, "Not sent yet")
    page.unroute("**/save/")

    expect_state(page, "Read")
    assert Reading.objects.get().answers == ALL_ABSENT


def test_a_correction_after_a_bad_gateway_takes_the_submission_back(page):
    page.route("**/save/", lambda route: route.fulfill(status=502))
    press(page, "2", "2", "2", "Enter")
    expect_state(page, "Not sent yet")

    press(page, "Backspace", "3")
    page.unroute("**/save/")

    expect_state(page, "Saved")
    expect(page.get_by_role("alert")).to_have_text("You changed an answer after submitting. Submit the case again.")
    assert not Reading.objects.exists()
    press(page, "Enter")
    at_case(page, 2)
    assert Reading.objects.get().answers == ALL_ABSENT | {"atelectasis": "uncertain"}


def test_an_answer_survives_an_expired_sign_in(page):
    Session.objects.all().delete()

    press(page, "4")
    page.get_by_label("Username").fill("ada")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Enter")

    expect_state(page, "Saved")
    assert first().answers == {"cardiomegaly": "present"}


def test_two_tabs_add_to_each_others_answers(page):
    other = visit(page.context.new_page())
    press(page, "4")
    expect_state(page, "Saved")

    press(other, "ArrowDown", "2")

    expect(other.locator("[name=cardiomegaly][value=present]")).to_be_checked()
    assert first().answers == {"cardiomegaly": "present", "pleural_effusion": "absent"}


def test_enter_pressed_twice_stores_one_reading(page):
    press(page, "2", "2", "2", "Enter", "Enter")

    at_case(page, 2)
    assert Reading.objects.count() == 1


def test_a_reader_corrects_flags_goes_back_revises_and_skips(page):
    press(page, "4", "Backspace", "2", "2", "Enter")
    expect(page.get_by_role("alert")).to_have_text("“Atelectasis” needs an answer.")
    press(page, "2", "m", "Enter")
    press(at_case(page, 2), "ArrowLeft")
    press(at_case(page, 1), "3", "Enter")
    press(at_case(page, 2), "s", "2", "Enter")
    press(at_case(page, 3), "c")

    expect(page.locator(".case-list li")).to_have_text(["1 read flagged", "2 skipped", "3 to read"])
    assert list(Reading.objects.order_by("pk").values_list("answers", flat=True)) == [
        ALL_ABSENT,
        ALL_ABSENT | {"cardiomegaly": "uncertain"},
        {"skip": "wrong_body_part"},
    ]


def test_a_written_report_follows_the_ratings_and_takes_the_keys_as_text(page):
    Case.objects.update(needs_report=True)

    visit(page).keyboard.type("222Small, 3 cm.")
    press(page, "Tab")
    page.keyboard.type("Same.")
    page.context.set_offline(True)
    press(page, "Control+Enter")
    page.keyboard.type(" It measures 3 cm.")  # Most of these are also keys of the page.
    press(page, "Control+Enter")
    page.context.set_offline(False)

    at_case(page, 2)
    written = {"findings": "Small, 3 cm.", "impression": "Same. It measures 3 cm."}
    assert Reading.objects.get().answers == ALL_ABSENT | written


def test_a_reader_is_told_when_the_study_closes_under_them(page):
    close(Campaign.objects.get(name="trial"))

    press(page, "2")

    expect(page.get_by_role("alert")).to_contain_text("trial has closed")
    expect_state(page, "Not saved")


def test_the_question_mark_lists_the_keys_without_a_viewer_too(page):
    press(page, "?", "2")
    expect(page.get_by_role("dialog", name="Keys")).to_contain_text("Skip, with a reason")
    press(page, "?", "3")
    expect_state(page, "Saved")
    assert first().answers == {"cardiomegaly": "uncertain"}
