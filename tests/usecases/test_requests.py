import ast
import re

import pytest
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile

from annotation.models import Campaign
from errors import UserError
from inference.models import ReportModel
from inference.requests import DraftRequest
from jobs.models import Job, State
from studies.models import Dataset
from tests.conftest import ROOT
from tests.factories import make_dataset, make_user
from tests.hospital import run_jobs
from tests.world import signed_in
from training.runs.requests import TrainingRequest
from workflows.deletion.deleting import delete

SFT = {"dataset": "ward", "method": "sft", "steps": 1, "batch": 4, "validations": 0, "choice_studies": 0}


def test_a_request_is_stored_with_its_job_and_read_back_whole(ward, workers, researcher):
    checked = TrainingRequest(dataset=ward, method="dpo", settings={"beta": 0.3}).checked(researcher)
    stored = Job.objects.get(pk=checked.carry_out(researcher).pk).arguments
    assert (stored["dataset_id"], stored["settings"]["beta"]) == (ward.pk, 0.3)
    assert TrainingRequest.from_json(stored).as_json() == checked.as_json() == stored


def test_a_request_itself_refuses_rows_that_its_user_was_not_given(ward, tiny_model):
    stranger = make_user("stranger", is_researcher=True, has_every_dataset=False)
    with pytest.raises(UserError, match="no access to that dataset"):
        DraftRequest(dataset=ward, model=tiny_model).submit(stranger)
    elsewhere = make_dataset("other").label_sets.create(name="theirs", source="report", findings=[])
    with pytest.raises(UserError, match="belongs to other"):
        TrainingRequest(dataset=ward, method="sft", label_set=elsewhere).submit()
    assert not Job.objects.exists()


@pytest.mark.parametrize(("slug", "fields"), [("train", SFT), ("evaluate", {"labelers": "rules", "findings": "edema"})])
def test_neither_a_preview_nor_a_refusal_writes_a_backbones_row(researcher_client, ward, workers, slug, fields):
    fields, before = fields | {"dataset": "ward", "backbone": "a/new"}, ReportModel.objects.count()
    assert "notice error" not in researcher_client.post(f"/admin/launch/{slug}/preview/", fields).text
    assert researcher_client.post(f"/admin/launch/{slug}/", fields | {"gpus": 9, "limit": 0}).status_code == 422
    assert ReportModel.objects.count() == before
    researcher_client.post(f"/admin/launch/{slug}/", fields)
    assert ReportModel.objects.filter(backbone="a/new").exists()


@pytest.mark.parametrize(
    ("slug", "fields"),
    [
        ("train", SFT | {"name": "mine"}),
        ("label", {}),
        ("import-labels", {"source": "image"}),
        ("reader-study", {"findings": "cardiomegaly"}),
    ],
)
def test_a_second_click_leads_to_what_the_first_launched(researcher_client, ward, workers, slug, fields):
    def click():
        table = {"tables": SimpleUploadedFile("readers.csv", b"study,cardiomegaly\n1,1\n")}
        return researcher_client.post(f"/admin/launch/{slug}/", fields | table | {"dataset": "ward"}).url

    assert click() == click()
    assert Job.objects.count() + Campaign.objects.filter(parent=None).count() == 1


def test_a_taken_name_is_refused_whether_its_model_is_made_or_on_its_way(researcher_client, ward, workers, tiny_model):
    researcher_client.post("/admin/launch/train/", SFT | {"name": "mine"})
    for name in ("mine", tiny_model.name):
        refusal = researcher_client.post("/admin/launch/train/", SFT | {"name": name, "steps": 2})
        assert "is taken" in refusal.text
    assert Job.objects.count() == 1


def test_a_retry_after_a_deletion_names_what_is_gone(researcher_client, ward):
    model = ReportModel.objects.create(name="gone", backbone="a/b")
    job = DraftRequest(dataset=ward, model=model).submit()
    researcher_client.post(f"{job.get_absolute_url()}cancel/")
    delete(model, None)
    researcher_client.post(f"{job.get_absolute_url()}retry/")
    run_jobs()
    page = researcher_client.get(job.get_absolute_url()).text
    assert "The report model that this job needs has been deleted" in page
    assert "Traceback" not in page and "Retry" not in page


@pytest.mark.parametrize("address", ["/demo/", "/admin/launch/pipeline/"])
def test_once_its_model_is_deleted_the_button_launches_anew(researcher_client, ward, workers, address):
    first = researcher_client.post(address, {"dataset": "ward"}).url
    job, model = Job.objects.get(), ReportModel.objects.create(name="made", backbone="a/b", dataset=ward)
    job.stages.create(kind="train", result={"model": model.name})
    Job.objects.update(state=State.DONE)
    Job.objects.filter(pk=job.pk).update(result={"url": "/evaluations/1/"})
    assert researcher_client.post(address, {"dataset": "ward"}).url == first

    delete(model, None)

    assert researcher_client.post(address, {"dataset": "ward"}).url != first
    assert "Open the result" not in researcher_client.get(first).text


def test_a_second_researcher_gets_a_demo_of_their_own(db):
    first, second = (make_user(name, is_researcher=True, has_every_dataset=False) for name in ("first", "second"))
    for user in (first, second, second):
        assert signed_in(user).post("/demo/", follow=True).status_code == 200
    assert Job.objects.count() == Dataset.objects.filter(synthetic=True).count() == 2
    assert signed_in(second).get(Dataset.objects.get(name="demo").get_absolute_url()).status_code == 404


def test_no_message_that_a_page_can_show_names_a_flag():
    """Commands, and what the operator reads about servers, may."""
    exempt = re.compile(r"commands|migrations|doctor|vllm|clients|trainer/__main__|radgraph|radeval|backbones/location")
    sources = (path for app in [*settings.OVERREAD_APPS, "usecases"] for path in (ROOT / app).rglob("*.py"))
    sentences = [
        node.value
        for path in sources
        if not exempt.search(str(path.relative_to(ROOT)))
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ]
    assert len(sentences) > 1000
    assert [
        each for each in sentences if re.search(r"[ (`]--([a-z]|$)", each) and "train --elsewhere" not in each
    ] == []
