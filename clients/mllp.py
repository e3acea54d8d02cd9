"""HL7 v2 on the wire: frames, acknowledgements, and sending one message."""

import socket
import ssl
from collections.abc import Iterator
from urllib.parse import urlsplit

import hl7

from clients.dicomweb import Refusal
from errors import EndpointError, UserError

START, END = b"\x0b", b"\x1c\r"
LARGEST_MESSAGE = 4 * 2**20
_ESCAPES = str.maketrans({"\\": "\\E\\", "|": "\\F\\", "^": "\\S\\", "~": "\\R\\", "&": "\\T\\"})


def escaped(text: str) -> str:
    """As one value, on one line. The library's own escaping would turn accents into hexadecimal."""
    return "".join(letter if letter.isprintable() else " " for letter in text).translate(_ESCAPES)


def frames(link: socket.socket) -> Iterator[bytes]:
    pending = bytearray()
    while chunk := link.recv(2**16):
        searched = max(0, len(pending) - 1)
        pending += chunk
        while pending := pending.lstrip(b"\r\n") if pending[:1] != START else pending:
            if not pending.startswith(START):
                raise UserError("It is not framed as MLLP.")
            if (end := pending.find(END, searched)) < 0:
                break
            yield bytes(pending[1:end])
            pending, searched = pending[end + len(END) :], 0
        if len(pending) > LARGEST_MESSAGE:
            raise UserError(f"It is past the limit of {LARGEST_MESSAGE >> 20} MB a message.")


def send(url: str, message: str, timeout: float) -> None:
    """To `mllp://HOST:PORT`, or with `mllps` over TLS. It returns once that very message is accepted."""
    address, sent = urlsplit(url), hl7.parse(message)
    ris = f"The RIS at {address.netloc}"
    try:
        with socket.create_connection((address.hostname, address.port or 2575), timeout) as plain:
            secure = address.scheme == "mllps"
            with (
                ssl.create_default_context().wrap_socket(plain, server_hostname=address.hostname)
                if secure
                else plain as link
            ):
                link.sendall(START + message.encode() + END)
                answer = hl7.parse(next(frames(link)).decode(errors="replace"))
        code, answered = answer["MSA.F1"], answer["MSA.F2"]
    except (OSError, StopIteration):
        raise EndpointError(f"{ris} cannot be reached, or broke off. Try again when it is back.") from None
    except (UserError, hl7.ParseException, LookupError):
        raise EndpointError(f"{ris} did not answer in HL7. Check OVERREAD_RIS_ADDRESS.") from None
    if code not in ("AA", "CA") or answered != sent["MSH.F10"]:
        raise Refusal(f"{ris} did not accept the report ({escaped(code[:2])}). Its own log says why.")
