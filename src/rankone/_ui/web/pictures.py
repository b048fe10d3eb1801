"""The pictures that a table's cells name."""

import io
import os
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

# Browsers cannot show the second kind.
SHOWN_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".avif", ".svg")
CONVERTED_SUFFIXES = (".tif", ".tiff")
LONGEST_SIDE = 4000


def names_a_picture(cell: str) -> bool:
    return "\n" not in cell and "://" not in cell and cell.strip().lower().endswith(SHOWN_SUFFIXES + CONVERTED_SUFFIXES)


def picture_path(table: Path | None, cell: str) -> Path | None:
    """Find the picture that a cell names, if it is inside the table's folder, even once links are followed."""
    if table is None or not names_a_picture(cell):
        return None
    given_folder = Path(os.path.normpath(table.absolute().parent))
    folder = given_folder.resolve()
    # The name is judged first, since on Windows even a look at \\server\share would reach the network.
    named = Path(os.path.normpath(folder / cell.strip().replace("\\", "/")))
    if not named.is_relative_to(folder) and not named.is_relative_to(given_folder):
        return None
    with suppress(OSError, ValueError, RuntimeError):
        path = named.resolve()
        if path.is_relative_to(folder) and names_a_picture(path.name) and path.is_file():
            return path
    return None


def as_png(path: Path) -> bytes | None:
    """Convert a picture, or give None if it is damaged or enormous. Over 8 bits are stretched to their own range."""
    with suppress(OSError, ValueError, Image.DecompressionBombError), Image.open(path) as opened:
        picture = ImageOps.exif_transpose(opened)
        if picture.mode.startswith(("I", "F")):
            values = np.nan_to_num(np.asarray(picture, dtype=np.float32))
            picture = Image.fromarray((255 * (values - values.min()) / (np.ptp(values) or 1)).astype(np.uint8))
        picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        picture.convert("RGBA").save(stream := io.BytesIO(), "png", compress_level=1)
        return stream.getvalue()
    return None
