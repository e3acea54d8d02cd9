"""Storing one object by C-STORE, in a PACS that has no DICOMweb."""

import ssl
from urllib.parse import unquote, urlsplit

from pydicom import Dataset

from clients.dicomweb import Refusal
from errors import EndpointError

TITLE = "OVERREAD"
STORED = (0x0000, 0xB000, 0xB006, 0xB007, 0x0111)
"""Success, the warnings that still store it, and "duplicate instance"."""


def c_store(url: str, document: Dataset, timeout: float) -> None:
    """To `dicom://TITLE@HOST:PORT`, or with `dicoms` over TLS. Sent again, it is the same instance."""
    from pynetdicom import AE

    address, entity = urlsplit(url), AE(TITLE)
    host, pacs = address.hostname or "", f"The PACS at {address.netloc}"
    entity.connection_timeout = entity.acse_timeout = entity.dimse_timeout = timeout
    entity.add_requested_context(document.SOPClassUID)
    tls = (ssl.create_default_context(), host) if address.scheme == "dicoms" else None
    try:
        link = entity.associate(
            host, address.port or 104, ae_title=unquote(address.username or "ANY-SCP"), tls_args=tls
        )
    except OSError:
        link = None
    if not (link and link.is_established):
        raise EndpointError(f"{pacs} cannot be reached, or takes no structured reports from {TITLE}.")
    try:
        status = link.send_c_store(document).get("Status")
    finally:
        link.release()
    if status is None:
        raise EndpointError(f"{pacs} broke off. Try again when it is back.")
    if status not in STORED:
        raise Refusal(f"{pacs} answered with the status {status:04X}. Its own log says why.")
