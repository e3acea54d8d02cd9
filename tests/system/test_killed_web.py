"""The web server is killed while answers, edits and signatures are on their way into the database."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
from django.db import connection, transaction

from annotation.campaigns.models import Reading
from reporting.review.enlisting import enlist
from reporting.review.models import Review, SignedReport
from tests import servers
from tests.annotation.readers import BIG_HEART, assignment_of, open_study, ward
from tests.factories import PASSWORD, make_study, make_user
from tests.system.visitor import Visitor


@contextmanager
def writes_held_up(review):
    """Readings, signatures and edits of this review get as far as the database, and wait there."""
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(f"LOCK TABLE {Reading._meta.db_table}, {SignedReport._meta.db_table} IN SHARE MODE")
        Review.objects.select_for_update().get(pk=review.pk)

        def waiting():
            cursor.execute("SELECT count(*) FROM pg_locks WHERE NOT granted")
            return cursor.fetchone()[0]

        yield waiting


def test_what_was_acknowledged_is_kept_and_what_was_not_is_stored_once_when_sent_again(postgres, start):
    dataset, doctor = ward(size=2), make_user("doctor", is_radiologist=True, is_clinician=True)
    campaign = open_study(dataset, [doctor])
    answered, being_answered = (assignment_of(doctor, campaign, key) for key in ("s1", "s2"))
    signed, being_edited, being_signed = (enlist(make_study(dataset)) for _ in range(3))
    port = servers.free_port()

    def start_web():
        servers.wait_until(lambda: not servers.is_listening(port))  # A killed server's socket lingers for a moment.
        web = start("web", "--bind", f"127.0.0.1:{port}", start_new_session=True)
        servers.wait_until(lambda: servers.is_listening(port))
        return web

    def answer(assignment):
        fields = BIG_HEART | {"changed": list(BIG_HEART), "submit": "on"}
        return page.submit(f"/reading/cases/{assignment.pk}/save/", **fields)

    def send(action, review, findings, version):
        fields = {
            "findings": findings,
            "base": 0,
            "version": version,
            "tab": "tab",
            "seconds": version,
            "signer": doctor.pk,
        }
        return page.submit(f"/reviews/{review.pk}/{action}/", **fields)

    def stored():
        return {
            "readings": sorted(Reading.objects.values_list("assignment", "answers__cardiomegaly")),
            "texts": list(Review.objects.order_by("pk").values_list("findings", flat=True)),
            "signed": list(SignedReport.objects.order_by("pk").values_list("findings", flat=True)),
        }

    interrupted = [
        lambda: answer(being_answered),
        lambda: send("save", being_edited, "Edited twice.", 2),
        lambda: send("sign", being_signed, "Edited, then signed.", 2),
    ]
    web = start_web()
    with Visitor(f"http://127.0.0.1:{port}") as page, ThreadPoolExecutor() as requests:
        try:
            page.sign_in("doctor", PASSWORD)
            answer(answered).raise_for_status()
            send("sign", signed, "Signed.", 1).raise_for_status()
            send("save", being_edited, "Edited once.", 1).raise_for_status()
            send("save", being_signed, "Edited.", 1).raise_for_status()
            with writes_held_up(being_edited) as waiting:
                under_way = [requests.submit(request) for request in interrupted]
                servers.wait_until(lambda: waiting() == len(interrupted))
                os.killpg(web.pid, signal.SIGKILL)
                assert all(isinstance(request.exception(), httpx.TransportError) for request in under_way)
            assert stored() == {
                "readings": [(answered.pk, "probably_present")],
                "texts": ["Signed.", "Edited once.", "Edited."],
                "signed": ["Signed."],
            }

            # The pages repeat a request until it is answered, and nobody has to sign in again.
            web = start_web()
            for request in interrupted * 2:
                assert "problem" not in request().raise_for_status().json()
        finally:
            web.terminate()
            web.wait(60)
    assert stored() == {
        "readings": sorted((assignment.pk, "probably_present") for assignment in (answered, being_answered)),
        "texts": ["Signed.", "Edited twice.", "Edited, then signed."],
        "signed": ["Signed.", "Edited, then signed."],
    }
