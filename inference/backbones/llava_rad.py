"""LLaVA-Rad as `convert_llava_rad` saves it: Vicuna, and 1,369 tokens of a DINOv2 tower at 518 px."""

from inference.backbones.base import Backbone, Reply
from inference.inputs import Prompting


class LlavaRad(Backbone):
    end_of_turn = "</s>"
    prompting = Prompting(
        "Provide a description of the findings in the radiology image.",
        with_indication="{clause} given the following indication: {indication}",
    )
    first_instruction = "Describe the findings of the chest x-ray.\n"

    def reply(self, text: str, finished: bool = True) -> Reply:
        return super().reply(text.removeprefix("Findings: "), finished)  # It writes its findings without a heading.
