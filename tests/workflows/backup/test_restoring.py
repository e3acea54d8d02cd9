import hashlib
import json
import stat
import threading
import zipfile

import pytest
from django.core.management import CommandError
from django.db import IntegrityError, connection, transaction

from accounts.models import Entry
from reporting.models import SignedReport
from studies.datasets.pseudonyms import pseudonym_key
from studies.datasets.summary import totals
from studies.models import Dataset, Import, Study
from tests.factories import make_dataset, make_study, make_user
from tests.hospital import SINCE, signed, xray
from tests.workflows.department import NAMES, all_files, all_rows
from workflows.backup import rows, schema
from workflows.deletion.stored_files import no_other_removal

pytestmark = pytest.mark.django_db(transaction=True)

STUDIES = "tables/studies.study.jsonl"


def test_a_restored_home_equals_the_one_backed_up_and_goes_on_working(
    command, department, pacs, settings, empty_home, tmp_path
):
    pacs.objects.append(xray(5, BurnedInAnnotation="YES"))
    command("pull_studies", "--dataset", "research", *SINCE)
    old, key = str(settings.FILE_STORE), pseudonym_key()
    rows_before, files_before = all_rows(), all_files(settings.FILE_STORE)
    assert sum(map(bool, rows_before.values())) > 35
    assert command("backup", tmp_path / "backup.zip")["files"] == len(files_before)
    assert stat.S_IMODE((tmp_path / "backup.zip").stat().st_mode) == 0o600
    for arguments, reason in ((["backup"], "never overwritten"), (["restore"], "not empty")):
        with pytest.raises(CommandError, match=reason):
            command(*arguments, tmp_path / "backup.zip")

    empty_home()
    assert pseudonym_key() != key
    command("restore", tmp_path / "backup.zip")
    new, rows_after = str(settings.FILE_STORE), all_rows()
    assert rows_after["accounts.Entry"].pop()["what"].startswith("Restored")
    assert old not in str(rows_after)
    assert str(rows_after).replace(new, old) == str(rows_before)
    files_after = all_files(settings.FILE_STORE)
    assert {name: content.replace(new.encode(), old.encode()) for name, content in files_after.items()} == files_before
    assert pseudonym_key() == key
    assert totals(department.clinic)["reports"] == 4

    assert all(example.input.frontal.path.is_relative_to(new) for example in department.run.folder.examples("train"))
    assert Import.objects.get(files__outcome="held").folder.startswith(new)
    pacs.objects.append(xray(6, patient=2, PatientName=NAMES[2]))
    assert command("pull_studies", "--dataset", "research", *SINCE)["pulled"] == 1
    assert Dataset.objects.get(name="research").patients.count() == 4


def test_a_backup_is_of_one_moment_while_others_write(command, empty_home, tmp_path, monkeypatch):
    dataset, lines_of = make_dataset(), rows.lines_of
    make_study(dataset, "Before.")

    def write():
        make_study(dataset, "Meanwhile.")
        connection.close()

    def lines_after_a_write(table, connection):
        if table._meta.label == "studies.Study":
            writer = threading.Thread(target=write)
            writer.start()
            writer.join()
        return lines_of(table, connection)

    monkeypatch.setattr(rows, "lines_of", lines_after_a_write)
    command("backup", tmp_path / "backup.zip")
    assert Study.objects.count() == 2
    with no_other_removal(), pytest.raises(CommandError, match="a deletion"):
        command("backup", tmp_path / "second.zip")
    empty_home()
    command("restore", tmp_path / "backup.zip")
    assert Study.objects.get().report.findings == "Before."


@pytest.mark.system
def test_an_earlier_releases_backup_is_migrated(command, empty_home, tmp_path):
    signed(make_study(make_dataset()), make_user("clinician", is_clinician=True))
    today = schema.applied_migrations(connection)
    try:
        schema.migrate_to(connection, [name for name in today if name != "annotation.0002_seal_signed_reports"])
        SignedReport.objects.update(findings="From before the seals.")
        command("backup", tmp_path / "backup.zip")
    finally:
        schema.migrate_to(connection, today)
    empty_home()
    command("restore", tmp_path / "backup.zip")
    assert schema.applied_migrations(connection) == today
    assert totals(Dataset.objects.get())["images"] == 1
    assert SignedReport.objects.get().findings == "From before the seals."
    with pytest.raises(IntegrityError), transaction.atomic():
        SignedReport.objects.update(findings="After.")


def rewritten(source, path, members=None, manifest=None, checksums=True):
    """A copy with members replaced (None removes one), and its checksums made to fit."""
    with zipfile.ZipFile(source) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    listing = json.loads(contents.pop("manifest.json"))
    contents = {name: content for name, content in (contents | (members or {})).items() if content is not None}
    if checksums:
        names = {name: getattr(name, "filename", name) for name in contents}
        listing["digests"] = {names[name]: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (contents | {"manifest.json": json.dumps(listing | (manifest or {}))}).items():
            archive.writestr(name, content)


def test_a_damaged_or_hostile_backup_is_refused_and_nothing_changes(command, empty_home, tmp_path, settings):
    image = f"files/{make_study(make_dataset()).frontal_image.location}"
    whole, bad = tmp_path / "whole.zip", tmp_path / "bad.zip"
    command("backup", whole)
    empty_home()
    before = all_rows(), pseudonym_key()
    link = zipfile.ZipInfo("files/link")
    link.external_attr = stat.S_IFLNK << 16
    content, study = whole.read_bytes(), zipfile.ZipFile(whole).read(STUDIES)
    pixels = content.index(b"IDAT") + 20
    damages = [
        ("cut short", lambda: bad.write_bytes(content[:-100])),
        ("cannot be unpacked", lambda: bad.write_bytes(content[:pixels] + b"flip" + content[pixels + 4 :])),
        ("checksum", lambda: rewritten(whole, bad, {image: b"other"}, checksums=False)),
        ("not the ones", lambda: rewritten(whole, bad, {image: None}, checksums=False)),
        ("not the ones", lambda: rewritten(whole, bad, {STUDIES: None})),
        ("outside its folder", lambda: rewritten(whole, bad, {"files/../../escaped": b"x"})),
        ("outside its folder", lambda: rewritten(whole, bad, {f"files/{tmp_path}/escaped": b"x"})),
        ("is a link", lambda: rewritten(whole, bad, {link: str(tmp_path).encode()})),
        ("both a file and a folder", lambda: rewritten(whole, bad, {f"{image}/inside": b"x"})),
        ("200 times", lambda: rewritten(whole, bad, {"files/zeros": bytes(20_000_000)})),
        ("later release", lambda: rewritten(whole, bad, manifest={"format": 2})),
        ("later release", lambda: rewritten(whole, bad, manifest={"migrations": ["studies.9999_future"]})),
        ("incomplete", lambda: rewritten(whole, bad, manifest={"columns": 3})),
        ("does not fit its table", lambda: rewritten(whole, bad, {STUDIES: study * 2})),
        ("not there", lambda: rewritten(whole, bad, {STUDIES: b""})),
    ]
    for reason, damage in damages:
        damage()
        with pytest.raises(CommandError, match=reason):
            command("restore", bad)
        assert all_files(settings.FILE_STORE) == {}
    settings.PSEUDONYM_KEY = "another key"
    with pytest.raises(CommandError, match="not the backup's key"):
        command("restore", whole)
    settings.PSEUDONYM_KEY = ""
    assert command("restore", whole, "--check")["files"] == 1
    assert (all_rows(), pseudonym_key()) == before
    assert not list(tmp_path.rglob("escaped"))
    assert not Entry.objects.exists()
