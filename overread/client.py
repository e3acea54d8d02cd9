"""A client for the HTTP API. Lists come whole, as DataFrames."""

import io
import json
import ssl
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import httpx
import pandas as pd
from PIL import Image

ENDED = ("done", "failed", "cancelled")


class OverreadError(Exception):
    """The site refused, or a job failed. Its text names the cause."""


class Client:
    """Datasets, label sets and models go by their names. The token's owner sets what can be seen and done."""

    def __init__(self, url: str, token: str, timeout: float = 300) -> None:
        self._http = httpx.Client(
            base_url=f"{url.rstrip('/')}/api/v1/",
            headers={"Authorization": f"Bearer {token}"},
            timeout=timeout,
            trust_env=False,  # Patients' data must not pass a proxy that was set for other things.
            verify=ssl.create_default_context(),
        )

    def datasets(self) -> pd.DataFrame:
        return self._table("datasets")

    def studies(self, dataset: str) -> pd.DataFrame:
        return self._table(f"{self._dataset(dataset)}/studies")

    def image(self, image_id: int) -> Image.Image:
        """By an id from a study's `images`."""
        return Image.open(io.BytesIO(self._call("GET", f"images/{image_id}").content))

    def label_sets(self, dataset: str) -> pd.DataFrame:
        return self._table(f"{self._dataset(dataset)}/label-sets")

    def labels(self, dataset: str, label_set: str) -> pd.DataFrame:
        """By study and finding. A missing value is unmentioned, which is not absent."""
        return self._by_finding(dataset, label_set, "labels")

    def scores(self, dataset: str, label_set: str) -> pd.DataFrame:
        return self._by_finding(dataset, label_set, "scores")

    def readings(self, dataset: str) -> pd.DataFrame:
        return self._table(f"{self._dataset(dataset)}/readings")

    def models(self) -> pd.DataFrame:
        return self._table("models")

    def drafts(self, dataset: str, model: str = "") -> pd.DataFrame:
        return self._table(f"{self._dataset(dataset)}/drafts", model=model)

    def evaluations(self) -> pd.DataFrame:
        return self._table("evaluations")

    def results(self, evaluation: int) -> pd.DataFrame:
        """A row for each model, scope and metric. The verdict, the differences and the notes are in its `attrs`."""
        found = self._call("GET", f"evaluations/{evaluation}").json()
        table = pd.DataFrame(
            {"model": model, "scope": scope, "metric": metric, **estimate}
            for model, scopes in found.pop("figures").items()
            for scope, metrics in scopes.items()
            for metric, estimate in metrics.items()
        )
        table.attrs = found
        return table

    def jobs(self) -> pd.DataFrame:
        return self._table("jobs")

    def launch(self, request: str, *files: str | Path, **options: Any) -> dict[str, Any]:
        """Any of the admin's forms, such as `train` or `import-studies`, with the files that it takes."""
        if not files:
            return dict(self._call("POST", f"requests/{request}", json=options).json())
        with ExitStack() as opened:
            sent = [("files", (Path(each).name, opened.enter_context(Path(each).open("rb")))) for each in files]
            answer = self._call("POST", f"requests/{request}/upload", data={"options": json.dumps(options)}, files=sent)
        return dict(answer.json())

    def run(self, request: str, *files: str | Path, **options: Any) -> dict[str, Any]:
        """Launches it, and returns the result of its job once that is done."""
        launched = self.launch(request, *files, **options)
        return self.wait(launched["job"]["id"]) if launched["job"] else launched

    def job(self, job_id: int) -> dict[str, Any]:
        return dict(self._call("GET", f"jobs/{job_id}").json())

    def wait(self, job_id: int) -> dict[str, Any]:
        pause = 0.5
        while (job := self.job(job_id))["state"] not in ENDED:
            time.sleep(pause := min(30, pause * 1.2))  # Each look is a line in the access log.
        if job["state"] != "done":
            raise OverreadError(job["error"] or f"Job {job_id} was cancelled.")
        return {**job["result"], "notes": job["notes"]}

    def cancel(self, job_id: int) -> dict[str, Any]:
        return dict(self._call("POST", f"jobs/{job_id}/cancel").json())

    def _by_finding(self, dataset: str, label_set: str, column: str) -> pd.DataFrame:
        found = self._named(f"{self._dataset(dataset)}/label-sets", label_set, "label set")
        rows = list(self._items(f"label-sets/{found['id']}/labels"))
        studies = pd.Index([row["study"] for row in rows], name="study")
        return pd.DataFrame([row[column] for row in rows], studies, found["findings"])

    def _dataset(self, name: str) -> str:
        return f"datasets/{self._named('datasets', name, 'dataset')['id']}"

    def _named(self, path: str, name: str, kind: str) -> dict[str, Any]:
        known = {each["name"]: each for each in self._items(path)}
        if name not in known:
            raise OverreadError(f"You have no {kind} {name!r}. Choose from: {', '.join(known) or 'none'}.")
        return known[name]

    def _table(self, path: str, **query: str) -> pd.DataFrame:
        return pd.DataFrame(self._items(path, **query))

    def _items(self, path: str, **query: str) -> Iterator[dict[str, Any]]:
        after: int | None = 0
        while after is not None:
            page = self._call("GET", path, params={**query, "after": after}).json()
            yield from page["items"]
            after = page["next"]

    def _call(self, method: str, path: str, **content: Any) -> httpx.Response:
        response = self._http.request(method, path, **content)
        if not response.is_success:
            is_json = response.headers.get("Content-Type", "").startswith("application/json")
            raise OverreadError(response.json()["detail"] if is_json else f"The site answered {response.status_code}.")
        return response
