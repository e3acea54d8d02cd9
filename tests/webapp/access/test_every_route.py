"""Every route, tried by a stranger, by each role, and by a member of another dataset."""

import re
from contextlib import contextmanager
from copy import deepcopy

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext

from accounts.models import Entry
from inference.registry import bare_model
from studies.grants import grant
from tests.annotation.blinding.crawling import content_of, launch_pages
from tests.factories import make_dataset, make_study, make_user
from tests.routes import ADMINISTRATORS, ROUTES, address_of, arguments_of, served
from tests.world import PATIENT, launch_slugs, make_people, make_world, parameters, signed_in
from webapp.request_log import READING_POSTS

pytestmark = pytest.mark.usefixtures("charts_as_numbers")

WRITE = re.compile(r'(INSERT (OR IGNORE )?INTO|UPDATE|DELETE FROM) "(?!accounts_entry|django_session)')
EMPTY_FORM = (400, 409, 422)
LOGGED_AS = {"page": "viewed", "part": "viewed", "export": "exported", "button": "changed"}


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def attempt(client, method, address, data=None):
    """The response, whether it wrote anything, and the entries that it added to the log."""
    with undone():
        logged_before = list(Entry.objects.values_list("pk", flat=True))
        with CaptureQueriesContext(connection) as queries:
            response = getattr(client, method)(address, data)
        wrote = any(WRITE.match(query["sql"]) for query in queries)
        entries = list(Entry.objects.exclude(pk__in=logged_before))
    return response, wrote, entries


def is_about_a_dataset(name, values):
    return ROUTES[name].who != ADMINISTRATORS and any(one.endswith("_id") for one in arguments_of(name, values))


def faults_of(name, person, client, values):
    route, address = ROUTES[name], address_of(name, values)
    method = "post" if route.kind == "button" else "get"
    response, wrote, entries = attempt(client, method, address)
    if person not in route.who:
        sent_to_sign_in = response.get("Location", "").startswith("/accounts/sign-in/") or response.status_code == 401
        if wrote or not (sent_to_sign_in if person == "stranger" else response.status_code in (403, 404)):
            yield f"{method} is not refused: {response.status_code}"
        return
    if person != "clinician" and PATIENT.encode() in content_of(response):
        yield "names a patient"
    expected = [route.status] if route.status else [200, 204, 302, *(EMPTY_FORM if method == "post" else ())]
    if response.status_code not in expected or ("?next=" in response.get("Location", "")):
        yield f"{method} gets {response.status_code}"
    elif is_about_a_dataset(name, values) and response.status_code < (400 if method == "post" else 300):
        logged = {entry.action for entry in entries if entry.dataset == "ward" and entry.username}
        if ("viewed" if name in READING_POSTS else LOGGED_AS[route.kind]) not in logged:
            yield f"is logged as {logged} under its dataset. Is its parameter in webapp.request_log.SUBJECTS?"


def all_that_is_shown(client):
    """Each route that names nothing, and each launch form with its choices and preview."""
    addresses = [
        address_of(name, {})
        for name, names in served()
        if not (names or ROUTES[name].query or ROUTES[name].kind == "button" or name == "accounts:session")
    ]
    pages = {address: content_of(client.get(address)) for address in addresses}
    return pages | launch_pages(client, "other")


def test_every_route_has_an_entry():
    assert not set(dict(served())) ^ set(ROUTES), "Add each new route to tests/routes.py, and remove the old"


@pytest.mark.system
def test_each_route_opens_to_its_roles_in_their_datasets_and_to_nobody_else(command):
    people, other = make_people(), make_dataset("other")
    make_study(other, "The lungs are clear.")
    outsider = make_user(
        "outsider", is_radiologist=True, is_researcher=True, is_clinician=True, has_every_dataset=False
    )
    grant(outsider, other)
    bare_model().save()  # Everybody's, from when it is first named.
    member = signed_in(outsider)
    with undone():
        shown_before = all_that_is_shown(member)

    values = parameters(make_world(command, people))

    roles = ("no role", "radiologist", "researcher", "clinician")
    clients = {"stranger": Client()} | {person: signed_in(people[person]) for person in (*roles, "administrator")}
    faults = []
    for name, route in ROUTES.items():
        for person in ("stranger", *roles, *route.who & ADMINISTRATORS):
            cookies = deepcopy(clients[person].cookies)
            faults += [f"{name}, {person}: {fault}" for fault in faults_of(name, person, clients[person], values)]
            clients[person].cookies = cookies  # One of the routes signs out.
    assert not faults, "\n".join(faults)
    study_page = address_of("inference:study", values)
    assert [PATIENT in clients[person].get(study_page).text for person in ("clinician", "administrator")] == [
        True,
        False,
    ]

    # To a member of another dataset, this one does not exist.
    with undone():
        shown_after = all_that_is_shown(member)
    assert [address for address in shown_before if shown_before[address] != shown_after[address]] == []
    for name in ROUTES:
        if is_about_a_dataset(name, values):
            for method in ("post",) if ROUTES[name].kind == "button" else ("get", "post"):
                response, wrote, _ = attempt(member, method, address_of(name, values))
                assert response.status_code in (404, *[405] * (method == "post")) and not wrote, name
    assert not member.get(address_of("runs:overlay", values)).context["runs"]


def test_no_form_launches_or_previews_on_a_dataset_that_was_not_given(db, settings, tmp_path):
    make_dataset()
    settings.IMPORT_ROOTS = [tmp_path]
    member = signed_in(make_user("outsider", is_researcher=True, has_every_dataset=False))

    def filled():
        table = SimpleUploadedFile("labels.csv", b"study,cardiomegaly\ns1,1\n")
        return {"dataset": "ward", "path": tmp_path, "tables": table, "source": "image"}

    def is_refused(response):
        return "no access to the dataset" in response.text or "Select a valid choice. That choice" in response.text

    for slug in launch_slugs():
        response, wrote, _ = attempt(member, "post", f"/admin/launch/{slug}/", filled())
        form = response.context["form"]
        assert not wrote, slug
        if "dataset" in form.fields:
            assert is_refused(response), slug
            assert not form.page.preview or is_refused(member.post(f"/admin/launch/{slug}/preview/", filled())), slug
