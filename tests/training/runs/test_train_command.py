import math

import pytest
from django.core.management import CommandError

from inference.models import ReportModel
from tests.detectors import stored_detector
from tests.factories import make_dataset, make_label_set, make_study
from tests.training.wards import SILENT, add_studies, labelled
from training.methods import TrainingMethod
from training.models import Pair, Run
from training.runs.config import TrainingConfig
from training.trainer.folder import read_json


@pytest.fixture
def train(command, ward):
    def run(method, *flags):
        return command(
            "train", "--dataset", "ward", "--method", method, "--steps", 3, "--batch", 4, "--validations", 1, *flags
        )

    return run


@pytest.mark.parametrize("method", TrainingMethod)
def test_every_method_trains_and_first_makes_what_it_lacks(train, method):
    result = train(method)
    model = ReportModel.objects.get(name=result["model"])
    assert len(result["losses"]) == 3
    assert (model.adapter_folder / "adapter_model.safetensors").exists()
    if method in (TrainingMethod.DPO, TrainingMethod.DR_DPO, TrainingMethod.PU_DPO):
        assert result["losses"][0] == pytest.approx(math.log(2), abs=1e-5)
    notes = " ".join(model.notes)
    assert ("the paper's omission rate" in notes) == method.uses_hidden_rates
    assert ("The reward is finding F1" in notes) == (method is TrainingMethod.GRPO)
    assert set(model.fitted_patients.values_list("studies__split", flat=True)) == {"train", "validation"}


@pytest.mark.system
def test_a_run_starts_from_the_latest_sft_model_unless_told_otherwise(train, tiny_model):
    sft = train("sft")["model"]
    assert ReportModel.objects.get(name=train("dpo")["model"]).parent.name == sft
    assert ReportModel.objects.get(name=train("dpo", "--from", tiny_model.backbone)["model"]).parent == tiny_model


@pytest.mark.system
def test_the_grid_is_settled_on_validation_and_its_winner_is_the_next_start(train):
    result = train("sft", "--learning-rate", 0.01, 0)
    assert result["model"] == "ward-sft (learning rate 0.01)"
    assert ReportModel.objects.get(name=train("dpo")["model"]).parent.name == result["model"]


@pytest.mark.system
def test_the_sweep_trains_around_the_rate_and_stops_at_zero(train):
    train("pu-dpo", "--hidden-rates", "cardiomegaly/mild=0.02", "--sweep")
    runs = Run.objects.order_by("pk")
    assert [run.hidden_rates for run in runs] == [{"cardiomegaly/mild": {"": rate}} for rate in (0.02, 0, 0.05)]
    assert len({run.pair_set for run in runs}) == 1


def test_a_rate_for_all_with_an_exception_keeps_the_default_subtypes(ward):
    assert (
        TrainingConfig(dataset=ward, method="pu-dpo", hidden_rates=["0.1", "cardiomegaly=0.2"]).checked().subtypes == []
    )
    assert TrainingConfig(dataset=ward, method="pu-dpo", hidden_rates=["cardiomegaly=0.2"]).checked().subtypes == [
        "cardiomegaly"
    ]


def test_strata_and_natural_weighting_reach_the_trainer(train):
    train("pu-dpo", "--hidden-rates", "cardiomegaly=0.2", "--stratify-by", "view", "--natural-weighting")
    recipe = Run.objects.get().folder.recipe()
    assert recipe.hidden_rates == {"cardiomegaly": {"AP": 0.2, "PA": 0.2}}
    assert recipe.prevalence == {"cardiomegaly": {"AP": 3 / 8, "PA": 4 / 8}}


@pytest.mark.system
def test_bands_of_score_reach_the_trainer_with_their_own_shares_of_labeled_pairs(train, ward):
    detector, studies = stored_detector(ward), list(ward.studies.select_related("frontal_image").order_by("pk"))
    for study in studies:
        scores = {"cardiomegaly": float(study.view == "AP"), "edema": 0}
        detector.detections.create(study=study, image_digest=study.frontal_image.digest, scores=scores)
    truth = {study: {"cardiomegaly": ("absent", "present")[index % 2]} for index, study in enumerate(studies)}
    make_label_set(ward, "readers", "image", truth, ["cardiomegaly"])
    train("pu-dpo", "--subtypes", "cardiomegaly", "--rate-reference", "readers", "--stratify-by", "score-band")
    folder = Run.objects.get().folder
    band_of = {each.frontal_image.digest: f"band {1 + (each.view == 'AP')} of 2" for each in studies}
    assert all(pair.stratum == band_of[pair.digest] for pair in folder.examples("train"))
    assert folder.recipe().hidden_rates["cardiomegaly"].keys() == {"", "band 1 of 2", "band 2 of 2"}
    assert folder.recipe().settings.natural_batches


