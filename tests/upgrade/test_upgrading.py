"""What users stored with a release opens whole. `record.py` says how the data in `releases/` were made."""

import inspect
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from urllib.parse import urljoin, urlsplit

import pytest
import torch
from django.apps import apps
from django.conf import global_settings, settings
from django.db import IntegrityError, connection, transaction
from django.urls import Resolver404, resolve
from django.utils.html import escape
from peft import PeftModel
from transformers import AutoModelForImageTextToText

from accounts.models import Entry, User
from inference.models import ReportModel
from inference.registry import load
from jobs.kinds import kind_named
from jobs.models import Job, State
from reporting.models import Addendum, Review, SignedReport
from studies.datasets.summary import totals
from studies.models import Dataset, Image, Import, LabelSet, Patient
from tests.annotation.blinding.crawling import Links
from tests.factories import PASSWORD, make_user
from tests.hospital import run_jobs, study_numbered
from tests.studies.importing.files import reasons, study_named
from tests.upgrade.changes import CHANGES, MOVED_TO_REPORTING
from tests.upgrade.conftest import relocated
from tests.upgrade.record import MADE_IN
from tests.workflows.department import all_files
from tests.world import signed_in
from usecases.requests import JobRequest
from workflows.backup import rows, schema

pytestmark = [pytest.mark.system, pytest.mark.xdist_group("upgrade")]  # One process, so that each upgrade is made once.


def rows_today():
    tables = {table._meta.label_lower: table for table in apps.get_models(include_auto_created=True)}
    found = {}
    for label, columns in schema.columns_of(tables).items():
        stored = (
            dict(zip(columns, json.loads(line), strict=True)) for line in rows.lines_of(tables[label], connection)
        )
        found[label] = {row[tables[label]._meta.pk.attname]: row for row in stored}
    return found | {f"annotation.{name.lower()}": found[f"reporting.{name.lower()}"] for name in MOVED_TO_REPORTING}


def losses(label, old, today):
    if label in CHANGES:
        return [] if CHANGES[label](old) else [label]
    if (new := today.get(label, {}).get(next(iter(old.values())))) is None:
        return [label]

    def is_kept(column):
        change = CHANGES.get(f"{label}.{column}")
        return change(old) if change else column in new and new[column] == old[column]

    return [f"{label}.{column}" for column in old if not is_kept(column)]


def test_every_row_and_value_is_there(release):
    recorded, today = release.rows(), rows_today()
    assert {label: len(old) for label, old in recorded.items()}.items() <= release.inventory["rows"].items()
    lost = Counter(what for label in recorded for old in recorded[label] for what in losses(label, old, today))
    assert not lost, "If a migration moved these on purpose, say where to in tests/upgrade/changes.py."


def test_every_file_is_there(release):
    recorded, today = all_files(release.folder / "home" / "files"), all_files(settings.FILE_STORE)
    for name, content in recorded.items():
        assert today[name] == (relocated(content.decode()).encode() if name.endswith(".jsonl") else content), name
    assert all(image.path.is_file() for image in Image.objects.all())


def test_datasets_have_their_counts_and_label_sets(release):
    for name, recorded in release.inventory["datasets"].items():
        dataset = Dataset.objects.get(name=name)
        counts = [totals(dataset)[what] for what in ("studies", "patients", "reports")]
        assert counts == [recorded[what] for what in ("studies", "patients", "reports")]
        assert set(dataset.label_sets.values_list("name", flat=True)) >= set(recorded["label_sets"])
    assert "studies_stored_count" not in connection.introspection.table_names()


def test_codes_take_the_place_of_wording(release):
    kinds = dict(LabelSet.objects.filter(dataset__name="demo").values_list("name", "kind"))
    assert kinds.items() >= {"rules": "labeler", "truth": "truth", "signed": "signed"}.items()
    assert set(Review.objects.filter(draft=None).values_list("no_draft", flat=True)) == {"simulated"}


