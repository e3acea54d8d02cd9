"""Pairs as JSON lines in TRL's conversational preference format, with one image each."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

from django.db.models import QuerySet
from PIL import Image as Pillow

from storage.files import written_whole
from studies.models import Image
from training.pairs.models import Pair

INSTRUCTION = "Write the findings and impression for this chest X-ray."


def preference_lines(
    pairs: QuerySet[Pair], file_of: Callable[[Image], Path] = lambda image: image.path
) -> Iterator[str]:
    """Pairs that an audit judged unusable, and outdated ones, are left out. TRL ignores the keys after `images`."""
    usable = pairs.filter(usable=True, outdated=False).select_related("study__frontal_image").order_by("pk")
    for pair in usable.iterator(chunk_size=500):
        if image := pair.study.frontal_image:
            line = {
                "prompt": [{"role": "user", "content": [{"type": "image"}, _text(INSTRUCTION)]}],
                "chosen": [{"role": "assistant", "content": [_text(pair.chosen)]}],
                "rejected": [{"role": "assistant", "content": [_text(pair.rejected)]}],
                "images": [str(file_of(image))],
                "study": pair.study.key,
                "split": pair.study.split,
                "subtype": pair.subtype,
                "stratum": pair.stratum,
                "labeled": pair.labeled,
            }
            yield json.dumps(line) + "\n"


def rendered_into(folder: Path, image: Image) -> Path:
    """The image as a model sees it, as a PNG file: TRL cannot read DICOM."""
    from studies.images.decoding import decode

    path = folder / f"{image.digest}.png"
    if not path.exists():
        with written_whole(path) as partial:
            Pillow.fromarray(decode(image.path).display()).save(partial)
    return path


def _text(text: str) -> dict[str, str]:
    return {"type": "text", "text": text}
