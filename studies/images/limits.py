"""Sizes past which an image is refused, each checked before anything of that size is held in memory."""

from pathlib import Path

from errors import UserError

MAX_PIXELS = 100_000_000
MAX_BYTES = 512 * 2**20


def check_file(path: Path) -> None:
    try:
        is_file, size = path.is_file(), path.stat().st_size
    except OSError as error:
        raise unreadable(error) from error
    if not is_file:
        raise UserError("This is not a file. Name one image file.")
    if not size:
        raise UserError("The file is empty. Copy it again.")
    if size > MAX_BYTES:
        raise UserError(f"The file has {size / 2**20:,.0f} MB, past the limit of 512 MB. Export a smaller image.")


def check_pixels(columns: int, rows: int) -> None:
    if columns * rows > MAX_PIXELS:
        raise too_many_pixels(f"{columns}×{rows}")


def too_many_pixels(size: str) -> UserError:
    return UserError(f"The image has {size} pixels, past the limit of 100 megapixels. Export a smaller image.")


def unreadable(error: OSError) -> UserError:
    return UserError(f"The file cannot be read ({error.strerror}). Check its path and its permissions.")
