"""Pairs as JSON lines in TRL's conversational preference format, with all that their model is shown."""

import io
import json
from collections.abc import Callable, Iterator
from pathlib import Path

from django.db.models import QuerySet
from PIL import Image as Pillow

from errors import UserError
from inference.inputs import ImageFile, Prompting
from inference.pictures import picture_of
from inference.study_inputs import inputs_of
from storage.batching import batches
from storage.files import written_whole
from training.pairs.models import Pair

INSTRUCTION = "Write the findings and impression for this chest X-ray."


def preference_lines(
    pairs: QuerySet[Pair], file_of: Callable[[ImageFile], Path] = lambda image: image.path
) -> Iterator[str]:
    """Pairs that an audit judged unusable, and outdated ones, are left out. TRL ignores the keys after `images`."""
    usable = pairs.filter(usable=True, outdated=False).select_related("study__frontal_image", "pair_set__model")
    for lot in batches(usable.order_by("pk").iterator(chunk_size=500), 500):
        model = lot[0].pair_set.model
        inputs = inputs_of(model.inputs if model else (), [pair.study for pair in lot])
        for pair in (pair for pair in lot if pair.study_id in inputs):
            line = {
                "prompt": Prompting(INSTRUCTION).messages(shown := inputs[pair.study_id]),
                "chosen": [{"role": "assistant", "content": [_text(pair.chosen)]}],
                "rejected": [{"role": "assistant", "content": [_text(pair.rejected)]}],
                "images": [str(file_of(image)) for image in shown.images.values()],
                "study": pair.study.key,
                "split": pair.study.split,
                "subtype": pair.subtype,
                "stratum": pair.stratum,
                "labeled": pair.labeled,
            }
            yield json.dumps(line) + "\n"


def files_with_images(pairs: QuerySet[Pair]) -> Iterator[tuple[str, bytes]]:
    """The images, and then pairs.jsonl. A pair whose image cannot be read is left out, and named in left-out.txt."""
    images, unreadable = dict[str, ImageFile](), dict[str, str]()

    def name_of(image: ImageFile) -> Path:
        images[f"images/{image.digest}.png"] = image
        return Path(f"images/{image.digest}.png")

    lines = list(preference_lines(pairs, name_of))
    for name, image in images.items():
        try:
            picture_of(image).getchannel(0).save(png := io.BytesIO(), "PNG", compress_level=1)
            yield name, png.getvalue()
        except UserError as error:
            unreadable[name] = str(error)
    yield (
        "pairs.jsonl",
        "".join(each for each in lines if unreadable.keys().isdisjoint(json.loads(each)["images"])).encode(),
    )
    if unreadable:
        yield "left-out.txt", "".join(f"{name}: {cause}\n" for name, cause in unreadable.items()).encode()


def rendered_into(folder: Path, image: ImageFile) -> Path:
    """The image as a model sees it, as a PNG file: TRL cannot read DICOM."""
    from studies.images.decoding import decode

    path = folder / f"{image.digest}.png"
    if not path.exists():
        with written_whole(path) as partial:
            Pillow.fromarray(decode(image.path).display()).save(partial)
    return path


def _text(text: str) -> dict[str, str]:
    return {"type": "text", "text": text}