@pytest.mark.parametrize("table", [SignedReport, Addendum, Entry])
def test_the_database_still_refuses_to_change_signed_reports_and_the_log(release, table):
    assert table.objects.exists()
    for statement in (f"UPDATE {table._meta.db_table} SET id = id", f"DELETE FROM {table._meta.db_table}"):
        with pytest.raises(IntegrityError, match=r"signed report cannot|append-only"), transaction.atomic():
            connection.cursor().execute(statement)


def test_a_clinician_signs_in_and_finds_their_patients_and_signed_reports(release, client, settings):
    settings.PASSWORD_HASHERS = global_settings.PASSWORD_HASHERS
    client.post("/accounts/sign-in/", {"username": "cleo", "password": PASSWORD})
    for accession, name in release.inventory["clinic"].items():
        study = study_numbered(int(accession.removeprefix("ACC")))
        assert name.partition("^")[0] in client.get(study.get_absolute_url()).text
    reviews = Review.objects.filter(study__dataset__name="clinic", study__signed_report__isnull=False)
    for review, texts in zip(
        reviews.order_by("study__signed_report"), release.inventory["signed_in_clinic"], strict=True
    ):
        page = client.get(review.get_absolute_url()).text
        assert all(escape(text) in page for text in texts)


@pytest.mark.parametrize(("source", "name"), [("dicom", "clinic"), ("dicom", "research"), ("pictures", "research")])
def test_the_same_files_imported_again_find_their_studies_and_leave_out_who_was_erased(release, command, source, name):
    def studies():
        return set(dataset.studies.values_list("key", "patient__key", "split")), totals(dataset)["images"]

    dataset = Dataset.objects.get(name=name)
    if dataset.clinical:  # It no longer holds back an image for its text.
        command("import_studies", release.folder / "sources" / source / "6", "--dataset", name)
    before = studies()
    result = command("import_studies", release.folder / "sources" / source, "--dataset", name)
    assert studies() == before
    assert source == "pictures" or "withdrawn" in reasons(result)["5/pa.dcm"]


def test_a_file_that_was_held_back_can_be_released(release):
    run = Import.objects.get(dataset__name="research", files__outcome="held")
    Job.objects.filter(state=State.QUEUED).update(state=State.CANCELLED)
    held, patient = run.files.get(outcome="held"), study_named("ACC0004", "research").patient
    assert signed_in(run.user).post(f"{run.get_absolute_url()}decide/", {f"file-{held.pk}": "release"}).url
    assert [job.error for job in run_jobs()] == [""]
    assert study_named("ACC0006", "research").patient == patient


def test_a_patient_with_a_signed_report_can_be_erased_by_their_id(release, command):
    patients = Patient.objects.filter(key=study_numbered(2).patient.key)
    Job.objects.filter(state=State.QUEUED).update(state=State.CANCELLED)
    assert patients.count() == 2
    command("erase_patient", "MRN0001", "--everywhere", "--yes")
    assert not patients.exists()
    assert all(image.path.is_file() for image in Image.objects.all())
    assert not [name for name, content in all_files(settings.FILE_STORE).items() if b"Quillfeather" in content]


def request_types(base=JobRequest):
    own = {base.kind: base} if "kind" in vars(base) else {}
    return own | {kind: each for sub in base.__subclasses__() for kind, each in request_types(sub).items()}


def test_the_arguments_of_every_job_fit_its_kind(release):
    for job in Job.objects.exclude(arguments__dataset_id=0, kind="experiment"):  # Its rows were made up.
        function = kind_named(job.kind).function
        if request_type := request_types().get(job.kind):
            stored = request_type.from_json(job.arguments).as_json()
            assert {name for name in job.arguments if job.arguments[name] != stored.get(name)} <= {"reports"}, job.kind
        else:
            inspect.signature(function).bind(job, **job.arguments)
        assert bool(job.stage_key) == bool(job.parent)


