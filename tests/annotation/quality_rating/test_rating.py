import csv
from collections import Counter

import numpy as np
import pytest
from django.core.management import CommandError

from annotation.campaigns.models import Assignment, Campaign
from annotation.quality_rating.models import Trial
from evaluation.quality.versions import load_version
from studies.models import Blinding
from tests.factories import make_user
from tests.studies.images.test_views import received

# A reader who would rather have noise than any blur, which SSIM and PSNR would not.
TASTE = {"noise:0.05": 5, "blur:1": 3, "blur:4": 1}


def answer(client, assignment, **answers):
    form = answers | {"changed": list(answers), "submit": "true"}
    assert "next" in client.post(f"{assignment.get_absolute_url()}save/", form).json()


def rate_all(client, user):
    client.force_login(user)
    for assignment in Assignment.objects.filter(reader__user=user):
        left, *right = (TASTE[version.method.name] for version in assignment.case.trial.versions)
        answer(client, assignment, **{"choice": "a" if left > right[0] else "b"} if right else {"usability": left})


@pytest.mark.parametrize("mode", ["scale", "choice"])
def test_the_results_show_which_measures_would_pick_the_readers_best_method(command, client, degraded, rater, mode):
    assert command("quality_rating", "--dataset", "ward", "--mode", mode, "--readers", "rater")["cases"] == 12
    rate_all(client, rater)

    results = command("quality_results", "quality-1")

    assert list(results["methods"]) == list(TASTE) and results["best"] == ["noise:0.05"]
    if mode == "scale":
        assert [score["value"] for score in results["methods"].values()] == [5, 3, 1]
    picks = {name: (measure["picks"], measure["agrees"]) for name, measure in results["measures"].items()}
    assert picks["psnr"] == picks["ssim"] == (["blur:1"], False)
    assert picks["blur"] == picks["fitted"] == (["noise:0.05"], True)
    assert results["measures"]["noise"]["within_images"]["kendall"]["value"] == -1

    client.force_login(make_user("researcher", is_researcher=True))
    assert "Would not: SSIM, PSNR, Noise" in client.get(f"/datasets/{degraded.pk}/quality/").text
    for name, count in (("answers", 12), ("results", 3 + 6 * 7)):
        table = client.get(f"/quality-ratings/{Campaign.objects.get().pk}/{name}.csv").text
        assert len(list(csv.DictReader(table.splitlines()))) == count


def test_each_method_is_as_often_on_the_left_as_on_the_right(command, degraded):
    command("quality_rating", "--dataset", "ward")
    sides = Counter(Trial.objects.values_list("left__method", "right__method"))
    assert list(sides.values()) == [2] * 6


def test_nothing_that_a_rater_gets_names_a_method_or_tells_the_original(command, client, degraded, rater):
    command("quality_rating", "--dataset", "ward", "--readers", "rater", "--methods", "original", "blur:4")
    assignment = Assignment.objects.first()
    Blinding.objects.create(user=rater, study=assignment.case.study, reason="reader_study:9")
    client.force_login(rater)
    address = assignment.get_absolute_url()

    pages = "".join(client.get(page).text for page in ("/reading/", address))
    (left_header, left), (right_header, right) = (received(client.get(f"{address}pixels/{place}/")) for place in (0, 1))

    assert f"{address}pixels/1/" in pages and "quality-1" in pages
    assert not any(word in pages for word in ("blur", "original", "/images/", "enlarged"))
    assert left_header == right_header
    assert np.array_equal(right, load_version(assignment.case.trial.right).values) and not np.array_equal(left, right)
    assert client.get(f"{address}pixels/2/").status_code == 404
    client.force_login(make_user("other", is_radiologist=True))
    assert client.get(f"{address}pixels/0/").status_code == 404


def test_a_researcher_who_rates_sees_results_only_after_locking(command, client, degraded):
    both = make_user("both", is_radiologist=True, is_researcher=True)
    command("quality_rating", "--dataset", "ward", "--readers", "both", "--images", 1)
    rate_all(client, both)
    rating, page = Campaign.objects.get(), f"/datasets/{degraded.pk}/quality/"
    assert "one of its readers" in client.get(page).text
    assert client.get(f"/quality-ratings/{rating.pk}/answers.csv").status_code == 403
    client.post(f"/reading/{rating.pk}/lock/")
    assert "the best method is <b>noise:0.05" in client.get(page).text


def test_a_skipped_case_is_no_answer(command, client, degraded, rater):
    command("quality_rating", "--dataset", "ward", "--readers", "rater")
    client.force_login(rater)
    answer(client, Assignment.objects.first(), skip="unreadable")
    with pytest.raises(CommandError, match="Nobody has answered"):
        command("quality_results", "quality-1")


def test_the_admin_previews_and_opens_a_rating_and_names_a_wrong_method(researcher_client, degraded, rater):
    form = {"dataset": "ward", "mode": "scale", "images": 3, "seed": 0, "readers": "rater"}
    assert "9 cases" in researcher_client.post("/admin/launch/quality-rating/preview/", form).text
    assert (
        "Choose from blur:1" in researcher_client.post("/admin/launch/quality-rating/", form | {"methods": "fog"}).text
    )
    assert researcher_client.post("/admin/launch/quality-rating/", form, follow=True).status_code == 200
    assert Assignment.objects.filter(reader__user=rater).count() == 9
