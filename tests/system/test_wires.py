"""The real listener, with dcmtk and hl7apy as the hospital."""

import socket
import ssl
import struct
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress

import psutil
import pydicom
import pytest
from django.utils import timezone

from reporting.exchange.outbox import set_send_on_signing
from reporting.models import Delivery, Review
from reporting.review.editing import ReportEdit
from reporting.review.signing import add_addendum, sign
from studies.listening.inbox import Inbox
from studies.models import Dataset, Image, RefusedMessage, ReportVersion
from tests import servers
from tests.factories import make_user
from tests.hospital import run_jobs, xray
from tests.reporting.test_live_overread import raised, scored
from tests.studies.listening.wires import STORESCP, STORESCU, answer_to, message, order, result, ris
from webapp.routines import send_due_reports

pytestmark = [pytest.mark.system, pytest.mark.django_db(transaction=True)]


@pytest.fixture
def listener(subprocess_environment):
    dicom, hl7 = servers.free_port(), servers.free_port()

    @contextmanager
    def start(*options, **variables):
        command = [sys.executable, "-m", "webapp", "listen", "--dataset=clinic", "--clinical", "--quiet-seconds=0.5"]
        command += [f"--dicom-port={dicom}", f"--hl7-port={hl7}", *options]
        with servers.process(command, env=subprocess_environment | variables) as running:
            servers.wait_until(lambda: servers.is_listening(hl7))
            yield running

    start.dicom, start.hl7 = dicom, hl7
    return start


@pytest.fixture
def store(listener, tmp_path):
    def send(*objects, options=("-aec", "OVERREAD")):
        paths = [tmp_path / f"{each.SOPInstanceUID}.dcm" for each in objects]
        for each, path in zip(objects, paths, strict=True):
            each.save_as(path, enforce_file_format=True)
        return subprocess.run([STORESCU, *options, "127.0.0.1", str(listener.dicom), *paths]).returncode == 0

    return send


def until_ingested():
    servers.wait_until(lambda: not Inbox(Dataset.objects.get().pk).ready(0))


def test_an_order_and_its_images_become_a_draft_whose_report_arrives_at_both(
    listener, store, tiny_model, command, settings, tmp_path
):
    with listener():
        assert answer_to(listener.hl7, order(charset="8859/1"), "latin-1") == ("AA", "")
        assert store(xray(1), xray(1, "LL"), xray(2))
        until_ingested()
        command("activate", tiny_model, "--dataset", "clinic", "--reason", "A test.")
        run_jobs()
        review = Review.objects.get(study__identity__accession="ACC0001")
        assert (
            review.draft
            and review.urgent
            and (review.study.clinical_notes, review.study.images.count()) == ("Toux & fièvre", 2)
        )

        scored(review.dataset, 2, cardiomegaly=2)
        assert answer_to(listener.hl7, result("The lungs are clear.", study=2))[0] == "AA"
        until_ingested()
        assert raised() == {("2", "cardiomegaly"): "waiting"}

    pacs_port, ris_port, folder = servers.free_port(), servers.free_port(), tmp_path / "pacs"
    folder.mkdir()
    settings.PACS_STORE_ADDRESS, settings.RIS_ADDRESS = (
        f"dicom://PACS@127.0.0.1:{pacs_port}",
        f"mllp://127.0.0.1:{ris_port}",
    )
    set_send_on_signing(review.dataset, True)
    signer, words = make_user("jn", is_clinician=True, last_name="Núñez"), "Épanchement | 3^2 cm & ~5 \\ mm."
    add_addendum(sign(review, signer, ReportEdit(words, "Effusion.", review.version)), signer, "À gauche.")

    def unsent_after_a_turn():
        Delivery.objects.filter(stored=None).update(next_try=timezone.now())
        send_due_reports()
        run_jobs()
        return sorted(Delivery.objects.filter(stored=None).values_list("destination", flat=True))

    assert unsent_after_a_turn() == ["pacs", "pacs", "ris", "ris"]
    with servers.process([STORESCP, "--unique-filenames", "-od", folder, pacs_port]):
        servers.wait_until(lambda: servers.is_listening(pacs_port))
        with ris(ris_port, "AE"):
            assert unsent_after_a_turn() == ["ris", "ris"]
        with ris(ris_port) as results:
            assert unsent_after_a_turn() == unsent_after_a_turn() == []

    assert [(each.obr.obr_25.value, each.obr.obr_3.value, each.pid.pid_5.value) for each in results] == [
        (status, "ACC0001", "Müller^Zoë") for status in "FC"
    ]
    lines = [each.obx_5.value for each in results[1].obx if each.obx_5]
    assert {"Épanchement \\F\\ 3\\S\\2 cm \\T\\ \\R\\5 \\E\\ mm.", "À gauche."} < set(lines)
    stored = [pydicom.dcmread(path) for path in folder.iterdir()]
    assert [(each.PatientName, words in [part.value for part in each.iterall()]) for each in stored] == [
        ("Müller^Zoë", True)
    ] * 2


