import json
import subprocess
import sys

import pytest
from django.core.management import CommandError
from django.db import connection

from errors import UserError
from studies.findings import BUILT_IN, SIZES, Finding, Urgency
from studies.findings.store import site_vocabulary, store_built_in
from studies.models import Blinding, LabelSet, SiteFinding
from tests.factories import make_dataset, make_label_set, make_study, make_user
from workflows.backup.schema import require_empty

ABSCESS = {"name": "lung  abscess", "phrases": "[pulmonary] abscess[es]\r\n\r\n", "grades": "size", "sided": "on"}
ABSCESS |= {"parent": "lung_opacity", "urgency": "unless_mild", "code": "", "dataset": "ward"}
REPORTS = ("Large right pulmonary abscess.", "No abscess or effusion.", "Possible lung abscess <b>.", "Cardiomegaly.")


@pytest.fixture
def reports(db):
    dataset = make_dataset()
    return [make_study(dataset, text) for text in REPORTS]


@pytest.fixture
def abscess(command):
    command("finding", "--new", "Lung abscess", "--phrases", "[pulmonary] abscess", "--grades", "size")


def test_the_table_starts_with_the_built_in_findings(db):
    assert {row.as_finding() for row in SiteFinding.objects.all()} == set(BUILT_IN)


def test_a_finding_is_tried_and_added_on_the_page(researcher_client, reports):
    tried = researcher_client.post("/findings/try/", ABSCESS)
    assert tried.context["trial"].labels == {"present": 1, "uncertain": 1, "absent": 1}
    assert "3 of 4 reports" in tried.text
    assert 'Large right <mark class="mention present">pulmonary abscess</mark>.' in tried.text
    assert "lung_abscess/large/right" in tried.text and "<b>" not in tried.text
    assert "lung_abscess" not in site_vocabulary()

    assert "Added here" in researcher_client.post("/findings/new/", ABSCESS, follow=True).text
    details = {"parent": "lung_opacity", "urgency": Urgency.UNLESS_MILD, "phrases": ("[pulmonary] abscess[es]",)}
    assert site_vocabulary()["lung_abscess"] == Finding("lung_abscess", "Lung abscess", grades=SIZES, **details)


def test_a_trial_shows_no_report_that_the_user_may_not_read(client, researcher, reports):
    Blinding.objects.create(user=researcher, study=reports[0])
    client.force_login(researcher)
    assert "Large right" not in client.post("/findings/try/", ABSCESS).text
    client.force_login(make_user("outsider", is_researcher=True, has_every_dataset=False))
    assert "Dataset: Select a valid choice" in client.post("/findings/try/", ABSCESS).text


def test_the_command_tries_without_saving(command, reports):
    trial = command("finding", "--new", "Abscess", "--try", "ward")["trial"]
    assert (trial["reports"], trial["wordings"]) == (4, {"abscess": 3})
    assert trial["examples"][-1] == {"study": "s2", "label": "absent", "subtype": "abscess", "sentence": REPORTS[1]}
    assert len(command("finding")) == 23


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--new", "Pulmonary Edema"], "That is the finding edema"),
        (["--new", "Sex"], "cannot use"),
        (["--new", "胸水"], "cannot use"),
        (["--new", "=cmd()"], "Start with a letter"),
        (["--new", "Bleb", "--phrases", "(bleb"], "unmatched bracket"),
        (["--new", "Bleb", "--phrases", "(a|b)" * 40], "spellings"),
        (["--new", "Bleb", "--parent", "edema"], "The parent: Select a valid choice"),
        (["--new", "Bleb", "--code", "123"], "a colon"),
        (["edema", "--grades", "size"], "--grades cannot be changed. It is built in"),
        (["oedema"], "There is no finding 'oedema'"),
        (["--urgency", "always"], "Say which finding"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_saved(command, arguments, message):
    with pytest.raises(CommandError, match=message):
        command("finding", *arguments)
    assert site_vocabulary() == BUILT_IN


def test_an_added_finding_is_labelled_exported_imported_and_searched(
    command, reports, abscess, researcher_client, tmp_path
):
    command("label", "--dataset", "ward")
    command("export_labels", "rules", tmp_path / "copy.csv", "--dataset", "ward")
    command("import_labels", tmp_path / "copy.csv", "--dataset", "ward", "--source", "report")
    for label_set in LabelSet.objects.all():
        labels = [row.labels.get("lung_abscess") for row in label_set.rows.order_by("study")]
        assert labels == ["present", "absent", "uncertain", None]

    search = f"/datasets/{reports[0].dataset_id}/studies/?finding=lung_abscess"
    assert "Large right pulmonary abscess" in researcher_client.get(search).text
    assert "No abscess" not in researcher_client.get(search).text
    older = make_label_set(reports[0].dataset, "older", "report", {study: {} for study in reports})
    refused = researcher_client.get(f"{search}&label=unmentioned&label_set={older.pk}").text
    assert "older has no opinion on lung abscess" in refused and "Cardiomegaly." not in refused
    with pytest.raises(CommandError, match="older has no opinion on lung abscess"):
        command("pairs", "--dataset", "ward", "--from-reports", "--reports", "older", "--subtypes", "lung_abscess")


def test_a_finding_keeps_its_slug_and_once_labelled_its_name(command, reports, abscess):
    assert command("finding", "lung_abscess", "--name", "Abscess")["slug"] == "lung_abscess"
    command("label", "--dataset", "ward")
    with pytest.raises(CommandError, match="Studies are labelled for it"):
        command("finding", "lung_abscess", "--name", "Cavity")
    changed = command("finding", "lung_abscess", "--urgency", "always")
    assert (changed["name"], changed["phrases"], changed["urgency"]) == ("Abscess", ["[pulmonary] abscess"], "always")


def test_a_release_improves_only_the_findings_that_the_site_left_alone(command, reports):
    command("finding", "cardiomegaly", "--phrases", "boot shaped heart", "--urgency", "when_severe")
    SiteFinding.objects.filter(slug="edema").update(urgency="never")
    SiteFinding.objects.filter(slug="hernia").delete()

    store_built_in()

    urgencies = dict(SiteFinding.objects.values_list("slug", "urgency"))
    assert [urgencies[slug] for slug in ("cardiomegaly", "edema", "hernia")] == ["when_severe", "unless_mild", "never"]
    make_study(reports[0].dataset, "Boot-shaped heart.", image=False)
    assert command("finding", "cardiomegaly", "--try", "ward")["trial"]["labels"]["present"] == 2


def test_no_backup_is_restored_over_a_sites_findings(db):
    require_empty(connection)
    SiteFinding.objects.filter(slug="hernia").update(edited="2026-01-01T00:00Z")
    with pytest.raises(UserError, match="it has findings"):
        require_empty(connection)


def test_the_pipe_reads_with_the_sites_findings(transactional_db, abscess, subprocess_environment):
    line = json.dumps({"text": "Small left abscess."})
    pipe = [sys.executable, "-m", "webapp", "label", "--stdin"]
    answer = subprocess.run(pipe, input=line, env=subprocess_environment, capture_output=True, text=True, check=True)
    assert json.loads(answer.stdout)["subtypes"] == ["lung_abscess/small/left"]
