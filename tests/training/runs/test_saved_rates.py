"""Training takes the hidden rates that the Hidden rates tab shows, and its preview shows them too."""

import html
import re

import pytest

from jobs.models import Job
from tests.factories import make_label_set
from tests.hospital import run_jobs
from tests.training.runs.test_pages import FORM, text_of
from training.models import HiddenRate, PairSet, Run

BRIEF = {"steps": 1, "batch": 4, "elsewhere": "on"}


@pytest.fixture
def tab(ward, workers, command):
    command("label", "--dataset", "ward")
    truth = {
        each: {"cardiomegaly": "present" if index % 2 else "absent"}
        for index, each in enumerate(ward.studies.order_by("pk"))
    }
    make_label_set(ward, "readers", "image", truth, ["cardiomegaly"])
    command("pairs", "--dataset", "ward", "--from-reports", "--subtypes", "cardiomegaly", "--pairs", 8)
    return f"/datasets/{ward.pk}/hidden-rates/"


@pytest.fixture
def train(researcher_client):
    """Launches the form as a response filled it in. Returns its preview, and the run."""

    def launch(response):
        form = response.context["form"]
        filled = {field.name: field.value() for field in form if field.value() is not None} | BRIEF
        filled["pair_set"] = PairSet.objects.get().pk
        preview = text_of(researcher_client.post(f"{FORM}preview/", filled))
        assert researcher_client.post(FORM, filled).status_code == 302
        assert not [job.error for job in run_jobs() if job.error]
        return preview, Run.objects.first()

    return launch


def press(client, tab, words, column=0, **typed):
    value = re.findall(rf'<button name="train" value="([^"]*)">{words}<', client.get(tab).text)[column]
    return client.post(tab, {"train": html.unescape(value), **typed}, follow=True)


def test_train_with_these_keeps_the_rates_per_stratum(researcher_client, tab, command, train):
    flags = ["--reference", "readers", "--subtypes", "cardiomegaly", "--stratify-by", "view"]
    shown = command("hidden_rates", "--dataset", "ward", *flags)["rates"]
    assert shown["cardiomegaly"].keys() == {"", "AP", "PA"}

    preview, run = train(press(researcher_client, tab, "Train with these, by view"))

    assert run.hidden_rates == {"cardiomegaly": pytest.approx(shown["cardiomegaly"])}
    assert f"AP: {shown['cardiomegaly']['AP']:.3f}" in preview


def test_train_with_these_does_not_run_bbe_again_unless_it_is_out_of_date(researcher_client, ward, tab, command, train):
    command("hidden_rates", "--dataset", "ward", "--subtypes", "cardiomegaly")
    HiddenRate.objects.update(rate={"value": 0.321, "low": 0.3, "high": 0.4}, doubt="")

    preview, run = train(press(researcher_client, tab, "Train with these"))

    assert run.hidden_rates == {"cardiomegaly": {"": 0.321}} and "0.321" in preview
    assert Job.objects.filter(kind="hidden_rates").count() == 1 and "Estimate hidden rates by BBE" not in preview
    assert set(run.fitted_patients.all()) >= set(ward.patients.filter(studies__split="train"))

    HiddenRate.objects.update(sources="of other labels")
    preview, run = train(press(researcher_client, tab, "Train with these"))
    assert "Estimated first" in preview and run.hidden_rates != {"cardiomegaly": {"": 0.321}}


def test_train_with_these_takes_a_rate_that_was_typed_and_not_saved(researcher_client, tab, command, train):
    command("hidden_rates", "--dataset", "ward", "--set", "cardiomegaly=0.1")
    preview, run = train(press(researcher_client, tab, "Train with these", cardiomegaly="0.27"))
    assert run.hidden_rates == {"cardiomegaly": {"": 0.27}} and "0.270" in preview


@pytest.mark.parametrize("source", ["", "typed"])
def test_train_on_these_pairs_takes_the_saved_rates(researcher_client, tab, command, train, source):
    command("hidden_rates", "--dataset", "ward", "--set", "cardiomegaly=0.23")
    page = researcher_client.get(PairSet.objects.get().get_absolute_url()).text
    (link,) = re.findall(r'href="([^"]+)">Train on these pairs', page)

    preview, run = train(researcher_client.get(f"{html.unescape(link)}&rate_source={source}"))

    assert run.hidden_rates == {"cardiomegaly": {"": 0.23}}
    assert "Hidden rate (Typed in)" in preview and "0.230" in preview
