from datetime import timedelta

import pytest
from django.utils import timezone

from inference.models import Draft, ReportModel
from reporting.models import Decision, Review
from reporting.review.enlisting import enlist
from reporting.review.models import Status
from reporting.review.replies import marked
from tests.factories import make_study
from tests.reporting.review.drafts import NORMAL, drafted, send


def test_an_edit_from_a_stale_tab_never_overwrites_a_newer_one(ada, dataset):
    review = drafted(dataset)
    assert send(ada, review, "save", "Newer.", tab="one").json()["state"]["version"] == 1

    for action in ("save", "sign", "reject"):
        refused = send(ada, review, action, "Stale.", version=40, tab="two", cause="Wrong")
        assert (refused.status_code, refused.json()["overtaken"]) == (409, True)
    assert (review.findings, review.status) == ("Newer.", Status.DRAFTED)


def test_a_tab_goes_on_after_a_lost_answer_and_a_late_request_changes_nothing(ada, dataset):
    review = drafted(dataset)
    send(ada, review, "save", "The", version=3, seconds=5)
    send(ada, review, "save", "The heart", version=9, seconds=8)
    send(ada, review, "save", "The", version=3, seconds=5)

    assert (review.findings, review.version, review.seconds) == ("The heart", 9, 8)
    assert send(ada, review, "sign", "The", version=3).status_code == 409


@pytest.mark.parametrize(
    ("findings", "cause"), [("x" * 100_001, "the limit is 100,000"), ("a\0b", "Null characters")], ids=["long", "null"]
)
def test_text_that_cannot_be_stored_is_refused_by_name(ada, dataset, findings, cause):
    review = drafted(dataset)
    assert cause in send(ada, review, "save", findings).json()["problem"]
    assert review.findings == NORMAL[0]


def test_a_claim_keeps_others_out_until_it_lapses_or_is_taken_over(ada, bo, dataset):
    review = drafted(dataset)
    address = review.get_absolute_url()
    assert ada.get(address).context["editable"]
    assert not bo.get(address).context["editable"]
    assert send(bo, review, "save", "Bo's.").json()["problem"] == "ada is reporting this study."

    send(ada, review, "save", "Ada's.")
    Review.objects.update(claim_lapses=timezone.now() - timedelta(seconds=1))
    assert bo.get(address).context["state"]["findings"] == [("Ada's.", "")]
    assert send(ada, review, "sign", "Ada's.", base=1).json()["problem"] == "bo is reporting this study."

    assert ada.post(f"{address}take-over/", follow=True).context["editable"]
    send(ada, review, "save", "Ada's.", base=1, leaving=True)
    assert review.holder is None


def test_a_late_draft_is_taken_unless_the_report_has_been_begun_by_hand(ada, dataset):
    model = ReportModel.objects.create(name="scribe")
    untouched, begun = (enlist(make_study(dataset), detail="The model failed.") for _ in range(2))
    send(ada, begun, "save", "By hand.", leaving=True)

    late = [
        enlist(one.study, Draft.objects.create(model=model, study=one.study, findings="Late."))
        for one in (untouched, begun)
    ]

    assert [(review.findings, review.reason) for review in late] == [("Late.", ""), ("By hand.", "The model failed.")]
    assert send(ada, untouched, "save", "From a page without the draft.").status_code == 409


def test_an_empty_draft_is_no_draft(dataset):
    review = drafted(dataset, "", "")
    assert (review.status, review.draft, review.reason) == (Status.BY_HAND, None, "scribe wrote an empty draft.")


def test_findings_are_marked_and_so_is_the_models_comparison_but_not_the_clinicians(db):
    text = "🫁 Stable cardiomegaly. No pneumothorax. Possible pneumonia, new."
    pieces = marked(text, draft="Stable cardiomegaly.")

    assert "".join(words for words, _ in pieces) == text
    assert [piece for piece in pieces if piece[1]] == [
        ("Stable", "comparison"),
        ("cardiomegaly", "present"),
        ("pneumothorax", "absent"),
        ("pneumonia", "uncertain"),
    ]


def test_accepting_adds_the_sentence_and_removes_what_contradicts_it_and_both_decisions_are_recorded(ada, dataset):
    review = drafted(dataset, suggesting=["cardiomegaly", "pleural_effusion"])
    offered = ada.get(review.get_absolute_url()).context["state"]["suggestions"]
    assert all(part in offered for part in ("88%", "<ins>There is cardiomegaly.</ins>", "<del>Heart size is normal."))

    typed = f"{NORMAL[0]} Old rib fracture."
    for _ in range(2):  # As when the first answer is lost.
        state = send(ada, review, "decide", typed, accept="cardiomegaly").json()["state"]
    assert review.findings == "There is cardiomegaly. No pleural effusion. Old rib fracture."
    assert review.impression == "Cardiomegaly."

    dismissed = send(
        ada, review, "decide", review.findings, review.impression, state["version"], dismiss="pleural_effusion"
    )
    assert dismissed.json()["state"]["suggestions"].strip() == ""
    assert "No pleural effusion." in review.findings
    assert list(Decision.objects.order_by("pk").values_list("finding", "accepted", "probability", "clinician")) == [
        ("cardiomegaly", True, pytest.approx(0.8808, abs=1e-4), ada.user.pk),
        ("pleural_effusion", False, pytest.approx(0.8808, abs=1e-4), ada.user.pk),
    ]


def test_a_finding_that_is_typed_is_no_longer_suggested(ada, dataset):
    review = drafted(dataset, suggesting=["cardiomegaly"])
    assert send(ada, review, "save", "Mild cardiomegaly.").json()["state"]["suggestions"].strip() == ""
    refused = send(ada, review, "decide", "Mild cardiomegaly.", base=1, accept="cardiomegaly")
    assert "no longer suggested" in refused.json()["problem"]
