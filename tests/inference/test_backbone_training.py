"""Every architecture through the real trainer, from files."""

import math
from unittest.mock import Mock

import pytest
from PIL import Image

from inference.inputs import ModelInput
from inference.local_generator import LocalGenerator
from inference.responses import Response
from storage.disk_cache import DiskCache
from training.batches import Example
from training.methods import TrainingMethod
from training.presets import Settings
from training.trainer.folder import RunConfig, RunFolder
from training.trainer.loop import Trainer

STATING, DENYING = Response("There is cardiomegaly."), Response("Heart size is normal.")


@pytest.fixture
def examples(tmp_path):
    """Makes a bright image with an enlarged heart and a dark one without, with these responses."""

    def with_responses(bright, dark):
        made = []
        for shade, shape, responses in ((230, (60, 60), bright), (20, (60, 90), dark)):
            Image.linear_gradient("L").resize(shape).point(lambda value, s=shade: s + value // 10).save(
                path := tmp_path / f"{shade}.png"
            )
            made.append(
                Example(ModelInput.of_file(path, path.stem), responses, subtype="cardiomegaly", labeled=shade > 100)
            )
        return made

    return with_responses


@pytest.fixture
def cache(tmp_path):
    return DiskCache(tmp_path / "cache", 2**30)


@pytest.fixture
def train(architecture, tiny_backbone_of, tmp_path, cache):
    def run(method, examples, **choices):
        folder = RunFolder(tmp_path / "run")
        settings = Settings(batch=2, micro_batch=2, validations=0, gradient_checkpointing=True, **choices)
        rates = {"cardiomegaly": {"": 0.1}}
        folder.write_recipe(RunConfig("run", method, str(tiny_backbone_of(architecture)), None, settings, rates))
        folder.write_examples("train", examples)
        folder.write_examples("validation", [])
        trainer = Trainer(folder, cache, Mock())
        trainer.run()
        assert all(layer.gradient_checkpointing for layer in trainer.backbone.language_model.layers)
        return folder, [record["loss"] for record in folder.metrics()]

    return run


def test_after_sft_the_saved_adapter_writes_each_images_report(train, examples, cache, monkeypatch):
    monkeypatch.setenv("OVERREAD_PRECISION", "fp32")
    studies = examples([STATING.text], [DENYING.text])
    folder, losses = train(TrainingMethod.SFT, studies, steps=30, learning_rate=1e-2, all_linear=True)
    assert losses[-1] < losses[0] / 4
    generator = LocalGenerator.load(folder.recipe().backbone, None, folder.adapter, cache)
    assert generator.write([each.input for each in studies]) == [[STATING.text], [DENYING.text]]


@pytest.mark.parametrize(("precision", "dtype"), [("fp32", "float32"), ("bf16", "bfloat16")])
def test_pu_dpo_raises_the_preference_where_the_finding_is(train, examples, cache, monkeypatch, precision, dtype):
    monkeypatch.setenv("OVERREAD_PRECISION", precision)
    pairs = examples(*[[STATING.text, DENYING.text]] * 2)
    folder, losses = train(TrainingMethod.PU_DPO, pairs, steps=10, learning_rate=2e-3, beta=0.5)
    assert dtype in folder.result_file.read_text()
    assert losses[0] == pytest.approx(math.log(2), abs=0.02)
    assert losses[-1] < losses[0] / 2

    def gap(adapter):
        generator = LocalGenerator.load(folder.recipe().backbone, None, adapter, cache)
        bright, dark = generator.preferences([each.input for each in pairs], ["cardiomegaly"])
        return bright["cardiomegaly"] - dark["cardiomegaly"]

    assert gap(folder.adapter) > gap(None) + 1


@pytest.mark.parametrize("architecture", ["nv_reason"])
def test_pu_dpo_trains_on_pairs_with_a_trace(train, examples):
    pair = [Response(STATING.findings, trace="It is large.").text, Response(DENYING.findings, trace="It is not.").text]
    _, losses = train(TrainingMethod.PU_DPO, examples(pair, pair), steps=10, learning_rate=2e-3, beta=0.5)
    assert losses[-1] < losses[0] / 2
