"""Who is given what. That every route obeys it is for test_every_route.py."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError

from accounts.models import Entry, User
from inference.models import ReportModel
from jobs.models import Job
from studies.access import datasets_for, identities_for
from studies.grants import grant
from studies.models import Dataset, Identity
from tests.annotation.readers import open_study, radiologists, ward
from tests.factories import make_dataset, make_study, make_user
from tests.world import signed_in

pytestmark = pytest.mark.django_db


def researcher_without_datasets(name):
    return make_user(name, is_researcher=True, has_every_dataset=False)


@pytest.mark.parametrize("address", ["/admin/launch/demo/", "/admin/launch/import-labels/"])
def test_whoever_makes_a_dataset_has_it_and_nobody_else_can_add_to_it(address):
    maker, colleague = map(researcher_without_datasets, ("maker", "colleague"))

    def launch(user):
        table = SimpleUploadedFile("labels.csv", b"study,cardiomegaly\ns1,1\n")
        form = {"dataset": "demo", "studies": 5, "seed": 0, "tables": table, "source": "image"}
        return signed_in(user).post(address, form)

    job_page = launch(maker).url

    assert "no access to the dataset" in launch(colleague).text and Job.objects.count() == 1
    assert (list(datasets_for(maker)), list(datasets_for(colleague))) == ([Dataset.objects.get()], [])
    assert [signed_in(user).get(job_page).status_code for user in (maker, colleague)] == [200, 404]


def test_a_reader_gets_the_images_of_their_own_cases_until_an_administrator_shuts_them_out():
    dataset, (reader, colleague) = ward(4), radiologists("reader", "colleague")
    study = open_study(dataset, [reader, colleague], readers_per_case=1)
    client, administrator = signed_in(reader), signed_in(make_user("root", is_superuser=True))
    own = set(study.cases.filter(assignments__reader__user=reader).values_list("study", flat=True))

    def images_seen():
        statuses = {one.pk: client.get(f"/images/{one.frontal_image_id}/thumbnail/") for one in dataset.studies.all()}
        return {pk for pk, response in statuses.items() if response.status_code == 200}

    assert len(own) == 2 and images_seen() == own and not datasets_for(reader).exists()

    form = {"is_active": "on", "is_radiologist": "on"}
    administrator.post(f"/admin/people/{reader.pk}/", form)
    assert images_seen() == set() and client.get(f"/reading/{study.pk}/").status_code == 404
    administrator.post(f"/admin/people/{reader.pk}/", form | {"read_in": dataset.pk})
    assert images_seen() == own


def test_an_administrator_adds_a_person_who_sets_their_own_password_and_each_change_is_logged(client):
    dataset, root = make_dataset(), make_user("root", is_superuser=True)
    administrator, form = signed_in(root), {"username": "ada", "is_active": "on", "is_clinician": "on"}

    link = administrator.post("/admin/people/new/", form | {"datasets": dataset.pk}).context["link"]
    client.post(client.get(link).url, dict.fromkeys(("new_password1", "new_password2"), "a good password"))

    ada = User.objects.get(username="ada")
    assert ada.check_password("a good password") and list(datasets_for(ada)) == [dataset]
    administrator.post(f"/admin/people/{ada.pk}/", form | {"username": "eve"})
    administrator.post(f"/admin/people/{root.pk}/", {})
    assert User.objects.get(pk=root.pk).is_superuser and not datasets_for(ada).exists()
    assert set(Entry.objects.filter(username="root").values_list("what", flat=True)) >= {
        "Made the account ada, is_clinician=True",
        "Gave ada the dataset",
        "Made a link to reset the password of ada",
        "Took the dataset from ada",
    }


def test_the_command_does_the_same_or_nothing(command):
    make_dataset()
    with pytest.raises(CommandError, match="no dataset 'wrad'"):
        command("user", "ada", "--new", "--grant", "wrad")
    made = command("user", "ada", "--new", "--roles", "clinician", "--grant", "ward")
    assert (made["roles"], made["datasets"]) == (["clinician"], ["ward"])
    assert command("user", "ada", "--revoke", "ward")["datasets"] == []
    with pytest.raises(CommandError, match="account ada already"):
        command("user", "ada", "--new")


def test_an_administrator_sees_patients_names_only_as_a_clinician():
    Identity.objects.create(study=make_study(make_dataset(clinical=True), image=False), patient_name="Byron^Ada")
    assert not identities_for(make_user("root", is_superuser=True)).exists()
    assert identities_for(make_user("doctor", is_superuser=True, is_clinician=True)).exists()


@pytest.mark.parametrize("method", ["preference", "probe"])
def test_another_datasets_model_cannot_be_used_by_typing_its_name(method):
    user, own = researcher_without_datasets("member"), make_dataset("own")
    make_study(own, split="test")
    grant(user, own)
    ReportModel.objects.create(name="theirs", backbone="a/b", adapter="theirs", dataset=make_dataset())
    form = {"dataset": "own", "method": method, "findings": "edema", "prompt_with": "{}", "prompt_without": "{}"}

    answers = [signed_in(user).post("/admin/launch/score-model/", form | {"model": name}) for name in ("theirs", "x")]

    assert "There is no model" in answers[0].text and "theirs" not in answers[1].text and not Job.objects.exists()


def test_a_models_page_does_not_describe_the_other_dataset_that_its_parent_was_trained_on():
    user, own = researcher_without_datasets("member"), make_dataset("own")
    grant(user, own)
    parent = ReportModel.objects.create(name="theirs", adapter="a", dataset=make_dataset("private"))
    child = ReportModel.objects.create(name="ours", adapter="b", dataset=own, parent=parent)
    page = signed_in(user).get(child.get_absolute_url()).text
    assert "that you were not given" in page and "private" not in page
