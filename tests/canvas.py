"""What the viewer really shows. Cornerstone reports a frame as rendered even when it is black."""

import base64
import io

import numpy as np
from PIL import Image
from playwright.sync_api import expect

READ_CANVAS = """async (canvas) => {
  // Two frames for a pending render or resize, and one more for a linked pane to follow it.
  for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
  return canvas.toDataURL();
}"""


def shown_pane(page, index=0):
    pane = page.locator(".viewer-pane").nth(index)
    expect(pane.locator(".viewer-levels")).to_contain_text("Zoom")
    return pane


def canvas_pixels(page, index=0):
    """The grey levels of one pane's canvas, rows by columns, once its image is there."""
    address = shown_pane(page, index).locator(".viewer-image canvas").evaluate(READ_CANVAS)
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))).convert("L"))


def fitted(pixels, shape):
    """An image as a pane of this shape should show it: as large as fits, centred on black."""
    scale = min(shape[0] / pixels.shape[0], shape[1] / pixels.shape[1])
    top, left = ((shape[axis] / scale - pixels.shape[axis]) / 2 for axis in (0, 1))
    to_image = (1 / scale, 0, -left, 0, 1 / scale, -top)
    picture = Image.fromarray(np.ascontiguousarray(pixels))
    return np.asarray(picture.transform(shape[::-1], Image.Transform.AFFINE, to_image, Image.Resampling.BILINEAR))


def difference(canvas, pixels):
    """Mean grey levels between a canvas and the 8-bit image that should fill it."""
    return np.abs(canvas.astype(int) - fitted(pixels, canvas.shape)).mean()


def assert_shows(page, pixels, index=0, tolerance=1.5):
    assert difference(canvas_pixels(page, index), pixels) < tolerance
