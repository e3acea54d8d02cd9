import pytest
import requests

from accounts.models import Entry, User
from tests.accounts.oidc_provider import CLIENT_ID, CLIENT_SECRET, new_key, oidc_provider
from tests.factories import make_user
from tests.servers import free_port


@pytest.fixture(autouse=True)
def provider(db, settings):
    with oidc_provider() as server:
        settings.OIDC_ISSUER, settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET = (
            server.url,
            CLIENT_ID,
            CLIENT_SECRET,
        )
        yield server


def callback_for(client, way_back="/jobs/"):
    """Where the provider sends the browser, once somebody has signed in there."""
    at_the_provider = client.get("/accounts/oidc/", {"next": way_back}).url
    assert "prompt=login" in at_the_provider
    return requests.get(at_the_provider, allow_redirects=False).headers["Location"]


def test_a_newcomer_gets_an_account_without_roles_and_never_a_namesakes(client):
    make_user("ada", email="ada@example.org", is_superuser=True)
    assert "/accounts/oidc/" in client.get("/accounts/sign-in/").text

    assert client.get(callback_for(client)).url == "/jobs/"

    newcomer = User.objects.get(username="ada-2", last_name="Byron")
    assert not newcomer.has_usable_password() and client.get("/jobs/").status_code == 403
    assert Entry.objects.get(action="entered").what == "Through OpenID Connect"

    User.objects.filter(pk=newcomer.pk).update(is_researcher=True)
    client.logout()
    assert client.get(callback_for(client, "https://elsewhere.example/")).url == "/"
    assert client.get("/jobs/").status_code == 200 and User.objects.count() == 2

    User.objects.filter(pk=newcomer.pk).update(is_active=False)
    assert "account is closed" in client.get(callback_for(client)).text


def test_a_token_that_is_old_forged_or_not_for_this_request_signs_nobody_in(client, provider):
    for provider.claims in ({"exp": 1}, {"aud": "another"}, {"iss": "https://elsewhere.example"}, {"nonce": "other"}):
        assert client.get(callback_for(client)).status_code == 403
    provider.claims = {}
    assert client.get(callback_for(type(client)())).status_code == 403
    assert client.get("/accounts/oidc/callback/?error=access_denied").status_code == 403
    provider.key = new_key()
    assert client.get(callback_for(client)).status_code == 403
    assert not User.objects.exists()


def test_a_provider_that_is_down_is_named_and_its_secret_is_not(client, settings):
    settings.OIDC_ISSUER = f"http://127.0.0.1:{free_port()}"
    response = client.get("/accounts/oidc/")
    assert response.status_code == 502 and "cannot be reached" in response.text and CLIENT_SECRET not in response.text


def test_a_provider_that_sends_the_whole_name_alone_still_names_the_signer(client, provider):
    provider.claims = {"given_name": None, "family_name": None}
    client.get(callback_for(client))
    client.logout()
    provider.claims |= {"name": "Ada Byron"}
    client.get(callback_for(client))
    assert User.objects.get().get_full_name() == "Ada Byron"
