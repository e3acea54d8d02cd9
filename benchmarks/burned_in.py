"""How many real radiographs an import would hold for their text, and how many with a name burned into them.

python -m benchmarks.burned_in FOLDER [--every N] [--side PIXELS] [--fitted]

The rules were written on the images whose patient or uid is not divisible by 3 (`--fitted`), and are measured on the
others. `--side` enlarges each image first, as a stand-in for a detector's full size.
"""

import argparse
import time
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image as Pillow
from PIL import ImageDraw, ImageFont

from studies.images.burned_in import has_burned_in_text
from studies.images.decoding import decode
from studies.images.radiograph import Radiograph

FONT_FOLDER = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
FONTS = ("DejaVuSans.ttf", "DejaVuSansMono.ttf", "DejaVuSans-Bold.ttf", "STIXGeneral.ttf")
FAMILY = ("Quillfeather", "Müller", "Okonkwo", "Nguyen", "O'Hara", "Kowalczyk", "García", "Park", "Sørensen", "Wright")
GIVEN = ("Odalys", "Ann", "Jörg", "Chidi", "Mei", "Tomasz", "Inés", "Bo")
MARKERS = ("L", "R JMK", "PORTABLE AP", "SEMI-UPRIGHT 14:35", "L TP\nAP ERECT", "110 kVp 3.2 mAs", "EI 1850 DI -0.4")


def identifier(rng: np.random.Generator) -> str:
    family, given, number = rng.choice(FAMILY), rng.choice(GIVEN), rng.integers(10**5, 10**8)
    date = f"{rng.integers(1, 29):02d}/{rng.integers(1, 13):02d}/{rng.integers(1930, 2010)}"
    forms = [f"{family}, {given}", f"{family}^{given}\nMRN {number}", f"{family} {date}", family, number]
    text = str(rng.choice(forms))
    return text.upper() if rng.random() < 0.5 else text


def written_on(picture: Pillow.Image, text: str, rng: np.random.Generator) -> Pillow.Image:
    """Near the top or the bottom, 1% to 3% of the image high but 9 pixels at least, and black where it is bright."""
    font = ImageFont.truetype(FONT_FOLDER / rng.choice(FONTS), max(9, picture.height * rng.uniform(0.01, 0.03)))
    draw = ImageDraw.Draw(picture := picture.copy())
    *_, width, height = draw.textbbox((0, 0), text, font)
    left, top = rng.uniform(0, max(picture.width - width, 1)), rng.uniform(0, picture.height / 10)
    top = top if rng.random() < 0.5 else picture.height - height - top
    is_bright = np.mean(picture.crop((left, top, left + width, top + height))) > 170
    draw.text((left, top), text, 0 if is_bright else 255, font)
    return picture


def is_held(picture: Pillow.Image) -> bool:
    return has_burned_in_text(Radiograph(np.asarray(picture, np.uint16), (0, 255)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of NIH's or Open-i's images")
    parser.add_argument("--every", type=int, default=1)
    parser.add_argument("--side", type=int)
    parser.add_argument("--fitted", action="store_true")
    options, rng = parser.parse_args(), np.random.default_rng(0)
    files = sorted(options.folder.rglob("*_*.*g"))
    files = [path for path in files if bool(int(path.name.partition("_")[0]) % 3) == options.fitted][:: options.every]
    held, start = np.zeros(3, int), time.process_time()
    for path in files:
        picture = Pillow.fromarray(decode(path).display())
        picture = picture.resize((options.side, options.side)) if options.side else picture
        marked, named = written_on(picture, rng.choice(MARKERS), rng), written_on(picture, identifier(rng), rng)
        held += [is_held(picture), is_held(marked), is_held(named)]
    print("Held of {}: {} as they are, {} with markers, {} with an identifier.".format(len(files), *held))
    print(f"{(time.process_time() - start) / len(files) / 3:.2f} CPU-seconds an image.")


if __name__ == "__main__":
    main()
