"""Simulated readers, who send what the page would: each answer, then the submission, and on to the next case."""

import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import httpx
import numpy as np

from benchmarks.deployment import Site, signed_in

FINDINGS = ("cardiomegaly", "pleural_effusion", "atelectasis")
RATINGS = {"definitely_absent": 6, "probably_absent": 3, "unsure": 1}
PAUSE_SECONDS = (2, 4)
LONE_PAUSE_SECONDS = (0.05, 0.1)
"""Shorter, so that one reader gives enough answers for a percentile. The server is idle before each, either way."""


@dataclass
class Reader:
    client: httpx.Client
    assignments: list[int]
    saves: list[float] = field(default_factory=list)
    submissions: list[float] = field(default_factory=list)
    sent: dict[str, dict[str, Any]] = field(default_factory=dict)

    def read(self, until: float, pause: tuple[float, float]) -> None:
        draw = random.Random(self.assignments[0])
        time.sleep(draw.uniform(0, 4 * pause[1]))  # Or all would submit together.
        for assignment in self.assignments:
            page = self.client.get(f"/reading/cases/{assignment}/").raise_for_status().text
            for image in re.findall(r'data-prefetch="([^"]+)"', page):
                self.client.get(image).raise_for_status()
            address, answers = re.search(r'action="([^"]+/save/)"', page)[1], {}  # type: ignore[index]
            for finding in (*FINDINGS, None):
                time.sleep(draw.uniform(*pause))
                if time.monotonic() > until:
                    return
                if finding:
                    answers[finding] = draw.choices(list(RATINGS), list(RATINGS.values()))[0]
                    self.saves.append(self._post(address, answers | {"changed": finding}))
                else:
                    self.submissions.append(self._post(address, answers | {"submit": "true"}))
                self.sent[str(assignment)] = {"answers": answers, "submitted": None if finding else answers}

    def _post(self, address: str, form: dict[str, str]) -> float:
        start = time.perf_counter()
        reply = self.client.post(address, data=form | {"seconds": "3"}, headers={"HX-Request": "true"})
        if problem := reply.raise_for_status().json().get("problem"):
            raise RuntimeError(problem)
        return 1000 * (time.perf_counter() - start)


def measure(site: Site, address: str, readers: int, seconds: float) -> dict[str, Any]:
    _session(site, address, "warming", 4, 2, (0, 0.05))
    one = _session(site, address, "one", 1, seconds / 3, LONE_PAUSE_SECONDS)
    many = _session(site, address, "many", readers, seconds, PAUSE_SECONDS)
    ratios = {name: many[name]["p95_ms"] / one[name]["p95_ms"] for name in ("saves", "submissions")}
    return {"one reader": one, f"{readers} readers": many, "p95_ratios": ratios}


def _session(site: Site, address: str, name: str, count: int, seconds: float, pause: tuple[float, float]) -> Any:
    cases = site.call("benchmarks.reading_room.studies:open_study", name, count, 20 if name == "warming" else 300)
    readers = [Reader(signed_in(address, username), own) for username, own in cases.items()]
    until = time.monotonic() + seconds
    with ThreadPoolExecutor(count) as threads:
        list(threads.map(lambda reader: reader.read(until, pause), readers))
    stored = site.call("benchmarks.reading_room.studies:stored", name)
    return {
        "saves": _summary([one for reader in readers for one in reader.saves]),
        "submissions": _summary([one for reader in readers for one in reader.submissions]),
        "cases_lost": sum(stored.get(pk) != sent for reader in readers for pk, sent in reader.sent.items()),
    }


def _summary(milliseconds: list[float]) -> dict[str, float]:
    median, p95 = np.percentile(milliseconds or [np.nan], [50, 95]).round(1)
    return {"count": len(milliseconds), "median_ms": median, "p95_ms": p95}
