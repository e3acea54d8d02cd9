from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from PIL import Image

from errors import UserError
from storage.files import written_whole
from studies.images.decoding import decode
from usecases.commands import OverreadCommand


class Command(OverreadCommand):
    help = "Writes an image file as the viewer would first show it: a full-size, 8-bit grey PNG."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="DICOM, PNG, JPEG or TIFF")
        parser.add_argument("out", type=Path, help="the PNG to write")

    def run(self, **options: Any) -> dict[str, Any]:
        file, out = options["file"], options["out"]
        try:
            picture = Image.fromarray(decode(file).display())
        except UserError as error:
            raise UserError(f"{file}: {error}") from error
        try:
            if out.exists() and (not out.is_file() or out.samefile(file)):
                raise UserError(f"{out} is the image itself, or is not a file. Name a new PNG file.")
            with written_whole(out) as partial:
                picture.save(partial, "PNG", compress_level=3)
        except OSError as error:
            raise UserError(f"Cannot write {out} ({error.strerror}). Choose another place.") from error
        return {"path": str(out), "width": picture.width, "height": picture.height}

    def describe(self, result: dict[str, Any]) -> str:
        return "Wrote {path}, {width}×{height}.".format(**result)
