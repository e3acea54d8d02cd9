import html
import re

import pytest
from django.urls import reverse

from inference.models import ReportModel
from jobs.models import Job
from studies.models import Blinding, Report
from tests.factories import make_user
from training.models import Run

FORM = "/admin/launch/train/"
PU_DPO = {"dataset": "ward", "method": "pu-dpo", "steps": 4, "batch": 4}


def text_of(response):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", response.text)).split())


def test_the_preview_counts_pairs_and_lists_what_comes_first(researcher_client, ward, workers, command):
    command("label", "--dataset", "ward")
    preview = text_of(researcher_client.post(f"{FORM}preview/", PU_DPO))
    assert "Estimate hidden rates by BBE on 16 images" in preview
    assert "Cardiomegaly 7 16" in preview
    assert "In all, roughly" in preview


def test_the_preview_of_sft_shows_targets_beside_training_reports(researcher, researcher_client, ward, workers):
    sft = {"dataset": "ward", "method": "sft"}
    Report.objects.exclude(study__split="train").update(text="A stable secret.", findings="A stable secret.")
    study, text = ward.studies.filter(split="train").last(), "The ET tube remains in the right main bronchus."
    Report.objects.filter(study=study).update(text=text, findings=text, impression="")
    for condensed in ("True", "False"):
        preview = text_of(researcher_client.post(f"{FORM}preview/", sft | {"condensed": condensed}))
        assert f"{text} Findings: The ET tube is in the right main bronchus." in preview
        assert "secret" not in preview

    Blinding.objects.create(user=researcher, study=study, reason="reader_study:1")
    assert "bronchus" not in text_of(researcher_client.post(f"{FORM}preview/", sft))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"hidden_rates": "1.5"}, "outside [0, 1)"),
        ({"subtypes": "edema"}, "no labeled positives"),
        ({"subtypes": "cardiomegaly", "hidden_rates": "edema=0.1"}, "No hidden rate is typed in for cardiomegaly"),
        ({"editor": "llm"}, "No LLM endpoint is set"),
        ({"gpus": 2}, "No worker owns 2 GPUs"),
        ({"learning_rates": "fast"}, "Enter a number"),
    ],
)
def test_the_form_refuses_what_cannot_work(researcher_client, ward, workers, command, fields, message):
    command("label", "--dataset", "ward")
    assert message in text_of(researcher_client.post(FORM, PU_DPO | fields))
    assert not Job.objects.filter(kind="train").exists()


def test_the_form_refuses_to_launch_without_a_worker(researcher_client, ward):
    assert "No worker takes jobs from the queue" in text_of(researcher_client.post(FORM, PU_DPO))


def test_a_runs_page_draws_it_and_its_clone_asks_the_same(researcher_client, ward, workers, command):
    flags = ["--steps", 2, "--batch", 4, "--hidden-rates", "cardiomegaly=0.2", "--beta", 0.3, "--no-cosine"]
    command("train", "--dataset", "ward", "--method", "pu-dpo", *flags)
    run = Run.objects.get()
    page = researcher_client.get(run.get_absolute_url())
    assert [chart.description.split()[0] for chart in page.context["charts"]] == [
        "Loss",
        "Validation",
        "PU",
        "Share",
        "Mean",
        "KL",
    ]
    assert "Sample drafts at step 2" in page.text

    form = researcher_client.get(page.context["clone_url"]).context["form"]
    researcher_client.post(FORM, {field.name: field.value() for field in form if field.value() is not None})
    assert Job.objects.filter(kind="train").first().arguments == run.launch.arguments
    assert Job.objects.filter(kind="train").count() == 2

    model_page = text_of(researcher_client.get(run.model.get_absolute_url()))
    assert "Typed in Cardiomegaly: 0.200" in model_page
    assert "Label set rules version" in model_page


def launch_from(client, address, **changes):
    """The request that the form makes as this address fills it in."""
    form = client.get(address).context["form"]
    filled = {field.name: field.value() for field in form if field.value() is not None}
    assert client.post(FORM, filled | changes).status_code == 302
    return Job.objects.filter(kind="train").latest("pk").arguments


def test_a_backbone_that_no_model_came_of_is_trained_again_at_its_image_size(researcher_client, ward, workers, command):
    command("train", "--dataset", "ward", "--method", "sft", "--image-size", 64, "--elsewhere")
    run = Run.objects.get()
    assert run.start.image_size == 64

    clone_url = researcher_client.get(run.get_absolute_url()).context["clone_url"]
    assert launch_from(researcher_client, clone_url)["start_id"] == run.start_id

    (link,) = re.findall(r'href="([^"]+)">Train from it', researcher_client.get(run.start.get_absolute_url()).text)
    assert launch_from(researcher_client, html.unescape(link), dataset="ward", method="sft")["start_id"] == run.start_id


@pytest.mark.system
def test_neither_clone_nor_adapter_gives_a_blinded_reader_a_hidden_rate(researcher, researcher_client, ward, command):
    flags = ["--steps", 2, "--batch", 4, "--hidden-rates", "cardiomegaly=0.2345"]
    command("train", "--dataset", "ward", "--method", "pu-dpo", *flags)
    address = Run.objects.get().get_absolute_url()
    adapter = reverse("inference:adapter", args=[Run.objects.get().model_id])
    assert "0.2345" in researcher_client.get(address).context["clone_url"]
    assert researcher_client.get(adapter).status_code == 200

    Blinding.objects.create(user=researcher, study=ward.studies.first(), reason="reader_study:1")
    assert "0.2345" not in researcher_client.get(address).context["clone_url"]
    assert researcher_client.get(adapter).status_code == 403


def test_runs_are_overlaid_by_name(researcher_client, ward, command):
    result = command("train", "--dataset", "ward", "--method", "sft", "--steps", 2, "--learning-rate", 0.1, 0.2)
    loss = researcher_client.get(result["url"]).context["charts"][0]
    assert "learning rate 0.1" in loss.svg
    assert "learning rate 0.2" in loss.svg


@pytest.mark.parametrize("address", ["/admin/", FORM, "/runs/", "/models/", "/jobs/"])
def test_training_is_for_researchers(client, db, address):
    assert client.get(address).url.startswith("/accounts/sign-in/")
    client.force_login(make_user("doctor", is_clinician=True, is_radiologist=True))
    assert client.get(address, follow=True).status_code == 403


def test_a_mistyped_backbone_is_offered_nowhere(researcher_client, ward, workers, tiny_model):
    researcher_client.post(FORM, PU_DPO | {"backbone": "a/mistyped"})
    assert ReportModel.objects.filter(name="mistyped").exists()

    forms = (f"/admin/launch/{slug}/" for slug in ("draft", "evaluate", "calibrate", "pairs", "experiment"))
    for address in ("/models/", f"/datasets/{ward.pk}/drafting/", *forms):
        text = researcher_client.get(address).text
        assert tiny_model.name in text and "mistyped" not in text, address
