"""NV-Reason-CXR (Qwen2.5-VL). It reasons and lists labels in a first turn, and writes its report when asked again.

A response without a trace, such as a reference report, is a first turn that is the report and nothing else. So SFT
teaches the model to report at once, and a model that did so is asked nothing more.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from transformers import ProcessorMixin, Qwen2VLImageProcessorPil

from errors import UserError
from inference.backbones.answers import report_in
from inference.backbones.base import Backbone, Prompt, Reply
from inference.inputs import ModelInput, Prompting
from inference.responses import Response
from studies.findings import BUILT_IN, CHEXPERT_FINDINGS, stated_findings
from studies.labelers.rules import read_report

TRAINED_SIZE = 476
"""Its training code allows as many pixels as a square of this side. Qwen's own limit lets a radiograph in whole."""
FOLLOW_UP = "\n<|im_start|>user\nWrite a structured report.<|im_end|>\n<|im_start|>assistant\n"
_REASONING = re.compile(r"<think>|<answer>")


class NVReason(Backbone):
    max_response_tokens = 4096
    end_of_turn = "<|im_end|>"
    prompting = Prompting("Find abnormalities and support devices.")

    def load_processor(self) -> Any:
        """The image processor alone: the whole processor includes one for videos, which needs torchvision."""
        processor = Qwen2VLImageProcessorPil.from_pretrained(self.folder)
        least = processor.patch_size * processor.merge_size
        if self.image_size and self.image_size < least:
            raise UserError(f"This backbone cannot take images of {self.image_size} px. Choose {least} or more.")
        most = self.image_size**2 if self.image_size else min(processor.size.longest_edge, TRAINED_SIZE**2)
        processor.size.shortest_edge, processor.size.longest_edge = min(processor.size.shortest_edge, most), most
        return processor

    def encode_all(self, images: Sequence[Image.Image]) -> list[Tensor]:
        inputs = self.processor(list(images), return_tensors="pt").to(self.device)
        encoded = self.network.model.get_image_features(**inputs).pooler_output
        rows = (inputs.image_grid_thw[:, 1] // self.processor.merge_size).tolist()
        return [tokens.unflatten(0, (count, -1)) for tokens, count in zip(encoded, rows, strict=True)]

    def prompt(self, shown: ModelInput, grids: Sequence[Sequence[int]]) -> Prompt:
        """An image token's position is its frame, row and column; text counts on past the image's longer side."""
        marked = self.tokenizer.apply_chat_template(
            self.prompting.messages(shown), chat_template=self._template, add_generation_prompt=True, return_dict=False
        )
        ids, positions, start, remaining = [], [], 0, iter(grids)
        for token in marked:
            rows, columns = next(remaining) if token == self.image_token_id else (1, 1)
            ids += [token] * (rows * columns)
            positions += [(start, start + row, start + column) for row in range(rows) for column in range(columns)]
            start += max(rows, columns)
        return Prompt(ids, torch.tensor(positions).T)

    @cached_property
    def _template(self) -> str | None:
        """The processor's wins over the tokenizer's, which may know of text alone."""
        return ProcessorMixin.get_processor_dict(self.folder)[0].get("chat_template")

    def reply(self, text: str, finished: bool = True) -> Reply:
        response = Response.parse(text)
        if not response.trace:
            return super().reply(text, finished)
        reasoning = super().reply(f"<think> {response.trace} </think>\n<answer> {labels_of(response)} </answer>").ids
        asked = [*reasoning, *self._question]
        return Reply([*asked, *super().reply(response.report, finished).ids], range(len(reasoning), len(asked)))

    def follow_up(self, written: list[int]) -> list[int]:
        is_first_turn = written.count(self.end_id) == 1
        return list(self._question) if is_first_turn and _REASONING.search(self.text_of(written)) else []

    @cached_property
    def _question(self) -> list[int]:
        return list(self.tokenizer.encode(FOLLOW_UP, add_special_tokens=False))

    def read(self, written: list[int]) -> Response:
        first_turn = written[: written.index(self.end_id) + 1] if self.end_id in written else written
        if not _REASONING.search(text := self.text_of(first_turn)):
            return report_in(text)
        trace = re.sub(r"</?think>", "", text.partition("<answer>")[0]).strip()
        answer = self.text_of(written[len(first_turn) + len(self._question) :])
        answer = re.sub(r"<think>.*?(?:</think>|\Z)|</?answer>", "", answer, flags=re.DOTALL)
        return replace(report_in(answer), trace=trace)


def labels_of(response: Response) -> str:
    """The first turn's answer. It is read off the report, so that an edit to the report changes both alike."""
    if (read := read_report(response.report)).unread:
        return ""
    stated = set(stated_findings(read.labels)) & set(CHEXPERT_FINDINGS)
    return ", ".join(sorted(BUILT_IN.name(finding).title() for finding in stated or {"no_finding"}))
