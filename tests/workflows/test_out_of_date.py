"""What was derived from a report or an image, once that has changed."""

import json

import pytest
from django.core.management import CommandError

from inference.models import ReportModel
from reporting.models import Review
from studies.derived import announce_changes, carry_over
from studies.importing.stored_texts import clean_texts
from studies.labels.staging import staging
from studies.models import LabelSet, Report, ReportVersion, Study, StudyLabels
from tests.factories import make_label_set
from tests.reporting.review.drafts import clinicians, send
from tests.reporting.test_drafting import server  # noqa: F401
from tests.studies.importing.files import about, radiograph, study_named, table, text
from training.models import Pair, Run
from workflows.pipeline.requests import PipelineRequest

REST = "The lungs are clear. No pneumothorax. The bones are intact."
BIG, NORMAL = f"FINDINGS: Mild cardiomegaly. {REST}", f"FINDINGS: Normal heart size. {REST}"
PAIRS = ("pairs", "--dataset", "ward", "--from-reports", "--subtypes", "cardiomegaly")


@pytest.fixture
def archive(command, tmp_path):
    """Eight labelled training studies. The even ones state cardiomegaly."""
    for number in range(1, 9):
        radiograph(tmp_path / "archive" / f"{number}.dcm", number)
        text(tmp_path / "archive" / f"{number}.txt", NORMAL if number % 2 else BIG)
    command("import_studies", tmp_path / "archive", "--dataset", "ward")
    Study.objects.update(split="train")
    command("label", "--dataset", "ward")
    return study_named("ACC0001").dataset


@pytest.fixture
def correct(command, tmp_path):
    def attach(number, report):
        rows = ["accession", "report"], [about(number)["AccessionNumber"], report]
        command("attach_table", table(tmp_path / "corrected.csv", *rows), "--dataset", "ward")
        return study_named(about(number)["AccessionNumber"])

    return attach


def replace_image(command, folder, number, *flags):
    """The same file name and UID, with other pixels."""
    radiograph(folder.with_name("other") / f"{number}.dcm", number).replace(folder / f"{number}.dcm")
    command("import_studies", folder, "--dataset", "ward", *flags)


def stating(pair_set):
    return set(Pair.objects.filter(pair_set=pair_set, stratum="labeled_tp").values_list("study", flat=True))


def test_pairs_are_made_from_the_corrected_reports(archive, command, correct, researcher_client, tmp_path):
    old = command(*PAIRS)
    corrected = correct(2, NORMAL)
    assert corrected.labels.get().labels["cardiomegaly"] == "absent"
    assert not archive.label_sets.get().is_outdated

    new = command(*PAIRS)["pair_set"]
    assert stating(old["pair_set"]) - stating(new) == {corrected.pk}
    assert "behind 1 of its pairs has changed" in researcher_client.get(old["url"]).text
    assert researcher_client.get(f"/datasets/{archive.pk}/pairs/").text.count("Out of date") == 1
    exported = command("export_pairs", old["pair_set"], tmp_path / "pairs.jsonl")
    assert "out of date" in exported["notes"][0]
    studies = {json.loads(line)["study"] for line in (tmp_path / "pairs.jsonl").open()}
    assert studies and corrected.key not in studies


def test_a_correction_that_changes_no_label_still_gives_new_pairs(archive, command, correct):
    command(*PAIRS)
    corrected = correct(2, f"{BIG} The trachea is midline.")
    assert "trachea" in Pair.objects.get(pair_set=command(*PAIRS)["pair_set"], study=corrected).base


def test_labels_that_cannot_be_made_again_are_marked_and_left_out(archive, command, correct, researcher_client, caplog):
    rows = {row.study: row.labels for row in archive.label_sets.get().rows.all()}
    theirs = make_label_set(archive, "theirs", "report", rows)
    corrected = correct(2, NORMAL)

    assert "some of its reports have changed" in researcher_client.get(theirs.get_absolute_url()).text
    command("agreement", "theirs", "rules", "--dataset", archive)
    assert "The label set theirs is out of date" in caplog.text
    made = command(*PAIRS, "--reports", "theirs")
    assert "theirs is out of date" in made["notes"][0]
    assert len(stating(made["pair_set"])) == 3 and corrected.pk not in stating(made["pair_set"])
    command("fuse", "theirs", "rules", "--dataset", archive, "--method", "or", "--name", "either")
    assert LabelSet.objects.get(name="either").marked_name == "either (out of date)"

    Report.objects.filter(study=corrected).update(text=BIG)
    announce_changes([corrected.pk])
    assert not any(each.is_outdated for each in archive.label_sets.all())


