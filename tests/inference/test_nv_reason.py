import pytest
import torch
from PIL import Image

from inference.adapters import add_adapter
from inference.backbones.loading import load_backbone
from inference.generation import generate
from inference.responses import Response
from inference.sampling import GREEDY
from inference.scoring import ScoringInput, log_probabilities
from tests.tiny_backbones.chat import encoded

QUESTION = "\n<|im_start|>user\nWrite a structured report.<|im_end|>\n<|im_start|>assistant\n"


@pytest.fixture
def architecture():
    return "nv_reason"


def test_a_trace_makes_two_turns_with_the_labels_in_the_first(backbone):
    response = Response("Small left pleural effusion. Possible atelectasis. No pneumothorax.", trace="I see fluid.")
    reply = backbone.reply(response.text)
    assert backbone.tokenizer.decode(reply.ids) == (
        "<think> I see fluid. </think>\n<answer> Atelectasis, Pleural Effusion </answer><|im_end|>"
        f"{QUESTION}Findings: Small left pleural effusion. Possible atelectasis. No pneumothorax.<|im_end|>"
    )
    assert backbone.tokenizer.decode([reply.ids[index] for index in reply.given]) == QUESTION
    assert backbone.read(reply.ids) == response


def test_a_normal_report_is_labelled_no_finding(backbone):
    reply = backbone.reply(Response("The lungs are clear.", trace="All is well.").text)
    assert "<answer> No Finding </answer>" in backbone.text_of(reply.ids)


def test_a_reference_report_is_one_turn_and_gets_no_question(backbone):
    reply = backbone.reply("Findings: Clear.")
    assert backbone.tokenizer.decode(reply.ids) == "Findings: Clear.<|im_end|>"
    assert not reply.given
    assert backbone.follow_up(reply.ids) == []


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("<think> The heart is", Response(trace="The heart is")),
        ("<think> Big. </think>\n<answer> Cardiomegaly </answer><|im_end|>\n<|im_start|>user", Response(trace="Big.")),
        (f"<answer> Edema </answer><|im_end|>{QUESTION}Mild edema.<|im_end|>", Response("Mild edema.")),
        (
            f"<think> A </think><|im_end|>{QUESTION}<think> B </think><answer> **Findings:** Edema. </answer>",
            Response("Edema.", trace="A"),
        ),
    ],
)
def test_neither_reasoning_nor_labels_ever_pass_for_the_report(backbone, written, expected):
    assert backbone.read(backbone.tokenizer.encode(written)) == expected


def test_a_radiograph_is_scaled_down_to_the_size_that_the_model_was_trained_on(backbone):
    assert backbone.encode(Image.new("RGB", (1904, 1904))).shape[:2] == (17, 17)  # 476 px, at 28 a token.
    assert load_backbone(str(backbone.folder), 112).encode(Image.new("RGB", (100, 400))).shape[:2] == (8, 2)


def test_rows_of_one_batch_get_their_follow_up_question_each_in_its_own_time(backbone, images, monkeypatch):
    monkeypatch.setattr(type(backbone), "max_response_tokens", 200)
    responses = [
        Response("There is cardiomegaly.", trace="Large."),
        Response("The lungs are clear."),
        Response("There is atelectasis.", trace="There is atelectasis on the left."),
    ]
    features = [encoded(backbone, image) for image in images]
    questions = [ScoringInput(grid, [backbone.reply(r.text)]) for grid, r in zip(features, responses, strict=True)]
    torch.manual_seed(0)
    model = add_adapter(backbone, rank=16, alpha=16, dropout=0, all_linear=True)
    optimizer = torch.optim.Adam([weights for weights in model.parameters() if weights.requires_grad], lr=0.02)
    for _ in range(120):
        optimizer.zero_grad()
        (-torch.cat([tokens for (tokens,) in log_probabilities(backbone, questions)]).mean()).backward()
        optimizer.step()

    written = generate(backbone, features, GREEDY, "abc")
    assert [backbone.tokenizer.decode(tokens).count(QUESTION) for tokens in written] == [1, 0, 1]
    assert [backbone.read(tokens) for tokens in written] == responses
