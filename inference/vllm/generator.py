import os
import random
import shlex
import threading
from collections.abc import Iterable, Iterator, Sequence

from errors import UserError
from inference.backbones.base import Backbone
from inference.generator import Answer, Generator, Sentences, as_finished
from inference.inputs import ModelInput
from inference.sampling import GREEDY, Sampling
from inference.vllm.chats import Chat, server_options
from inference.vllm.connection import Connection
from studies.findings import Vocabulary

# Left out, these would be taken from the backbone's generation_config.json, which decoding in the worker ignores.
NEUTRAL = {"top_k": -1, "min_p": 0, "repetition_penalty": 1, "presence_penalty": 0, "frequency_penalty": 0}


class VllmGenerator(Generator):
    """A model on a vLLM server. Its backbone here has no weights: it makes prompts and reads answers."""

    def __init__(self, backbone: Backbone, connection: Connection, rows_at_once: int, vocabulary: Vocabulary) -> None:
        self.backbone, self.connection, self.rows_at_once = backbone, connection, max(1, rows_at_once)
        self.vocabulary = vocabulary
        self._cores = threading.Semaphore(os.cpu_count() or 1)

    def answer(
        self, inputs: Iterable[ModelInput], sampling: Sampling | None = GREEDY, findings: Sequence[str] = ()
    ) -> Iterator[list[Answer]]:
        sentences = Sentences(self.backbone, findings, self.vocabulary)

        def answer_one(shown: ModelInput) -> Answer:
            with self._cores:  # Hundreds of radiographs decoded at once would fill the memory.
                chat = Chat(self.backbone, shown)
            written = self._write(chat, sampling, shown.digest) if sampling else []
            totals = [self._log_probability(chat, tokens) for tokens in sentences.tokens]
            return Answer(shown, [self.text_of(tokens) for tokens in written], sentences.preferences(totals))

        self.connection.open()
        yield from as_finished(answer_one, inputs, max(1, self.rows_at_once // (sampling or GREEDY).count))

    def __exit__(self, *_: object) -> None:
        self.connection.close()

    def _write(self, chat: Chat, sampling: Sampling, seed: str) -> list[list[int]]:
        rng = random.Random(f"{sampling.seed}/{seed}")
        # The server refuses to give several greedy responses, which would all be the same.
        responses = self._turns(chat, [], sampling, sampling.count if sampling.temperature else 1, rng)
        for written in responses:
            while written[-1:] == [self.backbone.end_id] and (question := self.backbone.follow_up(written)):
                written += question
                if len(written) < self.backbone.max_response_tokens:
                    written += self._turns(chat, written, sampling, 1, rng)[0]
        return responses * (sampling.count // len(responses))

    def _turns(
        self, chat: Chat, begun: list[int], sampling: Sampling, count: int, rng: random.Random
    ) -> list[list[int]]:
        backbone = self.backbone
        completion = self.connection.complete(
            **chat.request(begun),
            **NEUTRAL,
            n=count,
            temperature=sampling.temperature,
            top_p=sampling.top_p,
            seed=rng.getrandbits(62),
            max_completion_tokens=backbone.max_response_tokens - len(begun),
            stop_token_ids=sorted(backbone.stop_ids),
            logit_bias={str(backbone.image_token_id): -100},
        )
        self._check(completion.prompt[: len(chat.prompt)] if begun else completion.prompt, chat.prompt)
        return [[backbone.end_id if t in backbone.stop_ids else t for t in tokens] for tokens in completion.choices]

    def _log_probability(self, chat: Chat, opening: list[int]) -> float:
        completion = self.connection.complete(**chat.request(opening), prompt_logprobs=0, max_completion_tokens=1)
        self._check(completion.prompt, [*chat.prompt, *opening])
        return sum(completion.prompt_log_probabilities[-len(opening) :])

    def _check(self, served: list[int], expected: list[int]) -> None:
        """On any other prompt than that of its training, a model's answers would be plausible and wrong."""
        if served == expected:
            return
        theirs, ours = (prompt.count(self.backbone.image_token_id) for prompt in (served, expected))
        if theirs != ours:
            options = shlex.join(server_options(self.backbone)) or "the backbone's own image settings"
            fault = f"makes {theirs} tokens of an image, where this model takes {ours}. Start it with {options}"
        else:
            fault = "makes another prompt than this model's. Start it with the backbone's own files and chat template"
        raise UserError(f"The vLLM server at {self.connection.client.host} {fault}.")
