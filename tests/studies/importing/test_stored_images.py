"""Images as the first release stored them: without a digest of their pixels, a rank or a search for text."""

from unittest.mock import Mock

import pytest
from PIL import Image as Pillow
from pydicom import uid

from jobs.models import Job
from studies.importing.stored_images import images_with_text, strip_stored_images
from studies.models import Dataset, Image, Study
from tests.studies.images.dicom_factory import RAMP, lateral_chest, writing
from tests.studies.importing.files import picture, radiograph, run_queued, table
from webapp.routines import examine_after_upgrade


def as_the_first_release_left_them():
    Image.objects.update(pixel_digest="", rank=0, frontal_score=0.9)
    for image in Image.objects.order_by("-pk"):
        Study.objects.filter(images=image).update(frontal_image=image)


def test_after_an_upgrade_a_job_judges_the_images_and_passes_over_a_lost_file(run_import, source):
    picture(source / "lateral.png", lateral_chest())
    picture(source / "lost.png")
    radiograph(source / "raw.dcm", SOPClassUID=uid.DigitalXRayImageStorageForProcessing)
    radiograph(source / "shown.dcm")
    radiograph(source / "knee.dcm", 2, BodyPartExamined="", SeriesDescription="Knee")
    table(source / "list.csv", ["image"], *([path.name] for path in sorted(source.iterdir())))
    run_import()
    files = {file.path: file.image for file in Dataset.objects.get().imports.get().files.all()}
    as_the_first_release_left_them()
    files["lost.png"].path.unlink()

    examine_after_upgrade()
    assert "examined: 4. Unreadable: 1" in run_queued(Job.objects.get(kind="examine_images"))["summary"]
    seen = Image.objects.filter(pk__in=Study.objects.values("frontal_image"))
    assert set(seen) == {files["lost.png"], files["shown.dcm"]}
    assert Image.objects.get(pixel_digest=files["raw.dcm"].pixel_digest) == files["raw.dcm"]


@pytest.mark.django_db
def test_no_job_is_made_where_nothing_is_older():
    examine_after_upgrade()
    assert not Job.objects.exists()


def test_stored_images_are_searched_for_text_and_stripped_of_metadata(run_import, source, settings):
    picture(source / "named.png", writing("QUILLFEATHER"))
    Pillow.fromarray((RAMP >> 4).astype("u1")).save(source / "commented.jpg", comment="ODALYS")
    run_import("--clinical")  # Which stores files as they are, as research imports did.
    dataset, job = Dataset.objects.get(), Mock()
    assert [image.path.suffix for image in images_with_text(job, dataset)] == [".png"]
    assert (strip_stored_images(job, dataset), strip_stored_images(job, dataset)) == (1, 0)
    stored = list(settings.FILE_STORE.glob("images/*/*"))
    assert set(stored) == {image.path for image in Image.objects.all()}
    assert not any(b"ODALYS" in path.read_bytes() for path in stored)
