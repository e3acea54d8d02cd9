from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from uuid import uuid4

import pytest
from django.db import IntegrityError, connection, transaction

from accounts.models import Action, Entry
from annotation.review.sealing import TABLES, unsealed
from inference.models import Draft, ReportModel
from reporting.models import Addendum, Rejection, Review, SignedReport
from reporting.review.editing import Overtaken, ReportEdit
from reporting.review.enlisting import enlist
from reporting.review.models import DraftOutcome, Status
from reporting.review.signing import add_addendum, sign
from tests.factories import make_dataset, make_study
from tests.reporting.review.drafts import NORMAL, clinicians, drafted, send


def test_a_signed_report_keeps_its_draft_model_signer_and_time_and_is_signed_once(ada, dataset):
    review = drafted(dataset)
    assert [send(ada, review, "sign", "Cardiomégalie.", seconds=31).status_code for _ in range(2)] == [200, 200]
    Draft.objects.update(findings="Rewritten.")
    ReportModel.objects.update(name="renamed")

    report = SignedReport.objects.get()
    assert (report.findings, report.draft_findings, report.model_name) == ("Cardiomégalie.", NORMAL[0], "scribe")
    assert (report.signer, report.signed, report.seconds, report.simulated) == (ada.user, review.signed, 31, False)
    assert Entry.objects.filter(action=Action.SIGNED, username="ada").count() == 1
    assert send(ada, review, "save", "More.", base=1).json()["problem"] == "ada has signed this report."


def test_the_outcome_says_what_became_of_the_draft(ada, dataset):
    unchanged, edited, rejected = (drafted(dataset) for _ in range(3))
    by_hand = enlist(make_study(dataset), detail="It has no frontal image.")
    send(ada, unchanged, "sign", f" {NORMAL[0]}\n")
    send(ada, edited, "sign", impression="Normal.")
    send(ada, rejected, "reject", cause="Garbled")
    send(ada, rejected, "sign", base=rejected.version)
    send(ada, by_hand, "sign")

    outcomes = SignedReport.objects.order_by("pk").values_list("outcome", flat=True)
    assert list(outcomes) == [DraftOutcome.UNCHANGED, DraftOutcome.EDITED, DraftOutcome.REJECTED, DraftOutcome.BY_HAND]


def test_a_rejection_needs_a_reason_and_leaves_the_study_to_be_reported(ada, dataset):
    review = drafted(dataset, "Left pneumothorax.", "")
    assert "Say why" in send(ada, review, "reject", "Left pneumothorax.", "", details=" ").json()["problem"]
    for _ in range(2):
        rejected = send(ada, review, "reject", "Left pneumothorax.", "", cause="Wrong", details="a skin fold")
        assert rejected.status_code == 200

    assert Rejection.objects.get().reason == "Wrong: a skin fold"
    assert (review.status, review.findings, review.urgent, review.holder) == (Status.REJECTED, "", True, None)
    assert "The report is empty" in send(ada, review, "sign", " ", "", base=review.version).json()["problem"]


def test_a_rejection_clears_the_models_sentences_and_keeps_the_clinicians(ada, dataset):
    review = drafted(dataset, "No effusion or edema. Left rib fracture.", suggesting=["pleural_effusion"])
    typed = "No effusion or edema. Right rib fracture.\n8 mm nodule."
    send(ada, review, "decide", typed, accept="pleural_effusion")
    send(ada, review, "reject", review.findings, f"{review.impression} CT is advised.", review.version, cause="Wrong")

    assert (review.findings, review.impression) == ("Right rib fracture.\n8 mm nodule.", "CT is advised.")


def test_an_addendum_sent_twice_is_one_and_only_a_signed_report_is_printed(ada, bo, dataset):
    review, form = drafted(dataset), {"text": "A <b>nodule</b> too.", "uuid": uuid4(), "signer": bo.user.pk}
    address = review.get_absolute_url()
    assert ada.get(f"{address}print/").status_code == 404
    assert "not signed yet" in bo.post(f"{address}addendum/", form).json()["problem"]

    send(ada, review, "sign")
    for sent in (form, form, form | {"text": "On the left."}):
        bo.post(f"{address}addendum/", sent)

    assert list(Addendum.objects.values_list("text", flat=True)) == [form["text"], "On the left."]
    printed = ada.get(f"{address}print/").text
    assert all(part in printed for part in (*NORMAL, "Signed by ada", "Signed by bo", "&lt;b&gt;nodule", "scribe"))
    assert "Simulated" not in printed


def assert_sealed():
    for table in TABLES:
        statements = [f"UPDATE {table} SET signer_name = 'x'", f"DELETE FROM {table}"]
        for statement in statements + [f"TRUNCATE {table} CASCADE"] * (connection.vendor == "postgresql"):
            with pytest.raises(IntegrityError, match="addendum"), transaction.atomic(), connection.cursor() as cursor:
                cursor.execute(statement)


def test_the_database_refuses_any_change_except_while_it_is_unsealed(transactional_db):
    dataset, (user,) = make_dataset(), clinicians("ada")
    kept, erased = (add_addendum(sign(drafted(dataset), user), user, "More.") for _ in range(2))
    assert_sealed()

    with pytest.raises(RuntimeError), unsealed():
        Addendum.objects.all().delete()
        raise RuntimeError
    assert_sealed()
    with unsealed():
        erased.delete()
        erased.report.delete()
    assert_sealed()
    assert (Addendum.objects.get(), SignedReport.objects.get()) == (kept, kept.report)


def test_of_two_signatures_at_the_same_moment_one_counts(transactional_db):
    review, users, start = drafted(make_dataset()), clinicians("ada", "bo"), Barrier(2)

    def sign_as(user):
        own = Review.objects.get()
        start.wait()
        try:
            return sign(own, user, ReportEdit(f"By {user}.", "", base=0)).signer_name
        except Overtaken as refusal:
            return str(refusal)
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        outcomes = set(pool.map(sign_as, users))

    winner = SignedReport.objects.get(study=review.study)
    assert outcomes == {winner.signer_name, f"{winner.signer_name} has signed this report."}
    assert winner.findings == f"By {winner.signer_name}."