@pytest.fixture
def backbone(tiny_backbone, tmp_path, monkeypatch):
    """The recorded models name it by a relative path."""
    (tmp_path / "tiny-backbone").symlink_to(tiny_backbone)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("inference.backbones.smolvlm.SmolVLM.max_response_tokens", 24)


def test_queued_jobs_run(release, backbone):
    assert {job.title: job.error for job in run_jobs() if job.error} == {}
    assert study_named("ACC0008", "research").patient == study_named("ACC0003", "research").patient
    assert study_named("ACC0004", "research").report.findings == "Edema."
    assert ReportModel.objects.get(name="queued").adapter_folder.is_dir()


def test_the_adapter_loads_and_drafts(release, backbone, command):
    model = ReportModel.objects.get(name="demo-sft")
    ids, plain = torch.arange(10, 30)[None], AutoModelForImageTextToText.from_pretrained(model.backbone)
    bare = plain(input_ids=ids).logits
    adapted = PeftModel.from_pretrained(plain, model.adapter_folder)(input_ids=ids).logits
    torch.testing.assert_close(load(model).backbone.network(input_ids=ids).logits, adapted, atol=1e-4, rtol=0)
    assert not torch.allclose(bare, adapted, atol=1e-2)
    command("draft", "--dataset", "research", "--model", model, "--split", "all")
    assert (
        model.drafts.filter(study__dataset__name="research").count()
        == release.inventory["datasets"]["research"]["studies"]
    )


@pytest.mark.parametrize("trained_by", ["the release", "today's trainer"])
def test_the_exported_run_comes_back_as_a_model(
    release, backbone, command, subprocess_environment, tmp_path, trained_by
):
    run = shutil.copytree(release.folder / "exported-run", tmp_path / "run")
    if trained_by == "today's trainer":
        shutil.rmtree(run / "adapter")
        for name in ("result.zip", "result.json", "metrics.jsonl"):
            (run / name).unlink()
        subprocess.run([sys.executable, "-m", "training.trainer", run], env=subprocess_environment, check=True)
    model = ReportModel.objects.get(name=command("import_run", run)["model"])
    assert (model.method, model.parent.name) == ("pu-dpo", "demo-sft")
    assert model.fitted_patients.exists()


def pages_reached(client, most_of_a_kind=4):
    """By links from the home page, with their statuses. Links from one dataset's pages count apart from another's."""
    statuses, waiting, seen = {}, [("/", None)], Counter()
    for address, dataset in waiting:
        response = client.get(address, follow=True)
        statuses[address] = response.status_code
        is_page = not response.streaming and "html" in response.get("Content-Type", "")
        for link in Links(response.text, "").found if is_page else ():
            parts = urlsplit(urljoin(address, link))
            try:
                route = resolve(parts.path)
            except Resolver404:
                continue
            kind = (route.view_name, route.kwargs.get("dataset_id", dataset))
            if parts.path not in seen and seen[kind] < most_of_a_kind:
                seen.update([kind, parts.path])
                waiting.append((parts._replace(fragment="").geturl(), kind[1]))
    return statuses


def test_pages_open(release, charts_as_numbers):
    Import.objects.filter(folder=MADE_IN / "sources/dicom").update(folder=release.folder / "sources/dicom")
    everything = make_user("everything", is_superuser=True, is_researcher=True, is_clinician=True)
    statuses = pages_reached(signed_in(everything)) | pages_reached(
        signed_in(User.objects.get(username="demo-radiologist"))
    )
    assert {address: status for address, status in statuses.items() if status >= 400} == {}
    reached = {resolve(urlsplit(address).path).view_name for address in statuses}
    assert reached >= {"review:review", "campaigns:case", "evaluations:tab", "pairs:pair_set", "runs:run", "jobs:job"}


def test_the_same_on_sqlite_where_these_tests_run_on_postgres():
    if connection.vendor == "postgresql":
        command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-m", "", __file__]
        subprocess.run(command, env=os.environ | {"OVERREAD_TEST_SQLITE": "1"}, check=True)