def test_taking_a_name_out_of_a_report_outdates_no_label(archive):
    study = study_named("ACC0002")
    for model in (Report, ReportVersion):
        model.objects.filter(study=study).update(text=f"{BIG} Patient MRN0002.")
    theirs = make_label_set(archive, "theirs", "report", {study: {"cardiomegaly": "present"}})
    clean_texts([study.pk])
    assert "MRN0002" not in Report.objects.get(study=study).text
    assert not LabelSet.objects.get(pk=theirs.pk).is_outdated


def test_a_name_that_is_learned_later_leaves_the_pairs_too(archive, command, correct, tmp_path):
    correct(2, f"{BIG} The ribs of Quillfeather are intact.")
    command(*PAIRS)
    assert Pair.objects.filter(with_finding__contains="Quillfeather")
    names = table(tmp_path / "names.csv", ("accession", "name", "ward"), ("ACC0002", "Odalys Quillfeather", "4B"))
    command("attach_table", names, "--dataset", "ward")
    assert "Quillfeather" not in str(list(Pair.objects.values()))


def test_a_withdrawn_report_takes_its_labels_and_pairs_along(archive, command):
    command(*PAIRS)
    study = study_named("ACC0002")
    study.report.delete()
    announce_changes([study.pk])
    assert not study.labels.exists()
    assert set(Pair.objects.filter(outdated=True).values_list("study", flat=True)) == {study.pk}


def test_a_report_that_changes_while_it_is_labelled_leaves_its_row_outdated(archive, correct):
    read_before = list(StudyLabels.objects.all())
    with staging() as staged:
        staged.add("slow", read_before)
        corrected = correct(2, NORMAL)
        slow = staged.save(archive, "slow", "report")
    assert [row.study for row in slow.rows.filter(outdated=True)] == [corrected]
    assert LabelSet.objects.get(name="slow").is_outdated


def test_labels_of_older_rules_are_marked_and_made_again_before_use(archive, command, researcher_client):
    old = command(*PAIRS)
    misread = study_named("ACC0001")
    misread.labels.update(labels={"cardiomegaly": "present"})
    archive.label_sets.update(labeler_version="1+older")
    archive.pair_sets.update(labeler_version="1+older", fingerprint="older")
    assert "Out of date" in researcher_client.get(f"/datasets/{archive.pk}/labels/").text

    assert misread.pk not in stating(command(*PAIRS)["pair_set"])
    assert "Out of date" not in researcher_client.get(f"/datasets/{archive.pk}/labels/").text
    assert "an earlier version of the labels rules" in researcher_client.get(old["url"]).text


def test_a_reading_outlasts_a_better_image_but_not_a_replaced_one(archive, command, tmp_path):
    study = study_named("ACC0001")
    study.images.update(view="AP")
    for name, source in (("readers", "image"), ("scores", "model")):
        make_label_set(archive, name, source, {study: {"cardiomegaly": "present"}})

    radiograph(tmp_path / "later" / "pa.dcm", 1)
    command("import_studies", tmp_path / "later", "--dataset", archive)
    assert [each.name for each in archive.label_sets.all() if each.is_outdated] == ["scores"]
    replace_image(command, tmp_path / "archive", 1)
    assert [each.name for each in archive.label_sets.all() if each.is_outdated] == ["readers", "scores"]


def test_hidden_rates_are_marked_until_they_are_estimated_again(archive, command, correct, researcher_client):
    make_label_set(archive, "readers", "image", {study: {"cardiomegaly": "present"} for study in archive.studies.all()})
    flags = ("hidden_rates", "--dataset", archive, "--reference", "readers", "--subtypes", "cardiomegaly")
    page = command(*flags)["url"]
    assert "Out of date" not in researcher_client.get(page).text
    correct(2, NORMAL)
    assert "Out of date" in researcher_client.get(page).text
    command(*flags)
    assert "Out of date" not in researcher_client.get(page).text


def test_a_verdict_is_marked_and_speaks_for_no_model(archive, command, correct, researcher_client):
    model = ReportModel.objects.create(name="writer")
    for study in archive.studies.all():
        model.drafts.create(study=study, findings="Mild cardiomegaly.")
    flags = ("evaluate", "--dataset", archive, "--split", "all", "--no-learned-scorers", "--models", model)
    before = command(*flags)
    assert "out of date" not in researcher_client.get(before["url"]).text
    correct(1, BIG)

    assert "of 1 of its studies has changed" in researcher_client.get(before["url"]).text
    assert "out of date" in researcher_client.get(before["url"], {"csv": "targets"}).text
    assert "Out of date" in researcher_client.get("/evaluations/").text
    ReportModel.objects.update(backbone="not/loaded")
    with pytest.raises(CommandError, match=r"out of date.*write down the reason"):
        command("activate", model, "--dataset", archive)
    ReportModel.objects.update(backbone="")
    assert command(*flags)["summary"] != before["summary"]
    assert "Out of date" not in researcher_client.get("/evaluations/").text