def test_killed_at_any_point_it_loses_nothing_that_it_acknowledged_and_doubles_nothing(listener, store):
    images, reports, tried = set(), set(), iter(range(1, 1000))

    def send(number):
        with suppress(OSError):
            images.update([number] * store(xray(number)))
            reports.update([number] * (answer_to(listener.hl7, result("Clear.", study=number)) == ("AA", "")))

    for seconds in (0.3, 1.1, 2.3, 4.1):
        with listener() as running:
            threading.Timer(seconds, running.kill).start()
            while running.poll() is None:
                send(next(tried))
                time.sleep(0.1)
    with listener():
        until_ingested()
        assert len(images) > 5
        for model, acknowledged in ((Image, images), (ReportVersion, reports & images)):
            numbers = [int(each[3:]) for each in model.objects.values_list("study__identity__accession", flat=True)]
            assert acknowledged <= set(numbers) and len(numbers) == len(set(numbers))


def test_what_is_malformed_oversized_or_unlisted_is_refused_listed_and_costs_no_memory(
    listener, store, researcher_client
):
    with listener("--senders", "STORESCU@127.0.0.1", "RIS@127.0.0.0/8") as running:
        assert store(xray(1))
        until_ingested()
        before = psutil.Process(running.pid).memory_info().rss
        assert not store(xray(2), options=("-aec", "OVERREAD", "-aet", "OTHER")) and not store(xray(2), options=())
        for sent, cause in {
            "Hello": "no HL7",
            order(sender="LAB"): "not among those",
            message("SIU^S12"): "Only orders",
            message("ORU^R01"): "no OBR",
            order().replace("MRN0001", ""): "lacks a patient id",
            result("x" * 200_000): "100,000",
            order() + "|" * 1_000_000: "parts",
        }.items():
            code, reason = answer_to(listener.hl7, sent)
            assert code == "AR" and cause in reason
        assert "not framed" in answer_to(listener.hl7, "GET / HTTP/1.1", framed=False)[1]
        for port, start in ((listener.hl7, b"\x0b"), (listener.dicom, struct.pack(">BBI", 1, 0, 2**31))):
            with socket.create_connection(("127.0.0.1", port), 60) as link, pytest.raises(ConnectionError):
                for piece in (start, *[bytes(2**20)] * 500):
                    link.sendall(piece)
        assert psutil.Process(running.pid).memory_info().rss - before < 60 * 2**20
        assert store(xray(3))
        until_ingested()
    page = researcher_client.get(f"/datasets/{Dataset.objects.get().pk}/imports/").text
    assert RefusedMessage.objects.count() == 12 and "past the limit of 4 MB" in page and Image.objects.count() == 2


def test_with_a_certificate_both_ports_speak_tls_alone(listener, store, tmp_path):
    pem = tmp_path / "own.pem"
    made = ["-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    subprocess.run(["openssl", "req", "-x509", *made, "-keyout", pem, "-out", pem], check=True, capture_output=True)
    with listener(OVERREAD_LISTEN_CERTIFICATE=str(pem)):
        assert answer_to(listener.hl7, order(), tls=ssl.create_default_context(cafile=pem))[0] == "AA"
        assert store(xray(1), options=("-aec", "OVERREAD", "+tla", "+cf", pem))
        assert not store(xray(2))
