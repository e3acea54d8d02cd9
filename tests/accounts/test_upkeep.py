from accounts.log import Action, record
from accounts.models import User
from accounts.passwords import reset_link
from tests.factories import PASSWORD, make_dataset, make_user
from tests.hospital import study_numbered, xray
from tests.studies.listening.test_messages import arrive
from tests.world import signed_in


def test_a_new_reset_link_ends_the_old_one(db, client):
    old, new = reset_link(user := make_user("ada")), reset_link(user)
    assert [client.get(link, follow=True).context["validlink"] for link in (old, new)] == [False, True]


def test_no_name_differs_from_another_by_its_case_alone(db):
    page = signed_in(make_user("ada", is_superuser=True)).post("/admin/people/new/", {"username": "Ada"})
    assert "There is an account ada already" in page.text and User.objects.count() == 1


def test_a_changed_password_is_confirmed(db):
    form = {"old_password": PASSWORD, "new_password1": "quite another one", "new_password2": "quite another one"}
    client = signed_in(make_user("ada", is_clinician=True))
    assert "Your password is changed" in client.post("/accounts/password/", form, follow=True).text


def test_the_log_is_searched_by_patient_id_and_by_accession_number(db):
    arrive(dataset := make_dataset(clinical=True), xray(1), xray(2, patient=1), xray(3))
    for number in (1, 2, 3):
        record(None, Action.VIEWED, f"Look {number}", dataset=dataset, study=study_numbered(number))
    client = signed_in(make_user("root", is_superuser=True))
    for asked, found in {"MRN0001": ["Look 1", "Look 2"], "ACC0003": ["Look 3"], "MRN0009": []}.items():
        assert sorted(each.what for each in client.get("/admin/log/", {"patient": asked}).context["page"]) == found
