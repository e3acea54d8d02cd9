import pytest
import torch

from inference.adapters import add_adapter
from inference.backbones.loading import load_backbone
from inference.models import ReportModel
from inference.registry import load, load_here

FINDINGS = ["cardiomegaly", "pneumothorax"]


def with_random_adapter(backbone_folder, adapter_folder):
    """An unsaved model whose adapter changes every layer that it can."""
    torch.manual_seed(0)
    adapted = add_adapter(load_backbone(str(backbone_folder), None), rank=4, alpha=8, dropout=0, all_linear=True)
    for name, weights in adapted.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(weights, std=0.2)
    adapted.save_pretrained(adapter_folder)
    return ReportModel(name="adapted", backbone=str(backbone_folder), adapter=str(adapter_folder))


def answers_of(model, files):
    with load(model) as generator:
        return generator.answer_in_order(files, findings=FINDINGS)


def assert_as_in_process(served, model, files, tolerance):
    """Returns the largest difference between two preferences."""
    expected = load_here(model).answer_in_order(files, findings=FINDINGS)
    assert [answer.texts for answer in served] == [answer.texts for answer in expected]
    assert preferences_in(served) == pytest.approx(preferences_in(expected), abs=tolerance)
    return max(abs(a - b) for a, b in zip(preferences_in(served), preferences_in(expected), strict=True))


def assert_different(answers, others):
    assert [answer.texts for answer in answers] != [answer.texts for answer in others]
    assert preferences_in(answers) != pytest.approx(preferences_in(others), abs=0.5)


def preferences_in(answers):
    return [answer.preferences[finding] for answer in answers for finding in FINDINGS]
