"""What is asked of a model, whether it runs in this process or on a vLLM server."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, Self, TypeVar

import numpy as np

from inference.backbones.base import Backbone
from inference.features import ImageFile
from inference.responses import Response
from inference.sampling import GREEDY, Sampling
from studies.findings import BUILT_IN, Subtype, Vocabulary
from studies.reports.wording import denial_of, sentence_for

AnImage = TypeVar("AnImage", bound=ImageFile)


@dataclass(frozen=True)
class Answer(Generic[AnImage]):
    image: AnImage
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
        self, images: Iterable[AnImage], sampling: Sampling | None = GREEDY, findings: Sequence[str] = ()
    ) -> Iterator[list[Answer[AnImage]]]:
        """Responses, unless `sampling` is None, and preferences. They come as they are finished, in any order.

        Images are taken only as they are needed. A caller that stores each lot loses no finished work to a failure.
        """

    def write(self, images: Sequence[ImageFile], sampling: Sampling = GREEDY) -> list[list[str]]:
        return [answer.texts for answer in self.answer_in_order(images, sampling)]

    def preferences(self, images: Sequence[ImageFile], findings: Sequence[str]) -> list[dict[str, float]]:
        return [answer.preferences for answer in self.answer_in_order(images, None, findings)]

    def answer_in_order(
        self, images: Sequence[AnImage], sampling: Sampling | None = GREEDY, findings: Sequence[str] = ()
    ) -> list[Answer[AnImage]]:
        images = list(images)  # A file of examples makes new objects each time that it is read.
        answers = {id(answer.image): answer for lot in self.answer(images, sampling, findings) for answer in lot}
        return [answers[id(image)] for image in images]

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
