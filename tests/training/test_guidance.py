import pytest
from django.core.management import CommandError
from django.urls import reverse

from evaluation.reports.evaluations import why_outdated
from evaluation.reports.leakage import leaked_patients
from evaluation.reports.models import Evaluation
from inference.best_scores import BestScores
from inference.detectors.operating_points import set_operating_point
from inference.guidance.guide import Guide
from inference.models import ReportModel
from studies.labelers.rules import read_report
from tests.detectors import chest, effusion_ward, stored_detector
from tests.factories import make_dataset, make_study
from tests.vllm_server import vllm_server

NORMAL = {"findings": "Heart size is normal. No edema.", "impression": "No acute disease."}
SCORES = {"low": -3, "middle": 0.7, "high": 3}
"""As probabilities: 0.05, 0.67 and 0.95. The stored detector's threshold is 0.72, and 0.56 at a specificity of 0.7."""


@pytest.fixture
def ward(db):
    """A language model's drafts and a detector's scores are stored, and neither has weights to load."""
    dataset = make_dataset()
    model = ReportModel.objects.create(name="generator", backbone="no/such", adapter="adapter", dataset=dataset)
    model.adapter_folder.mkdir(parents=True)
    detector = stored_detector(dataset)
    for index in range(2):
        make_study(dataset, "The heart is enlarged.", image=chest(index))
    for index, (key, score) in enumerate(SCORES.items(), 2):
        study = make_study(dataset, "The lungs are clear.", image=chest(index), split="test", key=key)
        about = {"study": study, "image_digest": study.frontal_image.digest}
        model.drafts.create(**about, **NORMAL)
        model.preferences.create(**about, scores={"pleural_effusion": 0, "atelectasis": 0})
        scores, subtypes = {"cardiomegaly": score, "edema": 9}, {"cardiomegaly": "cardiomegaly/severe"}
        detector.detections.create(**about, scores=scores, subtypes=subtypes)
    return dataset


def guide(command, *flags):
    command("guide", "generator", "--detector", "finder", "--dataset", "ward", "--name", "guided", *flags)
    return ReportModel.objects.get(name="guided")


def drafts_of(command, model="guided"):
    command("draft", "--dataset", "ward", "--model", model)
    return {each["study"]: each["draft"] for each in command("export_drafts", "--dataset", "ward", "--model", model)}


def enlarged(drafts):
    return [key for key, draft in drafts.items() if read_report(draft).labels["cardiomegaly"] == "present"]


def test_drafts_state_what_passes_in_the_datasets_words_and_nothing_without_skill(command, ward):
    guide(command)
    normal = "Findings: Heart size is normal. No edema.\nImpression: No acute disease."
    assert drafts_of(command) == {
        "low": normal,
        "middle": normal,
        "high": "Findings: The heart is enlarged. No edema.\nImpression: Cardiomegaly.",
    }


def test_a_grade_is_stated_once_it_has_shown_skill(command, ward):
    ward.detectors.get().calibrations.update(grade_skilled=True)
    model, high = guide(command), ward.studies.get(key="high").pk
    assert drafts_of(command)["high"].endswith("Impression: Severe cardiomegaly.")
    assert BestScores.at_hand(ward, model).of([high])[high]["cardiomegaly"].subtype.grade == "severe"  # For urgency.


def test_its_curve_is_the_language_models_where_the_detector_has_no_skill(command, ward):
    model = guide(command)
    model.parent.preferences.update(scores={"cardiomegaly": 9, "edema": -1})
    Guide(model).store(list(ward.studies.values_list("pk", flat=True)))
    assert model.preferences.get(study__key="low").scores == {"cardiomegaly": SCORES["low"], "edema": -1}


@pytest.mark.parametrize("way", ["detector", "own"])
def test_moving_an_operating_point_outdates_drafts_and_evaluations(command, ward, way):
    model = guide(command)
    command("evaluate", "--dataset", "ward", "--models", "guided", "--no-learned-scorers")
    guide(command)
    assert why_outdated(Evaluation.objects.all()) == [""]

    if way == "own":
        guide(command, "--specificity", 0.7)
    else:
        set_operating_point(model.detector, "cardiomegaly", 0.7, None)
    assert command("export_drafts", "--dataset", "ward", "--model", "guided") == []
    assert "out of date" in why_outdated(Evaluation.objects.all())[0]
    assert enlarged(drafts_of(command)) == ["middle", "high"]


def test_a_specificity_of_its_own_outlasts_the_detectors(command, ward):
    set_operating_point(guide(command, "--specificity", 0.7).detector, "cardiomegaly", 1, None)
    assert enlarged(drafts_of(command)) == ["middle", "high"]


