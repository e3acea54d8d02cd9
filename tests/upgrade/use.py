"""A small department uses all of a release. `record.py` runs this on that release's code, test helpers included.

Everybody in it is invented.
"""

import io
import json
import subprocess
import sys
from datetime import date
from pathlib import Path
from unittest.mock import patch

from django.apps import apps
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.db import connection

from accounts.models import User
from annotation.campaigns.membership import invite
from annotation.models import Campaign, SignedReport
from annotation.review.signing import add_addendum
from inference.models import ReportModel
from inference.registry import bare_model
from jobs import lifecycle
from jobs.commands import prepare_database
from studies.importing.job_kinds import plan_attachment, plan_import
from studies.importing.uploads import store_upload, uploaded_source
from studies.models import Dataset, Identity
from tests.factories import make_user
from tests.hospital import run_jobs, signed, study_numbered, xray
from tests.pacs_server import TOKEN, pacs_server
from tests.studies.importing.files import picture, radiograph, structured_report, table, text, zipped
from tests.tiny_backbones import smolvlm
from tests.workflows.experiment.outcomes import finished_experiment
from workflows.demo.phantom import draw_phantom

BACKBONE = "tiny-backbone"
"""A folder in the working directory. The test draws the same weights again from their seed."""
SOURCES = Path("sources")
PEOPLE = {
    1: ("Quillfeather^Ada", "19510203", "F"),
    2: ("Müller^Jørgen^K", "19610304", "M"),
    3: ("Okonkwo^Bea", "19720405", "F"),
    4: ("Withdrawn^Walter", "19830506", "M"),
}
BRIEFLY = ("--steps", 2, "--batch", 2, "--validations", 0, "--learning-rate", 0.01)


def command(name, *arguments):
    output = io.StringIO()
    call_command(name, *map(str, arguments), "--json", stdout=output)
    return json.loads(output.getvalue())


def person(number):
    return dict(zip(("PatientName", "PatientBirthDate", "PatientSex"), PEOPLE[number], strict=True)) | {
        "SpecificCharacterSet": "ISO_IR 100"
    }


def write_sources():
    for study, patient in ((1, 1), (2, 1), (3, 2), (4, 3), (5, 4)):
        header = person(patient) | {"StudyDate": f"2025030{study}", "StudyTime": "081500"}
        radiograph(SOURCES / "dicom" / f"{study}" / "pa.dcm", study, patient, **header)
    radiograph(SOURCES / "dicom/1/side.dcm", 1, 1, ViewPosition="LL", StudyDate="20250301", **person(1))
    radiograph(SOURCES / "dicom/6/marked.dcm", 6, 3, BurnedInAnnotation="YES", StudyDate="20250306", **person(3))
    text(SOURCES / "dicom/1/report.txt", "INDICATION: Cough.\nFINDINGS: Mild cardiomegaly.\nIMPRESSION: Large heart.")
    verified = person(2) | {"VerificationFlag": "VERIFIED", "CompletionFlag": "COMPLETE"}
    structured_report(SOURCES / "dicom/3/report.dcm", "Small left pleural effusion.", 3, 2, **verified)
    rows = [("1.png", "FINDINGS: Clear lungs.", "0070001", "PA", 64, "F", "ICU")]
    rows += [("2.png", "FINDINGS: Atelectasis.", "70002", "AP", 51, "M", "Ward 3")]
    table(SOURCES / "pictures/studies.csv", ("image", "report", "patient", "view", "age", "sex", "ward"), *rows)
    for name, *_ in rows:
        picture(SOURCES / "pictures" / name)
    table(SOURCES / "labels.csv", ("accession", "Cardiomegaly", "Edema"), ("ACC0001", 1, 0), ("ACC0003", -1, ""))


def upload(path, user):
    return uploaded_source(store_upload([SimpleUploadedFile(path.name, path.read_bytes())], user), user)


def import_studies(researcher):
    command("import_studies", SOURCES / "dicom", "--dataset", "clinic", "--clinical")
    archive = upload(zipped(SOURCES / "dicom", Path("export.zip")), researcher)
    lifecycle.create_job(plan_import(archive, "research", confined=True), dataset_name="research", user=researcher)
    run_jobs()
    command("import_studies", SOURCES / "pictures", "--dataset", "research")
    command("import_labels", SOURCES / "labels.csv", "--dataset", "research", "--source", "image")
    command("import_labels", SOURCES / "labels.csv", "--dataset", "labels-only", "--source", "report")
    command("label", "--dataset", "research")
    command("erase_patient", "MRN0004", "--everywhere", "--yes")


