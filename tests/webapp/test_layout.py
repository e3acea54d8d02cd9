"""Every page on a tablet and on a phone."""

import pytest
from playwright.sync_api import expect

from evaluation.reports.tabs import TABS
from tests.routes import ROUTES, address_of
from tests.world import make_world, parameters

pytestmark = pytest.mark.system

# The page itself must not scroll sideways. Nor may the worklist, as a wide table of figures does within its card.
OVERFLOW = """() => Math.max(
    ...[...document.querySelectorAll("html, .worklist .card, .panel")].map((box) => box.scrollWidth - box.clientWidth)
)"""


def test_no_page_scrolls_sideways_and_the_menu_leads_on(transactional_db, command, sign_in):
    world = make_world(command)
    values = parameters(world)
    pages = {role: sign_in(world.people[role]) for role in ("administrator", "clinician", "radiologist", "researcher")}
    visits = [
        *((max(one.who & set(pages)), address_of(name, values)) for name, one in ROUTES.items() if one.kind == "page"),
        *(("researcher", address_of("evaluations:tab", values, tab=tab)) for tab in TABS),
        *(("radiologist", f"/reading/cases/{one}/") for one in values["other_assignment_ids"]),
        ("clinician", f"/reviews/{values['signed_review_id']}/"),
    ]

    too_wide = []
    for role, address in visits:
        assert pages[role].goto(address).ok, address
        for width in (768, 390):
            pages[role].set_viewport_size({"width": width, "height": 844})
            if excess := pages[role].evaluate(OVERFLOW):
                too_wide.append(f"{address} by {excess} at {width}")
    assert too_wide == []

    page = pages["researcher"]
    expect(page.get_by_role("link", name="Jobs")).to_be_hidden()
    page.get_by_role("button", name="Menu").click()
    page.get_by_role("link", name="Jobs").click()
    expect(page).to_have_url("/jobs/")
