import csv
import html
import re
from unittest.mock import patch
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from django.http import QueryDict
from django.template import RequestContext, Template
from django.test import Client
from playwright.sync_api import expect

from evaluation.references import views
from studies.models import Blinding, LabelSet
from tests.factories import make_dataset, make_label_set, make_study, make_user


@pytest.fixture
def get(ward, researcher_client):
    return lambda page, **query: researcher_client.get(f"/datasets/{ward.dataset.pk}/{page}", query)


def links(response, ending):
    return [(html.unescape(url), text) for url, text in re.findall(rf'href="([^"]*{ending})">([^<]*)<', response.text)]


def rows(response):
    return list(csv.DictReader(response.text.splitlines()))


@pytest.mark.parametrize("by", ["severity", "sex"])
def test_every_count_opens_as_many_studies(get, researcher_client, by):
    counts = dict(links(get("omissions/", by=by, finding="cardiomegaly"), r"count=\w+"))
    assert len(counts) > 12
    for url, count in counts.items():
        assert len(researcher_client.get(url).context["studies"]) == int(count)


def test_the_omitted_count_lists_the_omitted_studies(ward, get):
    listed = get("omissions/studies/", finding="cardiomegaly", count="omitted").context["studies"]
    said = [(ward.images, "present"), (ward.reports, "unmentioned")]
    assert listed == [(ward.studies[0], said), (ward.studies[1], said)]


def test_studies_that_the_user_is_blinded_to_are_in_no_figure_or_list(ward, get, researcher):
    Blinding.objects.create(user=researcher, study=ward.studies[0], reason="test")
    assert rows(get("omissions.csv"))[0]["omitted"] == "1"
    listed = get("omissions/studies/", finding="cardiomegaly", count="omitted").context["studies"]
    assert [study for study, _ in listed] == [ward.studies[1]]
    page = get("agreement/").text
    assert "on 9 studies" in page
    assert "You are a reader of 1 study" in page


def test_use_these_hidden_rates_fills_in_the_weighted_rate(ward, get):
    ward.images.rows.filter(study__sex="female").update(stratum="female", weight=5)
    ((url, _),) = links(get("omissions/"), r"hidden_rates=[^\"]*")
    query = parse_qs(urlsplit(url).query)
    assert query["hidden_rates"] == [f"cardiomegaly={11 / 19:.4f}"]
    assert (query["dataset"], query["rate_reference"]) == (["ward"], [str(ward.images.pk)])


def test_the_training_form_accepts_the_rates_as_they_are_offered(ward, get, researcher_client):
    ward.reports.rows.create(study=make_study(ward.dataset, "Mild cardiomegaly."), labels={"cardiomegaly": "present"})
    form = researcher_client.get(get("omissions/").context["training_url"]).context["form"]
    shown = {field.name: field.value() for field in form if field.value() is not None}
    filled = type(form)(form.page, QueryDict(urlencode(shown, doseq=True)), user=form.user)
    assert filled.is_valid(), filled.errors
    config = filled.request().checked()
    assert (config.typed_rates, config.rate_reference) == ({"cardiomegaly": 0.4286}, ward.images)


def test_the_rates_offered_to_training_have_not_seen_the_test_split(ward, get):
    ward.dataset.studies.filter(sex="male").update(split="test")
    page = get("omissions/")
    assert parse_qs(urlsplit(page.context["training_url"]).query)["hidden_rates"] == ["cardiomegaly=0.6667"]
    assert "without the test split" in page.text


def test_a_reference_kept_for_evaluation_offers_no_rates_to_training(ward, get):
    LabelSet.objects.update(for_hidden_rates=False)
    page = get("omissions/").text
    assert "Use these hidden rates" not in page
    assert "kept for evaluation" in page


def test_the_agreement_csv_holds_all_three_forms(get):
    kappas = {
        row["form"]: float(row["kappa"]) for row in rows(get("agreement.csv")) if row["finding"] == "cardiomegaly"
    }
    assert set(kappas) == {"quadratic weights", "uncertain as absent", "uncertain as present"}
    # As present, they agree on 5 of 10, and would on 0.6 × 0.3 + 0.4 × 0.7 by chance.
    assert kappas["uncertain as present"] == pytest.approx((0.5 - 0.46) / (1 - 0.46))


