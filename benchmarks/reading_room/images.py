"""From the key that asks for the next case until its image is drawn, in Chromium on a throttled link."""

import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Any

from playwright.sync_api import Page, sync_playwright

from benchmarks.deployment import PASSWORD, Site

LATENCY_MS = 40
REPEATS = 3
SHOWN = ".viewer-pane .viewer-message[hidden]"
TIME_THE_NEXT_CASE = """async (shown) => {
  const [old, start] = [document.querySelector(".viewer-pane"), performance.now()];
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight", bubbles: true }));
  while (old.isConnected || !document.querySelector(shown)) await new Promise(requestAnimationFrame);
  return performance.now() - start;
}"""
FETCHED = """() => performance.getEntriesByName(
  new URL(document.querySelector("[data-prefetch]").dataset.prefetch, location).href
).at(-1)?.encodedBodySize"""


def measure(site: Site, address: str, radiograph: Path, speeds: Sequence[float]) -> dict[str, Any]:
    """A cold image is one that the server has decoded, but the browser's cache lacks."""
    cases = site.call(
        "benchmarks.reading_room.studies:open_study", "link", 1, 2 + 2 * REPEATS * len(speeds), str(radiograph)
    )
    ((username, assignments),) = cases.items()
    results = {}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--enable-unsafe-swiftshader"]
        )
        page = browser.new_page(base_url=address, viewport={"width": 1366, "height": 768})
        page.set_default_timeout(120_000)
        page.goto(f"/reading/cases/{assignments[0]}/")
        page.get_by_label("Username").fill(username)
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_selector(SHOWN, state="attached")
        for mbits in speeds:
            results[f"{mbits:g} Mbit/s"] = _on_link(page, mbits)
        browser.close()
    return results


def _on_link(page: Page, mbits: float) -> dict[str, float]:
    tools, speed = page.context.new_cdp_session(page), mbits * 1e6 / 8
    tools.send("Network.enable")
    link = {"offline": False, "latency": LATENCY_MS, "downloadThroughput": speed, "uploadThroughput": speed}
    tools.send("Network.emulateNetworkConditions", link)
    times: dict[bool, list[float]] = {True: [], False: []}
    for cold in [False, True] * REPEATS:
        size = page.wait_for_function(FETCHED, polling=100).json_value()
        page.wait_for_timeout(500)
        if cold:
            tools.send("Network.clearBrowserCache")
        times[cold].append(page.evaluate(TIME_THE_NEXT_CASE, SHOWN))
        print(f"{'cold' if cold else 'prefetched'}: {times[cold][-1]:.0f} ms", file=sys.stderr)
    tools.detach()
    cold_ms, prefetched_ms = median(times[True]), median(times[False])
    return {
        "megabytes": size / 1e6,
        "cold_ms": cold_ms,
        "prefetched_ms": prefetched_ms,
        "speedup": cold_ms / prefetched_ms,
    }
