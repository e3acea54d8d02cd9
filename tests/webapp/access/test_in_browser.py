"""Every page under axe-core, and the idle time-out as a person meets it."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from evaluation.reports.tabs import TABS
from reporting.models import Review
from reporting.review.enlisting import enlist
from tests.factories import PASSWORD, make_dataset, make_study, make_user
from tests.routes import ROUTES, address_of
from tests.world import launch_slugs, make_world, parameters

pytestmark = pytest.mark.system

SERIOUS = ("serious", "critical")


def faults_of(page):
    """Serious findings, and whether the page lacks the common look or a way onward."""
    expect(page.locator(".htmx-request")).to_have_count(0)
    for violation in Axe().run(page).response["violations"]:
        if violation["impact"] in SERIOUS:
            yield f"{violation['id']}: {[node['html'][:120] for node in violation['nodes'][:3]]}"
    if not page.locator('link[href$="css/theme.css"]').count():
        yield "It has another look."
    if not page.locator('a[href^="/"]:visible').count():
        yield "It has no way onward."


def sign_in_again(page, user):
    page.get_by_label("Username").fill(user.username)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()


def test_every_page_passes_axe_has_the_common_look_and_leads_onward(transactional_db, command, sign_in, monkeypatch):
    world = make_world(command)
    values, tabs = parameters(world), {name: sign_in(world.people[name]) for name in world.people if name != "judge"}
    tabs["stranger"] = tabs.pop("reader")
    tabs["stranger"].context.clear_cookies()
    visits = [
        (max(route.who), address_of(name, values), 200) for name, route in ROUTES.items() if route.kind == "page"
    ] + [
        *(("researcher", f"/admin/launch/{slug}/?dataset=ward", 200) for slug in launch_slugs()),
        *(("researcher", address_of("evaluations:tab", values, tab=tab), 200) for tab in TABS),
        *(("radiologist", f"/reading/cases/{one}/", 200) for one in values["other_assignment_ids"]),
        ("clinician", f"/reviews/{values['signed_review_id']}/", 200),
        ("researcher", f"/reader-studies/{world.study.adjudication.pk}/", 200),
        ("no role", "/", 200),
        ("no role", "/jobs/", 403),
        ("stranger", "/nowhere/", 404),
        ("stranger", "/reading/join/used/", 404),
        ("stranger", "/accounts/reset/a/used/", 200),
        ("researcher", "/demo/", 405),
        ("researcher", "/jobs/?" + "a&" * 1001, 400),
    ]

    faults = []
    for person, address, status in visits:
        if (got := tabs[person].goto(address).status) != status:
            faults.append(f"{address[:80]} gives {got}")
        faults += [f"{address[:80]}: {fault}" for fault in faults_of(tabs[person])]

    page = tabs["stranger"]
    page.goto("/accounts/sign-in/")
    page.context.clear_cookies()
    sign_in_again(page, world.reader)
    expect(page.get_by_role("heading", name="The form was too old")).to_be_visible()
    faults += [f"A stale form: {fault}" for fault in faults_of(page)]
    monkeypatch.setattr("webapp.home.render", lambda *_: 1 / 0)
    assert tabs["no role"].goto("/").status == 500
    faults += [f"A fault: {fault}" for fault in faults_of(tabs["no role"])]
    assert not faults, "\n".join(faults)


def test_after_the_time_out_the_page_is_covered_and_its_typing_is_sent_after_signing_in(transactional_db, sign_in):
    page = sign_in(user := make_user("root", is_superuser=True))
    page.goto("/admin/people/new/")
    page.get_by_label("Username").fill("typed-before")

    Session.objects.all().delete()
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(page.get_by_role("heading", name="You have been signed out")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("main")).to_be_hidden()
    expect(page.get_by_role("link", name="Sign in again")).to_be_visible()
    assert list(faults_of(page)) == []

    with page.expect_popup() as other_tab:
        page.get_by_role("link", name="Sign in again").click()
    sign_in_again(other_tab.value, user)
    page.get_by_role("button", name="Add, and make their link").click()
    expect(page.get_by_role("heading", name="A link for typed-before")).to_be_visible()
    assert list(faults_of(page)) == []


def test_what_a_clinician_types_after_the_time_out_is_saved_once_they_are_back(transactional_db, sign_in):
    review, user = enlist(make_study(make_dataset()), no_draft="no_model"), make_user("ada", is_clinician=True)
    page = sign_in(user)
    page.goto(review.get_absolute_url())
    findings = page.get_by_role("textbox", name="Findings")
    findings.click()

    Session.objects.all().delete()
    page.keyboard.insert_text("Small left effusion.")
    page.wait_for_url("**/accounts/sign-in/**")
    with page.expect_response(lambda response: response.url.endswith("/save/") and response.ok):
        sign_in_again(page, user)

    assert Review.objects.get().findings == "Small left effusion."