def test_six_fusions_are_scored_and_one_is_saved_from_the_page(ward, get, researcher_client):
    truth = {row.study: row.labels for row in ward.images.rows.all()}
    twin, decided = (
        make_label_set(ward.dataset, name, "image", truth, ["cardiomegaly"]) for name in ("twin", "decided")
    )
    choice = {"sets": [ward.images.pk, twin.pk], "adjudication": decided.pk}
    kappas = {row["method"]: float(row["kappa"]) for row in rows(get("fusion.csv", **choice))}
    assert kappas.pop("neural") > 0.8
    assert kappas == dict.fromkeys(["or", "and", "majority", "dawid-skene", "mace"], 1)
    saved = researcher_client.post(
        f"/datasets/{ward.dataset.pk}/fuse/", choice | {"method": "mace", "name": "<b>"}, follow=True
    )
    assert "Saved the label set “&lt;b&gt;”" in saved.text
    assert LabelSet.objects.get(name="<b>").rows.count() == 10


def test_any_page_can_show_the_results_and_a_problem_stays_in_its_card(ward, rf, researcher):
    request = rf.get("/")
    request.user = researcher
    template = Template("{% load references %}{% omission_results a b %}{% agreement_results one %}")
    page = template.render(RequestContext(request, {"a": ward.reports, "b": ward.images, "one": [ward.images]}))
    assert "42.9%" in page
    assert "Choose at least two" in page


@pytest.mark.parametrize("page", ["omissions/", "omissions.csv", "agreement/", "agreement.csv", "rankings.csv"])
def test_a_label_set_of_another_dataset_is_refused_in_words(ward, get, page):
    other = make_label_set(make_dataset("other"), "truth", "image", {})
    assert "Select a valid choice" in get(page, reference=other.pk, sets=[other.pk, ward.images.pk]).text


@pytest.mark.parametrize("page", ["omissions", "agreement"])
def test_a_dataset_without_labels_says_what_to_do(researcher_client, page):
    assert "set up a reader study" in researcher_client.get(f"/datasets/{make_dataset().pk}/{page}/").text


def test_results_are_for_researchers(ward, client):
    client.force_login(make_user("reader", is_radiologist=True))
    assert client.get(f"/datasets/{ward.dataset.pk}/omissions.csv").status_code == 403


@pytest.mark.usefixtures("charts_as_numbers")
def test_figures_are_computed_again_only_when_what_they_rest_on_changes(ward, get, researcher):
    def computed(**query):
        with patch.object(views, "omission_panel", wraps=views.omission_panel) as panel:
            assert "Omission rate" in get("omissions/", **query).text
        return panel.called

    assert (computed(), computed(), computed(by="sex")) == (True, False, True)
    for change in (
        lambda: ward.reports.rows.filter(study=ward.studies[0]).update(labels={"cardiomegaly": "present"}),
        lambda: ward.dataset.studies.update(split="test"),
        lambda: LabelSet.objects.update(simulated=True),
        lambda: Blinding.objects.create(user=researcher, study=ward.studies[0], reason="test"),
    ):
        change()
        assert (computed(), computed()) == (True, False)


def test_a_remembered_form_carries_the_token_of_whoever_asks(ward, get):
    get("agreement/")
    other = Client(enforce_csrf_checks=True)
    other.force_login(make_user("other", is_researcher=True))
    page = other.get(f"/datasets/{ward.dataset.pk}/agreement/").text
    token = re.search(r'/fuse/">\s*<input type="hidden" name="csrfmiddlewaretoken" value="(\w+)', page)[1]

    form = {"sets": [ward.images.pk, ward.reports.pk], "method": "or", "name": "either", "csrfmiddlewaretoken": token}
    other.post(f"/datasets/{ward.dataset.pk}/fuse/", form)

    assert LabelSet.objects.filter(name="either").exists()


def test_studies_that_only_the_larger_set_covers_are_counted_as_missing(ward, get):
    ward.images.rows.filter(study__in=ward.studies[:3]).delete()
    ward.reports.rows.filter(study=ward.studies[-1]).delete()
    assert "3 from truth, 1 from rules" in get("omissions/").text


def test_a_large_datasets_figures_fill_in_behind_their_page(ward, get, researcher, sign_in, monkeypatch):
    monkeypatch.setattr("evaluation.references.pages.MANY_STUDIES", 5)
    for name in ("omissions/", "agreement/", "rankings/"):
        assert "Working out the figures" in get(name).text and "<table" not in get(name).text
    page = sign_in(researcher)
    page.goto(f"/datasets/{ward.dataset.pk}/agreement/")
    expect(page.locator("#results")).to_contain_text("on 10 studies")
