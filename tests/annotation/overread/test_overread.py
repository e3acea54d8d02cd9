import pytest
from django.core.management import CommandError
from django.db import IntegrityError, connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils.html import strip_tags

from annotation.models import Assignment, OverreadList, ReaderStudy
from studies.models import LabelSet
from tests.annotation.readers import BIG_HEART, NORMAL, answer, radiologists
from tests.archives import DENIED, SILENT, STATED, make_archive, scored
from tests.detectors import stored_detector
from tests.factories import make_study
from tests.hospital import run_jobs
from training.pairs.targets import learnable_studies


@pytest.fixture
def archive(db):
    """Beside the validation studies, eight to overread. The first two are of one patient."""
    dataset, model = make_archive()
    reports = [DENIED, SILENT, STATED, SILENT, SILENT, SILENT, SILENT, SILENT]
    for number, report in enumerate(reports):
        study = make_study(dataset, report, key=f"t{number}", patient=f"p{max(1, number)}")
        scored(model, study, 24.0 - 2 * number, effusion=10.0 * number)
    return dataset


def test_reports_are_ranked_by_what_they_leave_unstated(archive, command, researcher_client):
    result = command("overread", "--dataset", archive, "--split", "train")

    assert [each["study"] for each in result["top"]] == ["t0", "t1", "t3", "t4", "t5", "t6", "t7"]
    assert "Pleural effusion is left out: its AUC is not shown to be above 0.5." in result["notes"]
    # Half of the large hearts go unmentioned, so silence halves the odds.
    probability = archive.models.get().calibrations.get(finding="cardiomegaly").probability(18)
    assert result["top"][2]["chance"] == pytest.approx(probability / (2 - probability))
    assert "denied" in researcher_client.get(result["url"]).text
    with CaptureQueriesContext(connection) as few:
        researcher_client.get(result["url"])
    queries = len(few)

    form = {"dataset": archive.name, "model": "reader", "findings": ["cardiomegaly"], "split": "all"}
    researcher_client.post("/admin/launch/overread/", form)
    run_jobs()
    assert OverreadList.objects.get().size == 48
    with CaptureQueriesContext(connection) as many:
        first = researcher_client.get(result["url"]).context["page"]
    assert len(many) == queries
    second = researcher_client.get(f"/datasets/{archive.pk}/overread/", {"page": first.next}).context["page"]
    chances = [each.chance for each in (*first, *second)]
    assert (len(chances), chances) == (37, sorted(chances, reverse=True))

    with pytest.raises(CommandError, match=r"can rank nothing\. Pleural effusion is left out"):
        command("overread", "--dataset", archive, "--findings", "pleural_effusion")


def test_the_top_is_read_blind_and_never_feeds_a_rate(archive, command, researcher_client, client):
    listed = command("overread", "--dataset", archive, "--split", "train")
    first, second = radiologists("first", "second", is_researcher=True)
    assert command("overread_study", "--dataset", archive, "--size", 2, "--preview")["studies"] == ["t0", "t3"]
    form = {"overread_list": listed["list"], "size": 6, "readers": ["first", "second"], "seed": 0}
    assert researcher_client.post("/admin/launch/overread-study/", form).status_code == 302
    study = ReaderStudy.objects.get()
    assert command("overread_study", "--dataset", archive, "--preview")["studies"] == ["t1"]
    for assignment in Assignment.objects.filter(case__campaign=study):
        answer(assignment, BIG_HEART if assignment.case.study.key in ("t0", "t3") else NORMAL)

    reference = f"{study}/or"
    assert "chosen as likely omissions" in researcher_client.get(f"/reader-studies/{study.pk}/results/").text
    figures = command("omissions", "--dataset", archive, "--reports", "rules", "--reference", reference)["cardiomegaly"]
    assert (figures["omission_rate"]["value"], figures["hidden_rate"]["value"]) == (None, None)
    assert figures["unmentioned_positive_rate"]["value"] == pytest.approx(1 / 5)
    assert "chosen as likely omissions" in figures["caution"]

    readers = [f"{study}/reader-{user}" for user in (first, second)]
    command("fuse", *readers, "--dataset", archive, "--method", "or", "--name", "fused")
    for name in (reference, "fused"):
        for arguments in (
            ["hidden_rates", "--reference", name],
            ["scar_check", "--model", "reader", "--reference", name],
            ["train", "--method", "pu-dpo", "--from", "reader", "--rate-reference", name, "--hidden-rates", "0.3"],
        ):
            with pytest.raises(CommandError, match="chosen as likely omissions"):
                command(*arguments, "--dataset", archive)
    with pytest.raises(IntegrityError), transaction.atomic():
        LabelSet.objects.filter(name="fused").update(for_hidden_rates=True)
    assert learnable_studies(archive).count() == 8

    client.force_login(first)
    assert list(client.get(listed["url"]).context["page"]) == []  # Its one unsent study is of a patient being read.
    case = client.get(Assignment.objects.filter(reader__user=first).first().get_absolute_url())
    assert "overread list" not in case.text.lower()


def test_each_finding_goes_by_the_best_score_at_hand_unless_one_is_named(archive, command, researcher_client):
    command("calibrate", "reader", "--dataset", archive)
    detector = stored_detector(archive)
    for study in archive.studies.filter(split="train").select_related("frontal_image"):
        scores = {"cardiomegaly": float(study.key[1:]), "edema": 0}
        detector.detections.create(study=study, image_digest=study.frontal_image.digest, scores=scores)

    def first(*flags):
        result = command("overread", "--dataset", archive, "--split", "train", *flags)
        assert result["scorers"]["cardiomegaly"].capitalize() in strip_tags(researcher_client.get(result["url"]).text)
        return result["top"][0]["study"], result["scorers"]["cardiomegaly"]

    by_model, by_detector = ("t0", "the model reader"), ("t7", "the detector finder")
    assert (first(), first("--detector", "finder")) == (by_model, by_detector)
    detector.calibrations.update(evidence={"auc": {"value": 0.99, "low": 0.98, "high": 1}})
    assert (first(), first("--model", "reader")) == (by_detector, by_model)
    assert OverreadList.objects.count() == 2
