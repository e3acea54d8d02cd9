"""On tiny random-weight models in transformers' format, against transformers' own forward pass."""

import json

import numpy as np
import pytest
import torch
import transformers
from django.core.management import CommandError
from PIL import Image
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from inference.models import Preference
from jobs.models import Job
from studies.models import LabelSet
from tests.factories import make_dataset, make_label_set, make_study

TINY = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
VISION = TINY | {"image_size": 32, "patch_size": 16, "initializer_range": 0.5}
PROCESSOR = transformers.ViTImageProcessorPil(size={"height": 32, "width": 32})


@pytest.fixture
def studies(db):
    """Every other image is bright, and its report states cardiomegaly."""
    dataset, random = make_dataset(), np.random.default_rng(0)
    pixels = [(random.integers(60, size=(32, 32)) + 150 * (index % 2)).astype(np.uint8) for index in range(14)]
    studies = [make_study(dataset, image=image, split="test") for image in pixels]
    labels = {study: {"cardiomegaly": "present"} if index % 2 else {} for index, study in enumerate(studies)}
    make_label_set(dataset, "rules", "report", labels)
    return studies


@pytest.fixture
def save(tmp_path):
    def saved(model, *extras):
        for part in (model.eval(), PROCESSOR, *extras):
            part.save_pretrained(tmp_path / "tiny")
        return tmp_path / "tiny"

    torch.manual_seed(0)
    return saved


@pytest.fixture
def score(command):
    def run(model, method, *flags):
        result = command("score_model", model, "--dataset", "ward", "--method", method, *flags)
        label_set = LabelSet.objects.get(name=result["label_set"])
        rows = label_set.rows.order_by("study")
        return label_set, {finding: [row.scores[finding] for row in rows] for finding in label_set.findings}, result

    return run


def inputs_of(studies):
    return PROCESSOR([Image.open(study.frontal_image.path).convert("RGB") for study in studies], return_tensors="pt")


def classifier(**options):
    classes = dict(enumerate(["Normal", "Effusion", "Big heart", "Huge heart"]))
    return transformers.ViTForImageClassification(transformers.ViTConfig(**VISION, id2label=classes, **options))


@pytest.mark.parametrize("multi_label", [False, True])
def test_a_classifiers_classes_are_mapped_by_name_and_by_hand(studies, save, score, multi_label):
    model = classifier(problem_type="multi_label_classification" if multi_label else None)
    mapping = ("--classes", "Big heart=cardiomegaly", "Huge heart=cardiomegaly")
    label_set, scores, _ = score(save(model), "classifier", *mapping)
    logits = model(**inputs_of(studies)).logits
    shares = logits.sigmoid() if multi_label else logits.softmax(1)
    hearts = shares[:, 2:].amax(1) if multi_label else shares[:, 2:].sum(1)
    expected = {"no_finding": shares[:, 0], "pleural_effusion": shares[:, 1], "cardiomegaly": hearts}
    assert scores == {finding: pytest.approx(own.tolist(), abs=1e-5) for finding, own in expected.items()}
    assert (label_set.source, label_set.family) == ("model", "supervised")


def test_zero_shot_scores_are_clips_own_logits(studies, save, score):
    words = {word: index for index, word in enumerate(["?", "no", "edema", "end"])}
    splitter = Tokenizer(models.WordLevel(words, "?"))
    splitter.pre_tokenizer = pre_tokenizers.Whitespace()
    splitter.post_processor = processors.TemplateProcessing(single="$A end", special_tokens=[("end", 3)])
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=splitter, pad_token="end")
    text = TINY | {"vocab_size": 4, "eos_token_id": 3, "bos_token_id": 0, "max_position_embeddings": 8}
    model = transformers.CLIPModel(transformers.CLIPConfig(text_config=text, vision_config=VISION, projection_dim=8))
    label_set, scores, _ = score(save(model, tokenizer), "zero-shot", "--findings", "edema", "--prompts", "{}", "no {}")
    tokens = tokenizer(["edema", "no edema"], padding=True, return_tensors="pt")
    cosines = model(**tokens, **inputs_of(studies)).logits_per_image / model.logit_scale.exp()
    assert scores == {"edema": pytest.approx((cosines[:, 0] - cosines[:, 1]).tolist(), abs=1e-5)}
    assert label_set.family == "zero-shot"


def test_a_probe_learns_what_the_encoder_sees_and_names_what_it_could_not_fit(studies, save, score):
    _, scores, result = score(save(classifier()), "probe")
    assert list(scores) == ["cardiomegaly"]
    assert min(scores["cardiomegaly"][1::2]) > max(scores["cardiomegaly"][::2])
    assert "pleural_effusion, atelectasis" in result["notes"][0]


def test_a_report_model_scores_by_its_preference_probability(studies, score, tiny_model):
    few = make_label_set(studies[0].dataset, "few", "image", {study: {} for study in studies[:2]})
    _, scores, _ = score(tiny_model.name, "preference", "--findings", "cardiomegaly", "--only", few.name)
    preferences = [row.scores["cardiomegaly"] for row in Preference.objects.order_by("study")]
    assert len(preferences) == 2
    assert scores["cardiomegaly"] == pytest.approx([1 / (1 + np.exp(-value)) for value in preferences])


def test_a_report_model_is_not_scored_on_patients_that_it_was_fitted_on(studies, score, tiny_model):
    tiny_model.fitted_patients.add(studies[0].patient)
    with pytest.raises(CommandError, match="fitted on 1 of these patients"):
        score(tiny_model.name, "preference")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["classifier"], "is no image classifier: it lacks the weights classifier"),
        (["zero-shot"], "Score it with a probe"),
        (["probe", "--name", "rules"], "already has a label set 'rules'"),
        (["probe", "--split", "train"], "no frontal image in the split"),
        (["probe", "--findings", "edema"], "No probe can be fitted"),
        (["classifier", "--classes", "Big heart"], "maps no class to a finding"),
    ],
)
def test_what_cannot_work_is_refused_by_name(studies, save, score, arguments, message):
    with pytest.raises(CommandError, match=message):
        score(save(transformers.ViTModel(transformers.ViTConfig(**VISION))), *arguments)


def test_pickled_weights_are_not_read(studies, save, score):
    model = classifier()
    folder = save(model)
    (folder / "model.safetensors").unlink()
    torch.save(model.state_dict(), folder / "pytorch_model.bin")
    with pytest.raises(CommandError, match="safetensors"):
        score(folder, "classifier")


def test_code_and_kernels_that_a_model_names_are_not_fetched_or_run(studies, save, score, monkeypatch):
    monkeypatch.setattr("transformers.modeling_utils.lazy_import_flash_attention", lambda *_, **__: pytest.fail("Hub"))
    folder = save(classifier())
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    named = {"auto_map": {"AutoModelForImageClassification": "own.Model"}, "attn_implementation": "kernels-community/x"}
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | named))
    score(folder, "classifier")
    assert not (folder / "ran").exists()


def test_the_admin_form_queues_the_scoring(studies, researcher_client):
    form = researcher_client.get("/admin/launch/score-model/").context["form"]
    data = {field.name: field.value() or "" for field in form}
    data |= {"dataset": "ward", "model": "a/b", "method": "classifier", "classes": "Fluid=effusion\r\n"}
    assert researcher_client.post("/admin/launch/score-model/", data).status_code == 302
    assert Job.objects.get().arguments["classes"] == ["Fluid=effusion"]
