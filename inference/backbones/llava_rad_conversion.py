"""From LLaVA-Rad's published parts to one folder that transformers loads as a LLaVA.

The parts are Vicuna, a LoRA on it, the projector, and a timm DINOv2 inside an open_clip training checkpoint.
"""

import pickle
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor
from transformers import (
    AutoTokenizer,
    CLIPImageProcessorPil,
    Dinov2Config,
    LlamaConfig,
    LlavaConfig,
    LlavaForConditionalGeneration,
    LlavaProcessor,
)
from transformers.utils import logging

from errors import UserError
from inference.backbones.location import fetch, gist, read_config
from storage.files import written_whole

Weights = dict[str, Tensor]

ADAPTER, PROJECTOR, TOWER = "adapter_model.bin", "non_lora_trainables.bin", "biomedclipcxr_518_checkpoint.pt"
PARTS = ("config.json", "adapter_config.json", ADAPTER, PROJECTOR, TOWER)
VICUNA_FILES = ("*.json", "tokenizer.model", "pytorch_model*.bin", "model*.safetensors")
DINOV2_HEAD_WIDTH = 64

# Vicuna falls back on bytes, so no text ever becomes <unk>. A new token would add a logit to every softmax.
IMAGE_TOKEN = "<unk>"
# Vicuna's v1 conversation. LLaVA tokenizes the text after an image on its own, which puts a space before it.
CHAT_TEMPLATE = (
    "<s> A chat between a curious user and an artificial intelligence assistant. "
    "The assistant gives helpful, detailed, and polite answers to the user's questions. "
    "{% for message in messages %}{{ message.role | upper }}: {% for part in message.content %}"
    "{{ '" + IMAGE_TOKEN + " \\n' if part.type == 'image' else part.text }}"
    "{% endfor %}{{ ' ' if message.role == 'user' else '</s>' }}{% endfor %}"
    "{% if add_generation_prompt %}ASSISTANT:{% endif %}"
)
FROM_TIMM = {
    r"^cls_token": "embeddings.cls_token",
    r"^pos_embed": "embeddings.position_embeddings",
    r"^patch_embed\.proj": "embeddings.patch_embeddings.projection",
    r"^norm\.": "layernorm.",
    r"^blocks": "encoder.layer",
    r"attn\.proj": "attention.o_proj",
    r"ls(\d)\.gamma": r"layer_scale\1.lambda1",
}


def convert(source: str, base: str, out: Path, say: Callable[[str], None]) -> int:
    """Writes the folder whole or not at all, and returns the number of parameters."""
    logging.set_verbosity_error()
    say(f"Fetching {source} and {base}")
    parts = fetch(source, PARTS, lambda folder: all((folder / name).exists() for name in PARTS))
    if missing := [name for name in PARTS if not (parts / name).exists()]:
        raise UserError(f"{source} lacks {', '.join(missing)}. Give LLaVA-Rad's files as they are published.")
    vicuna = fetch(base, VICUNA_FILES, lambda folder: all(path.exists() for path in _shards(folder)))
    logging.disable_progress_bar()

    say("Merging the parts")
    try:
        network = _assemble(parts, vicuna)
        processor = _processor(vicuna, network.config)
    except (KeyError, ValueError, RuntimeError) as error:
        cause = f"no {error}" if isinstance(error, KeyError) else gist(error)
        raise UserError(
            f"{source} and {base} do not fit together ({cause}). Give LLaVA-Rad and Vicuna 7B v1.5 as published."
        ) from error

    say(f"Writing {out}")
    with written_whole(out) as partial:
        network.save_pretrained(partial)
        processor.save_pretrained(partial)
    return int(network.num_parameters())


