"""The converted model against the published parts, run without the converter: the tower by hand, the LoRA by PEFT."""

import shutil

import numpy as np
import pytest
import sentencepiece
import torch
from django.core.management import CommandError
from peft import PeftModel
from PIL import Image
from torch.nn import functional
from transformers import LlamaForCausalLM

from errors import UserError
from inference.backbones.llava_rad_conversion import read_weights
from inference.backbones.loading import load_backbone
from inference.backbones.location import is_llava_rad
from inference.inputs import FRONTAL_ALONE
from inference.registry import bare_model
from inference.scoring import ScoringInput, log_probabilities
from tests.tiny_backbones.chat import encoded
from tests.tiny_backbones.llava_rad import BLOCKS, PATCH, SIZE, TOWER_WIDTH, publish

TOWER = "biomedclipcxr_518_checkpoint.pt"
BEFORE_IMAGE = (
    "A chat between a curious user and an artificial intelligence assistant. "
    "The assistant gives helpful, detailed, and polite answers to the user's questions. USER: "
)
AFTER_IMAGE = "\nProvide a description of the findings in the radiology image. ASSISTANT:"


@pytest.fixture
def published(tmp_path):
    return publish(tmp_path)


@pytest.fixture
def convert(command, published, tmp_path):
    return lambda: command("convert_llava_rad", tmp_path / "out", "--source", published[0], "--base", published[1])


def pixels_of(image):
    """open_clip's transform of an image twice as tall as wide."""
    square = image.resize((SIZE, 2 * SIZE), Image.Resampling.BICUBIC).crop((0, SIZE // 2, SIZE, SIZE // 2 + SIZE))
    values = (np.asarray(square) / 255 - (0.48145466, 0.4578275, 0.40821073)) / (0.26862954, 0.26130258, 0.27577711)
    return torch.tensor(values).float().permute(2, 0, 1)


def image_tokens(parts, pixels):
    """The patches after the second-last block, through the projector."""
    stored = torch.load(parts / TOWER, weights_only=False)["state_dict"] | torch.load(parts / "non_lora_trainables.bin")
    weights = {name.split("trunk.")[-1].split("model.")[-1]: weight for name, weight in stored.items()}

    def linear(name, x):
        return x @ weights[f"{name}.weight"].flatten(1).T + weights[f"{name}.bias"]

    def norm(name, x):
        return functional.layer_norm(x, [TOWER_WIDTH], weights[f"{name}.weight"], weights[f"{name}.bias"], 1e-6)

    patches = linear("patch_embed.proj", functional.unfold(pixels, PATCH, stride=PATCH).T)
    x = torch.cat([weights["cls_token"][0], patches]) + weights["pos_embed"][0]
    for block in (f"blocks.{index}" for index in range(BLOCKS - 1)):
        q, k, v = linear(f"{block}.attn.qkv", norm(f"{block}.norm1", x)).view(len(x), 3, -1, 64).permute(1, 2, 0, 3)
        attended = ((q @ k.mT / 8).softmax(-1) @ v).transpose(0, 1).flatten(1)
        x = x + weights[f"{block}.ls1.gamma"] * linear(f"{block}.attn.proj", attended)
        inner = functional.gelu(linear(f"{block}.mlp.fc1", norm(f"{block}.norm2", x)))
        x = x + weights[f"{block}.ls2.gamma"] * linear(f"{block}.mlp.fc2", inner)
    return linear("mm_projector.2", functional.gelu(linear("mm_projector.0", x[1:])))


@torch.no_grad()
def test_the_converted_model_gives_the_log_probabilities_of_its_parts(convert, published, monkeypatch):
    monkeypatch.setenv("OVERREAD_PRECISION", "fp32")
    parts, vicuna = published
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (120, 60), np.uint8)).convert("RGB")
    seen = image_tokens(parts, pixels_of(image))
    pieces = sentencepiece.SentencePieceProcessor(str(vicuna / "tokenizer.model")).encode
    before, after = [1, *pieces(BEFORE_IMAGE)], pieces(AFTER_IMAGE)
    answer = [*pieces(f"{AFTER_IMAGE} There is mild cardiomegaly.")[len(after) :], 2]
    language = PeftModel.from_pretrained(LlamaForCausalLM.from_pretrained(vicuna, dtype=torch.float32), parts)
    embed = language.get_input_embeddings()
    row = torch.cat([embed(torch.tensor(before)), seen, embed(torch.tensor(after + answer))])
    expected = language(inputs_embeds=row[None]).logits[0, -len(answer) - 1 : -1].log_softmax(-1)

    backbone = load_backbone(convert()["folder"], None)
    features, reply = backbone.encode(image), backbone.reply("Findings: There is mild cardiomegaly.")
    assert backbone.prompt(FRONTAL_ALONE, [(3, 3)]).ids == [*before, *[backbone.image_token_id] * 9, *after]
    assert reply.ids == answer
    torch.testing.assert_close(features.flatten(0, 1), seen, atol=1e-4, rtol=0)
    ((scores,),) = log_probabilities(backbone, [ScoringInput(encoded(backbone, image), [reply])])
    # The merged weights are rounded to Vicuna's 16 bits.
    torch.testing.assert_close(scores, expected[range(len(answer)), answer], atol=1e-2, rtol=0)


