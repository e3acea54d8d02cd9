"""Fetching Open-i's two public archives from NLM."""

from collections.abc import Callable
from pathlib import Path

import httpx

from errors import UserError

ARCHIVES = ("NLMCXR_reports.tgz", "NLMCXR_png.tgz")
CREDIT = "Open-i's Indiana University collection (Demner-Fushman et al. 2016, NLM) is licensed CC BY-NC-ND 4.0."
ATTEMPTS = 3
Progress = Callable[[int, int], None]


def download(url: str, target: Path, on_progress: Progress) -> None:
    """Goes on from the bytes that an earlier try left. The file gets its name only once it is whole."""
    if target.exists():
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.part")
    for attempt in range(1, ATTEMPTS + 1):
        try:
            _fetch_rest(url, partial, on_progress)
            break
        except httpx.HTTPStatusError as error:
            raise UserError(
                f"The server answered {error.response.status_code} for {target.name}. "
                "Try again later, or download both archives yourself and import their folder."
            ) from error
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            if attempt == ATTEMPTS:
                raise UserError(
                    f"Cannot download {target.name} ({type(error).__name__}). Check the connection and try again, "
                    "which keeps what has arrived; or download both archives yourself and import their folder."
                ) from error
    with partial.open("rb") as file:
        is_archive = file.read(2) == b"\x1f\x8b"
    if not is_archive:
        partial.unlink()
        raise UserError(f"What came as {target.name} is no archive. A proxy may have answered in the server's place.")
    partial.replace(target)


def _fetch_rest(url: str, partial: Path, on_progress: Progress) -> None:
    have = partial.stat().st_size if partial.exists() else 0
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    with httpx.stream("GET", url, headers=headers, follow_redirects=True, timeout=60) as response:
        if have and response.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
            partial.unlink()
            return _fetch_rest(url, partial, on_progress)
        response.raise_for_status()
        resumed = response.status_code == httpx.codes.PARTIAL_CONTENT
        have = have if resumed else 0
        total = have + int(length) if (length := response.headers.get("Content-Length")) else 0
        with partial.open("ab" if resumed else "wb") as file:
            for chunk in response.iter_raw():
                have += file.write(chunk)
                on_progress(have, total)
    return None