def _assemble(parts: Path, vicuna: Path) -> Any:
    language = {name: weight for shard in _shards(vicuna) for name, weight in read_weights(shard).items()}
    _merge_lora(language, read_weights(parts / ADAPTER), read_config(parts / "adapter_config.json"))
    tower, projector = _tower(read_weights(parts / TOWER)), read_weights(parts / PROJECTOR)

    weights = {re.sub(r"^model\.", "model.language_model.", name): weight for name, weight in language.items()}
    weights |= {f"model.vision_tower.{name}": weight for name, weight in tower.items()}
    for ours, theirs in (("linear_1", 0), ("linear_2", 2)):
        for kind in ("weight", "bias"):
            published = f"base_model.model.model.mm_projector.{theirs}.{kind}"
            weights[f"model.multi_modal_projector.{ours}.{kind}"] = projector[published]

    vision = _tower_config(tower)
    config = LlavaConfig(
        text_config=LlamaConfig.from_dict(read_config(vicuna / "config.json")),
        vision_config=vision,
        image_token_index=0,
        image_seq_length=(vision.image_size // vision.patch_size) ** 2,
        vision_feature_layer=read_config(parts / "config.json")["mm_vision_select_layer"],
        vision_feature_select_strategy="default",  # Without the class token.
        tie_word_embeddings=False,
    )
    network, loading = LlavaForConditionalGeneration.from_pretrained(
        None, config=config, state_dict=weights, dtype=language["lm_head.weight"].dtype, output_loading_info=True
    )
    if strays := loading["missing_keys"] or loading["unexpected_keys"]:
        raise ValueError(f"{min(strays)} has no counterpart")
    return network


def _shards(vicuna: Path) -> list[Path]:
    for name in ("model.safetensors", "pytorch_model.bin"):
        if (index := vicuna / f"{name}.index.json").exists():
            return [vicuna / shard for shard in sorted(set(read_config(index)["weight_map"].values()))]
        if (vicuna / name).exists():
            break
    return [vicuna / name]


def _merge_lora(language: Weights, lora: Weights, config: dict[str, Any]) -> None:
    layers = {name.removeprefix("base_model.model.").partition(".lora_")[0] for name in lora}
    for layer in sorted(layers):
        down, up = (lora[f"base_model.model.{layer}.lora_{half}.weight"].float() for half in "AB")
        weight = language[f"{layer}.weight"]
        language[f"{layer}.weight"] = (weight + config["lora_alpha"] / config["r"] * up @ down).to(weight.dtype)


def _tower(checkpoint: Weights) -> Weights:
    """The image encoder's trunk under transformers' names. Its CLIP head and the text encoder are not used."""
    tower = {}
    for published, weight in checkpoint.items():
        name = published.partition("visual.trunk.")[2]
        for pattern, ours in FROM_TIMM.items():
            name = re.sub(pattern, ours, name)
        if "attn.qkv" in name:
            for letter, third in zip("qkv", weight.chunk(3), strict=True):
                tower[name.replace("attn.qkv", f"attention.{letter}_proj")] = third.clone()
        elif name:
            tower[name] = weight
    return tower


def _tower_config(tower: Weights) -> Any:
    width, _, patch_size, _ = tower["embeddings.patch_embeddings.projection.weight"].shape
    patches = tower["embeddings.position_embeddings"].shape[1] - 1
    return Dinov2Config(
        hidden_size=width,
        num_attention_heads=width // DINOV2_HEAD_WIDTH,
        num_hidden_layers=sum(name.endswith("norm1.weight") for name in tower),
        patch_size=patch_size,
        image_size=round(patches**0.5) * patch_size,
        layer_norm_eps=1e-6,
        use_mask_token=False,
    )


def _processor(vicuna: Path, config: Any) -> Any:
    # Vicuna pads with <unk>, which here stands for the image.
    tokenizer = AutoTokenizer.from_pretrained(
        vicuna,
        trust_remote_code=False,
        pad_token="</s>",
        legacy=False,
        extra_special_tokens={"image_token": IMAGE_TOKEN},
    )
    if tokenizer.vocab_size != config.text_config.vocab_size or tokenizer.image_token_id != config.image_token_id:
        raise ValueError("the tokenizer is missing, or is not Vicuna's")
    size = config.vision_config.image_size
    # The defaults are open_clip's too: bicubic, a crop from the centre, and CLIP's mean and deviation.
    images = CLIPImageProcessorPil(size={"shortest_edge": size}, crop_size={"height": size, "width": size})
    return LlavaProcessor(
        images,
        tokenizer,
        patch_size=config.vision_config.patch_size,
        vision_feature_select_strategy=config.vision_feature_select_strategy,
        num_additional_image_tokens=1,
        chat_template=CHAT_TEMPLATE,
    )


class _Ignored:
    """Takes the place of each class or function that a checkpoint names beside its tensors."""

    def __init__(self, *arguments: object) -> None: ...

    def __setstate__(self, state: object) -> None: ...


def read_weights(path: Path) -> Weights:
    """The tensors of a checkpoint. No code that it names is imported or run."""
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        foreign = torch.serialization.get_unsafe_globals_in_checkpoint(path)
        with torch.serialization.safe_globals([(_Ignored, name) for name in foreign]):
            checkpoint = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except (OSError, ValueError, RuntimeError, pickle.UnpicklingError, SafetensorError) as error:
        raise UserError(f"{path} is missing, damaged or no checkpoint of tensors. Download it again.") from error
    entries = checkpoint.get("state_dict", checkpoint) if isinstance(checkpoint, dict) else {}
    # Old checkpoints hold rotary frequencies, which are computed now.
    return {name: value for name, value in entries.items() if isinstance(value, Tensor) and "inv_freq" not in name}
