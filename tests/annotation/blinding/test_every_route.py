"""A reader who is also a researcher and a clinician tries the whole site, as an administrator finds it."""

import pytest
from django.urls import resolve

from evaluation.reports.tabs import TABS
from inference.models import ReportModel
from tests.annotation.blinding.crawling import addresses_of, content_of, crawl, launch_pages
from tests.routes import ADMINISTRATORS, ROUTES
from tests.world import SECRET, change_what_is_hidden, make_world, parameters, signed_in

pytestmark = pytest.mark.usefixtures("charts_as_numbers")

SHOWING = [
    name
    for name, route in ROUTES.items()
    if route.kind != "button" and route.who != ADMINISTRATORS and not name.startswith(("accounts:", "admin:"))
]


def searches(world):
    """Those that would pick out the reader's cases by what their report, or a colleague, says."""
    dataset = world.study.dataset
    by_label = (f"finding=cardiomegaly&label=present&label_set={one.pk}" for one in dataset.label_sets.all())
    return [f"/datasets/{dataset.pk}/studies/?{query}" for query in ("q=effusion", *by_label)]


def pages_for(client, addresses):
    responses = {address: client.get(address) for address in addresses}
    return {address: (got.status_code, content_of(got)) for address, got in responses.items()} | launch_pages(
        client, "ward"
    )


def telling(pages):
    """A search's own page repeats the word, whether or not it found it."""
    return [address for address, (_, content) in pages.items() if SECRET not in address and SECRET.encode() in content]


@pytest.mark.system
def test_no_route_tells_a_blinded_reader_anything_about_their_cases(command):
    world = make_world(command)
    administrator, reader = signed_in(world.people["administrator"]), signed_in(world.reader)
    values = parameters(world)
    several = {"tab": TABS, "model_id": ReportModel.objects.values_list("pk", flat=True)}
    starts = [address for name in SHOWING for address in addresses_of(name, values, several)]
    unblinded = crawl(administrator, [*starts, *searches(world)], SECRET)

    before = pages_for(reader, unblinded)
    change_what_is_hidden(world)
    after = pages_for(reader, unblinded)

    assert telling(before) == []
    # No count, rate, filter, search or export may depend on what is hidden either.
    assert [address for address in before if before[address] != after[address]] == []

    # The test has teeth: without blinding both checks fail.
    assert len({resolve(address.partition("?")[0]).route for address in telling(unblinded)}) >= 10
    omissions = f"/datasets/{world.study.dataset_id}/omissions.csv"
    assert content_of(administrator.get(omissions)) != unblinded[omissions][1]
