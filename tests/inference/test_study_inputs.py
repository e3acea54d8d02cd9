"""What a model is shown of a stored study, wherever it runs."""

from datetime import date, time

import numpy as np
import pytest

from inference.backbones.llava_rad import LlavaRad
from inference.inputs import EXTRA_INPUTS, FRONTAL_ALONE, ModelInput
from inference.models import ReportModel
from inference.registry import bare_model, load
from inference.study_inputs import inputs_of
from studies.derived import announce_changes
from tests.factories import make_dataset, make_image, make_study
from training.models import Run

LATERAL = np.full((40, 30), 9, np.uint8)


@pytest.fixture
def visits(db):
    """Of one patient: two days, the second with a morning and an evening, and one without a date."""
    dataset = make_dataset()
    times = [(date(2020, 1, 1), None), (date(2020, 1, 2), time(8)), (date(2020, 1, 2), time(20)), (None, None)]
    return [
        make_study(
            dataset,
            f"Small left effusion, larger than on the prior study. Visit {number}.",
            patient="p",
            date=day,
            time=hour,
            clinical_notes=f"Cough {number}.",
        )
        for number, (day, hour) in enumerate(times)
    ]


def test_a_prior_is_the_latest_study_that_is_surely_earlier_and_the_own_report_is_never_shown(visits):
    lateral = make_image(visits[2], LATERAL, "lateral")

    first, morning, evening, undated = inputs_of(EXTRA_INPUTS, visits).values()

    assert not first.shows_prior and not undated.shows_prior and morning.prior_id == visits[0].pk
    report = "Small left effusion, larger than on the prior study. Visit 1."
    assert evening == ModelInput(visits[2].frontal_image, lateral, visits[1].frontal_image, "Cough 2.", report)
    assert inputs_of([], visits)[visits[2].pk].digest == visits[2].frontal_image.digest != evening.digest


def test_a_model_trains_and_drafts_on_its_inputs_and_a_late_lateral_outdates_its_draft(visits, tiny_model, command):
    asked = ("--inputs", "lateral", "prior_report", "--prompt", "Report it.", "--cleaned", "--batch", 2, "--steps", 1)
    name = command("train", "--dataset", "ward", "--method", "sft", *asked)["model"]

    model = ReportModel.objects.get(name=name)
    assert (model.inputs, model.prompt) == (["lateral", "prior_report"], "Report it.")
    examples = list(Run.objects.get().folder.examples("train"))
    assert (
        sorted(("larger than" in each.responses[0], each.input.shows_prior) for each in examples)
        == [(False, False)] * 2 + [(True, True)] * 2
    )

    command("draft", "--dataset", "ward", "--model", name, "--split", "train")
    draft = model.drafts.get(study=visits[1])
    assert (draft.seen, draft.prior) == ({"prior_report": True}, visits[0])
    lateral = make_image(visits[1], LATERAL, "lateral")
    announce_changes([visits[1].pk])
    assert (model.drafts.current().count(), model.preferences.current().count()) == (3, 3)
    command("draft", "--dataset", "ward", "--model", name, "--split", "train")
    assert model.drafts.current().get(study=visits[1]).seen["lateral"] == lateral.digest


def test_llava_rad_is_asked_as_it_was_trained_and_a_model_of_format_1_as_before(db, tiny_backbone_of):
    def text(wording, shown):
        return wording.messages(shown)[0]["content"][-1]["text"]

    model, asked = (
        bare_model(str(tiny_backbone_of("llava_rad"))),
        "Provide a description of the findings in the radiology image",
    )
    assert model.inputs == ["indication"] and text(LlavaRad.prompting, FRONTAL_ALONE) == f"{asked}."
    with_reason = ModelInput(FRONTAL_ALONE.frontal, indication="Cough")
    assert text(load(model).backbone.prompting, with_reason) == f"{asked} given the following indication: Cough"
    model.prompt = None
    assert text(load(model).backbone.prompting, FRONTAL_ALONE) == "Describe the findings of the chest x-ray.\n"


def test_the_papers_preset_names_what_differs_before_launch(visits, tiny_model, researcher_client, workers):
    form = {"dataset": "ward", "method": "sft", "preset": "paper", "editor": "rules", "gpus": 1, "epochs": 1}
    page = researcher_client.post("/admin/launch/train/preview/", form).text
    assert (
        "differs from the paper" in page and "CheXbert does not label" in page and "other settings of epochs." in page
    )
