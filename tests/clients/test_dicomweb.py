import json
import threading
import traceback
from base64 import b64encode

import pytest

from clients import dicomweb
from clients.dicomweb import Pacs, Refusal
from errors import EndpointError
from tests.hospital import NAME, xray
from tests.pacs_server import TOKEN, multipart, pacs_server


@pytest.fixture
def client(pacs):
    pacs.objects += [xray(number) for number in range(1, 6)]
    return Pacs(pacs.url, lambda: TOKEN, retries=2)


def first_image(client):
    return client.retrieve("1.2.826.4.1", next(client.instances("1.2.826.4.1")))


def test_a_search_pages_on_past_the_servers_own_limit(client, pacs):
    found = list(client.studies({}))
    assert [study["AccessionNumber"] for study in found] == [f"ACC000{number}" for number in range(1, 6)]
    assert found[0]["PatientName"] == NAME
    assert pacs.credentials == {f"Bearer {TOKEN}"}


def test_a_server_that_ignores_the_offset_is_not_taken_to_have_no_more(client, pacs):
    page = json.dumps([{"0020000D": {"vr": "UI", "Value": [f"1.{number}"]}} for number in range(dicomweb.PAGE)])
    pacs.script = lambda request: (200, "application/dicom+json", page.encode())
    with pytest.raises(EndpointError, match="same page"):
        list(client.studies({}))


def test_busy_answers_and_a_message_that_breaks_off_are_retried(client, pacs):
    content_type, body = multipart(pacs.objects[0])
    trouble = [503, (200, content_type, body[:-200])]
    pacs.script = lambda request: trouble.pop() if trouble and "/series/" in request else None
    assert first_image(client).PixelData == pacs.objects[0].PixelData
    assert not trouble


@pytest.mark.parametrize(
    ("answer", "words", "requests"),
    [
        (401, "Check the token", 1),
        (404, "status 404", 1),
        (503, "busy or down", 3),
        ((200, "text/html", b"<h1>Sign in</h1>"), "not DICOMweb", 1),
        ((200, "application/json", b'[{"message": "hello"}]'), "not DICOMweb", 1),
    ],
)
def test_a_failed_search_names_its_cause_but_neither_token_nor_patient(client, pacs, answer, words, requests):
    pacs.script, search = lambda request: answer, {"PatientID": "MRN0001"}
    with pytest.raises(EndpointError, match=words) as caught:
        list(client.studies(search))
    assert len(pacs.requests) == requests
    told = "".join(traceback.format_exception(caught.value))
    assert TOKEN not in told
    assert "MRN0001" not in told


def test_a_silent_server_times_out(pacs):
    done = threading.Event()
    pacs.script = lambda request: done.wait() and None
    with pytest.raises(EndpointError, match="did not answer in time"):
        Pacs(pacs.url, timeout=0.05, retries=1).check()
    done.set()


def test_a_redirect_is_not_followed(client, pacs):
    with pacs_server() as elsewhere:
        pacs.script = lambda request: (307, "text/plain", b"", [("Location", f"{elsewhere.url}/studies")])
        with pytest.raises(EndpointError, match="redirects"):
            client.check()
    assert not elsewhere.requests


def test_an_object_that_is_too_large_or_another_is_refused(client, pacs, monkeypatch):
    pacs.script = lambda request: "/series/" in request and (200, *multipart(pacs.objects[1]))
    with pytest.raises(Refusal, match="another object"):
        first_image(client)
    monkeypatch.setattr(dicomweb, "MOST_BYTES", 1000)
    with pytest.raises(Refusal, match="past the limit"):
        first_image(client)


def test_a_password_in_the_address_is_sent_as_such_and_never_shown(pacs):
    pacs.script = lambda request: 403
    with pytest.raises(EndpointError) as caught:
        Pacs(pacs.url.replace("//", "//overread:s%40cret@")).check()
    assert pacs.credentials == {f"Basic {b64encode(b'overread:s@cret').decode()}"}
    assert "cret" not in str(caught.value)


def test_a_malformed_token_or_address_is_refused_without_being_repeated(pacs):
    for make in (lambda: Pacs(pacs.url, lambda: "sec\nret").check(), lambda: Pacs("user:sec@pacs/dicom-web")):
        with pytest.raises(EndpointError) as caught:
            make()
        assert "sec" not in str(caught.value)
    assert not pacs.requests


def test_storing_is_believed_only_when_the_server_confirms_it(client, pacs):
    pacs.script = lambda request: request.startswith("POST") and (200, "text/html", b"<h1>Sign in</h1>")
    with pytest.raises(Refusal, match="did not confirm"):
        client.store(xray(1, "LL"))


def test_a_name_is_found_on_a_service_without_wildcards():
    """Azure's takes a `*` literally, and with fuzzy matching takes the start of each word."""
    found = [{"0020000D": {"vr": "UI", "Value": ["1.2"]}}]
    with pacs_server() as server:
        server.script = lambda request: (
            (200, "application/dicom+json", json.dumps(found).encode())
            if "fuzzymatching=true" in request and "PatientName=Quill+Jo" in request.replace("%20", "+")
            else 204
        )
        assert list(Pacs(server.url).studies({"PatientName": "Quill^Jo*"})) == [{"StudyInstanceUID": "1.2"}]
