"""What is asked of a model, whether it runs in this process or on a vLLM server."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from queue import SimpleQueue
from typing import Self, TypeVar

import numpy as np

from inference.backbones.base import Backbone
from inference.inputs import ModelInput
from inference.responses import Response
from inference.sampling import GREEDY, Sampling
from studies.findings import BUILT_IN, Subtype, Vocabulary
from studies.reports.wording import denial_of, sentence_for

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Answer:
    input: ModelInput
    texts: list[str]
    """In the form of `Response.text`."""
    preferences: dict[str, float]
    """For each finding, log π(stating it, at any grade) − log π(denying it)."""


class Sentences:
    """The openings that the preferences for some findings compare."""

    def __init__(self, backbone: Backbone, findings: Sequence[str], vocabulary: Vocabulary) -> None:
        self.by_finding = {finding: openings(finding, vocabulary) for finding in findings}
        self.texts = [text for stating, denying in self.by_finding.values() for text in (*stating, denying)]
        self.tokens = [backbone.reply(text, finished=False).ids for text in self.texts]

    def preferences(self, log_probabilities: Sequence[float]) -> dict[str, float]:
        total = dict(zip(self.texts, log_probabilities, strict=True))
        return {
            finding: float(np.logaddexp.reduce([total[text] for text in stating]) - total[denying])
            for finding, (stating, denying) in self.by_finding.items()
        }


class Generator(ABC):
    backbone: Backbone
    vocabulary: Vocabulary
    rows_at_once: int
    """How many responses are under way together."""

    @abstractmethod
    def answer(
        self, inputs: Iterable[ModelInput], sampling: Sampling | None = GREEDY, findings: Sequence[str] = ()
    ) -> Iterator[list[Answer]]:
        """Responses, unless `sampling` is None, and preferences. They come as they are finished, in any order.

        Inputs are taken only as they are needed. A caller that stores each lot loses no finished work to a failure.
        """

    def write(self, inputs: Sequence[ModelInput], sampling: Sampling = GREEDY) -> list[list[str]]:
        return [answer.texts for answer in self.answer_in_order(inputs, sampling)]

    def preferences(self, inputs: Sequence[ModelInput], findings: Sequence[str]) -> list[dict[str, float]]:
        return [answer.preferences for answer in self.answer_in_order(inputs, None, findings)]

    def answer_in_order(
        self, inputs: Sequence[ModelInput], sampling: Sampling | None = GREEDY, findings: Sequence[str] = ()
    ) -> list[Answer]:
        answers = {id(answer.input): answer for lot in self.answer(inputs, sampling, findings) for answer in lot}
        return [answers[id(each)] for each in inputs]

    def count_tokens(self, text: str) -> int:
        return len(self.backbone.tokenize(text))

    def text_of(self, tokens: list[int]) -> str:
        return self.backbone.read(tokens).text.replace("\0", "")  # A model can write any byte; Postgres stores no NUL.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:  # noqa: B027 (Only a server needs stopping.)
        pass


def openings(finding: str, vocabulary: Vocabulary = BUILT_IN) -> tuple[list[str], str]:
    """Starts of reports that state the finding, one for each grade and one without, and of one that denies it.

    They stop before the side and the full stop, so that together the first ones cover every subtype.
    """
    stating = [sentence_for(Subtype(finding, grade), False, vocabulary) for grade in ("", *vocabulary[finding].grades)]
    denying = denial_of(finding, vocabulary)
    *with_finding, without_finding = (Response(text.rstrip(".")).text for text in (*stating, denying))
    return list(dict.fromkeys(with_finding)), without_finding


def as_finished(work: Callable[[T], R], items: Iterable[T], at_once: int) -> Iterator[list[R]]:
    """Results in lots, with a new item started for each that ends, so that a slow one holds up no other.

    After a failure nothing more is started, and what is under way is delivered before the failure is raised.
    """
    outcomes: SimpleQueue[R | Exception] = SimpleQueue()
    remaining, running = iter(items), 0
    failures: list[Exception] = []

    def run(item: T) -> None:
        try:
            outcomes.put(work(item))
        except Exception as error:
            outcomes.put(error)

    while True:
        for item in islice(remaining, 0 if failures else at_once - running):
            # An executor's threads would keep an interrupted command alive until every answer had come.
            threading.Thread(target=run, args=[item], daemon=True).start()
            running += 1
        if not running:
            break
        ended = [outcomes.get()]
        ended += [outcomes.get() for _ in range(outcomes.qsize())]
        running -= len(ended)
        failures += [outcome for outcome in ended if isinstance(outcome, Exception)]
        if results := [outcome for outcome in ended if not isinstance(outcome, Exception)]:
            yield results
    if failures:
        raise failures[0]
