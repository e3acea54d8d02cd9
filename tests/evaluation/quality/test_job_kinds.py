import shutil

import numpy as np
import pytest
from django.core.management import CommandError
from django.http import QueryDict
from PIL import Image
from pydicom.dataset import Dataset

from evaluation.quality.models import Method, Version
from evaluation.quality.versions import load_version
from jobs.kinds import execute
from jobs.lifecycle import claim
from jobs.models import Job
from jobs.running import RunningJob
from studies.datasets.pseudonyms import alias_digest
from studies.importing.sources import incoming_folder
from studies.models import Alias
from tests.evaluation.quality.images import textured
from tests.factories import make_dataset, make_image, make_study
from tests.studies.images.dicom_factory import dicom, make_dicom_image, saved


@pytest.fixture
def studies(db):
    dataset = make_dataset()
    return [make_study(dataset, image=textured(seed)) for seed in range(4)]


def folder_of(path, **pictures):
    path.mkdir()
    for name, pixels in pictures.items():
        Image.fromarray(pixels).save(path / f"{name}.png")
    return path


def test_degrading_again_adds_nothing_and_a_new_method_gets_the_same_images(command, studies):
    command("degrade", "noise:0.1", "--dataset", "ward", "--images", 2)
    first = set(Version.objects.values_list("pk", "digest"))
    command("degrade", "noise:0.1", "--dataset", "ward", "--images", 2)
    assert set(Version.objects.values_list("pk", "digest")) == first
    command("degrade", "blur:2", "--dataset", "ward", "--images", 2, "--seed", 5)
    assert Version.objects.count() == 6 and Version.objects.values("image").distinct().count() == 2
    assert Version.objects.filter(method__name="noise:0.1").first().measures["psnr"] == pytest.approx(20, abs=0.5)


def test_files_are_matched_by_name_then_by_pixels_and_the_rest_are_listed(command, studies, tmp_path):
    lateral = make_image(studies[1], textured(9), "lateral")
    folder = folder_of(
        tmp_path / "denoised",
        s1=textured(0) // 2 + 20,
        s2=textured(9)[::2, ::2],
        s3=255 - textured(2),
        s4=textured(3)[:40],
        Private=textured(0),
    )
    (folder / "s1.txt").write_text("notes")

    result = command("import_versions", folder, "--dataset", "ward")

    versions = {version.image: load_version(version) for version in Method.objects.get(name="denoised").versions.all()}
    assert versions.keys() == {studies[0].frontal_image, lateral}
    assert np.array_equal(versions[studies[0].frontal_image].display(), textured(0) // 2 + 20)
    assert versions[lateral].values.shape == (64, 64)
    reasons = {file["path"]: file["reason"] for file in result["skipped"]}
    expected = {
        "s3.png": "negative",
        "s4.png": "another shape",
        "Private.png": "No one study",
        "s1.txt": "not an image",
    }
    assert reasons.keys() == expected.keys() and all(expected[path] in reasons[path] for path in reasons)
    assert "Private" not in str(Job.objects.get().notes)


def test_a_version_is_never_replaced(command, studies, tmp_path):
    archive = shutil.make_archive(tmp_path / "net", "zip", folder_of(tmp_path / "first", s1=textured(0) // 2))
    assert [command("import_versions", archive, "--dataset", "ward")["images"] for _ in range(2)] == [1, 1]
    with pytest.raises(CommandError, match="already has a different version"):
        command("import_versions", folder_of(tmp_path / "net", s1=textured(0) // 3), "--dataset", "ward")


def test_a_derived_file_on_the_originals_scale_is_found_by_uid_and_shown_in_its_window(command, db, tmp_path):
    stored = textured(0).astype(np.uint16) * 16
    original = dicom(stored, PhotometricInterpretation="MONOCHROME1", WindowCenter=2000, WindowWidth=1500)
    study = make_study(make_dataset(), image=False)
    make_dicom_image(study, original)
    Alias.objects.create(study=study, kind=Alias.Kind.UID, digest=alias_digest(original.SOPInstanceUID))
    source = Dataset()
    source.ReferencedSOPInstanceUID = original.SOPInstanceUID
    path = saved(dicom(stored, SourceImageSequence=[source]), tmp_path / "copy.dcm")

    command("import_versions", path, "--dataset", "ward", "--same-scale")

    assert Version.objects.get(method__name="copy").measures["psnr"] == 100


def test_an_import_that_finds_nothing_says_why_and_leaves_no_method(command, studies, tmp_path):
    with pytest.raises(CommandError, match="no files there"):
        command("import_versions", folder_of(tmp_path / "empty"), "--dataset", "ward")
    assert not Method.objects.exists()


def test_the_admin_reads_only_under_the_import_roots(researcher_client, studies, tmp_path, settings):
    form = {"dataset": "ward", "method": "net", "path": folder_of(tmp_path / "net", s1=textured(0))}
    settings.IMPORT_ROOTS = [tmp_path / "elsewhere"]
    assert "OVERREAD_IMPORT_ROOTS" in researcher_client.post("/admin/launch/import-versions/", form).text
    settings.IMPORT_ROOTS = [tmp_path]
    assert researcher_client.post("/admin/launch/import-versions/", form).url == Job.objects.get().get_absolute_url()


def test_uploaded_versions_are_previewed_imported_and_then_removed(researcher_client, studies, tmp_path):
    form, address = {"dataset": "ward", "method": "net"}, "/admin/launch/import-versions/"
    with (folder_of(tmp_path / "net", s1=textured(0) // 2) / "s1.png").open("rb") as file:
        back = researcher_client.post(address, form | {"sent": file}).url
    form = QueryDict(back.partition("?")[2]).dict()
    assert "1 file" in researcher_client.post(f"{address}preview/", form).text
    researcher_client.post(address, form)
    execute(RunningJob(claim(Job.objects.get().pk)))
    assert Version.objects.filter(method__name="net").count() == 1
    assert not any(incoming_folder().iterdir())
