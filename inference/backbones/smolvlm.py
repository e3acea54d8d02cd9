"""SmolVLM (Idefics3): small enough to train on a CPU. It has never seen radiology."""

from typing import Any

from PIL import Image
from transformers import AutoProcessor

from errors import UserError
from inference.backbones.base import Backbone, Reply
from inference.inputs import Prompting


class SmolVLM(Backbone):
    max_response_tokens = 256
    end_of_turn = "<end_of_utterance>"
    prompting = Prompting("Write the report.")

    def load_processor(self) -> Any:
        config = self.network.config
        size = self.image_size or config.vision_config.image_size
        pixels_per_token = config.vision_config.patch_size * config.scale_factor
        if size % pixels_per_token:
            raise UserError(f"This backbone cannot take images of {size} px. Choose a multiple of {pixels_per_token}.")
        edge = {"longest_edge": size}
        return AutoProcessor.from_pretrained(
            self.folder,
            trust_remote_code=False,
            backend="pil",
            do_image_splitting=False,
            size=edge,
            max_image_size=edge,
            image_seq_len=(size // pixels_per_token) ** 2,
        )

    @property
    def language_model(self) -> Any:
        return self.network.model.text_model

    def pixels_of(self, image: Image.Image) -> Any:
        return self.processor.image_processor([[image]], return_tensors="pt").pixel_values

    def reply(self, text: str, finished: bool = True) -> Reply:
        return super().reply(f" {text}", finished)  # The template ends in "Assistant:", without the space.
