import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from jobs.models import Job
from studies.importing.runs import with_skipped
from studies.models import Study
from tests.factories import make_user
from tests.studies.importing.files import counts, picture, radiograph, reasons, run_queued, table, text, zipped

FORM = "/admin/launch/import-studies/"


@pytest.fixture(autouse=True)
def root(settings, source):
    settings.IMPORT_ROOTS = [source]


@pytest.fixture
def launch(researcher_client):
    def post(form=FORM, **fields):
        response = researcher_client.post(form, {"dataset": "ward"} | fields)
        assert response.status_code == 302, response.context["form"].errors
        return with_skipped(run_queued(Job.objects.first()))

    return post


def upload(client, *paths, form=FORM):
    files = [SimpleUploadedFile(path.name, path.read_bytes()) for path in paths]
    return client.post(form, {"dataset": "ward", "sent": files}, follow=True).context["form"].initial["upload"]


def test_an_untouched_form_s_preview_says_what_it_waits_for(researcher_client):
    preview = researcher_client.post(f"{FORM}preview/").text
    assert "filled in “Dataset”." in " ".join(preview.split()) and "required" not in preview


def test_the_preview_says_what_was_detected_and_imports_nothing(researcher_client, source):
    picture(source / "export" / "a.png")
    table(source / "export" / "list.csv", ("File", "Text", "Home address", "Ward"), ("a.png", "Clear.", "Lane 1", "B"))
    preview = researcher_client.post(f"{FORM}preview/", {"dataset": "ward", "path": "export"})
    assert "Detected: Manifest" in preview.text
    facts = dict(preview.context["facts"])
    assert (facts["Image"], facts["Kept as attributes"], facts["Left out unless you keep them"]) == (
        "column “File”",
        "Ward",
        "Home address",
    )
    assert not (Job.objects.exists() or Study.objects.exists())


@pytest.mark.parametrize("path", ["{outside}", "{outside}/missing", "../outside", "link"])
def test_a_path_outside_the_roots_is_refused_whether_or_not_it_exists(researcher_client, source, tmp_path, path):
    outside = radiograph(tmp_path / "outside" / "1.dcm").parent
    (source / "link").symlink_to(outside)
    fields = {"dataset": "ward", "path": path.format(outside=outside)}
    for address in (FORM, f"{FORM}preview/"):
        assert "outside the folders that may be imported" in researcher_client.post(address, fields).text
    assert not Job.objects.exists()


def test_links_out_of_the_roots_are_skipped_from_the_admin_and_followed_by_a_command(
    launch, run_import, source, tmp_path
):
    radiograph(source / "1.dcm", 1)
    (source / "2.dcm").symlink_to(radiograph(tmp_path / "2.dcm", 2))
    (source / "more").symlink_to(radiograph(tmp_path / "more" / "3.dcm", 3).parent)
    (source / "1.txt").symlink_to(text(tmp_path / "private.txt", "Private."))
    result = launch(path=str(source))
    assert (counts(result), reasons(result).keys()) == ((1, 1, 0), {"2.dcm", "more", "1.txt"})
    assert counts(run_import()) == (3, 3, 1)


def test_a_manifest_cannot_reach_out_of_the_roots(launch, source, tmp_path):
    picture(source / "a.png")
    rows = [(picture(tmp_path / "b.png"), ""), ("../b.png", ""), ("a.png", text(tmp_path / "private.txt", "Private."))]
    assert counts(launch(path=table(source / "list.csv", ("image", "report"), *rows))) == (1, 1, 0)


def test_without_roots_only_uploads_are_open(researcher_client, settings, source):
    settings.IMPORT_ROOTS = []
    response = researcher_client.post(FORM, {"dataset": "ward", "path": radiograph(source / "1.dcm")})
    assert (response.status_code, Job.objects.count()) == (422, 0)


def test_an_upload_is_previewed_then_imported_then_removed(researcher_client, launch, source, tmp_path, settings):
    radiograph(source / "s1" / "1.dcm")
    token = upload(researcher_client, zipped(source, tmp_path / "export.zip"))
    assert (
        "Detected: DICOM files" in researcher_client.post(f"{FORM}preview/", {"dataset": "ward", "upload": token}).text
    )
    assert not Job.objects.exists()
    assert counts(launch(upload=token)) == (1, 1, 0)
    assert not list((settings.FILE_STORE / "incoming").iterdir())


def test_an_upload_is_its_senders_alone(researcher_client, source):
    token = upload(researcher_client, radiograph(source / "1.dcm"))
    researcher_client.force_login(make_user("other", is_researcher=True))
    assert "no longer there" in researcher_client.post(FORM, {"dataset": "ward", "upload": token}).text


def test_loose_files_and_then_a_table_are_uploaded(researcher_client, launch, source):
    files = [radiograph(source / f"{study}.dcm", study) for study in (1, 2)]
    assert counts(launch(upload=upload(researcher_client, *files))) == (2, 2, 0)
    form, ris = "/admin/launch/attach-table/", table(source / "ris.csv", ("accession", "report"), ("ACC0002", "Clear."))
    token = upload(researcher_client, ris, form=form)
    assert "column “accession”" in researcher_client.post(f"{form}preview/", {"dataset": "ward", "upload": token}).text
    assert counts(launch(form, upload=token)) == (2, 2, 1)


def test_a_root_around_the_home_does_not_open_the_other_datasets_files(researcher_client, launch, source, settings):
    settings.FILE_STORE = source / "store"
    picture(source / "a.png")
    picture(settings.FILE_STORE / "images" / "theirs.png")
    (source / "link.png").symlink_to(settings.FILE_STORE / "images" / "theirs.png")
    assert "outside the folders" in researcher_client.post(FORM, {"dataset": "ward", "path": "store/images"}).text
    result = launch(path=".")
    assert result["images"] == 1 and {one["path"] for one in result["skipped"]} == {"link.png", "store"}
