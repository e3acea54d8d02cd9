"""Receiving HL7 over MLLP. AA means that the message is on the disk."""

import socket
import ssl
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from typing import Any

from django.utils import timezone

from clients.dimse import TITLE
from clients.mllp import END, START, escaped, frames
from errors import UserError
from studies.listening import messages
from studies.listening.inbox import Inbox
from studies.listening.senders import UNLISTED, Senders

MOST_CONNECTIONS = 32
MOST_DELIMITERS = 50_000
"""The parser makes an object of each part."""
IDLE_SECONDS = 3600


class MllpServer(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def __init__(self, address: tuple[str, int], tls: ssl.SSLContext | None, inbox: Inbox, senders: Senders) -> None:
        super().__init__(address, BaseRequestHandler)
        self.tls, self.inbox, self.senders = tls, inbox, senders
        self._places = threading.Semaphore(MOST_CONNECTIONS)

    @contextmanager
    def serving(self) -> Iterator[None]:
        with self:
            threading.Thread(target=self.serve_forever, daemon=True).start()
            try:
                yield
            finally:
                self.shutdown()

    def finish_request(self, request: Any, client_address: Any) -> None:
        if not self.senders.allow(address := client_address[0]):
            self.senders.refused("HL7", address, UNLISTED)
        elif self._places.acquire(blocking=False):
            request.settimeout(IDLE_SECONDS)
            with suppress(OSError), self.tls.wrap_socket(request, server_side=True) if self.tls else request as link:
                self._converse(link, address)
            self._places.release()

    def _converse(self, link: socket.socket, address: str) -> None:
        try:
            for frame in frames(link):
                link.sendall(self._answer(frame, address))
        except UserError as error:
            self.senders.refused("HL7", address, str(error))
            link.sendall(_acknowledgement(None, "AR", str(error)))

    def _answer(self, frame: bytes, address: str) -> bytes:
        header = None
        try:
            header = messages.parsed(frame[:2000].decode("latin-1").splitlines()[0] if frame else "")[0]
            if not self.senders.allow(address, title := messages.value(header, 3)):
                raise UserError(f"{UNLISTED} Its application is {title[:40]!r}.")
            if sum(map(frame.count, {*frame[3:8], *b"\r\n"})) > MOST_DELIMITERS:
                raise UserError(f"It has over {MOST_DELIMITERS:,} parts.")
            said = messages.read(messages.parsed(text := messages.text_of(frame)))
            if said.contributions or said.merges:
                self.inbox.keep_message(text)
            return _acknowledgement(header, "AA")
        except UserError as error:
            code, reason = "AR", str(error)
        except OSError as error:
            code, reason = "AE", f"It could not be written to the disk ({error.strerror})."
        except Exception as error:  # The parser fails in many ways, and its own words may quote the patient.
            code, reason = "AR", f"It could not be read ({type(error).__name__})."
        self.senders.refused("HL7", address, reason)
        return _acknowledgement(header, code, reason)


def _acknowledgement(header: Any, code: str, reason: str = "") -> bytes:
    def of(number: int, component: int = 1) -> str:
        return escaped(messages.value(header, number, component))

    route = f"{TITLE}|{of(6)}|{of(3)}|{of(4)}|{timezone.localtime():%Y%m%d%H%M%S%z}"
    msh = f"MSH|^~\\&|{route}||ACK^{of(9, 2)}^ACK|{uuid.uuid4().hex[:20]}|{of(11) or 'P'}|{of(12) or '2.5.1'}"
    return START + f"{msh}\rMSA|{code}|{of(10)}|{escaped(reason[:80])}\r".encode("latin-1", "replace") + END
