"""Run folders for the tiny backbone, made without a database."""

from dataclasses import replace

import numpy as np
from PIL import Image

from inference.inputs import ModelInput
from storage.disk_cache import DiskCache
from training.batches import Example
from training.methods import TrainingMethod
from training.presets import Settings
from training.trainer.folder import RunConfig, RunFolder
from training.trainer.loop import Trainer

SETTINGS = Settings(steps=3, batch=6, micro_batch=6, learning_rate=1e-2, beta=0.1, rank=4, validations=0)
ENDINGS = ["", " The lungs are clear.", " There is no pneumothorax.\nImpression: No acute abnormality."]
SUBTYPE = "cardiomegaly/mild"


class Watcher:
    def __init__(self, on_progress=lambda *_: None):
        self.lines, self.progress = [], on_progress
        self.log = self.lines.append


def make_folder(path, backbone, method, hidden_rate=0.2, keep_last=False, choice=False, **settings):
    """Bright images state the finding and dark ones do not."""
    path.mkdir(parents=True)
    examples = []
    for index in range(8):
        labeled, ending = index % 2 == 0, ENDINGS[index % 3]
        pixels = np.random.default_rng(index).integers(0, 100, (32, 32)) + 150 * labeled
        Image.fromarray(pixels.astype(np.uint8)).save(path / f"{index}.png")
        pair = [f"Findings: There is mild cardiomegaly.{ending}", f"Findings: The heart size is normal.{ending}"]
        responses = {
            TrainingMethod.SFT: [pair[not labeled]],
            TrainingMethod.GRPO: [*pair, "Findings: Clear.", "No."],
        }.get(method, pair)
        fields = {"subtype": SUBTYPE, "labeled": labeled, "rewards": [labeled, not labeled, 0, 0]}
        examples.append(
            Example(
                ModelInput.of_file(path / f"{index}.png", f"image-{index}"),
                responses,
                ["cardiomegaly"] * labeled,
                **fields,
            )
        )
    folder = RunFolder(path)
    for part, chosen in (("train", examples), ("validation", examples[:6]), ("choice", examples if choice else [])):
        folder.write_examples(part, chosen)
    rates = {SUBTYPE: {"": hidden_rate}}
    settings = replace(SETTINGS, **settings)
    folder.write_recipe(
        RunConfig("test", method, str(backbone), None, settings, rates, {}, keep_last, ["cardiomegaly"])
    )
    return folder


def trainer_for(folder, watcher=None):
    return Trainer(folder, DiskCache(folder.path.parent / "cache", 2**30), watcher or Watcher())
