"""Receiving C-STORE. An object goes from the wire to the disk, and is never held in memory."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydicom import uid
from pynetdicom import AE, ALL_TRANSFER_SYNTAXES, _config, evt

from clients.dicomweb import MOST_BYTES
from clients.dimse import TITLE
from errors import UserError
from studies.images.dicom_files import read_header
from studies.importing.dicom import headers
from studies.importing.dicom.radiographs import RADIOGRAPH_CLASSES
from studies.listening.inbox import Inbox
from studies.listening.senders import UNLISTED, Senders
from studies.pacs.pulling import MANUFACTURER

LARGEST_PDU = 2**20
MOST_ASSOCIATIONS = 32
STORED, OUT_OF_RESOURCES, CANNOT_UNDERSTAND = 0x0000, 0xA700, 0xC000
CLASSES = (
    "1.2.840.10008.1.1",  # C-ECHO
    *RADIOGRAPH_CLASSES,
    uid.SecondaryCaptureImageStorage,
    uid.BasicTextSRStorage,
    uid.EnhancedSRStorage,
    uid.ComprehensiveSRStorage,
    uid.XRayRadiationDoseSRStorage,  # Of no use, but a device sends it with its images, and would keep trying.
)
# A deflated object may unpack to any size.
SYNTAXES = [each for each in ALL_TRANSFER_SYNTAXES if "Deflate" not in uid.UID(each).name]


class StorageScp:
    def __init__(self, inbox: Inbox, senders: Senders) -> None:
        self.inbox, self.senders = inbox, senders

    @contextmanager
    def serving(self, address: tuple[str, int], tls: ssl.SSLContext | None) -> Iterator[None]:
        _config.STORE_RECV_CHUNKED_DATASET, _config.LOG_HANDLER_LEVEL = True, "none"
        entity = AE(TITLE)
        entity.maximum_pdu_size, entity.maximum_associations = LARGEST_PDU, MOST_ASSOCIATIONS
        for sop_class in CLASSES:
            entity.add_supported_context(sop_class, SYNTAXES)
        handlers: list[Any] = [
            (evt.EVT_CONN_OPEN, self._limit_reading),
            (evt.EVT_REQUESTED, self._check_sender),
            (evt.EVT_C_STORE, self._store),
        ]
        entity.start_server(address, block=False, ssl_context=tls, evt_handlers=handlers)
        try:
            yield
        finally:
            entity.shutdown()

    def _limit_reading(self, event: Any) -> None:
        """pynetdicom reads as much as a PDU says that it has, and gathers any number of PDUs."""
        link, dimse = event.assoc.dul.socket, event.assoc.dimse
        receive = link.recv

        def within_limits(count: int) -> bytearray:
            message = dimse.message
            in_memory = sum(part.tell() for part in (message.encoded_command_set, message.data_set)) if message else 0
            file = message and message._data_set_file
            if max(count, in_memory) > LARGEST_PDU or (file and file.tell() > MOST_BYTES):
                self._refuse(event, f"It is no DICOM, or past the limit of {MOST_BYTES >> 20} MB an object.")
                raise OSError
            return receive(count)

        link.recv = within_limits

    def _check_sender(self, event: Any) -> None:
        asked = event.assoc.requestor.primitive
        if not self.senders.allow(event.assoc.requestor.address, asked.calling_ae_title.strip()):
            self._refuse(event, f"{UNLISTED} Its title is {asked.calling_ae_title!r}.")
            event.assoc.acse.send_reject(0x01, 0x01, 0x03)
        elif asked.called_ae_title.strip() != TITLE:
            self._refuse(event, f"It called {asked.called_ae_title!r}, and not {TITLE}.")
            event.assoc.acse.send_reject(0x01, 0x01, 0x07)
        else:
            return
        event.assoc.kill()

    def _store(self, event: Any) -> int:
        try:
            header = read_header(path := Path(event.dataset_path))
            if not (study_uid := headers.text_of(header, "StudyInstanceUID")):
                raise UserError("It has no study UID.")
            # Overread's own report, passed on by the PACS, would count as an independent one.
            if headers.text_of(header, "Manufacturer") != MANUFACTURER:
                self.inbox.keep_object(study_uid, path)
        except OSError as error:
            self._refuse(event, f"It could not be written to the disk ({error.strerror}).")
            return OUT_OF_RESOURCES
        except UserError as error:
            self._refuse(event, str(error))
            return CANNOT_UNDERSTAND
        return STORED

    def _refuse(self, event: Any, reason: str) -> None:
        self.senders.refused("DICOM", event.assoc.requestor.address, reason)