def test_pairs_judged_unusable_are_left_out_and_counted(train):
    train("dpo")
    judged = Pair.objects.filter(study__split="train").first()
    Pair.objects.filter(pk=judged.pk).update(usable=False)
    result = train("dpo")
    first, second = (len(run.folder.examples("train")) for run in Run.objects.order_by("pk"))
    assert second == first - 1
    assert "Pairs left out because an audit judged them unusable: 1." in result["notes"]


@pytest.mark.system
def test_pairs_choose_a_checkpoint_by_f1_only_against_an_image_reference(train, ward):
    train("dpo", "--choice-studies", 4)
    assert read_json(Run.objects.first().folder.result_file)["validation_f1"] is None
    seen = {study: {"cardiomegaly": "present"} for study in ward.studies.filter(split="validation")}
    make_label_set(ward, "truth", "image", seen)
    train("dpo", "--choice-studies", 4)
    assert read_json(Run.objects.first().folder.result_file)["validation_f1"] is not None


@pytest.mark.system
def test_two_processes_give_the_losses_of_one(transactional_db, train, monkeypatch, subprocess_environment):
    monkeypatch.setenv("PYTHONPATH", subprocess_environment["PYTHONPATH"])
    monkeypatch.setattr("inference.backbones.smolvlm.SmolVLM.max_response_tokens", 256)
    flags = ("--hidden-rates", 0.2, "--learning-rate", 0.001, "--validations", 0)
    assert train("pu-dpo", *flags, "--gpus", 2)["losses"] == pytest.approx(train("pu-dpo", *flags)["losses"], abs=1e-3)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["pu-dpo", "--hidden-rates", "1"], r"outside \[0, 1\)"),
        (["pu-dpo", "--hidden-rates", "nan"], r"outside \[0, 1\)"),
        (["pu-dpo", "--hidden-rates", "0,1"], "is no hidden rate"),
        (["pu-dpo", "--rate-source", "radiologists"], "need their labels"),
        (["dpo", "--sweep"], "DPO uses no hidden rates"),
        (["dpo", "--subtypes", "fracture"], "no labeled positives"),
        (["dpo", "--subtypes", "cardiomegaly/left"], "is no subtype"),
        (["dpo", "--stratify-by", "veiw"], "no attribute 'veiw'"),
        (["sft", "--image-size", "-256"], "No backbone takes images of -256 px"),
        (["sft", "--batch", "0"], "batch is 0. It must be at least 2"),
        (["sft", "--learning-rate", "inf"], "learning rate is inf"),
        (["sft", "--from", "nobody"], "There is no model 'nobody'"),
        (["sft", "--from", "/no/such/folder"], "There is no folder"),
    ],
)
def test_a_mistake_is_named(train, flags, message):
    with pytest.raises(CommandError, match=message):
        train(*flags)


@pytest.mark.parametrize("name", ["train", "pipeline"])
@pytest.mark.parametrize(
    ("study", "message"), [({}, "no reports"), ({"findings": "Clear.", "image": False}, "no frontal")]
)
def test_a_dataset_that_cannot_be_trained_on_is_refused(command, name, study, message):
    make_study(make_dataset("thin"), **study)
    with pytest.raises(CommandError, match=f"{message}.*Import"):
        command(name, "--dataset", "thin", *(["--method", "sft"] if name == "train" else []))


def test_a_findings_rate_applies_to_the_pairs_of_its_subtypes(command, train, ward):
    add_studies(ward, [f"Small left effusion. {SILENT}"] * 2)
    labelled(ward)
    subtypes = ("cardiomegaly/mild", "pleural_effusion/small/left")
    pair_set = command("pairs", "--dataset", "ward", "--from-reports", "--subtypes", *subtypes)["pair_set"]
    train("pu-dpo", "--pair-set", pair_set, "--hidden-rates", "cardiomegaly=0.2")

    run = Run.objects.get()
    assert run.hidden_rates == {"cardiomegaly/mild": {"": 0.2}}
    assert {example.subtype for example in run.folder.examples("train")} == {"cardiomegaly/mild"}
    assert "also has pairs of small left pleural effusion. They are left out" in " ".join(run.notes)
    with pytest.raises(CommandError, match="has no pairs of edema"):
        train("pu-dpo", "--pair-set", pair_set, "--hidden-rates", "edema=0.2")
