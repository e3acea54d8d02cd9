import pytest
from django.core.management import call_command
from django.db import IntegrityError, connection, transaction

from jobs.inline import run_inline
from jobs.models import Job
from reporting.feedback.publishing import signed_label_set
from reporting.feedback.requests import read_again
from reporting.models import Review, SignedReport
from reporting.review.enlisting import enlist
from reporting.review.job_kinds import rank_again
from reporting.review.signing import sign
from reporting.review.urgency import triage
from studies.findings import BUILT_IN
from studies.models import SiteFinding
from tests.factories import make_dataset, make_study
from tests.reporting.review.drafts import clinicians, drafted
from tests.reporting.review.test_worklist import keys_on
from webapp.routines import rank_again_when_due, read_again_when_due


@pytest.mark.parametrize(
    ("draft", "urgent"),
    [
        ("Mild pulmonary vascular congestion.", False),
        ("Pulmonary edema.", True),
        ("Left pleural effusion.", False),
        ("Small left and large right pleural effusions.", True),
        ("Possible tiny pneumothorax.", True),
        ("No pneumothorax.", False),
    ],
)
def test_urgency_follows_the_finding_and_its_grade(dataset, draft, urgent):
    assert drafted(dataset, draft, "").urgent == urgent


def test_a_change_to_the_vocabulary_ranks_the_waiting_studies_again(ada, dataset):
    drafted(dataset, "Mild cardiomegaly.", "", key="heart")
    drafted(dataset, "Left rib fracture.", "", key="rib")
    enlist(make_study(dataset, key="undrafted"), no_draft="no_model")
    rank_again_when_due()
    assert (keys_on(ada), Job.objects.count()) == ("heart rib undrafted", 0)

    SiteFinding.objects.filter(slug="fracture").update(urgency="always")
    rank_again_when_due()
    assert Job.objects.get().kind == rank_again.name
    Job.objects.all().delete()

    assert run_inline(rank_again.plan("Again"))["reviews"] == 2
    rank_again_when_due()
    assert (keys_on(ada), Job.objects.count()) == ("rib heart undrafted", 1)


@pytest.mark.system
def test_reviews_that_kept_their_findings_as_bits_keep_them_and_their_seals(transactional_db):
    dataset, (signer,) = make_dataset(clinical=True), clinicians("ada")
    waiting, signed = drafted(dataset, "Pneumothorax.", ""), drafted(dataset, "Cardiomegaly.", "")
    sign(signed, signer)
    call_command("migrate", "annotation", "0002", verbosity=0)
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT stated FROM annotation_review ORDER BY id")
            assert cursor.fetchall() == [(512,), (4,)]
            cursor.execute("UPDATE annotation_review SET stated = 1536 WHERE id = %s", [waiting.pk])
    finally:
        call_command("migrate", verbosity=0)

    stated = [review.stated_findings for review in Review.objects.order_by("pk")]
    assert stated == [["pneumothorax", "pleural_effusion"], ["cardiomegaly"]]
    with pytest.raises(IntegrityError, match="cannot be changed"), transaction.atomic():
        SignedReport.objects.update(findings="Normal.")
    assert run_inline(rank_again.plan("Again"))["reviews"] == 2
    assert Review.objects.get(pk=waiting.pk).stated_findings == ["pneumothorax"]


def test_an_added_finding_reaches_the_worklist_and_the_signed_reports(ada, dataset, command):
    drafted(dataset, "Mild cardiomegaly.", "", key="heart")
    drafted(dataset, "Right empyema.", "", key="pus")
    sign(drafted(dataset, "Left empyema.", "", key="done"), ada.user)

    command("finding", "--new", "Empyema", "--urgency", "always")
    assert "empyema" not in signed_label_set(dataset).findings
    run_inline(rank_again.plan("Again"))
    read_again_when_due()
    job = Job.objects.get(kind=read_again.name)
    run_inline(read_again.plan("Again", **job.arguments))

    lists = [keys_on(ada, query) for query in ("", "finding=empyema", "finding=empyema&status=signed")]
    assert lists == ["pus heart", "pus", "done"]
    signed = signed_label_set(dataset)
    assert "empyema" in signed.findings and signed.rows.get().labels["empyema"] == "present"


@pytest.mark.parametrize("draft", ["Large right empyema.", "Großer Pleuraerguss rechts."])
def test_a_draft_that_is_not_understood_goes_ahead_of_a_normal_one(draft):
    assert triage(draft, BUILT_IN).acuity < triage("The lungs are clear.", BUILT_IN).acuity
