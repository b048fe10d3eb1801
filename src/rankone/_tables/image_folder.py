"""A folder of images as a table, with a row for each."""

import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from rankone._core.messages import InputError, Note
from rankone._core.pictures import names_a_picture
from rankone._tables.cells import as_shown
from rankone._tables.layout import typed_table
from rankone._tables.options import ReadOptions
from rankone._tables.table import PARQUET_SUFFIXES, Table

# The table that is kept in the folder, and its column of names.
TABLE_NAME = "images.csv"
IMAGE_COLUMN = "image"
_UNREAD_SUFFIXES = (".heic", ".heif", ".cr2", ".cr3", ".nef", ".arw", ".dng", ".orf", ".raf", ".rw2", ".dcm", ".psd")
# Systems and programs keep their thumbnails and copies under such names.
_HIDDEN = (".", "__MACOSX", "@eaDir", "$RECYCLE")


class ImagesNotRead(Note):
    files: list[str]
    template = "These are in a format that rankone does not read, so save them as JPEG or PNG: {files:list}."


def _files_under(folder: Path) -> Iterator[str]:
    """Name each file from the folder, with forward slashes."""
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(_HIDDEN)]
        yield from (Path(parent, name).relative_to(folder).as_posix() for name in files if not name.startswith(_HIDDEN))


def is_image_folder(path: Path) -> bool:
    """Say whether a path is a folder that has images, and no Parquet file."""
    has_images = False
    for name in _files_under(path):
        if name.lower().endswith((*PARQUET_SUFFIXES, ".parq")):
            return False
        has_images = has_images or names_a_picture(name) or name.lower().endswith(_UNREAD_SUFFIXES)
    return has_images


def listed_images(folder: Path, options: ReadOptions) -> Table:
    """List a folder's images, with 2.jpg before 10.jpg. The table has the path at which it would be kept."""
    files = sorted(_files_under(folder), key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))
    names = [cell_for(name) for name in files if names_a_picture(name)]
    unread = [name for name in files if name.lower().endswith(_UNREAD_SUFFIXES)]
    if not names:
        raise InputError("{note}", note=ImagesNotRead(unread))
    table = typed_table(folder / TABLE_NAME, [IMAGE_COLUMN], pd.DataFrame({0: names}), options)
    table.notes.extend([ImagesNotRead(unread)] if unread else [])
    return table


def cell_for(name: str) -> str:
    """Spell an image's name for a table. A spreadsheet would take one that starts with a sign for a formula."""
    return re.sub(r"^(?=[=+@\s'-])", "./", name)


def plain_path(cell: object) -> str:
    """Spell a cell that names an image as the folder's record does."""
    return posixpath.normpath(as_shown(cell).strip().replace("\\", "/"))
