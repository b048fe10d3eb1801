"""Image files: which cells name one, and its pixels as a person would see them."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

if TYPE_CHECKING:
    from PIL.Image import Image

SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".avif", ".tif", ".tiff")
# A file is read only as one of these. Some other kinds would have Pillow run a program.
_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "BMP", "AVIF", "TIFF")
# Pillow's own limit, rounded down.
MOST_PIXELS = 89_000_000
MISSING = "missing"
DAMAGED = "damaged, or of another format"
ENORMOUS = f"too large, at over {MOST_PIXELS // 10**6} million pixels"


class UnusablePictureError(Exception):
    """Its text is MISSING, DAMAGED or ENORMOUS."""


def names_a_picture(cell: str, suffixes: tuple[str, ...] = SUFFIXES) -> bool:
    return "\n" not in cell and "://" not in cell and cell.strip().lower().endswith(suffixes)


def open_picture(source: Path | BinaryIO, least_side: int) -> Image:
    """Read a picture upright, in 8-bit RGB, with white behind any transparency.

    A large JPEG is read at a fraction of its size, which is far quicker, but with no side under `least_side`.
    """
    from PIL import Image, ImageOps

    Image.init()
    try:
        with Image.open(source, formats=[name for name in _FORMATS if name in Image.OPEN]) as opened:
            if opened.width * opened.height > MOST_PIXELS:
                raise Image.DecompressionBombError
            opened.draft(None, (least_side, least_side))
            picture = _in_8_bits(ImageOps.exif_transpose(opened))
            if picture.has_transparency_data:
                picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
            return picture.convert("RGB")
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise UnusablePictureError(ENORMOUS) from None
    except Exception:
        # Pillow's decoders raise exceptions of no common kind.
        raise UnusablePictureError(DAMAGED) from None


def _in_8_bits(picture: Image) -> Image:
    """Scale deep grey to 8 bits, which Pillow would only clip. Cameras often fill 10, 12 or 14 of the 16."""
    from PIL import Image

    if not picture.mode.startswith(("I", "F")):
        return picture
    values = np.nan_to_num(np.asarray(picture, dtype=np.float32), posinf=0, neginf=0)
    values -= min(values.min(), 0)
    first_depth = 1 if picture.mode == "F" else 8
    whites = (2**bits - 1 for bits in (first_depth, 8, 10, 12, 14, 16))
    white = next((white for white in whites if white >= values.max()), values.max())
    return Image.fromarray(np.rint(values * (255 / white)).astype(np.uint8))
