"""Where the overview says that a dataset stands, and what it says to do next."""

import html
import re

import pytest
from django.utils import timezone

from inference.models import ReportModel
from jobs.models import Job
from tests.annotation.readers import open_study, radiologists
from tests.factories import make_dataset, make_label_set, make_study


@pytest.fixture
def standing(researcher_client):
    """The current stage and the next step, whose link must open."""

    def look(dataset):
        page = researcher_client.get(dataset.get_absolute_url()).text
        (stage,) = re.findall(r'aria-current="step">.*?<b>(\w+)</b>', page, re.S)
        ((url, action),) = re.findall(r'href="([^"]+)">Next: ([^<]+)<', page)
        assert researcher_client.get(html.unescape(url)).status_code == 200
        return stage, action

    return look


def trained(dataset, method, parent):
    return ReportModel.objects.create(name=method, method=method, adapter=method, dataset=dataset, parent=parent)


def test_each_step_leads_to_the_next(standing):
    dataset = make_dataset()
    assert standing(dataset) == ("Data", "Import studies")
    make_study(dataset)
    assert standing(dataset) == ("Data", "Attach reports")
    study = make_study(dataset, "Clear.")
    assert standing(dataset) == ("Data", "Label the reports")
    make_label_set(dataset, "rules", "report", {study: {}})
    make_label_set(dataset, "signed", "image", {study: {}}, draft_in_view=True, for_hidden_rates=False)
    assert standing(dataset) == ("Measure", "Ask radiologists")
    open_study(dataset, radiologists("ada"))
    assert standing(dataset) == ("Measure", "Follow the reader study")
    make_label_set(dataset, "truth", "image", {study: {}})
    assert standing(dataset) == ("Train", "Run the pipeline")
    sft = trained(dataset, "sft", None)
    dataset.evaluations.create(split="test", finished=timezone.now()).candidates.create(model=sft)
    assert standing(dataset) == ("Train", "Train by PU-DPO")
    model = trained(dataset, "pu-dpo", sft)
    assert standing(dataset) == ("Judge", "Evaluate the model")
    dataset.evaluations.get().candidates.create(model=model)
    assert standing(dataset) == ("Clinic", "Choose the active model")
    dataset.activations.create(model=model)
    assert standing(dataset) == ("Clinic", "See what clinicians change")


def test_a_clinical_dataset_without_reports_goes_to_the_clinic(standing):
    dataset = make_dataset(clinical=True)
    make_study(dataset)
    assert standing(dataset) == ("Clinic", "Choose the active model")


def test_nothing_is_launched_twice_while_a_job_is_under_way(standing):
    dataset = make_dataset()
    Job.objects.create(kind="label", title="Label", dataset_name=dataset.name)
    assert standing(dataset) == ("Data", "Follow the job")
