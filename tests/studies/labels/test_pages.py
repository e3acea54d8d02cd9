import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from jobs.kinds import execute
from jobs.lifecycle import claim
from jobs.models import Job
from jobs.running import RunningJob
from studies.models import Blinding, LabelSet
from tests.factories import make_dataset, make_label_set, make_study, make_user


def result_of_launched_job():
    execute(RunningJob(claim(Job.objects.get().pk)))
    return Job.objects.get().result


@pytest.fixture
def label_set(db):
    ward = make_dataset()
    labels = [{"cardiomegaly": "present"}, {"cardiomegaly": "present"}, {"cardiomegaly": "uncertain"}, {}]
    by_study = {make_study(ward, "Edema.", image=False): each for each in labels}
    return make_label_set(
        ward, "<panel>", "image", by_study, ["cardiomegaly"], kind="table", labeler="imported", labeler_version="v7"
    )


def test_the_tab_lists_each_set_with_its_origin_and_counts(researcher_client, label_set):
    page = researcher_client.get(reverse("labels:list", args=[label_set.dataset_id])).text
    assert all(words in page for words in ("&lt;panel&gt;", "imported", "v7", '2 <span class="muted">+ 1</span>'))


def test_counts_and_export_leave_out_what_the_user_is_blinded_to(researcher_client, researcher, label_set):
    Blinding.objects.create(user=researcher, study=label_set.dataset.studies.get(key="s1"), reason="reader_study:1")
    counts = researcher_client.get(label_set.get_absolute_url()).context["counts"]
    assert [
        (each.present, each.uncertain, each.absent, each.unmentioned) for each in counts.findings if each.has_opinion
    ] == [(1, 1, 0, 1)]
    export = researcher_client.get(reverse("labels:export", args=[label_set.pk]))
    assert export.text.splitlines() == ["Study,Cardiomegaly", "s2,1.0", "s3,-1.0", "s4,"]


def test_only_researchers_reach_label_sets(client, label_set):
    client.force_login(make_user("reader", is_radiologist=True, is_clinician=True))
    pages = [
        reverse("labels:list", args=[label_set.dataset_id]),
        label_set.get_absolute_url(),
        reverse("labels:export", args=[label_set.pk]),
    ]
    assert {client.get(page).status_code for page in pages} == {403}
    assert client.post(reverse("deletion:label_set", args=[label_set.pk])).status_code == 403


def test_a_table_can_be_deleted_but_not_what_readers_made(researcher_client, label_set):
    readers = make_label_set(label_set.dataset, "adjudicated", "image", {}, labeler="readers")
    for each in (label_set, readers):
        researcher_client.post(reverse("deletion:label_set", args=[each.pk]), {"name": each.name})
    assert list(LabelSet.objects.all()) == [readers]


def test_the_admin_previews_and_launches_labelling(researcher_client, label_set):
    chosen = {"dataset": "ward", "labeler": "rules", "section": "findings"}
    assert "Reads 4 reports" in researcher_client.post(reverse("admin:launch_preview", args=["label"]), chosen).text
    researcher_client.post(reverse("admin:launch", args=["label"]), chosen)
    assert result_of_launched_job()["name"] == "rules/findings"


def test_uploaded_tables_are_imported_and_then_removed(researcher_client, settings):
    files = [SimpleUploadedFile(name, b"Study,Edema\ns1,1") for name in ("first.csv", "second.csv")]
    researcher_client.post(
        reverse("admin:launch", args=["import-labels"]), {"tables": files, "dataset": "new", "source": "image"}
    )
    assert result_of_launched_job()["label_sets"] == ["first", "second"]
    assert not list(settings.FILE_STORE.rglob("*.csv"))


def test_a_refused_upload_is_not_kept(researcher_client, settings):
    form = {"tables": SimpleUploadedFile("a.csv", b"Study,Edema\ns1,1"), "dataset": "new", "source": "image"}
    page = researcher_client.post(reverse("admin:launch", args=["import-labels"]), form | {"family": "ViT"})
    assert page.context["form"].errors
    assert not list(settings.FILE_STORE.rglob("*.csv"))
