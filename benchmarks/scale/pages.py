"""The time of each page at both sizes. The two servers are asked in turns, so that a busy machine slows both alike."""

import re
import shutil
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import Any

import httpx

from benchmarks.deployment import Postgres, signed_in
from benchmarks.scale.databases import filled

LIMIT = 1.5


def measure(server: Postgres, table: Path, sizes: Sequence[int], only: str, repeats: int) -> dict[str, Any]:
    sites = [filled(server, table, size) for size in sizes]
    for site in sites:
        shutil.rmtree(site.home / "cache", ignore_errors=True)
    listed = [site.call("benchmarks.scale.addresses:addresses") for site in sites]
    results = {}
    with ExitStack() as stack:
        servers = [stack.enter_context(site.web()) for site in sites]
        clients = {
            user: [signed_in(address, user) for address in servers] for user in {user for user, _ in listed[0].values()}
        }
        for name in filter(re.compile(only).search, listed[0]):
            asked = [(clients[own[name][0]][place], own[name][1]) for place, own in enumerate(listed)]
            first, *later = ([_milliseconds(*request) for request in asked] for _ in range(1 + repeats))
            small, large = (median(whole for _, whole in own) for own in zip(*later, strict=True))
            results[name] = {"first": [whole for _, whole in first], "shown": first[-1][0]}
            results[name] |= {"milliseconds": [small, large], "ratio": large / small}
            print(f"{name}: {small:.1f} and {large:.1f} ms", file=sys.stderr)
    return results


def describe(results: dict[str, Any], sizes: Sequence[int]) -> str:
    lines = [f"Median milliseconds at {sizes[0]:,} and {sizes[1]:,} studies; of the first view; and until it shows"]
    for name, page in results.items():
        figures = "{:7.1f} {:7.1f} ×{:.2f}  {:8.0f} {:8.0f} {:8.0f}".format(
            *page["milliseconds"], page["ratio"], *page["first"], page["shown"]
        )
        lines.append(f"{name:44} {figures}{'  over the limit' * (page['ratio'] > LIMIT)}")
    within = sum(page["ratio"] <= LIMIT for page in results.values())
    return "\n".join([*lines, f"{within} of {len(results)} pages take at most {LIMIT} times as long."])


def _milliseconds(client: httpx.Client, address: str) -> tuple[float, float]:
    """Until the page is there, and until the figures that fill in behind it are."""
    start = time.perf_counter()
    response, shown = client.get(address), time.perf_counter()
    if 'hx-select="#results"' in response.text:
        response = client.get(address, headers={"HX-Request": "true"})
    if response.status_code != 200:
        sys.exit(f"{address} answered {response.status_code}.")
    return 1000 * (shown - start), 1000 * (time.perf_counter() - start)
