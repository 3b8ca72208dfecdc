"""From an image file, in any usual format, mode and rotation, to upright 8-bit RGB."""

import math
import os
from contextlib import suppress
from functools import cache

import numpy as np
from PIL import Image, ImageOps

from bench.data.formats import decoding
from bench.errors import InputError

# A file is read by its content, but never as a format that starts another program, as EPS does.
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM", "JPEG2000", "AVIF", "HEIF")
DRAFT_SIDE = 1024
MAX_ASPECT = 16
WHITE_LEVELS = (1, 255, 4095, 65535)
JPEG_END = b"\xff\xd9"
STRAY_SHARE = 1e-4

Levels = tuple[float, float]
"""The values that are shown as black and as white."""


@cache
def _formats() -> list[str]:
    from pillow_heif import register_heif_opener

    register_heif_opener()
    Image.init()
    return [name for name in FORMATS if name in Image.OPEN]


def open_image(path: str, black_and_white: Levels | None = None) -> Image.Image:
    with decoding(path, "an image"), Image.open(path, formats=_formats()) as image:
        if image.format in ("JPEG", "MPO"):
            image.draft(None, (DRAFT_SIDE, DRAFT_SIDE))
        image.load()
        # Damaged metadata does not spoil the picture.
        with suppress(Exception):
            ImageOps.exif_transpose(image, in_place=True)
        picture = _middle(image)
        if (values := _deep_values(picture)) is not None:
            # Pillow's own conversion clips these at 255.
            picture = Image.fromarray(to_bytes(values, black_and_white or levels(values)))
        return _rgb(picture)


def value_range(path: str) -> list[float]:
    """Of grey deeper than 8 bits: the lowest and highest value, and both again without stray pixels.

    NaN for any other file, a damaged one included, which `check_image` reports.
    """
    with suppress(InputError), decoding(path, "an image"), Image.open(path, formats=_formats()) as image:
        if (values := _deep_values(image)) is not None:
            strays = min(math.ceil(STRAY_SHARE * values.size), values.size // 4)
            places = [0, -1, strays, -1 - strays]
            return np.partition(values, places, axis=None)[places].tolist()
    return [math.nan] * 4


def _deep_values(image: Image.Image) -> np.ndarray | None:
    is_deep = image.mode.startswith(("I", "F"))
    return np.nan_to_num(np.asarray(image), posinf=0, neginf=0) if is_deep else None


def check_image(path: str) -> None:
    """Refuse a file that is empty, cut short or no image, without decoding it where the format allows."""
    with decoding(path, "an image"), Image.open(path, formats=_formats()) as image:
        if image.format == "PNG":
            image.verify()
        elif not (image.format in ("JPEG", "MPO") and _ends_with(path, JPEG_END)):
            image.draft(None, (1, 1))
            image.load()


def _ends_with(path: str, ending: bytes) -> bool:
    with open(path, "rb") as stream:  # noqa: PTH123
        stream.seek(-len(ending), os.SEEK_END)
        return stream.read() == ending


def _middle(image: Image.Image) -> Image.Image:
    """Enlarging a thin strip's short side would take gigabytes, for parts that are cropped anyway."""
    width, height = (min(side, MAX_ASPECT * min(image.size)) for side in image.size)
    if (width, height) == image.size:
        return image
    left, top = (image.width - width) // 2, (image.height - height) // 2
    return image.crop((left, top, left + width, top + height))


def _rgb(image: Image.Image) -> Image.Image:
    if not image.has_transparency_data:
        return image.convert("RGB")
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")


def levels(values: np.ndarray) -> Levels:
    """Black and white: 0 and the first usual depth that holds the values, or else their own range."""
    low, high = float(values.min()), float(values.max())
    if low < 0:
        return low, max(high, 0)
    return 0, next((white for white in WHITE_LEVELS if high <= white), high)


def to_bytes(values: np.ndarray, black_and_white: Levels) -> np.ndarray:
    black, white = black_and_white
    shades = np.round((values.astype(np.float64) - black) * (255 / (white - black)))
    return shades.clip(0, 255).astype(np.uint8)


def from_array(pixels: np.ndarray) -> Image.Image:
    """Of H x W x C bytes."""
    return _rgb(_middle(Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)))
