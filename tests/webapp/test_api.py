"""What is particular to the API. Its roles, grants and blinding are in the walks over all routes."""

import json
import re
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.wsgi import get_wsgi_application
from django.test import Client
from django.utils import timezone
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from accounts.models import Entry, Token, User
from jobs.models import Job
from tests.factories import make_dataset, make_label_set, make_study
from tests.hospital import run_jobs
from tests.world import make_world, parameters


def bearing(token):
    return Client(headers={"Authorization": f"Bearer {token}"}, enforce_csrf_checks=True)


@pytest.fixture
def api(researcher, command):
    return bearing(command("token", researcher.username)["token"])


def test_a_token_is_shown_once_stored_hashed_and_ends_with_its_time_its_revocation_or_its_account(
    researcher_client, researcher
):
    def new():
        page = researcher_client.post("/accounts/tokens/", {"name": "Notebook", "days": 1}).text
        secret = re.search(r"<code>(.*?)</code>", page)[1]
        assert secret not in str(Token.objects.values()) + str(Entry.objects.values())
        assert bearing(secret).get("/api/v1/datasets").status_code == 200
        return bearing(secret), Token.objects.latest("pk")

    assert researcher_client.get("/api/v1/datasets").status_code == 401
    (expired, first), (revoked, second), (closed, _) = new(), new(), new()
    assert closed.get("/jobs/").status_code == 302
    Token.objects.filter(pk=first.pk).update(expires=timezone.now() - timedelta(seconds=1))
    researcher_client.post("/accounts/tokens/", {"revoke": second.pk})
    assert [each.get("/api/v1/datasets").status_code for each in (expired, revoked, closed)] == [401, 401, 200]
    User.objects.filter(pk=researcher.pk).update(is_active=False)
    assert closed.get("/api/v1/datasets").status_code == 401


def test_pages_follow_each_other_and_every_call_is_logged(api):
    dataset = make_dataset()
    keys, seen, after = [make_study(dataset, image=False).key for _ in range(4)], [], 0
    while after is not None:
        page = api.get(address := f"/api/v1/datasets/{dataset.pk}/studies", {"limit": 2, "after": after}).json()
        seen, after = seen + [each["study"] for each in page["items"]], page["next"]
    assert seen == keys and Entry.objects.filter(what=address, dataset="ward", action="viewed").count() == 2


def test_a_launch_has_the_forms_defaults_and_checks_and_can_be_followed_and_cancelled(api, tiny_model, workers):
    def launch(**options):
        return api.post("/api/v1/requests/train", {"dataset": "ward", "method": "sft"} | options, "application/json")

    make_label_set(dataset := make_dataset(), "mine", "report", {make_study(dataset, "Clear."): {}})
    assert (
        "has no option 'step'" in launch(step=1).json()["detail"] and "at least 2" in launch(batch=1).json()["detail"]
    )

    job = launch(steps=1, label_set="mine", cleaned=False).json()["job"]

    stored = Job.objects.get().arguments
    assert (
        stored["uses_readings"]
        and stored["label_set_id"]
        and (stored["settings"]["steps"], stored["settings"]["cleaned"]) == (1, False)
    )
    assert api.get(f"/api/v1/jobs/{job['id']}").json()["state"] == "queued"
    assert api.post(f"/api/v1/jobs/{job['id']}/cancel").json()["state"] == "cancelled"
    assert Entry.objects.filter(what="/api/v1/requests/train", action="changed", dataset="ward").exists()


def test_labels_are_uploaded_and_read_back(api):
    table, options = (
        SimpleUploadedFile("mine.csv", b"study,cardiomegaly\n1,0.9\n2,0.2\n"),
        {"dataset": "new", "source": "model"},
    )
    api.post("/api/v1/requests/import-labels/upload", {"options": json.dumps(options), "files": [table]})
    run_jobs()
    (dataset,) = api.get("/api/v1/datasets").json()["items"]
    (label_set,) = api.get(f"/api/v1/datasets/{dataset['id']}/label-sets").json()["items"]
    rows = api.get(f"/api/v1/label-sets/{label_set['id']}/labels").json()["items"]
    assert [row["scores"] for row in rows] == [{"cardiomegaly": 0.9}, {"cardiomegaly": 0.2}]


@pytest.mark.system
def test_its_page_loads_from_this_host_alone(transactional_db, sign_in, researcher):
    page, asked = sign_in(researcher), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto("/api/v1/docs")
    page.get_by_text("/api/v1/datasets/{dataset_id}/studies").wait_for()
    assert all(url.startswith((page.url.removesuffix("api/v1/docs"), "data:")) for url in asked)


@pytest.mark.system
def test_schemathesis_finds_no_server_error(transactional_db, command):
    import schemathesis

    world = make_world(command)
    known, token = parameters(world), command("token", world.people["researcher"].username)["token"]
    headers, statuses = {"Authorization": f"Bearer {token}"}, set()
    schema = schemathesis.openapi.from_wsgi("/api/v1/openapi.json", get_wsgi_application(), headers=headers)
    forms = {
        each["slug"]: [one["name"] for one in each["options"]] for each in bearing(token).get("/api/v1/requests").json()
    }
    steady = settings(
        max_examples=25, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )

    for operation in (each.ok() for each in schema.get_all_operations()):

        @steady
        @given(
            operation.as_strategy() | operation.as_strategy(generation_mode=schemathesis.GenerationMode.NEGATIVE),
            st.data(),
        )
        def probe(case, data):
            if data.draw(st.booleans()):  # Random ids and names would nearly all end in a 404.
                slug = data.draw(st.sampled_from(sorted(forms.keys() - {"download-openi"})))
                case.path_parameters = {name: (known | {"slug": slug})[name] for name in case.path_parameters or {}}
                if case.path.endswith("{slug}") and isinstance(case.body, dict):
                    names = data.draw(st.permutations(forms[slug]))
                    case.body = {"dataset": "ward"} | dict(zip(names, case.body.values(), strict=False))
            statuses.add(status := case.call(headers=headers).status_code)
            assert status < 500

        probe()
    assert statuses >= {200, 404, 422}
