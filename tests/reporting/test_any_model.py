"""A model behind an endpoint, on the worklist and in the shadow of another."""

import pytest
from django.core.management import CommandError

from inference.models import ReportModel, Shadow
from jobs.inline import run_inline
from reporting.drafting.requests import draft_in_shadow
from reporting.models import Review
from reporting.review.signing import sign
from tests.chat_server import chat_server
from tests.factories import make_dataset, make_image, make_study, make_user
from tests.inference.test_study_inputs import LATERAL
from tests.world import signed_in

ANSWERS = {"plain": "**Findings:** The lungs are clear.", "keen": "Findings: Small left pleural effusion. Zebra."}


def test_an_endpoint_drafts_for_the_worklist_and_another_in_its_shadow(command, monkeypatch, researcher_client):
    monkeypatch.setenv("LAB_KEY", "secret")
    dataset, clinician = make_dataset(), make_user("cleo", is_clinician=True)
    study = make_study(dataset, clinical_notes="Cough.")
    make_image(study, LATERAL, "lateral")
    with chat_server(lambda request: ANSWERS[request["model"]]) as server:
        for name in ANSWERS:
            where = ("--endpoint", server.url, "--backbone", name, "--key-variable", "LAB_KEY")
            command("add_model", name, *where, "--inputs", "indication", "lateral")
        command("activate", "plain", "--dataset", dataset, "--reason", "A trial.")
        command("shadow", "--dataset", dataset, "--model", "keen")
        command("draft_new", "--dataset", dataset)
        run_inline(draft_in_shadow.plan("Shadow", shadow_id=Shadow.objects.get().pk))

    parts = server.requests[0]["messages"][0]["content"]
    assert [part["type"] for part in parts] == ["image_url", "text", "image_url", "text"] and "Cough." in parts[3][
        "text"
    ]
    assert server.keys == {"Bearer secret"} and "secret" not in str(ReportModel.objects.values())
    review, client = Review.objects.get(findings="The lungs are clear."), signed_in(clinician)
    page = client.get(review.get_absolute_url()).text
    assert page.lower().count("seen by the model") >= 3
    assert "Zebra" not in page + client.get(study.get_absolute_url()).text
    assert "Zebra" in researcher_client.get(study.get_absolute_url()).text

    Review.objects.update(findings="There is a small left pleural effusion.")
    sign(review, clinician)
    score = command("shadow", "--dataset", dataset, "--model", "keen")
    assert (score["studies"], score["errors"]["value"], score["less_shown"]["value"]) == (1, 0, -1)
    assert "keen</th>" in researcher_client.get(f"/datasets/{dataset.pk}/drafting/").text
    signed = researcher_client.get(study.get_absolute_url()).text
    assert "superseded by the signed report" in signed and "has no report" not in signed
    make_study(dataset, "Clear.")
    with pytest.raises(CommandError, match="Start from a backbone"):
        command("train", "--dataset", dataset, "--method", "sft", "--from", "keen")
