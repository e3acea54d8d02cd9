"""Somebody at the site, without a browser."""

import re

import httpx

from tests import servers


class Visitor(httpx.Client):
    def __init__(self, address, **options):
        super().__init__(base_url=address, follow_redirects=True, timeout=120, trust_env=False, **options)

    def sign_in(self, username, password):
        self.get("/accounts/sign-in/")
        page = self.submit("/accounts/sign-in/", username=username, password=password)
        assert "sign-in" not in page.url.path, page.text
        return page

    def submit(self, path, **fields):
        headers = {"Origin": str(self.base_url).rstrip("/"), "X-CSRFToken": self.cookies["csrftoken"]}
        return self.post(path, data=fields, headers=headers)

    def wait_for(self, address, text, seconds=300):
        """Reloads a job's page until it says so."""

        def says_so():
            page = self.get(address).raise_for_status().text
            assert text in page or "/retry/" not in page, f"The job has stopped: {page}"
            return text in page

        servers.wait_until(says_so, seconds, pause=1)

    def static_files_of(self, path):
        """Fetches the page and each static file that it names."""
        files = set(re.findall(r'"(/static/[^"#]+)', self.get(path).raise_for_status().text))
        for file in files:
            self.get(file).raise_for_status()
        return files


def greeted_by(serve):
    """The address and the password that `overread serve` prints."""
    greeting = "".join(serve.stdout.readline() for _ in range(6))
    return re.search(r"(http://\S+).*Password: (\S+)", greeting, re.DOTALL).groups()
