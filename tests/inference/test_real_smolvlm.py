"""On the real SmolVLM-256M-Instruct, which is downloaded once."""

import pytest
import torch
from PIL import Image

from errors import UserError
from inference.backbones.loading import load_backbone
from inference.generation import generate
from inference.registry import SMOLVLM
from inference.sampling import GREEDY
from inference.scoring import ScoringInput, first_difference, log_probabilities
from tests.tiny_backbones.chat import encoded
from tests.tiny_backbones.smolvlm import plain_inputs

IMAGE = Image.radial_gradient("L").convert("RGB")


@pytest.fixture(scope="module")
def backbone():
    try:
        return load_backbone(SMOLVLM, 256)
    except UserError as error:
        pytest.skip(str(error))


@torch.no_grad()
def test_the_fast_path_equals_a_plain_forward_pass(backbone):
    replies = [
        backbone.reply(f"Findings: {text} No pneumothorax.") for text in ("There is cardiomegaly.", "Clear lungs.")
    ]
    features, start = backbone.encode(IMAGE), first_difference(replies)
    assert features.shape == (4, 4, 576)
    for reply, fast in zip(
        replies, log_probabilities(backbone, [ScoringInput(encoded(backbone, IMAGE), replies, start)])[0], strict=True
    ):
        logits = backbone.network(**plain_inputs(backbone, IMAGE, reply.ids)).logits[0, -len(reply.ids) - 1 : -1]
        torch.testing.assert_close(
            fast, logits.log_softmax(-1)[range(len(reply.ids)), reply.ids][start:], atol=1e-3, rtol=0
        )


@torch.no_grad()
def test_greedy_text_is_that_of_generate(backbone, monkeypatch):
    monkeypatch.setattr(type(backbone), "max_response_tokens", 8)
    inputs = plain_inputs(backbone, IMAGE, [])
    expected = backbone.network.generate(**inputs, do_sample=False, max_new_tokens=8)[0, inputs["input_ids"].shape[1] :]
    assert generate(backbone, [encoded(backbone, IMAGE)], GREEDY, [""]) == [expected.tolist()]
