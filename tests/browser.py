"""Playwright on the system's Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.factories import PASSWORD

PATIENCE_MS = 300_000  # It only keeps a broken test from hanging: a busy machine takes minutes over a job.
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="session")
def browser():
    names = (os.environ.get("OVERREAD_TEST_CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip("needs a browser: install Chromium, or name one in OVERREAD_TEST_CHROMIUM")
    with sync_playwright() as playwright:
        # Software WebGL, for machines without a screen.
        browser = playwright.chromium.launch(executable_path=program, args=["--enable-unsafe-swiftshader"])
        yield browser
        browser.close()


@pytest.fixture
def sign_in(browser, live_server):
    """Returns a page on which the user has signed in. A script error, or a blocked script or style, fails the test."""
    contexts, faults = [], []

    def open_page(user):
        context = browser.new_context(base_url=live_server.url, viewport={"width": 1366, "height": 768})
        contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda error: faults.append(str(error.error)))
        context.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page = context.new_page()
        page.goto("/accounts/sign-in/")
        page.get_by_label("Username").fill(user.username)
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url(lambda url: "sign-in" not in url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
