import re
from datetime import date, timedelta

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from reporting.models import Review
from reporting.review.enlisting import enlist
from reporting.review.signing import add_addendum, reject, sign
from studies.datasets.models import Blinding, Identity
from tests.factories import make_dataset, make_image, make_study
from tests.reporting.review.drafts import clinicians, drafted


@pytest.fixture
def reviews(dataset, bo):
    """By their keys, from the oldest at five days."""
    listed = [
        drafted(dataset, "Mild cardiomegaly. No pneumothorax.", "", key="heart"),
        enlist(make_study(dataset, image=False, key="knee"), detail="It has no frontal chest image."),
        drafted(dataset, "Small left pleural effusion.", "", key="fluid"),
        drafted(dataset, "Possible right pneumothorax.", "", key="air"),
        drafted(dataset, "Cardiomegaly.", "", key="done"),
        drafted(dataset, key="garbled"),
    ]
    for days, review in enumerate(reversed(listed)):
        Review.objects.filter(pk=review.pk).update(arrived=timezone.now() - timedelta(days=days, minutes=1))
    sign(listed[4], bo.user)
    reject(listed[5], bo.user, "Garbled")
    return {review.study.key: review for review in listed}


def keys_on(client, query=""):
    return " ".join(review.study.key for review, _ in client.get(f"/worklist/?{query}").context["rows"])


def test_the_list_is_filtered_and_sorted_with_urgent_studies_first(ada, reviews):
    expected = {
        "": "air heart knee fluid garbled",
        "order=newest": "air garbled fluid knee heart",
        "order=finding": "air fluid heart garbled knee",
        "order=status": "air heart fluid garbled knee",
        "finding=cardiomegaly": "heart",
        "finding=pneumothorax": "air",
        "status=by_hand": "knee garbled",
        "status=rejected": "garbled",
        "status=signed&finding=cardiomegaly": "done",
        "age=today": "garbled",
        "age=day&status=draft": "air heart fluid",
        "age=week": "",
        "q=fluid": "fluid",
        "order=sideways&dataset=x": "air heart knee fluid garbled",
    }
    assert {query: keys_on(ada, query) for query in expected} == expected
    assert "It has no frontal chest image." in ada.get("/", follow=True).text


def test_next_passes_over_what_others_hold_and_what_was_skipped_and_keeps_the_filters(ada, bo, reviews):
    bo.get(reviews["heart"].get_absolute_url())

    went = [ada.get("/worklist/next/?status=draft", follow=True).redirect_chain[0][0] for _ in range(4)]

    air, fluid = (f"{reviews[key].get_absolute_url()}?status=draft" for key in ("air", "fluid"))
    assert went == [air, fluid, "/worklist/?status=draft", air]
    assert keys_on(bo, "status=mine") == "heart"


def test_blinded_and_ungranted_studies_are_neither_listed_nor_opened(ada, client, reviews):
    air = reviews["air"]
    assert "1 urgent</span>" in ada.get("/worklist/").text
    Blinding.objects.create(user=ada.user, study=air.study, reason="reader_study:1")
    assert "urgent</span>" not in ada.get("/worklist/").text
    assert keys_on(ada) == "heart knee fluid garbled"
    assert ada.get(air.get_absolute_url()).status_code == 403

    client.force_login(*clinicians("cy", has_every_dataset=False))
    assert "not been given a dataset" in client.get("/worklist/").text
    assert client.get(air.get_absolute_url()).status_code == 404
    assert not Review.objects.exclude(claimant=None).exists()


def test_a_long_list_takes_two_more_queries_than_a_short_one_to_count_and_its_pages_miss_nothing(ada, dataset, reviews):
    def queries():
        with CaptureQueriesContext(connection) as captured:
            ada.get("/worklist/")
        return sum("annotation_" in query["sql"] or "studies_" in query["sql"] for query in captured)

    few = queries()
    for _ in range(50):
        drafted(dataset, image=False)
    assert (few, queries()) == (11, 13)
    assert re.search(r"55 studies <span[^>]*>1 urgent", ada.get("/worklist/").text)

    first = ada.get("/worklist/?order=newest").context["page"]
    assert keys_on(ada, f"order=newest&page={first.next}") == "s7 garbled fluid knee heart"


def test_the_page_names_the_patient_marks_the_models_image_and_offers_earlier_studies(ada, bo):
    dataset = make_dataset(clinical=True)
    days = {"first": date(2020, 1, 1), "hidden": date(2021, 1, 1), "later": date(2024, 1, 1)}
    others = {key: make_study(dataset, f"Words of {key}.", patient="p", date=day) for key, day in days.items()}
    Blinding.objects.create(user=ada.user, study=others["hidden"], reason="reader_study:1")
    signed = sign(drafted(dataset, "Signed words.", patient="p", date=date(2022, 1, 1)), bo.user)
    add_addendum(signed, bo.user, "Corrected words.")
    stranger = make_study(dataset, "Words of a stranger.", date=date(2019, 1, 1))
    review = drafted(dataset, patient="p", date=date(2023, 1, 1))
    Identity.objects.create(study=review.study, patient_name="Núñez^Ana", patient_id="MRN7")
    review.study.frontal_image = make_image(review.study, np.zeros((8, 8), np.uint8), "AP")
    review.study.save()

    page = ada.get(review.get_absolute_url())

    assert [prior.name for prior in page.context["priors"]] == ["1 Jan 2022", "1 Jan 2021", "1 Jan 2020"]
    assert all(
        part in page.text for part in ("Núñez, Ana", "MRN7", "Words of first", "Signed words", "Corrected words")
    )
    assert "Words of hidden" not in page.text
    assert [pane.name for pane in page.context["panes"]] == ["PA · seen by the model", "AP"]
    beside = f"{review.get_absolute_url()}images/?beside="
    assert "Earlier: 1 Jan 2020" in ada.get(f"{beside}{others['first'].pk}").text
    assert ada.get(f"{beside}{stranger.pk}").status_code == 404
    assert keys_on(ada, "q=núñez") == keys_on(ada, "q=MRN7") == review.study.key
