from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import torch
from PIL import Image
from torch import Tensor
from transformers import AutoConfig, AutoModelForImageTextToText, AutoProcessor, AutoTokenizer, GenerationConfig

from errors import UserError
from inference.inputs import FRONTAL_ALONE, ModelInput, Prompting
from inference.packing import PACKED_ATTENTION, Packing
from inference.responses import Response


@dataclass(frozen=True)
class Prompt:
    """All that comes before the response, with a placeholder for each image token."""

    ids: list[int]
    positions: Tensor
    """[axes, tokens]. Most backbones have one axis; text after the prompt counts on from the highest, on all."""

    @classmethod
    def in_a_line(cls, ids: list[int]) -> "Prompt":
        return cls(ids, torch.arange(len(ids))[None])


@dataclass(frozen=True)
class EncodedInput:
    prompt: Prompt
    features: Sequence[Tensor]
    """Of each image: [rows, columns, width]."""


@dataclass(frozen=True)
class Reply:
    """A response as tokens."""

    ids: list[int]
    given: range = range(0)
    """Tokens in its midst that the model is given, not ones it writes: a follow-up question. They are never scored."""


def _load_network(folder: Path, dtype: torch.dtype) -> Any:
    """Frozen. Our masks are booleans, which eager attention would add to its scores, so it is always SDPA."""
    network, loading = AutoModelForImageTextToText.from_pretrained(
        folder,
        trust_remote_code=False,
        attn_implementation="sdpa",
        dtype=dtype,
        use_safetensors=True,
        use_kernels=False,  # Or transformers fetches code from the hub, and fails where there is no network.
        output_loading_info=True,
    )
    if loading["missing_keys"]:  # transformers would fill them with noise.
        raise ValueError(f"its weights lack {min(loading['missing_keys'])}")
    return network.requires_grad_(False).eval()


def _outline_network(folder: Path) -> Any:
    """Its layers and settings without any weights, for a backbone that runs on a vLLM server."""
    config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    with torch.device("meta"):
        network = AutoModelForImageTextToText.from_config(config, trust_remote_code=False)
    if (folder / "generation_config.json").exists():
        network.generation_config = GenerationConfig.from_pretrained(folder)
    return network


