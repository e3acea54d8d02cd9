"""An image as models are shown it."""

import base64
import io

from PIL import Image

from inference.inputs import ImageFile
from studies.images.decoding import decode


def picture_of(image: ImageFile) -> Image.Image:
    """What every model is shown: the image as the viewer first shows it."""
    return Image.fromarray(decode(image.path).display()).convert("RGB")


def data_url(picture: Image.Image) -> str:
    """A radiograph is grey, so one channel loses nothing."""
    picture.getchannel(0).save(png := io.BytesIO(), "PNG", compress_level=1)
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
