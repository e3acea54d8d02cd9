"""A small dataset to train on: bright images have a big heart, and every fifth of their reports omits it."""

import numpy as np
import pytest

from studies.models import Image
from tests.factories import make_dataset, make_study

SPLITS = ["train"] * 16 + ["validation"] * 4 + ["test"] * 6
NORMAL = "The heart size is normal. The lungs are clear. There is no pneumothorax. The bones are intact."
ENLARGED = "Mild cardiomegaly. The lungs are clear. There is no pneumothorax. The bones are intact."


@pytest.fixture
def ward(db, tiny_model, monkeypatch):
    from inference.backbones.smolvlm import SmolVLM

    monkeypatch.setattr(SmolVLM, "max_response_tokens", 48)  # Random weights never stop by themselves.
    dataset = make_dataset("ward")
    for index, split in enumerate(SPLITS):
        enlarged = index % 2
        pixels = (np.random.default_rng(index).integers(0, 100, (64, 64)) + 150 * enlarged).astype(np.uint8)
        findings = ENLARGED if enlarged and index % 10 != 9 else NORMAL
        make_study(dataset, findings, image=pixels, split=split, view="AP" if index % 4 < 2 else "PA")
    Image.objects.filter(study__view="AP").update(view="AP")
    return dataset
