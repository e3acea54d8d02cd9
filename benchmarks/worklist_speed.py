"""Median milliseconds of the clinician's pages, in process, with every study on the worklist and 1 in 5 signed.

python -m benchmarks.worklist_speed [--postgres] [--studies N]
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from contextlib import nullcontext
from statistics import median
from typing import Any

import django
from django.core.management import call_command
from django.db import connection, models
from django.test import Client

from tests.servers import free_port, postgres

REPEATS = 9
LISTS = (
    "",
    "order=newest",
    "order=finding",
    "order=status",
    "finding=pneumothorax",
    "finding=fracture",
    "status=by_hand",
    "status=mine",
    "status=signed",
    "age=today",
    "q=s77",
    "q=nobody",
)


def copy_row(row: models.Model, count: int, **expressions: str) -> None:
    """Copies numbered n = 2 … count. A column takes its SQL expression, or the row's own value."""
    table, columns = row._meta.db_table, [field.column for field in row._meta.concrete_fields]
    names = ", ".join(f'"{column}"' for column in columns)
    values = ", ".join(expressions.get(column, "n" if column == "id" else f'"{column}"') for column in columns)
    with connection.cursor() as cursor:
        cursor.execute(
            f"WITH RECURSIVE numbers(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count}) "
            f"INSERT INTO {table} ({names}) SELECT {values} FROM numbers, {table}"
        )


def fill(count: int) -> None:
    """A study a minute, one in 50 urgent, and none with a fracture: the worst case for that filter."""
    from reporting.review.urgency import as_words
    from studies.datasets.models import Identity
    from tests.factories import make_dataset
    from tests.reporting.review.drafts import drafted

    review = drafted(make_dataset(clinical=True), "Mild cardiomegaly.", suggesting=["atelectasis"])
    identity = Identity.objects.create(study=review.study, patient_name="Doe^Jo")
    on_postgres = connection.vendor == "postgresql"
    arrived = "arrived - n * interval '1 minute'" if on_postgres else "datetime(arrived, -n || ' minutes')"
    urgent, signed = f"n % 50 = 0 AND n < {count * 0.8}", f"n >= {count * 0.8}"
    copy_row(review.study.patient, count, key="'p' || n")
    copy_row(review.study, count, key="'s' || n", patient_id="n")
    copy_row(identity, count, study_id="n", patient_id="'MRN' || n")
    copy_row(
        review,
        count,
        study_id="n",
        arrived=arrived,
        seen_image_id="NULL",
        status=f"CASE WHEN {signed} THEN 4 WHEN n % 100 = 1 THEN 3 ELSE 1 END",
        signed=f"CASE WHEN {signed} THEN {arrived} END",
        priority=f"CASE WHEN {urgent} THEN 0 ELSE 1 END",
        stated=f"CASE WHEN {urgent} THEN '{as_words(['pneumothorax'])}' ELSE stated END",
        acuity=f"CASE WHEN {urgent} THEN 0 ELSE 4 + n % 10 END",
    )
    if on_postgres:
        connection.cursor().execute("VACUUM ANALYZE")  # As its autovacuum would.


def show(name: str, request: Callable[[], Any]) -> None:
    times, cpu_times = [], []
    for _ in range(REPEATS):
        start, cpu_start = time.perf_counter(), time.process_time()
        assert request().status_code == 200
        times.append(1000 * (time.perf_counter() - start))
        cpu_times.append(1000 * (time.process_time() - cpu_start))
    print(f"{name:36} {median(times):7.1f} ms, {median(cpu_times):7.1f} ms of this process's CPU", flush=True)


def measure(count: int) -> None:
    from reporting.models import Review
    from reporting.review.worklist import Worklist
    from storage.paging import page_of
    from tests.reporting.review.drafts import clinicians, send

    call_command("migrate", verbosity=0)
    fill(count)
    client, (user,) = Client(SERVER_NAME="localhost"), clinicians("ada")
    client.force_login(user)
    for query in LISTS:
        show(f"worklist?{query}", lambda query=query: client.get(f"/worklist/?{query}"))
    late = Worklist({}, user).reviews().filter(pk__lt=count // 10, priority=1)
    deep = page_of(client.get("/worklist/").wsgi_request, late).next
    show("worklist, near its last page", lambda: client.get("/worklist/", {"page": deep}))
    show("next study and its page", lambda: client.get("/worklist/next/", follow=True))
    review = Review.objects.earliest("pk")
    show("saving an edit", lambda: send(client, review, "save", base=review.version))


def main(measure: Callable[[int], None], description: str) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--postgres", action="store_true", help="on a Postgres of its own, and not on SQLite")
    parser.add_argument("--studies", type=int, default=250_000)
    options, port = parser.parse_args(), free_port()
    with tempfile.TemporaryDirectory() as home, postgres(port) if options.postgres else nullcontext():
        url = f"postgres://overread@127.0.0.1:{port}/postgres" if options.postgres else ""
        os.environ.update(DJANGO_SETTINGS_MODULE="webapp.settings", OVERREAD_HOME=home, DATABASE_URL=url)
        os.environ["OVERREAD_FILE_STORE"] = ""
        django.setup()
        measure(options.studies)


if __name__ == "__main__":
    main(measure, __doc__)
