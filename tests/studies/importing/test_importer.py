import errno
import shutil

import pytest
from django.core.management import CommandError
from django.db import connection
from django.test.utils import CaptureQueriesContext

from jobs import lifecycle
from jobs.models import Job
from studies.importing import image_files, importer
from studies.models import Image, LabelSet, Study
from tests.studies.importing.files import counts, radiograph, reasons, study_named, table, text


@pytest.fixture
def decoded(monkeypatch):
    """The files whose pixels were read."""
    paths, read = [], image_files.read_dicom
    monkeypatch.setattr(image_files, "read_dicom", lambda path: paths.append(path.name) or read(path))
    return paths


def export(folder, studies):
    for study in studies:
        radiograph(folder / f"{study}.dcm", study)
        text(folder / f"{study}.txt", f"FINDINGS: Study {study}.")


def test_a_second_import_reads_only_what_is_new_or_changed(run_import, source, decoded):
    export(source, [1, 2])
    run_import()
    before = study_named("ACC0002").frontal_image
    radiograph(source / "2.dcm", 2, ViewPosition="AP")
    export(source, [3])
    decoded.clear()
    assert counts(run_import()) == (3, 3, 3)
    assert sorted(decoded) == ["2.dcm", "3.dcm"]
    assert (study_named("ACC0002").frontal_image.pk, study_named("ACC0002").view) == (before.pk, "AP")


def test_a_cancelled_import_goes_on_where_it_stopped(run_import, source, decoded, monkeypatch):
    export(source, range(1, 7))
    save = importer.save_studies
    with monkeypatch.context() as patch:
        patch.setattr(importer, "BATCH", 4)
        patch.setattr("jobs.running.SECONDS_BETWEEN_WRITES", 0)
        patch.setattr(importer, "save_studies", lambda *given: lifecycle.cancel(Job.objects.get()) or save(*given))
        with pytest.raises(CommandError, match="cancelled"):
            run_import()
    assert Study.objects.count() == 2
    decoded.clear()
    assert counts(run_import()) == (6, 6, 6)
    assert (sorted(decoded), Job.objects.count()) == (["3.dcm", "4.dcm", "5.dcm", "6.dcm"], 1)


def test_a_full_disk_fails_the_import_and_is_not_blamed_on_the_files(run_import, source, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    export(source, [1])
    monkeypatch.setattr("pathlib.Path.write_bytes", full)
    with pytest.raises(CommandError, match="disk is full"):
        run_import()


def test_a_copy_outlives_its_source_and_a_file_in_place_is_found_again_once_moved(run_import, source, tmp_path):
    export(source, [1])
    run_import(dataset="copied")
    run_import("--in-place")
    assert study_named("ACC0001").frontal_image.path == source / "1.dcm"
    shutil.move(source, tmp_path / "moved")
    assert counts(run_import("--in-place", path=tmp_path / "moved")) == (1, 1, 1)
    assert all(image.path.exists() for image in Image.objects.all())


def test_another_image_under_a_known_uid_is_listed_and_leaves_no_copy(run_import, source, settings):
    for name in ("a.dcm", "b.dcm"):
        radiograph(source / name, SOPInstanceUID="1.2.3.9.9")
    assert "already has an image" in reasons(run_import())["b.dcm"]
    assert list(settings.FILE_STORE.glob("images/*/*")) == [Image.objects.get().path]


def test_labels_that_came_first_under_an_accession_number_get_the_image_and_a_pseudonym(
    run_import, command, source, tmp_path
):
    labels = table(tmp_path / "labels.csv", ("Accession Number", "Edema"), ("ACC0001", 1))
    command("import_labels", labels, "--dataset", "ward", "--source", "image")
    export(source, [1])
    assert counts(run_import()) == (1, 1, 1)
    study = LabelSet.objects.get().rows.get().study
    assert study == study_named("ACC0001")
    assert "ACC" not in study.key + study.patient.key


def test_more_studies_in_a_batch_take_no_more_queries(run_import, tmp_path, monkeypatch):
    monkeypatch.setattr("jobs.running.RunningJob.progress", lambda *arguments: None)
    queries = []
    for size in (2, 2, 20):
        export(tmp_path / str(size), range(1, size + 1))
        with CaptureQueriesContext(connection) as captured:
            run_import(path=tmp_path / str(size), dataset=f"run {len(queries)}")
        queries.append(len(captured))
    assert queries[1] == queries[2]
