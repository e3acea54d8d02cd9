"""A model behind any OpenAI-compatible vision endpoint. It writes drafts, and has no preferences."""

import os
from collections.abc import Iterable, Iterator, Sequence

from django.conf import settings

from clients.chat import ChatClient
from errors import UserError
from inference.backbones.answers import report_in
from inference.generator import Answer, Generator, as_finished
from inference.inputs import ModelInput, Prompting, with_pictures
from inference.models import ReportModel
from inference.pictures import data_url, picture_of
from inference.sampling import GREEDY, Sampling

INSTRUCTION = "Write the findings and the impression for this chest X-ray."
LONGEST_SIDE = 1024
MOST_TOKENS = 4096


class EndpointGenerator(Generator):
    def __init__(self, model: ReportModel) -> None:
        key = os.environ.get(model.key_variable, "")
        if model.key_variable and not key:
            raise UserError(f"{model} needs its key in {model.key_variable}. Set that variable for the workers.")
        self.client = ChatClient(
            model.endpoint, model.backbone, key, retries=settings.LLM_RETRIES, timeout=settings.LLM_TIMEOUT_SECONDS
        )
        self.prompting, self.side = Prompting(model.prompt or INSTRUCTION), model.image_size or LONGEST_SIDE
        self.rows_at_once = settings.LLM_CONCURRENCY

    def answer(
        self, inputs: Iterable[ModelInput], sampling: Sampling | None = GREEDY, findings: Sequence[str] = ()
    ) -> Iterator[list[Answer]]:
        def answer_one(shown: ModelInput) -> Answer:
            return Answer(shown, [self._write(shown)] if sampling else [], {})

        return as_finished(answer_one, inputs, self.rows_at_once)

    def _write(self, shown: ModelInput) -> str:
        """An answer that was cut off or refused gives an empty draft: half a report would pass for a whole one."""
        pictures = [picture_of(image) for image in shown.images.values()]
        for picture in pictures:
            picture.thumbnail((self.side, self.side))
        messages = with_pictures(self.prompting.messages(shown), list(map(data_url, pictures)))
        text = self.client.complete(messages, temperature=0, max_tokens=MOST_TOKENS) or ""
        return report_in(text.replace("\0", "")).text