def test_the_worklist_gets_new_drafts_where_nobody_has_worked_on_the_old(command, ward):
    model = guide(command)
    command("activate", "guided", "--dataset", "ward", "--reason", "A trial")
    command("draft_new", "--dataset", "ward", "--reported", 3)
    ward.reviews.filter(study__key="low").update(findings="My own words.")
    set_operating_point(model.detector, "cardiomegaly", 0.7, None)
    command("draft_new", "--dataset", "ward")

    reviews = {review.study.key: review for review in ward.reviews.all()}
    assert (reviews["middle"].impression, reviews["middle"].draft.is_outdated) == ("Cardiomegaly.", False)
    assert (reviews["low"].findings, reviews["low"].draft.is_outdated) == ("My own words.", True)


def test_a_preference_never_stands_in_for_the_detectors_score(command, ward):
    model = guide(command)
    model.parent.preferences.update(scores={"cardiomegaly": 9})
    model.detector.detections.all().delete()
    Guide(model).store(list(ward.studies.values_list("pk", flat=True)))
    assert not model.drafts.exists()


def test_it_has_seen_the_patients_that_its_detector_has(command, ward):
    ward.detectors.get().fitted_patients.add(ward.studies.get(key="low").patient)
    assert leaked_patients(guide(command), ward, ward.studies.all()) == 1


def test_it_holds_its_detector_and_is_deleted_without_its_language_models_adapter(command, ward):
    folder = guide(command).adapter_folder
    with pytest.raises(CommandError, match="guided"):
        command("delete_detector", "finder", "--yes")
    command("delete_model", "guided", "--yes")
    assert folder.is_dir()
    assert list(ReportModel.objects.values_list("name", flat=True)) == ["generator"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["guide", "generator", "--detector", "finder", "--name", "generator"], "another model 'generator'"),
        (["guide", "generator", "--detector", "finder", "--name", "x", "--specificity", 90], "Write 90% as 0.9"),
        (["guide", "generator", "--detector", "none", "--name", "x"], "no detector 'none'"),
        (["guide", "generator", "--name", "x"], "no validation study"),
        (["calibrate", "guided"], "goes by the detector finder"),
    ],
)
def test_mistakes_are_named(command, ward, arguments, cause):
    guide(command)
    with pytest.raises(CommandError, match=cause):
        command(*arguments, "--dataset", "ward")


def test_its_page_names_the_detector_and_leads_to_its_form(command, ward, researcher, researcher_client):
    model = guide(command)
    page = researcher_client.get(model.get_absolute_url()).text
    assert model.detector.get_absolute_url() in page
    assert "Left to the language model" in page
    form = {"dataset": "ward", "model": "generator", "detector": "finder", "name": "guided", "specificity": 0.7}
    assert researcher_client.post(reverse("admin:launch", args=["guide"]), form).status_code == 302


def test_by_its_own_preference_it_has_the_same_dial(command, ward):
    model = ReportModel.objects.get()
    for index in range(24):
        text = "Mild cardiomegaly." if index >= 12 else "The lungs are clear."
        make_study(ward, text, image=chest(10 + index), split="validation", key=str(index))
    preferences = {"low": 2, "middle": 8.5, "high": 20} | {str(index): index for index in range(24)}
    model.preferences.all().delete()
    for study in ward.studies.filter(key__in=preferences):
        model.preferences.create(
            study=study, scores={"cardiomegaly": preferences[study.key], "pleural_effusion": 0, "atelectasis": 0}
        )

    result = command("guide", "generator", "--dataset", "ward", "--name", "guided")
    assert "pleural effusion, atelectasis" in result["notes"][-1]
    assert enlarged(drafts_of(command)) == ["high"]
    command("calibrate", "guided", "--dataset", "ward", "--specificity", 0.6)
    assert enlarged(drafts_of(command)) == ["middle", "high"]
    assert not model.calibrations.exists()
    assert leaked_patients(ReportModel.objects.get(name="guided"), ward, ward.studies.all()) == 24


@pytest.mark.system
def test_new_studies_are_detected_and_drafted_through_vllm(command, tiny_backbone, tiny_encoder, settings, monkeypatch):
    monkeypatch.setattr("inference.backbones.smolvlm.SmolVLM.max_response_tokens", 6)
    dataset = effusion_ward()
    command("train_detector", "--dataset", "ward", "--encoder", tiny_encoder, "--name", "finder")
    command("guide", tiny_backbone, "--detector", "finder", "--dataset", "ward", "--name", "guided")
    command("activate", "guided", "--dataset", "ward", "--reason", "A trial")
    studies = [make_study(dataset, image=chest(1000, side), split="test") for side in ("", "left")]
    with vllm_server(tiny_backbone) as server:
        settings.VLLM_URL = server.url
        assert command("draft_new", "--dataset", "ward")["drafted"] == 2
        assert server.requests
    stated = [read_report(each.drafts.get(model__name="guided").impression).labels for each in studies]
    assert [labels.get("pleural_effusion") == "present" for labels in stated] == [False, True]
