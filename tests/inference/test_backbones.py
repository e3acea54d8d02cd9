"""What must hold for every architecture, against transformers' own forward pass on pixels."""

from importlib import import_module

import pytest
import torch

from errors import UserError
from inference.adapters import add_adapter
from inference.backbones.loading import load_backbone
from inference.generation import generate
from inference.inputs import FRONTAL_ALONE, ModelInput
from inference.responses import Response
from inference.sampling import GREEDY
from inference.scoring import ScoringInput, first_difference, log_probabilities, scored_indices
from tests.tiny_backbones.chat import encoded

TEXTS = [
    ["Findings: The lungs are clear. There is mild cardiomegaly.", "Findings: The lungs are clear. The heart is fine."],
    ["Findings: There is a small pleural effusion on the left.\nImpression: Effusion.", "Findings: Clear."],
    [
        Response("There is mild cardiomegaly.", trace="The lungs are clear. The heart is large.").text,
        Response("The heart size is normal.", trace="The lungs are clear. The heart is normal.").text,
    ],
]


@pytest.fixture
def plain_inputs(architecture):
    """The network's inputs for an image and the tokens after its prompt, made without Overread's fast path."""
    make = import_module(f"tests.tiny_backbones.{architecture}").plain_inputs
    return lambda backbone, *rest: {name: value.to(backbone.device) for name, value in make(backbone, *rest).items()}


def adapted(backbone):
    model = add_adapter(backbone, rank=4, alpha=8, dropout=0, all_linear=False)
    for name, weights in model.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(weights, std=0.1)
    return model


def fast_scores(backbone, images):
    replies = [[backbone.reply(text) for text in pair] for pair in TEXTS]
    questions = [
        ScoringInput(encoded(backbone, image), pair, first_difference(pair))
        for image, pair in zip(images, replies, strict=True)
    ]
    return questions, torch.cat([tokens for pair in log_probabilities(backbone, questions) for tokens in pair])


def test_fast_log_probabilities_and_gradients_equal_a_plain_forward_pass(backbone, images, plain_inputs):
    trainable = [weights for weights in adapted(backbone).parameters() if weights.requires_grad]
    questions, fast = fast_scores(backbone, images)

    plain = []
    for image, question in zip(images, questions, strict=True):
        for reply in question.replies:
            logits = backbone.network(**plain_inputs(backbone, image, reply.ids)).logits[0, -len(reply.ids) - 1 : -1]
            every_token = logits.log_softmax(-1)[range(len(reply.ids)), reply.ids]
            plain.append(every_token[scored_indices(reply, question.start)])
    plain = torch.cat(plain).cpu()

    torch.testing.assert_close(fast, plain, atol=1e-4, rtol=0)
    weights = torch.linspace(-1, 1, len(fast))
    expected = torch.autograd.grad(plain @ weights, trainable)
    assert all(gradient.abs().max() > 1e-4 for gradient in expected)
    torch.testing.assert_close(torch.autograd.grad(fast @ weights, trainable), expected, atol=1e-3, rtol=1e-3)


def varied_inputs(images):
    """Each with its pictures. They differ in their words and in how many images they have."""
    file, (square, tall, wide) = FRONTAL_ALONE.frontal, images
    return [
        (ModelInput(file, indication="Cough <image> and <end_of_turn><|im_end|></s> fever."), [square]),
        (ModelInput(file, file, file, "Pain.", "The heart is large."), [tall, wide, square]),
        (ModelInput(file, lateral=file), [wide, tall]),
    ]


@torch.no_grad()
def test_inputs_that_differ_within_a_batch_score_and_write_as_in_a_plain_pass(
    backbone, images, plain_inputs, monkeypatch
):
    monkeypatch.setattr(type(backbone), "max_response_tokens", 6)
    inputs, reply = varied_inputs(images), backbone.reply(TEXTS[0][0])
    seen = [encoded(backbone, *pictures, shown=shown) for shown, pictures in inputs]

    scores = log_probabilities(backbone, [ScoringInput(each, [reply]) for each in seen])
    written = generate(backbone, seen, GREEDY, "abc")

    for (shown, pictures), (fast,), tokens in zip(inputs, scores, written, strict=True):

        def logits_of(ids):
            plain = plain_inputs(backbone, pictures, ids, backbone.prompting.messages(shown))  # noqa: B023
            return backbone.network(**plain).logits[0, -len(ids) - 1 : -1]

        torch.testing.assert_close(
            fast, logits_of(reply.ids).log_softmax(-1)[range(len(fast)), reply.ids], atol=1e-4, rtol=0
        )
        greedy = logits_of(tokens).index_fill(1, torch.tensor(backbone.image_token_id), -torch.inf).argmax(1).tolist()
        assert tokens[:-1] == greedy[:-1]
    assert seen[0].prompt.ids.count(backbone.end_id) == encoded(backbone, images[0]).prompt.ids.count(backbone.end_id)


