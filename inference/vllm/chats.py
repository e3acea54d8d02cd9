"""An image and a backbone's prompt in the form that the server takes, such that it sees what training saw."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image
from transformers.models.qwen2_vl.image_processing_pil_qwen2_vl import smart_resize

from errors import UserError
from inference.backbones.base import Backbone
from inference.backbones.nv_reason import NVReason
from inference.backbones.smolvlm import SmolVLM
from inference.inputs import ModelInput, with_pictures
from inference.pictures import data_url, picture_of


def server_options(backbone: Backbone) -> list[str]:
    """What a server must be started with, if it is to leave the pictures as they come."""
    if not isinstance(backbone, SmolVLM):
        return []
    edge = {"longest_edge": backbone.processor.image_processor.max_image_size["longest_edge"]}
    return ["--mm-processor-kwargs", json.dumps({"do_image_splitting": False, "size": edge}, separators=(",", ":"))]


def require_servable(backbone: Backbone) -> None:
    if isinstance(backbone, NVReason):
        stated, _ = backbone.processor.get_image_processor_dict(backbone.folder)
        if not stated.keys() >= {"image_mean", "image_std"}:  # transformers has defaults for these, and vLLM has none.
            raise UserError(
                "vLLM would not normalise this backbone's images as training does. "
                "Add image_mean and image_std to its preprocessor_config.json."
            )
    if isinstance(backbone, SmolVLM):  # A picture of any other size than its own ends the server's engine.
        own_size = backbone.network.config.vision_config.image_size
        if backbone.image_size not in (None, own_size):
            raise UserError(
                f"vLLM runs this backbone only at {own_size} px, and this model takes {backbone.image_size} px. Train "
                f"one at an image size of {own_size}, or unset OVERREAD_VLLM_URL and _COMMAND to write in the worker."
            )


class Chat:
    def __init__(self, backbone: Backbone, shown: ModelInput) -> None:
        pictures, grids = zip(*(_fitted(backbone, picture_of(image)) for image in shown.images.values()), strict=True)
        self.backbone, self.prompt = backbone, backbone.prompt(shown, grids).ids
        self.messages = with_pictures(backbone.prompting.messages(shown), list(map(data_url, pictures)))

    def request(self, begun: Sequence[int] = ()) -> dict[str, Any]:
        """Asks for a response, or for the rest of one."""
        if not begun:
            return {"messages": self.messages}
        text = self.backbone.tokenizer.decode(begun).lstrip()  # The template has its own space before a turn's text.
        turn = {"role": "assistant", "content": [{"type": "text", "text": text}]}
        return {"messages": [*self.messages, turn], "continue_final_message": True, "add_generation_prompt": False}


def _fitted(backbone: Backbone, picture: Image.Image) -> tuple[Image.Image, tuple[int, int]]:
    """Resized as in training, since the server's library rounds differently; and its grid, where that varies."""
    if isinstance(backbone, NVReason):
        processor = backbone.processor
        side, limits = processor.patch_size * processor.merge_size, processor.size
        height, width = smart_resize(picture.height, picture.width, side, limits.shortest_edge, limits.longest_edge)
        return picture.resize((width, height), processor.resample), (height // side, width // side)
    unscaled = backbone.processor.image_processor([[picture]], do_rescale=False, do_normalize=False)
    return Image.fromarray(np.squeeze(unscaled.pixel_values).transpose(1, 2, 0).astype(np.uint8)), (1, 1)