def test_code_named_in_a_checkpoint_is_not_run(tmp_path):
    class Copies:
        def __reduce__(self):
            return shutil.copyfile, (__file__, str(tmp_path / "ran"))

    torch.save({"state_dict": {"weight": torch.ones(2)}, "extra": Copies()}, tmp_path / "checkpoint.pt")
    assert read_weights(tmp_path / "checkpoint.pt")["weight"].tolist() == [1, 1]
    assert not (tmp_path / "ran").exists()


def without(path, ending):
    stored = torch.load(path, weights_only=False)
    weights = stored.get("state_dict", stored)
    del weights[next(name for name in weights if name.endswith(ending))]
    torch.save(stored, path)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda parts, _: (parts / TOWER).unlink(), f"lacks {TOWER}"),
        (lambda parts, _: (parts / TOWER).write_bytes((parts / TOWER).read_bytes()[:999]), f"{TOWER} is .* damaged"),
        (lambda parts, _: without(parts / TOWER, "ls2.gamma"), "layer_scale2.lambda1 has no counterpart"),
        (lambda parts, _: without(parts / "adapter_model.bin", "lora_B.weight"), "do not fit together .*lora_B"),
        (lambda _, vicuna: (vicuna / "pytorch_model-00002-of-00002.bin").unlink(), "00002.bin is missing"),
        (lambda _, vicuna: (vicuna / "tokenizer.model").unlink(), "tokenizer is missing"),
    ],
)
def test_a_missing_or_damaged_part_is_named_and_nothing_is_written(convert, published, tmp_path, damage, message):
    damage(*published)
    with pytest.raises(CommandError, match=message):
        convert()
    assert sorted(tmp_path.iterdir()) == sorted(published)


def test_a_folder_with_files_in_it_is_not_overwritten(convert, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "notes.txt").write_text("mine")
    with pytest.raises(CommandError, match="is there already"):
        convert()
    assert (tmp_path / "out" / "notes.txt").read_text() == "mine"


def test_the_published_parts_as_a_backbone_say_how_to_convert_them(published):
    with pytest.raises(UserError, match="Run `overread convert_llava_rad FOLDER`"):
        bare_model("microsoft/llava-rad")
    with pytest.raises(UserError, match=f"convert_llava_rad FOLDER --source {published[0]}`"):
        load_backbone(str(published[0]), None)


def test_a_converted_folder_is_known_as_llava_rad_under_any_name(convert, tiny_backbone):
    assert is_llava_rad(convert()["folder"])
    assert not is_llava_rad(str(tiny_backbone))
    assert not is_llava_rad("google/medgemma-4b-it")
