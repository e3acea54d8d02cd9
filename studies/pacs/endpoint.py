"""The PACS that the operator chose. No page or command can point Overread at another."""

from pathlib import Path

from django.conf import settings

from clients.dicomweb import Pacs
from errors import EndpointError, UserError

NO_PACS = "No PACS is set. The operator names its DICOMweb address in OVERREAD_PACS_URL."
SECONDS_A_PERSON_WAITS = 20


def require_pacs() -> None:
    if not settings.PACS_URL:
        raise UserError(NO_PACS)


def configured_pacs(*, someone_waits: bool = False) -> Pacs:
    require_pacs()
    if someone_waits:
        return Pacs(settings.PACS_URL, _token, min(settings.PACS_TIMEOUT_SECONDS, SECONDS_A_PERSON_WAITS), retries=0)
    return Pacs(settings.PACS_URL, _token, settings.PACS_TIMEOUT_SECONDS, settings.PACS_RETRIES)


def check_pacs() -> str:
    pacs = configured_pacs(someone_waits=True)
    pacs.check()
    return f"The PACS at {pacs.host} answers searches."


def _token() -> str:
    if not settings.PACS_TOKEN_FILE:
        return str(settings.PACS_TOKEN).strip()
    try:
        return Path(settings.PACS_TOKEN_FILE).read_text(encoding="utf-8-sig", errors="replace").strip()
    except OSError as error:
        raise EndpointError(f"Cannot read OVERREAD_PACS_TOKEN_FILE ({error.strerror}). Check that path.") from None
