"""The hospital's side: messages made and read by hl7apy, and dcmtk's programs."""

import socket
import threading
from contextlib import contextmanager

from hl7apy.mllp import AbstractHandler, MLLPServer
from hl7apy.parser import parse_message

STORESCU, STORESCP = "/usr/bin/storescu", "/usr/bin/storescp"  # pynetdicom installs programs of the same names.


def message(kind, *segments, study=1, patient=None, name="Müller^Zoë", sender="RIS", charset="UNICODE UTF-8"):
    header = f"MSH|^~\\&|{sender}|WARD|OVERREAD||20260301091500||{kind}|id{study}|P|2.5||||||{charset}"
    person = f"PID|1||MRN{patient or study:04d}||{name}||19510203|F"
    # hl7apy does not know the escape for a new line.
    return (
        parse_message("\r".join([header, person, *segments]), find_groups=False)
        .to_er7()
        .replace("\\E\\.br\\E\\", "\\.br\\")
    )


def request(study, **fields):
    filled = {1: "1", 3: f"ACC{study:04d}", 4: "CXR^Chest"} | {int(key[1:]): text for key, text in fields.items()}
    return "OBR|" + "|".join(filled.get(number, "") for number in range(1, max(filled) + 1))


def order(study=1, reason="Toux \\T\\ fièvre", **more):
    return message("ORM^O01", "ORC|NW", request(study, f27="^^^^^S", f31=f"^{reason}"), study=study, **more)


def result(*lines, study=1, status="F", author="ada", **more):
    observations = (f"OBX|{number}|TX|&GDT||{line}||||||{status}" for number, line in enumerate(lines, 1))
    return message("ORU^R01", request(study, f25=status, f32=f"{author}&Byron&Ada"), *observations, study=study, **more)


def answer_to(port, text, encoding="utf-8", framed=True, tls=None):
    """The acknowledgement's code and text, or None where the line was closed without one."""
    content = text.encode(encoding) if isinstance(text, str) else text
    plain = socket.create_connection(("127.0.0.1", port), 60)
    with tls.wrap_socket(plain, server_hostname="localhost") if tls else plain as link:
        try:
            link.sendall(b"\x0b" + content + b"\x1c\r" if framed else content)
            answer = link.recv(10_000)
        except ConnectionError:
            return None
    if not answer:
        return None
    acknowledgement = parse_message(answer[1:-2].decode(), find_groups=False).msa
    return acknowledgement.msa_1.value, acknowledgement.msa_3.value if acknowledgement.msa_3 else ""


@contextmanager
def ris(port, code="AA"):
    """Yields the results that it has accepted."""
    accepted = []

    class Handler(AbstractHandler):
        def reply(self):
            got = parse_message(self.incoming_message, find_groups=False)
            accepted.extend([got] * (code == "AA"))
            return f"\x0bMSH|^~\\&|RIS||||20260301||ACK|1|P|2.5\rMSA|{code}|{got.msh.msh_10.value}\r\x1c\r"

    with MLLPServer("127.0.0.1", port, {"ORU^R01^ORU_R01": (Handler,)}) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield accepted
        finally:
            server.shutdown()
