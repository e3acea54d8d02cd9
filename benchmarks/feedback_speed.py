"""Milliseconds of the overread list, the feedback page and drafting's routine, where every study is ranked and signed.

python -m benchmarks.feedback_speed [--postgres] [--studies N]
"""

import time

from django.core.management import call_command
from django.db import connection
from django.test import Client

from benchmarks.worklist_speed import copy_row, main, show


def fill(count: int) -> None:
    """One in four reports is edited."""
    from inference.models import ReportModel
    from reporting.review.editing import ReportEdit
    from reporting.review.enlisting import enlist
    from reporting.review.signing import sign
    from tests.archives import SILENT, STATED, scored
    from tests.factories import make_dataset, make_label_set, make_study, make_user

    dataset, model = make_dataset(), ReportModel.objects.create(name="reader")
    study = scored(model, make_study(dataset, SILENT), 0.0)
    model.calibrations.create(finding="cardiomegaly", slope=1, skilled=True, evidence={"auc": {"value": None}})
    dataset.activations.create(model=model)
    labels = make_label_set(dataset, "rules", "report", {study: {}}).rows.get()
    review = enlist(study, model.drafts.create(study=study, findings=SILENT))
    report = sign(review, make_user("ada", is_clinician=True), ReportEdit(STATED, "", review.version, seconds=30))
    study.labels.exclude(pk=labels.pk).delete()

    on_postgres = connection.vendor == "postgresql"
    scores = "jsonb_build_object" if on_postgres else "json_object"
    copy_row(study.patient, count, key="'p' || n")
    copy_row(study, count, key="'s' || n", patient_id="n")
    for row in (study.frontal_image, study.report, study.signed_text, labels, review):
        copy_row(row, count, study_id="n")
    copy_row(
        model.preferences.get(), count, study_id="n", scores=f"{scores}('cardiomegaly', n * 79 % 9973 / 999.0 - 8)"
    )
    copy_row(
        report,
        count,
        study_id="n",
        uuid="md5(n::text)::uuid" if on_postgres else "printf('%032x', n)",
        seconds="20 + n % 200",
        outcome="CASE WHEN n % 4 = 0 THEN 'edited' ELSE 'unchanged' END",
    )
    copy_row(report.changes.get(), count // 4, report_id="4 * n")
    if on_postgres:
        connection.cursor().execute("VACUUM ANALYZE")


def measure(count: int) -> None:
    from annotation.models import OverreadList
    from reporting.drafting.starting import draft_whatever_waits
    from storage.paging import page_of
    from tests.factories import make_user

    call_command("migrate", verbosity=0)
    fill(count)
    for name, work in (
        (
            "ranking stored preferences",
            lambda: call_command("overread", dataset="ward", findings=["cardiomegaly"], top=0),
        ),
        ("looking for new studies", draft_whatever_waits),
    ):
        start = time.perf_counter()
        work()
        print(f"{name:36} {1000 * (time.perf_counter() - start):7.0f}", flush=True)
    client = Client(SERVER_NAME="localhost")
    client.force_login(make_user("researcher", is_researcher=True))
    for tab in ("overread", "feedback", "drafting"):
        show(tab, lambda tab=tab: client.get(f"/datasets/1/{tab}/"))
    low = OverreadList.objects.get().ranked().filter(chance__lt=0.001)
    deep = page_of(client.get("/datasets/1/overread/").wsgi_request, low).next
    show("overread, near its last page", lambda: client.get("/datasets/1/overread/", {"page": deep}))


if __name__ == "__main__":
    main(measure, __doc__)
