"""All that a model is shown of a study, and the words in which it is asked for a report."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol, Self

from storage.disk_cache import cache_key

EXTRA_INPUTS = {
    "indication": "The indication",
    "lateral": "The lateral image",
    "prior_image": "The prior's frontal image",
    "prior_report": "The prior's report",
}
"""What a model may take beside the frontal image."""
CAPTIONS = {"frontal": "", "lateral": "\nLateral view:", "prior_image": "\nPrior frontal view:"}

_MAY_BE_A_TOKEN = re.compile(r"<(?=[|/_a-z])", re.I)


class ImageFile(Protocol):
    """An image's row in the database, or a `StoredImage`."""

    @property
    def path(self) -> Path: ...

    @property
    def digest(self) -> str: ...


@dataclass(frozen=True)
class StoredImage:
    path: Path
    digest: str


@dataclass(frozen=True)
class ModelInput:
    frontal: ImageFile
    lateral: ImageFile | None = None
    prior_image: ImageFile | None = None
    indication: str = ""
    prior_report: str = ""
    study_id: int = field(default=0, compare=False)
    prior_id: int | None = field(default=None, compare=False)

    @classmethod
    def of_file(cls, path: Path, digest: str) -> Self:
        return cls(StoredImage(path, digest))

    @property
    def images(self) -> dict[str, ImageFile]:
        """In the order in which they are shown."""
        return {name: image for name in CAPTIONS if (image := getattr(self, name))}

    @property
    def shows_prior(self) -> bool:
        return bool(self.prior_image or self.prior_report)

    @property
    def extra_digest(self) -> str:
        """Of all but the frontal image. Empty where that is all."""
        images = [image.digest if image else "" for image in (self.lateral, self.prior_image)]
        return cache_key(*parts)[:32] if any(parts := [*images, self.indication, self.prior_report]) else ""

    @property
    def digest(self) -> str:
        return cache_key(self.frontal.digest, extra) if (extra := self.extra_digest) else self.frontal.digest

    def with_paths(self, path_of: Callable[[ImageFile], Path]) -> Self:
        moved: dict[str, Any] = {name: StoredImage(path_of(each), each.digest) for name, each in self.images.items()}
        return replace(self, **moved)

    def as_json(self) -> dict[str, Any]:
        images = {name: {"path": str(image.path), "digest": image.digest} for name, image in self.images.items()}
        texts = {name: text for name in ("indication", "prior_report") if (text := getattr(self, name))}
        return images.pop("frontal") | images | texts

    @classmethod
    def taken_from(cls, stored: dict[str, Any], folder: Path) -> Self:
        """Removes what `as_json` gave from `stored`. Paths count from the folder."""
        stored["frontal"] = {"path": stored.pop("path"), "digest": stored.pop("digest")}
        files = {name: stored.pop(name) for name in CAPTIONS if name in stored}
        images: dict[str, Any] = {name: StoredImage(folder / at["path"], at["digest"]) for name, at in files.items()}
        return cls(**images, indication=stored.pop("indication", ""), prior_report=stored.pop("prior_report", ""))


@dataclass(frozen=True)
class Prompting:
    """How a backbone is asked."""

    instruction: str
    system: str = ""
    image_first: bool = True
    with_indication: str = "{instruction}\nIndication: {indication}"

    def messages(self, shown: ModelInput) -> list[dict[str, Any]]:
        """The chat, with a part `{"type": "image"}` for each of the images in turn."""
        text = self.instruction
        if shown.indication:
            clause = text.removesuffix(".")
            text = self.with_indication.format(instruction=text, clause=clause, indication=_plain(shown.indication))
        if shown.prior_report:
            text += f"\nPrior report: {_plain(shown.prior_report)}"
        images = [part for name in shown.images for part in (*_text(CAPTIONS[name]), {"type": "image"})]
        asked = {"role": "user", "content": [*images, *_text(text)] if self.image_first else [*_text(text), *images]}
        return [{"role": "system", "content": _text(self.system)}, asked] if self.system else [asked]


def with_pictures(messages: Sequence[dict[str, Any]], urls: Sequence[str]) -> list[dict[str, Any]]:
    """As OpenAI's chat completions take them."""
    pictures = ({"type": "image_url", "image_url": {"url": url}} for url in urls)
    return [
        message | {"content": [next(pictures) if part["type"] == "image" else part for part in message["content"]]}
        for message in messages
    ]


def _text(words: str) -> list[dict[str, Any]]:
    return [{"type": "text", "text": words}] if words else []


def _plain(text: str) -> str:
    """An `<image>` or `<end_of_turn>` in it stays text, on a server too."""
    return _MAY_BE_A_TOKEN.sub("< ", text)


FRONTAL_ALONE = ModelInput.of_file(Path(), "")
"""For the prompt without any extra input."""
