"""Outside endpoints and their secrets belong to the operator."""

import re

import pytest
from django.conf import settings as all_settings
from django.core.management import CommandError

from jobs.models import Job
from tests.chat_server import chat_server
from tests.factories import make_dataset, make_study, make_user
from tests.routes import ROUTES, address_of, served
from tests.world import launch_slugs, signed_in

SECRET = "hunter2-of-the-operator"


@pytest.fixture
def administrator(db):
    return signed_in(make_user("root", is_superuser=True))


def test_no_form_takes_an_address_and_no_page_shows_a_secret(administrator, settings):
    secrets = [name for name in dir(all_settings) if re.search("_(KEY|SECRET|TOKEN|PASSWORD)$", name)]
    for name in set(secrets) - {"SECRET_KEY"}:
        setattr(settings, name, SECRET)
    for name in ("LLM_URL", "VLLM_URL", "PACS_URL", "OPENI_URL"):
        setattr(settings, name, f"http://operator:{SECRET}@127.0.0.1:9/v1")
    settings.OIDC_ISSUER = "http://127.0.0.1:9"
    make_study(make_dataset(), "Clear.")
    plain = [name for name, names in served() if not (names or ROUTES[name].query) and ROUTES[name].kind == "page"]

    forms = [administrator.get(f"/admin/launch/{slug}/") for slug in launch_slugs()]
    pages = [administrator.get(address_of(name, {})) for name in plain]

    assert {"LLM_KEY", "OIDC_CLIENT_SECRET", "PSEUDONYM_KEY"} <= set(secrets)
    assert [page.request["PATH_INFO"] for page in (*forms, *pages) if SECRET in page.text] == []
    fields = {name for page in forms for name in page.context["form"].fields}
    assert [name for name in fields if re.search("url|host|endpoint|server|api_key|password", name)] == []


def test_an_endpoint_that_repeats_its_key_does_not_get_it_into_a_job(administrator, command, settings):
    make_study(make_dataset(), "Clear.", image=False)
    with chat_server(lambda request: (400, f'{{"error": {{"message": "Bad key {SECRET}"}}}}')) as server:
        settings.LLM_URL, settings.LLM_KEY = server.url, SECRET
        with pytest.raises(CommandError, match="Bad key") as refusal:
            command("label", "--dataset", "ward", "--labeler", "llm")
    assert SECRET not in str(refusal.value) + administrator.get(Job.objects.get().get_absolute_url()).text
