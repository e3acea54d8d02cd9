"""What is pointed out before signing, and what a signature is refused for."""

from datetime import date
from uuid import uuid4

import numpy as np
import pytest

from reporting.exchange.gathering import document_of
from reporting.exchange.outbox import set_send_on_signing
from reporting.models import Addendum, SignedReport
from reporting.review.checks import between_sections
from studies.findings import BUILT_IN
from studies.importing.frontal import choose_frontal_images
from studies.models import Identity
from tests.factories import make_dataset, make_image, make_study
from tests.reporting.review.drafts import drafted, send


def lateral_arrives(study):
    make_image(study, np.full((9, 9), study.images.count(), np.uint8), "lateral")
    choose_frontal_images([study.pk])


@pytest.mark.parametrize(
    ("findings", "impression", "remark"),
    [
        (
            "Small left pleural effusion.",
            "Right pleural effusion.",
            "left in the findings, and right in the impression",
        ),
        ("Small left pleural effusion.", "Bilateral pleural effusions.", "left and right in the impression"),
        ("Mild cardiomegaly.", "No cardiomegaly.", "the impression denies it"),
        ("No pleural effusion.", "Small pleural effusion.", "the findings deny it"),
        ("Free air under the diaphragm.", "Clear lungs.", "is urgent, and missing from the impression"),
        ("Large left pneumothorax.", "", "is urgent, and missing"),
        ("Left pleural effusion. No right pleural effusion.", "Left pleural effusion.", None),
        ("Bilateral effusions.", "Effusions.", None),
        ("Mild cardiomegaly. No pneumothorax.", "No acute abnormality.", None),
    ],
)
def test_findings_and_impression_are_compared(findings, impression, remark):
    found = list(between_sections(findings, impression, BUILT_IN))
    assert len(found) == bool(remark) and all(remark in each for each in found)


def test_a_comparison_without_a_prior_and_what_came_after_the_draft_are_pointed_out_and_block_nothing(ada, dataset):
    def remarks():
        return " ".join(send(ada, review, "save", "Unchanged cardiomegaly.", "").json()["state"]["checks"]["remarks"])

    review = drafted(dataset, patient="p", date=date(2021, 1, 1))
    assert "has none here" in remarks()
    make_study(dataset, patient="p", date=date(2020, 1, 1))
    assert not remarks()
    lateral_arrives(review.study)
    review.study.report_versions.create(text="Clear.", source="hl7")
    assert "An image arrived after the draft" in remarks() and "An outside report arrived" in remarks()
    assert send(ada, review, "sign", "Unchanged cardiomegaly.", "").status_code == 200


def test_who_was_told_stays_with_the_report(ada, dataset):
    review = drafted(dataset)
    send(ada, review, "sign", "Large pneumothorax.", told="Dr Ward", told_at="2026-03-01T09:30")
    told = "Communicated to Dr Ward on 2026-03-01 09:30 UTC."
    assert told in ada.get(f"{review.get_absolute_url()}print/").text
    assert ("Communication", told) in document_of(SignedReport.objects.get()).sections()


def test_a_page_of_one_clinician_signs_nothing_under_another(ada, bo, dataset):
    review = drafted(dataset)
    for action in ("sign", "reject"):
        assert send(bo, review, action, signer=ada.user.pk, cause="Wrong").status_code == 409
    send(ada, review, "sign")
    refused = bo.post(
        f"{review.get_absolute_url()}addendum/", {"text": "More.", "uuid": uuid4(), "signer": ada.user.pk}
    )
    assert "has signed in on this browser" in refused.json()["problem"] and not Addendum.objects.exists()


def test_signing_never_sends_what_the_page_said_would_wait(ada, settings):
    settings.RIS_ADDRESS, review = "mllp://127.0.0.1:1", drafted(make_dataset(clinical=True))
    Identity.objects.create(study=review.study, study_uid="1.2")
    assert "you can send this report to the RIS" in ada.get(review.get_absolute_url()).text
    set_send_on_signing(review.dataset, True)
    assert "now sends the report at once" in send(ada, review, "sign", sends=False).json()["problem"]
    assert send(ada, review, "sign", sends=True).status_code == 200 and SignedReport.objects.get().deliveries.exists()


@pytest.mark.parametrize("before_the_signature", [False, True])
def test_an_image_that_the_signer_did_not_have_is_marked_and_announced(ada, dataset, before_the_signature):
    review = drafted(dataset)
    shown = ada.get(address := review.get_absolute_url()).context["last_image"]
    steps = [lambda: send(ada, review, "sign", last_image=shown), lambda: lateral_arrives(review.study)]
    for step in steps[:: -1 if before_the_signature else 1]:
        step()

    page = ada.get(address)
    assert "Lateral · came after signing" in page.text and "have not been read" in ada.get("/worklist/").text
    ada.post(f"{address}images-seen/", {"signer": ada.user.pk, "last_image": page.context["last_image"]})
    assert "have not been read" not in ada.get("/worklist/").text + ada.get(address).text


@pytest.mark.parametrize("typed", ["Müller-Strauß, John", "john MULLER", "mueller", "strauss jo", "acc77"])
def test_a_name_is_found_however_it_is_written(ada, dataset, typed):
    for name, accession in (("MÜLLER-STRAUSS^JOHN", "ACC77"), ("MILLER^JOHN", "ACC78")):
        Identity.objects.create(
            study=drafted(dataset).study, patient_name=name, accession=accession, date=date(2026, 3, 1)
        )
    page = ada.get("/worklist/", {"q": typed})
    assert len(page.context["rows"]) == 1 and "<span>ACC77</span>" in page.text and "1 Mar 2026" in page.text
