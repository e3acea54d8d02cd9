import logging
import shutil
import ssl
import tempfile
import time
from argparse import ArgumentParser
from contextlib import ExitStack
from typing import Any

from django.conf import settings
from django.db import close_old_connections
from filelock import FileLock, Timeout

from errors import UserError
from jobs.inline import run_inline
from jobs.processes import repeating, wait_for_stop
from studies.importing.runs import checked_dataset_name
from studies.listening.inbox import Inbox
from studies.listening.job_kinds import receive
from studies.listening.mllp_server import MllpServer
from studies.listening.senders import Senders
from studies.listening.storage_scp import StorageScp
from studies.models import Dataset
from usecases.commands import OverreadCommand, add_alive_file_argument

DICOM_PORT, HL7_PORT = 11112, 2575
SECONDS_AFTER_A_FAILURE = 10


class Command(OverreadCommand):
    help = "Receive images by C-STORE, and orders, reports and merges by HL7, until Ctrl-C."

    def add_arguments(self, parser: ArgumentParser) -> None:
        named = settings.LISTEN_DATASET
        parser.add_argument("--dataset", default=named, required=not named, help="made if it is not there")
        parser.add_argument("--clinical", action="store_true", help="keep names and numbers, for clinicians alone")
        parser.add_argument("--dicom-port", type=int, help=f"default: {DICOM_PORT}, unless only the other is given")
        parser.add_argument("--hl7-port", type=int, help=f"default: {HL7_PORT}, likewise")
        parser.add_argument("--bind", default=settings.LISTEN_ADDRESS, help="the address to listen on")
        parser.add_argument("--senders", nargs="+", default=settings.LISTEN_SENDERS, metavar="TITLE@ADDRESS")
        parser.add_argument("--quiet-seconds", type=float, default=5, help="after a study's last image")
        add_alive_file_argument(parser)

    def run(self, **options: Any) -> None:
        dataset, _ = Dataset.objects.get_or_create(name=checked_dataset_name(options["dataset"], options["clinical"]))
        if options["clinical"]:
            Dataset.objects.filter(pk=dataset.pk).update(clinical=True)
        inbox, senders, tls = Inbox(dataset.pk), Senders(dataset, options["senders"]), _tls()
        ports = options["dicom_port"], options["hl7_port"]
        dicom_port, hl7_port = ports if any(ports) else (DICOM_PORT, HL7_PORT)
        with ExitStack() as running:
            try:
                running.enter_context(FileLock(inbox.folder / ".lock", timeout=0))
                shutil.rmtree(inbox.arriving, ignore_errors=True)
                inbox.arriving.mkdir(mode=0o700)
                tempfile.tempdir = str(inbox.arriving)  # Where pynetdicom writes what it receives.
                if dicom_port:
                    running.enter_context(StorageScp(inbox, senders).serving((options["bind"], dicom_port), tls))
                if hl7_port:
                    running.enter_context(MllpServer((options["bind"], hl7_port), tls, inbox, senders).serving())
            except Timeout:
                raise UserError(f"Another listener feeds {dataset} already. Stop that one first.") from None
            except (OSError, OverflowError) as error:
                raise UserError(f"Cannot listen on {options['bind']} ({error}). Choose other ports.") from None
            if alive_file := options["alive_file"]:
                running.enter_context(repeating(10, alive_file.touch))
            self.stderr.write(
                f"Listening for {dataset}: DICOM on {dicom_port or 'no port'}, HL7 on {hl7_port or 'none'}."
            )
            # In a thread, so that a signal to stop lets the batch end.
            running.enter_context(repeating(0.5, lambda: _ingest(dataset, inbox, options["quiet_seconds"])))
            wait_for_stop()


def _ingest(dataset: Dataset, inbox: Inbox, quiet_seconds: float) -> None:
    inbox.remove_abandoned()
    if inbox.ready(quiet_seconds):
        close_old_connections()
        plan = receive.plan(f"Receive into {dataset}", dataset_id=dataset.pk, quiet_seconds=quiet_seconds)
        try:
            run_inline(plan, dataset_name=dataset.name)
        except UserError as error:
            logging.getLogger(__name__).warning("%s What has arrived waits, and is tried again.", error)
            time.sleep(SECONDS_AFTER_A_FAILURE)


def _tls() -> ssl.SSLContext | None:
    if not settings.LISTEN_CERTIFICATE:
        return None
    try:
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=settings.LISTEN_CLIENT_CA or None)
        context.load_cert_chain(settings.LISTEN_CERTIFICATE)
    except OSError as error:
        raise UserError(
            f"Cannot use OVERREAD_LISTEN_CERTIFICATE or _CLIENT_CA ({error.strerror}). Give PEM files, the first with "
            "its key in it."
        ) from None
    context.verify_mode = ssl.CERT_REQUIRED if settings.LISTEN_CLIENT_CA else ssl.CERT_NONE
    return context