def test_a_pipeline_on_changed_reports_is_another_job(archive, correct, tiny_model):
    Study.objects.filter(pk=study_named("ACC0008").pk).update(split="test")
    before = PipelineRequest(dataset=archive).plan()
    assert PipelineRequest(dataset=archive).plan() == before
    correct(2, NORMAL)
    assert PipelineRequest(dataset=archive).plan() != before


def test_a_prepared_run_goes_on_with_the_corrected_reports(archive, command, correct, tiny_model, tmp_path):
    def responses():
        return " ".join(each for example in Run.objects.get().folder.examples("train") for each in example.responses)

    pair_set = command(*PAIRS)["pair_set"]
    correct(2, NORMAL)
    (run,) = command("train", "--dataset", archive, "--method", "dpo", "--pair-set", pair_set, "--elsewhere")["runs"]
    assert len(Run.objects.get().folder.examples("train")) == Pair.objects.count() - 1
    before = responses()
    assert command("export_run", run, tmp_path / "same")["notes"] == []

    correct(4, NORMAL)
    assert "goes on with new examples" in command("export_run", run, tmp_path / "changed")["notes"][0]
    assert len(responses()) < len(before)


@pytest.fixture
def review(command, tmp_path, server):  # noqa: F811
    radiograph(tmp_path / "new" / "1.dcm", 1, ViewPosition="AP")
    command("import_studies", tmp_path / "new", "--dataset", "ward", "--clinical")
    study_named("ACC0001").dataset.activations.create(model=ReportModel.objects.create(name="a", backbone="not/loaded"))
    command("draft_new", "--dataset", "ward")
    return Review.objects.get()


@pytest.mark.parametrize("change", ["replaced", "a better one"])
def test_a_changed_image_gets_a_new_draft(review, command, tmp_path, client, change):
    client.force_login(*clinicians("ada"))
    if change == "replaced":
        replace_image(command, tmp_path / "new", 1)
    else:
        command("import_studies", radiograph(tmp_path / "later" / "pa.dcm", 1).parent, "--dataset", "ward")
    page = client.get(review.get_absolute_url()).text
    assert "Out of date" in page and ("seen by the model" in page) == (change != "replaced")
    assert not review.draft.model.preferences.current().exists()

    assert command("draft_new", "--dataset", "ward")["drafted"] == 1
    now = Review.objects.get()
    assert (now.draft.image_digest, now.seen_image) == (now.study.frontal_image.digest, now.study.frontal_image)
    assert now.draft != review.draft and now.draft.model.preferences.current().exists()
    page = client.get(review.get_absolute_url()).text
    assert "Out of date" not in page and "seen by the model" in page
    assert command("draft_new", "--dataset", "ward")["drafted"] == 0


def test_a_clinicians_edit_outlasts_a_changed_image_and_is_marked(review, command, tmp_path, client):
    client.force_login(*clinicians("ada"))
    send(client, review, "save", "Small left pneumothorax.")
    replace_image(command, tmp_path / "new", 1)
    command("draft_new", "--dataset", "ward")
    assert Review.objects.get().findings == "Small left pneumothorax."
    assert "another frontal image" in client.get(review.get_absolute_url()).text


def test_an_outdated_draft_is_taken_away_even_if_no_new_one_comes(review, command, tmp_path, server, client):  # noqa: F811
    client.force_login(*clinicians("ada"))
    server.failures["all"] = ValueError()
    replace_image(command, tmp_path / "new", 1)
    assert command("draft_new", "--dataset", "ward")["failed"] == 1
    assert send(client, review, "sign", review.findings, review.impression).status_code == 409
    assert (review.draft, review.findings, review.urgent) == (None, "", True)


def test_a_file_that_is_stored_again_with_the_same_pixels_outdates_nothing(archive, command):
    study = study_named("ACC0001")
    readers = make_label_set(archive, "readers", "image", {study: {"cardiomegaly": "present"}})
    former = study.frontal_image.digest
    study.drafts.create(model=ReportModel.objects.create(name="writer"), image_digest=former)
    command(*PAIRS)
    study.images.update(digest="another")
    carry_over(study.pk, former, "another")
    announce_changes([study.pk])
    assert study.drafts.current().exists() and not study.pairs.get().outdated and not readers.rows.get().outdated
