"""The pictures that a table's cells name."""

import io
import os
from contextlib import suppress
from pathlib import Path

from PIL import Image

from rankone._core.pictures import MOST_PIXELS, SUFFIXES, UnusablePictureError, names_a_picture, open_picture

# A drawing is shown, though no model can read it.
SHOWN_SUFFIXES = (*SUFFIXES, ".svg")
LONGEST_SIDE = 4000
TILE_SIDE = 480
# Any browser shows these as the model sees them.
_PLAIN_FORMATS = ("JPEG", "PNG", "WEBP", "BMP")
MOST_LOSSLESS_PIXELS = 1_000_000


def is_shown(cell: str) -> bool:
    return names_a_picture(cell, SHOWN_SUFFIXES)


def picture_path(table: Path | None, cell: str) -> Path | None:
    """Find the picture that a cell names, if it is inside the table's folder, even once links are followed."""
    if table is None or not is_shown(cell):
        return None
    given_folder = Path(os.path.normpath(table.absolute().parent))
    folder = given_folder.resolve()
    # The name is judged first, since on Windows even a look at \\server\share would reach the network.
    named = Path(os.path.normpath(folder / cell.strip().replace("\\", "/")))
    if not named.is_relative_to(folder) and not named.is_relative_to(given_folder):
        return None
    with suppress(OSError, ValueError, RuntimeError):
        path = named.resolve()
        if path.is_relative_to(folder) and is_shown(path.name) and path.is_file():
            return path
    return None


def can_be_sent_as_it_is(path: Path, longest_side: int) -> bool:
    if path.suffix.lower() in (".svg", ".gif"):
        return True
    with suppress(Exception), Image.open(path, formats=_PLAIN_FORMATS) as opened:
        is_plain = opened.mode in ("RGB", "L") and not opened.has_transparency_data
        return is_plain and max(opened.size) <= 2 * longest_side and opened.width * opened.height <= MOST_PIXELS
    return False


def converted(path: Path, longest_side: int) -> tuple[bytes, str] | None:
    """Give a picture as the model sees it, with its media type; or None if it is damaged or enormous."""
    try:
        picture = open_picture(path, longest_side)
    except UnusablePictureError:
        return None
    picture.thumbnail((longest_side, longest_side))
    kind = "png" if picture.width * picture.height <= MOST_LOSSLESS_PIXELS else "jpeg"
    picture.save(stream := io.BytesIO(), kind, compress_level=1, quality=92)
    return stream.getvalue(), f"image/{kind}"