def train():
    command("hidden_rates", "--dataset", "demo", "--set", "cardiomegaly=0.2")
    command("train", "--dataset", "demo", "--method", "sft", "--from", BACKBONE, *BRIEFLY)
    (pair_set,) = Dataset.objects.get(name="demo").pair_sets.all()
    pairs = ("--pair-set", pair_set.pk, "--hidden-rates", 0.2)
    (run,) = command("train", "--dataset", "demo", "--method", "pu-dpo", *pairs, *BRIEFLY, "--elsewhere")["runs"]
    command("export_run", run, "exported-run")
    subprocess.run([sys.executable, "-m", "training.trainer", "exported-run", "--cache", "cache"], check=True)


def evaluate():
    demo = ("--dataset", "demo")
    command("evaluate", *demo, "--no-learned-scorers", "--models", BACKBONE, "demo-sft")
    command("overread", *demo, "--model", "demo-simulated")
    command("fuse", "truth", "rules", *demo, "--method", "or", "--name", "either")
    command("degrade", "blur:1", *demo, "--images", 2)
    command("quality_rating", *demo, "--mode", "scale", "--readers", "demo-radiologist")
    invite(Campaign.objects.get(name="demo-practice"))
    finished_experiment(Dataset.objects.get(name="demo"))


def report(clinician):
    with pacs_server() as pacs:
        settings.PACS_URL, settings.PACS_TOKEN = pacs.url, TOKEN
        pacs.objects.append(xray(7, patient=1, day=date(2025, 3, 7), **person(1)))
        command("pull_studies", "--dataset", "clinic", "--since", "2025-01-01")
        command("activate", "demo-sft", "--dataset", "clinic", "--reason", "A trial.")
        command("draft_new", "--dataset", "clinic")
        add_addendum(signed(study_numbered(2), clinician), clinician, "The ward was told at 09:10.")
        signed(study_numbered(4), clinician, "The lungs are clear.", "Normal.")
        command("send_reports", "--dataset", "clinic")
        command("pull_studies", "--dataset", "clinic", "--every", 60)
        run_jobs()


def leave_work_queued(researcher):
    late = upload(radiograph(Path("late.dcm"), 8, 2, StudyDate="20250308", **person(2)), researcher)
    ris = upload(table(Path("ris.csv"), ("accession", "report"), ("ACC0004", "FINDINGS: Edema.")), researcher)
    research = Dataset.objects.get(name="research")
    for plan in (plan_import(late, "research", confined=True), plan_attachment(ris, research, confined=True)):
        lifecycle.create_job(plan, dataset_name="research", user=researcher)
    command("label", "--dataset", "research", "--section", "findings", "--queue")
    command("pairs", "--dataset", "demo", "--from-reports", "--subtypes", "cardiomegaly", "--pairs", 4, "--queue")
    command("train", "--dataset", "demo", "--method", "sft", "--name", "queued", *BRIEFLY, "--queue")


def inventory():
    tables = apps.get_models(include_auto_created=True)
    counts = {table._meta.label_lower: table._base_manager.count() for table in tables}
    return {
        "datasets": {
            dataset.name: {
                "studies": dataset.studies.count(),
                "patients": dataset.patients.count(),
                "reports": dataset.studies.with_report().count(),
                "label_sets": sorted(dataset.label_sets.values_list("name", flat=True)),
            }
            for dataset in Dataset.objects.all()
        },
        "models": sorted(ReportModel.objects.values_list("name", flat=True)),
        "clinic": dict(Identity.objects.values_list("accession", "patient_name")),
        "signed_in_clinic": [
            [one.findings, *one.addenda.values_list("text", flat=True)]
            for one in SignedReport.objects.filter(study__dataset__name="clinic").order_by("pk")
        ],
        "rows": dict(sorted(counts.items())),
    }


def main():
    (settings.OVERREAD_HOME / "pseudonym_key").write_text("a pseudonym key for tests")
    prepare_database()
    bare_model(BACKBONE)  # Before the folder is there, so that its name is stored and not its path.
    smolvlm.save(Path(BACKBONE))
    command("demo", "--studies", 90, "--people")
    User.objects.filter(username__startswith="demo-").update(password="!")
    researcher, clinician = make_user("rhea", is_researcher=True), make_user("cleo", is_clinician=True)
    write_sources()
    import_studies(researcher)
    train()
    evaluate()
    report(clinician)
    leave_work_queued(researcher)
    Path("inventory.json").write_text(json.dumps(inventory(), indent=1, ensure_ascii=False) + "\n")
    command("backup", "backup.zip")
    connection.close()


if __name__ == "__main__":
    with (  # To keep the archive small, and the recording machine's name out of it.
        patch("workflows.demo.dicom_files.draw_phantom", lambda case: draw_phantom(case)[::16, ::16].copy()),
        patch("evaluation.omitted.platt.FEWEST_PATIENTS", 2),
        patch("socket.gethostname", lambda: "host"),
        patch("inference.backbones.smolvlm.SmolVLM.max_response_tokens", 24),
    ):
        main()
