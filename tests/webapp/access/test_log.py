import csv
import io

import pytest
from django.db import IntegrityError, connection, transaction

from accounts.log import Action, record
from accounts.models import Entry
from tests.factories import make_dataset, make_label_set, make_study, make_user
from tests.world import signed_in


def test_the_database_refuses_to_change_or_empty_the_log(db):
    record(None, Action.EXPORTED, "A backup")
    statements = ["UPDATE accounts_entry SET what = ''", "DELETE FROM accounts_entry"]
    for statement in statements + ["TRUNCATE accounts_entry"] * (connection.vendor == "postgresql"):
        with pytest.raises(IntegrityError, match="append-only"), transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(statement)
    assert Entry.objects.get().what == "A backup"


def test_a_commands_export_is_logged(command):
    make_label_set(make_dataset(), "truth", "image", {})
    command("export_labels", "truth", "--dataset", "ward")
    assert Entry.objects.values_list("username", "action", "dataset").get() == ("", "exported", "ward")


def test_an_administrator_finds_who_saw_a_study_and_who_took_its_labels(researcher_client):
    study = make_study(make_dataset(), "Clear.")
    labels = make_label_set(study.dataset, "truth", "image", {study: {}})
    page, table = f"/studies/{study.pk}/", f"/label-sets/{labels.pk}/labels.csv"
    for address in (page, page, table, table, f"/datasets/{study.dataset_id}/studies/?q=Byron"):
        researcher_client.get(address)
    signed_in(make_user("outsider", is_clinician=True, has_every_dataset=False)).get(page)
    administrator = signed_in(make_user("root", is_superuser=True))

    def found(**search):
        entries = administrator.get("/admin/log/", search).context["page"]
        return [(entry.username, entry.action, entry.what) for entry in entries]

    assert found(dataset="ward", study="s1") == [("outsider", "refused", page), ("researcher", "viewed", page)]
    assert found(action="exported") == [("researcher", "exported", table)] * 2
    assert found(what="Byron") == found(last_day="2001-01-01") == found(first_day="yesterday") == []
    exported = administrator.get("/admin/log.csv", {"username": "outsider", "action": "refused"}).text
    assert [(row["study"], row["address"]) for row in csv.DictReader(io.StringIO(exported))] == [("s1", "127.0.0.1")]
    assert found(username="root", action="exported") == [("root", "exported", "/admin/log.csv")]