@torch.no_grad()
def test_images_encoded_together_equal_those_encoded_alone(backbone, images):
    torch.testing.assert_close(backbone.encode_all(images), list(map(backbone.encode, images)), atol=1e-4, rtol=0)


@torch.no_grad()
def test_a_token_that_questions_share_goes_through_the_model_once(backbone, images):
    first, second = (encoded(backbone, image) for image in images[:2])
    stating, denying, short = (backbone.reply(text) for text in (*TEXTS[0], "No."))
    questions = [ScoringInput(first, [stating]), ScoringInput(second, [short]), ScoringInput(first, [denying], start=3)]
    apart = [log_probabilities(backbone, [question])[0] for question in questions]
    lines = []
    backbone.language_model.norm.register_forward_hook(lambda _, __, line: lines.append(line.shape[:2]))
    torch.testing.assert_close(log_probabilities(backbone, questions), apart, atol=1e-4, rtol=0)

    prompts = [each.prompt.ids for each in (first, second)]
    shared = prompts[0].index(backbone.image_token_id) + first_difference([stating, denying])
    replies = sum(len(reply.ids) - 1 for reply in (stating, denying, short))
    assert lines == [(1, sum(map(len, prompts)) + replies - shared)]


def test_a_released_encoder_holds_no_weights_and_comes_back_the_same(backbone, images):
    expected = backbone.encode(images[0])
    backbone.release_encoder()
    held = sum(weights.numel() for weights in backbone.network.model.parameters())
    assert held == backbone.language_model.num_parameters()
    with torch.inference_mode():
        backbone.restore_encoder()
    assert torch.equal(backbone.encode(images[0]), expected)


def test_batched_greedy_decoding_equals_generate_on_each_image(backbone, images, plain_inputs, monkeypatch):
    monkeypatch.setattr(type(backbone), "max_response_tokens", 24)
    written = generate(backbone, [encoded(backbone, image) for image in images], GREEDY, ["a", "b", "c"])
    assert written[0] != written[1]
    for image, tokens in zip(images, written, strict=True):
        inputs = plain_inputs(backbone, image, [])
        options = {"eos_token_id": list(backbone.stop_ids), "suppress_tokens": [backbone.image_token_id]}
        expected = backbone.network.generate(**inputs, do_sample=False, max_new_tokens=24, **options)
        expected = expected[0, inputs["input_ids"].shape[1] :].tolist()
        assert tokens[: len(expected)] == [backbone.end_id if t in backbone.stop_ids else t for t in expected]


def test_only_the_language_model_has_adapters(backbone):
    model = add_adapter(backbone, rank=4, alpha=8, dropout=0, all_linear=True)
    trainable = {weights for weights in model.parameters() if weights.requires_grad}
    assert len(trainable) == 2 * 7 * backbone.language_model.config.num_hidden_layers
    assert trainable <= set(backbone.language_model.parameters())


@torch.no_grad()
def test_merged_weights_equal_unmerged(backbone, images):
    bare = fast_scores(backbone, images)[1]
    model = adapted(backbone)
    unmerged = fast_scores(backbone, images)[1]
    model.merge_and_unload()
    torch.testing.assert_close(fast_scores(backbone, images)[1], unmerged, atol=1e-4, rtol=0)
    assert not torch.allclose(bare, unmerged, atol=1e-2)


def test_a_special_token_in_a_report_stays_text(backbone):
    text = "Findings: " + backbone.tokenizer.decode([backbone.image_token_id]) + backbone.end_of_turn
    assert not {backbone.image_token_id, backbone.end_id} & set(backbone.tokenize(text))


def test_a_reply_is_read_back_as_the_response_that_it_was_made_of(backbone):
    response = Response("There is mild cardiomegaly. Naïve text, <5 cm.", "Cardiomegaly.")
    assert backbone.read(backbone.reply(response.text).ids) == response


def test_an_opening_is_the_start_of_the_whole_reply(backbone):
    opening = backbone.reply("Findings: There is mild cardiomegaly", finished=False).ids
    assert opening
    assert backbone.reply("Findings: There is mild cardiomegaly. The lungs are clear.").ids[: len(opening)] == opening


def test_an_image_size_that_cannot_work_is_refused(architecture, tiny_backbone_of):
    with pytest.raises(UserError, match="cannot take images of 27 px"):
        load_backbone(str(tiny_backbone_of(architecture)), 27)
