import pytest
import torch

from inference.inputs import FRONTAL_ALONE
from inference.responses import Response
from inference.scoring import ScoringInput, log_probabilities
from tests.tiny_backbones.chat import encoded
from tests.tiny_backbones.medgemma import WINDOW


@pytest.fixture
def architecture():
    return "medgemma"


def test_the_prompt_has_one_start_token(backbone):
    assert backbone.prompt(FRONTAL_ALONE, [(4, 4)]).ids.count(backbone.tokenizer.bos_token_id) == 1


def test_the_fused_norm_is_transformers_own(backbone):
    norm, hidden = backbone.language_model.norm, torch.randn(5, 32, device=backbone.device)
    torch.nn.init.normal_(norm.weight)
    torch.testing.assert_close(norm(hidden), type(norm).forward(norm, hidden))


@pytest.mark.parametrize("fault", ["causal image", "no window"])
def test_the_tiny_model_would_show_a_wrong_mask(backbone, images, fault):
    """Or else its agreement with a plain forward pass would prove nothing about either."""
    question = ScoringInput(encoded(backbone, images[0]), [backbone.reply("Findings: The lungs are clear.")])
    ((right,),) = log_probabilities(backbone, [question])
    if fault == "causal image":
        backbone.image_attends_both_ways = False
    else:
        backbone.language_model.config.sliding_window = 100 * WINDOW
    ((wrong,),) = log_probabilities(backbone, [question])
    assert not torch.allclose(right, wrong, atol=1e-2)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("The lungs are clear. No effusion.", Response("The lungs are clear. No effusion.")),
        ("FINDINGS: A 1.5 cm nodule.\n\nIMPRESSION: Nodule.", Response("A 1.5 cm nodule.", "Nodule.")),
        (
            "Here is a report that would name any pneumothorax.\n\n**Technique:** PA view.\n\n### Findings\n"
            "*   **Heart:** Enlarged.\n*   **Lungs:** Clear.\n\n**Impression:**\n1. Cardiomegaly.\n\n"
            "**Recommendations:** Echo.\n\n***Disclaimer:** I am no doctor.*",
            Response("Heart: Enlarged.\nLungs: Clear.", "Cardiomegaly."),
        ),
        ("Findings: Clear.\nImpression: Normal.\n\nDisclaimer: Ask a doctor.", Response("Clear.", "Normal.")),
        ("", Response()),
    ],
)
def test_the_report_is_read_out_of_the_chatter_around_it(backbone, answer, expected):
    assert backbone.read([*backbone.tokenize(answer), backbone.end_id]) == expected
