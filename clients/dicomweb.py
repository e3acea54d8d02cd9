"""A PACS over DICOMweb: search (QIDO-RS), retrieve (WADO-RS) and store (STOW-RS)."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from http import HTTPStatus
from itertools import islice
from typing import Any
from urllib.parse import unquote, urlsplit

import requests
from dicomweb_client import DICOMwebClient
from pydicom.datadict import keyword_for_tag
from pydicom.dataset import Dataset
from retrying import RetryError

from errors import EndpointError

Match = dict[str, str]
"""A search result's attributes by keyword. Several values are parted by a backslash, as in a DICOM file."""

PAGE = 100
STUDY_FIELDS = ("ModalitiesInStudy", "NumberOfStudyRelatedInstances", "StudyDescription")
MOST_BYTES = 512 * 2**20
FIRST_WAIT_MILLISECONDS = 1000
PASSING_TROUBLE = tuple(map(HTTPStatus, (408, 429, 500, 502, 503, 504)))
_NOT_SERVING = (408, 429, 502, 503, 504)


class Refusal(EndpointError):
    """The PACS is there, but will not give or take this one object. Others may still go."""


class Pacs:
    """Searches and retrievals are retried with back-off. No error repeats the token, a query or an answer's text."""

    def __init__(self, url: str, token: Callable[[], str] = str, timeout: float = 60, retries: int = 3) -> None:
        """`token` is asked before each request, so one that expires can be renewed. The address may hold a password."""
        if not re.fullmatch(r"https?://([^/@\s]+@)?(\[[\da-fA-F:]+\]|[\w.-]+)(:\d{1,5})?(/[^\s?#]*)?", url):
            raise EndpointError("The PACS's address must look like https://HOST/dicom-web. Check OVERREAD_PACS_URL.")
        address = urlsplit(url)
        self.host = address.netloc.rpartition("@")[2]
        session = _Session(token, unquote(address.username or ""), unquote(address.password or ""))
        base = address._replace(netloc=self.host).geturl().rstrip("/")
        self._reader, self._writer = (DICOMwebClient(base, session, timeout=timeout) for _ in range(2))
        self._reader.set_http_retry_params(True, retries + 1, FIRST_WAIT_MILLISECONDS // 2, PASSING_TROUBLE)
        self._writer.set_http_retry_params(retry=False)  # A lost answer may belong to an object that was stored.

    def studies(self, filters: Mapping[str, str]) -> Iterator[Match]:
        """The caller checks the matches, since they can be more than was asked for.

        Some servers, such as Debian's Orthanc 1.10, do not decode a query. So a search that finds nothing is repeated
        with wildcards in place of the characters that had to be encoded. Azure's has no wildcards, so a name is then
        sought by fuzzy matching, which there takes the start of each word.
        """
        blurred = {keyword: re.sub(r"[^A-Za-z0-9._-]+", "*", value) for keyword, value in filters.items()}
        attempts = [(filters, False), *[(blurred, False)] * (blurred != filters)]
        if name := filters.get("PatientName"):
            attempts.append(({**filters, "PatientName": name.replace("^", " ").replace("*", "").strip()}, True))
        refusals = []
        for asked, fuzzy in attempts:
            match = None
            try:
                for match in self._studies(asked, fuzzy):
                    yield match
            except Refusal as refusal:
                refusals.append(refusal)
                if match:
                    break
            else:
                if match:
                    return
        if refusals and (match or len(refusals) == len(attempts)):
            raise EndpointError(f"{refusals[0]} It refuses the search: check the address, or narrow the search.")

    def instances(self, study_uid: str) -> Iterator[Match]:
        return self._pages(partial(self._reader.search_for_instances, study_uid), "SOPInstanceUID")

    def retrieve(self, study_uid: str, instance: Match) -> Dataset:
        """In the transfer syntax that the PACS keeps it in."""
        with self._explained():
            found = self._reader.retrieve_instance(study_uid, instance["SeriesInstanceUID"], instance["SOPInstanceUID"])
            if (found.StudyInstanceUID, found.SOPInstanceUID) != (study_uid, instance["SOPInstanceUID"]):
                raise Refusal(f"The PACS at {self.host} sent another object than the one asked for.")
            return found

    def holds(self, document: Dataset) -> bool:
        return any(
            one["SOPInstanceUID"] == document.SOPInstanceUID for one in self.instances(document.StudyInstanceUID)
        )

    def store(self, document: Dataset) -> None:
        """Safe to call again after any failure: what the PACS holds already is not sent a second time."""
        if self.holds(document):
            return
        with self._explained():
            answer = self._writer.store_instances([document], document.StudyInstanceUID)
            stored = [item.get("ReferencedSOPInstanceUID") for item in answer.get("ReferencedSOPSequence") or []]
        if document.SOPInstanceUID not in stored and not self.holds(document):
            raise Refusal(f"The PACS at {self.host} did not confirm that it stored the report. Its own log says why.")

    def check(self) -> None:
        list(islice(self.studies({"AccessionNumber": "OVERREAD-CHECK"}), 1))

    def _studies(self, filters: Mapping[str, str], fuzzy: bool) -> Iterator[Match]:
        options: dict[str, Any] = {
            "search_filters": dict(filters),
            "fields": STUDY_FIELDS,
            "fuzzymatching": fuzzy or None,
        }
        search = partial(self._reader.search_for_studies, **options)
        return self._pages(search, "StudyInstanceUID")

    def _pages(self, search: Callable[..., list[dict[str, Any]]], uid_keyword: str) -> Iterator[Match]:
        """Goes on until a page brings nothing new, since a PACS may give fewer than it was asked for."""
        offset, seen = 0, set[str]()
        while True:
            with self._explained():
                matches = map(_as_text, search(limit=PAGE, offset=offset))
                page = [(match[uid_keyword], match) for match in matches]
            new = {uid: match for uid, match in page if uid not in seen}
            if not new and len(page) == PAGE:
                raise EndpointError(f"The PACS at {self.host} gives the same page for any offset. Narrow the search.")
            if not new:
                return
            yield from new.values()
            offset += len(page)
            seen.update(new)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        # The libraries' errors quote the request's address, which may name a patient, so none is chained.
        pacs = f"The PACS at {self.host}"
        try:
            yield
        except EndpointError:
            raise
        except RetryError as error:
            raise _error_for(pacs, error.last_attempt.value.status_code) from None
        except requests.HTTPError as error:
            assert error.response is not None
            raise _error_for(pacs, error.response.status_code) from None
        except requests.Timeout:
            raise EndpointError(f"{pacs} did not answer in time. Try again, or raise its time-out.") from None
        except requests.exceptions.SSLError:
            raise EndpointError(f"{pacs} failed the TLS check. Name its authority in REQUESTS_CA_BUNDLE.") from None
        except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
            raise EndpointError(f"{pacs} cannot be reached, or broke off. Try again when it is back.") from None
        except Exception:  # Whatever came, such as a sign-in page, was handed to a parser.
            raise Refusal(f"{pacs} gave an answer that is damaged, or is not DICOMweb.") from None


def _error_for(pacs: str, status: int) -> EndpointError:
    if status in (401, 403):
        return EndpointError(f"{pacs} refused Overread's credentials (status {status}). Check the token.")
    if status in _NOT_SERVING:
        return EndpointError(f"{pacs} is busy or down (status {status}). Try again later.")
    if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
        return Refusal(f"{pacs} has an object past the limit of {MOST_BYTES >> 20} MB, or finds this one too large.")
    return Refusal(f"{pacs} answered with status {status}.")


def _as_text(attributes: Mapping[str, Any]) -> Match:
    def text(value: object) -> str:
        return str(value.get("Alphabetic", "") if isinstance(value, dict) else "" if value is None else value)

    return {
        keyword_for_tag(int(tag, 16)): "\\".join(map(text, element.get("Value") or [])).replace("\0", "").strip()
        for tag, element in attributes.items()
        if element.get("vr") != "SQ"
    }


class _Session(requests.Session):
    """Speaks to the operator's address alone, and hands on only answers that are whole and within the limit."""

    def __init__(self, token: Callable[[], str], user: str, password: str) -> None:
        super().__init__()
        self._token = token
        self.auth = (user, password) if user else self._with_token

    def _with_token(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if token := self._token():
            if not re.fullmatch(r"[!-~]+", token):
                raise EndpointError("The PACS's token holds a space or a special character. Give the token alone.")
            request.headers["Authorization"] = f"Bearer {token}"
        return request

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        request.headers.pop("Host", None)  # dicomweb-client sets it without the port.
        request.url = str(request.url).replace("%2A", "*")
        response = super().send(request, **options | {"stream": True, "allow_redirects": False, "proxies": {}})
        with response:
            if response.is_redirect:
                raise EndpointError("The PACS redirects elsewhere. Set OVERREAD_PACS_URL to its final address.")
            content = bytearray()
            for chunk in response.iter_content(2**20):
                content += chunk
                if len(content) > MOST_BYTES:
                    response.status_code = HTTPStatus.REQUEST_ENTITY_TOO_LARGE
                    break
        response._content = bytes(content)
        is_multipart = response.headers.get("Content-Type", "").lower().startswith("multipart/")
        if response.ok and is_multipart and not _is_closed(response):
            raise requests.ConnectionError
        return response


def _is_closed(response: requests.Response) -> bool:
    """Without a stated length, only the closing boundary tells a whole message from one that broke off."""
    boundary = re.search(r'boundary="?([^";]+)', response.headers["Content-Type"], re.IGNORECASE)
    return not boundary or f"--{boundary[1]}--".encode() in response.content[-1000:]