class Backbone:
    """A subclass owns its prompt, its image handling and how its answers are read.

    The vision tower and projector are frozen, so an image is only ever its features. Training and generation run the
    language model alone, on embeddings, with masks and positions of their own.
    """

    max_response_tokens = 1024
    image_attends_both_ways: ClassVar[bool] = False
    end_of_turn: ClassVar[str]
    prompting: Prompting
    first_instruction: ClassVar[str] = ""
    """That of the models of format 1, where it was another."""

    def __init__(self, folder: Path, image_size: int | None, dtype: torch.dtype, device: torch.device) -> None:
        self.folder, self.dtype, self.device = folder, dtype, device
        self.image_size = image_size
        """None for the backbone's own."""
        self.tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        if self.end_of_turn not in self.tokenizer.get_added_vocab():  # Without its files a tokenizer loads as empty.
            raise ValueError(f"its tokenizer lacks {self.end_of_turn}")
        self.network = _outline_network(folder) if device.type == "meta" else _load_network(folder, dtype).to(device)
        self.language_model.set_attn_implementation(PACKED_ATTENTION)
        self.processor = self.load_processor()
        self.prompt(FRONTAL_ALONE, [(1, 1)])  # So that a folder without its chat template fails here.

    def load_processor(self) -> Any:
        """What prepares images. Unless a subclass says otherwise, there is one size of them."""
        if self.image_size not in (None, size := self.network.config.vision_config.image_size):
            raise UserError(f"This backbone cannot take images of {self.image_size} px. Leave the size at its {size}.")
        return AutoProcessor.from_pretrained(self.folder, trust_remote_code=False, backend="pil")

    def ask_with(self, instruction: str | None) -> None:
        """A model's stored prompt. Empty is the backbone's own, and None is that of a model of format 1."""
        if instruction := self.first_instruction if instruction is None else instruction:
            self.prompting = replace(self.prompting, instruction=instruction)

    def encode(self, image: Image.Image) -> Tensor:
        """What the language model sees of an RGB image: [rows, columns, width]."""
        return self.encode_all([image])[0]

    def encode_all(self, images: Sequence[Image.Image]) -> list[Tensor]:
        pixels = torch.cat([self.pixels_of(image) for image in images]).to(self.device, self.dtype)
        encoded = self.network.model.get_image_features(pixels).pooler_output
        return [tokens.unflatten(0, (round(len(tokens) ** 0.5), -1)) for tokens in encoded]

    def pixels_of(self, image: Image.Image) -> Any:
        return self.processor.image_processor([image], return_tensors="pt").pixel_values

    def release_encoder(self) -> None:
        """Frees the vision tower and projector, until `restore_encoder` reads them again."""
        for weights in self._encoder_weights().values():
            weights.data = weights.new_empty(0)

    @torch.inference_mode(False)
    def restore_encoder(self) -> None:
        if released := {name: weights for name, weights in self._encoder_weights().items() if not weights.numel()}:
            stored = _load_network(self.folder, self.dtype).model
            for name, weights in released.items():
                weights.data = stored.get_parameter(name).data.to(self.device)

    def _encoder_weights(self) -> dict[str, Tensor]:
        language = set(self.language_model.parameters())
        return {name: weights for name, weights in self.network.model.named_parameters() if weights not in language}

    def encoded(self, shown: ModelInput, features: Sequence[Tensor]) -> EncodedInput:
        return EncodedInput(self.prompt(shown, [grid.shape[:2] for grid in features]), features)

    def prompt(self, shown: ModelInput, grids: Sequence[Sequence[int]]) -> Prompt:
        """For images of so many rows and columns of tokens. Unless a subclass says otherwise, all have as many."""
        text = self.processor.apply_chat_template(self.prompting.messages(shown), add_generation_prompt=True)
        # The template has written the start token already.
        return Prompt.in_a_line(self.tokenizer.encode(text.replace(*self._image_text), add_special_tokens=False))

    @cached_property
    def _image_text(self) -> tuple[str, str]:
        """The template's mark for an image, and what the processor makes of it. Asked once, since it is slow."""
        mark = getattr(self.processor, "boi_token", None) or self.processor.image_token
        inputs = self.processor(text=mark, images=[[Image.new("RGB", (64, 64))]], add_special_tokens=False)
        return mark, self.tokenizer.decode(inputs.input_ids[0])

    def within_images(self, ids: Tensor) -> Tensor:
        """[..., tokens, tokens]: where a token also sees later ones, which are those of its own image."""
        is_image = (ids == self.image_token_id) & self.image_attends_both_ways
        image = (~is_image).cumsum(-1)
        return is_image[..., None] & is_image[..., None, :] & (image[..., None] == image[..., None, :])

    def common_start(self, rows: Sequence[Sequence[int]]) -> int:
        """How many first tokens all these prompts share. Images differ where their placeholders do not."""
        columns = enumerate(zip(*rows, strict=False))
        return next(place for place, ids in columns if len(set(ids)) > 1 or ids[0] == self.image_token_id)

    def reply(self, text: str, finished: bool = True) -> Reply:
        """The tokens of a response in the form of `Response.text`, or of the start of one."""
        return Reply([*self.tokenize(text), *([self.end_id] if finished else [])])

    def follow_up(self, written: list[int]) -> list[int]:
        """What the model is asked once it has ended a turn, if its report is still to come."""
        return []

    def read(self, written: list[int]) -> Response:
        return Response.parse(self.text_of(written))

    def text_of(self, tokens: list[int]) -> str:
        return str(self.tokenizer.decode(tokens, skip_special_tokens=True))

    def tokenize(self, text: str) -> list[int]:
        """Plain text stays plain: an `<image>` in a report does not become the image token."""
        return list(self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True))

    @cached_property
    def end_id(self) -> int:
        return int(self.tokenizer.convert_tokens_to_ids(self.end_of_turn))

    @cached_property
    def stop_ids(self) -> frozenset[int]:
        """Gemma and Qwen may also end with the token that closed a document in pretraining."""
        listed = self.network.generation_config.eos_token_id
        return frozenset([self.end_id, *(listed if isinstance(listed, list) else [])])

    @property
    def image_token_id(self) -> int:
        return int(self.network.config.image_token_id)

    @property
    def language_model(self) -> Any:
        return self.network.model.language_model

    def embed(self, ids: Tensor, features: Sequence[Tensor]) -> Tensor:
        """[batch, tokens, width], with the images in turn in place of their placeholders."""
        is_image = ids == self.image_token_id
        embeddings: Tensor = self.language_model.get_input_embeddings()(ids.masked_fill(is_image, 0))
        if not features:
            return embeddings
        seen = torch.cat([grid.flatten(0, 1) for grid in features]).to(embeddings)
        return embeddings.masked_scatter(is_image[..., None], seen)  # Not in place: checkpointing makes them a leaf.

    def hidden_states(
        self,
        embeddings: Tensor,
        positions: Tensor,
        visible: Tensor,
        key_positions: Tensor,
        cache: Any = None,
        packing: Packing | None = None,
    ) -> Tensor:
        """Runs the language model. Positions are [axes, batch, tokens]; `visible` is [batch, tokens, keys]."""
        config = self.language_model.config
        mask: Any = visible[:, None]
        if "sliding_attention" in (getattr(config, "layer_types", None) or ()):
            near = positions[0, :, :, None] - key_positions[0, :, None, :] < config.sliding_window
            mask = {"full_attention": mask, "sliding_attention": (visible & near)[:, None]}
        if packing:
            embeddings, positions = packing.pack(embeddings), packing.pack(positions.permute(1, 2, 0)).permute(2, 0, 1)
        output = self.language_model(
            inputs_embeds=embeddings,
            attention_mask=mask,
            position_ids=positions[0] if len(positions) == 1 else positions,
            cache=cache,
            use_cache=cache is not None,
            packing=packing,
        )
        hidden: Tensor = output.last_hidden_state
        return packing.unpack(hidden) if packing else hidden
