import csv
import html
import re

import pytest
from django.core.management import CommandError

from studies.labels.store import save_label_set
from studies.models import Blinding, LabelSet, StudyLabels
from tests.factories import make_dataset, make_label_set, make_study

FINDINGS = ["cardiomegaly", "atelectasis", "edema"]
RANK = ("rank", "--dataset", "ward", "--references", "truth", "rules")


@pytest.fixture
def studies(db):
    """Four of eight have cardiomegaly and atelectasis. Reports state all the atelectasis and two of the hearts."""
    dataset = make_dataset()
    studies = [make_study(dataset, image=False) for _ in range(8)]
    both, one = dict.fromkeys(FINDINGS[:2], "present"), {"atelectasis": "present"}
    make_label_set(dataset, "truth", "image", dict(zip(studies, [both] * 4 + [{}] * 4, strict=True)), FINDINGS)
    make_label_set(
        dataset, "rules", "report", dict(zip(studies, [both, both, one, one] + [{}] * 4, strict=True)), FINDINGS
    )
    return studies


def add_model(name, studies, scores, family=""):
    rows = [
        StudyLabels(study=study, scores=dict.fromkeys(FINDINGS, score))
        for study, score in zip(studies, scores, strict=False)
    ]
    save_label_set(studies[0].dataset, name, "model", rows, findings=FINDINGS, family=family)


@pytest.fixture
def rivals(studies):
    add_model("sees all", studies, [5, 6, 7, 8, 1, 2, 3, 4], "zero-shot")
    add_model("parrots reports", studies, [7, 8, 1, 6, 2, 3, 4, 5], "zero-shot")
    return studies


def test_the_winner_changes_with_the_reference(rivals, command):
    result = command(*RANK)
    assert result["cardiomegaly"]["auc"] == {
        "truth": {"sees all": 1, "parrots reports": 12 / 16},
        "rules": {"sees all": 8 / 12, "parrots reports": 1},
    }
    assert (result["cardiomegaly"]["spearman"]["value"], result["atelectasis"]["spearman"]["value"]) == (-1, 1)
    assert result["cardiomegaly"]["disagreements"][0] == {
        "positive_in": "truth", "negative_in": "rules", "positive": 4, "disputed": 2,
    }  # fmt: skip


def test_the_average_leaves_out_a_finding_without_positives(rivals, command):
    result = command(*RANK)
    assert result["edema"]["auc"]["truth"] == {"sees all": None, "parrots reports": None}
    assert result["edema"]["kendall"] == {"value": None, "low": None, "high": None, "reason": "no positives in truth"}
    assert (result["average"]["findings"], result["average"]["kendall"]["value"]) == (FINDINGS[:2], 0)
    assert result["average"]["auc"]["rules"]["sees all"] == pytest.approx((8 / 12 + 1) / 2)


def test_each_family_has_its_own_correlation(rivals, command):
    add_model("backwards", rivals, range(8), "supervised")
    by_family = {one["family"]: one["kendall"] for one in command(*RANK)["cardiomegaly"]["comparisons"]}
    assert (by_family["all"]["value"], by_family["zero-shot"]["value"]) == (pytest.approx(1 / 3), -1)
    assert by_family["supervised"]["reason"] == "one model only"


def test_a_third_reference_is_compared_with_the_first(rivals, command):
    command("fuse", "truth", "rules", "--dataset", "ward", "--method", "or", "--name", "either")
    comparisons = command(*RANK, "either")["cardiomegaly"]["comparisons"]
    assert [(one["reference"], one["spearman"]["value"]) for one in comparisons] == [("rules", -1), ("either", 1)]


def test_all_models_are_judged_on_the_studies_that_all_of_them_scored(rivals, command, researcher_client):
    add_model("gave up", rivals, [1, 2, 3, 4, 5, 6])
    result = command(*RANK)["cardiomegaly"]
    assert (result["studies"], result["auc"]["rules"]["sees all"]) == (6, 4 / 8)
    assert "left out: 2 from gave up" in researcher_client.get(f"/datasets/{rivals[0].dataset_id}/rankings/").text


def test_a_model_with_labels_alone_is_ranked_by_them(studies, command):
    labels = [{"cardiomegaly": "present"}, {"cardiomegaly": "uncertain"}] + [{}] * 6
    make_label_set(studies[0].dataset, "drafts", "model", dict(zip(studies, labels, strict=True)))
    result = command(*RANK)["cardiomegaly"]
    assert result["auc"] == {"truth": {"drafts": 0.75}, "rules": {"drafts": 1}}
    assert (result["spearman"]["value"], result["spearman"]["reason"]) == (None, "one model only")


def test_references_that_share_no_study_give_undefined(rivals, command, researcher_client):
    LabelSet.objects.get(name="truth").rows.filter(study__in=rivals[:3]).delete()
    LabelSet.objects.get(name="rules").rows.filter(study__in=rivals[3:]).delete()
    result = command(*RANK)["cardiomegaly"]
    assert (result["auc"]["truth"]["sees all"], result["spearman"]["reason"]) == (None, "the references share no study")
    page = researcher_client.get(f"/datasets/{rivals[0].dataset_id}/rankings/").text
    assert "undefined: the references share no study" in page
    assert "3 from truth, 5 from rules" in page


def test_without_models_the_command_and_the_page_say_how_to_add_one(studies, command, researcher_client):
    with pytest.raises(CommandError, match=r"no models to rank. Score a model"):
        command(*RANK)
    assert "Score a model" in researcher_client.get(f"/datasets/{studies[0].dataset_id}/rankings/").text


def test_a_disagreement_count_opens_its_studies_but_not_those_the_user_is_blinded_to(
    rivals, researcher, researcher_client
):
    Blinding.objects.create(user=researcher, study=rivals[3], reason="test")
    page = researcher_client.get(f"/datasets/{rivals[0].dataset_id}/rankings/?finding=cardiomegaly").text
    link, count = re.search(r'href="([^"]*disputed=on)">(\d+)<', page).groups()
    listed = researcher_client.get(html.unescape(link)).context["studies"]
    assert (count, [study for study, _ in listed]) == ("1", [rivals[2]])


def test_the_csv_holds_each_auc_and_correlation(rivals, researcher_client):
    text = researcher_client.get(f"/datasets/{rivals[0].dataset_id}/rankings.csv").text
    rows = csv.DictReader(text.splitlines())
    cells = {(row["finding"], row["statistic"], row["reference"], row["models"]): row["value"] for row in rows}
    assert cells["cardiomegaly", "auc", "truth", "parrots reports"] == "0.75"
    assert (cells["cardiomegaly", "kendall", "truth", "all"], cells["edema", "kendall", "truth", "all"]) == (
        "-1.0",
        "undefined",
    )
