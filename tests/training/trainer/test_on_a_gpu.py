"""The card against the CPU, whose results the other tests compare with transformers' and TRL's."""

import pytest
import torch
from PIL import Image

from inference.adapters import add_adapter
from inference.backbones.loading import ARCHITECTURES, load_backbone
from inference.scoring import ScoringInput, log_probabilities
from tests.tiny_backbones.chat import encoded
from tests.training.trainer.folders import make_folder, trainer_for
from tests.training.trainer.gradients import gradient
from training.methods import TrainingMethod

pytestmark = pytest.mark.gpu

TEXTS = ["Findings: The lungs are clear. There is mild cardiomegaly.", "Findings: The lungs are clear.", "No."]


def scores_and_gradient(folder, device):
    backbone = load_backbone(str(folder), None, torch.device(device))
    model = add_adapter(backbone, rank=4, alpha=8, dropout=0, all_linear=False)
    trainable, rng = [each for each in model.parameters() if each.requires_grad], torch.Generator().manual_seed(0)
    for weights in trainable:
        weights.data.copy_(0.05 * torch.randn(weights.shape, generator=rng))
    images = [Image.linear_gradient("L").resize(shape).convert("RGB") for shape in ((60, 60), (64, 120))]
    questions = [
        ScoringInput(encoded(backbone, image), [backbone.reply(text) for text in TEXTS[skipped:]])
        for skipped, image in enumerate(images)
    ]
    scores = torch.cat([tokens for replies in log_probabilities(backbone, questions) for tokens in replies])
    return scores, torch.cat([part.flatten() for part in torch.autograd.grad(scores.sum(), trainable)]).cpu()


@pytest.mark.parametrize("architecture", [path.split(".")[0] for path in ARCHITECTURES.values()])
@pytest.mark.parametrize(("precision", "most_error"), [("fp32", 2e-3), ("bf16", 0.1)])
def test_scores_and_gradients_equal_the_cpus(architecture, tiny_backbone_of, monkeypatch, precision, most_error):
    monkeypatch.setenv("OVERREAD_PRECISION", "fp32")
    expected = scores_and_gradient(tiny_backbone_of(architecture), "cpu")
    monkeypatch.setenv("OVERREAD_PRECISION", precision)
    for found, right in zip(scores_and_gradient(tiny_backbone_of(architecture), "cuda"), expected, strict=True):
        assert (found - right).norm() < most_error * right.norm()


def test_a_card_that_really_fills_up_changes_no_gradient(tmp_path, tiny_backbone, monkeypatch):
    monkeypatch.setenv("OVERREAD_PRECISION", "fp32")
    trainer = trainer_for(make_folder(tmp_path / "run", tiny_backbone, TrainingMethod.PU_DPO))
    _, expected = gradient(trainer)
    whole_card = torch.cuda.get_device_properties(0).total_memory

    def greedy_for_more_than_one(examples, score=trainer.scorer.policy):
        scores = score(examples)
        torch.empty((len(examples) - 1) * whole_card, dtype=torch.uint8, device="cuda")
        return scores

    monkeypatch.setattr(trainer.scorer, "policy", greedy_for_more_than_one)
    torch.testing.assert_close(gradient(trainer)[1], expected, atol=1e-5, rtol=1e-3)
    assert trainer.stepper.micro_batch == 1
