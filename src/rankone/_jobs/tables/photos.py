"""Make the table for a folder of images, and keep it up with the folder."""

import os
import posixpath
from pathlib import Path
from typing import Any

import pandas as pd

from rankone._core.files import locked
from rankone._core.messages import InputError, Note, OptionError, naming
from rankone._core.notes import Notes
from rankone._tables.cells import as_shown, blank, name_key
from rankone._tables.image_folder import IMAGE_COLUMN, TABLE_NAME, is_image_folder, listed_images
from rankone._tables.options import ReadOptions
from rankone._tables.read import open_table
from rankone._tables.table import Table, find_columns
from rankone._tables.write import write_table

# Folders with these names hold images that have no class yet.
_NO_CLASS = ("", "unlabelled", "unlabeled", "unsorted", "todo", "to do", "inbox", "new")


class ImagesListed(Note):
    count: int
    path: Path
    template = "Listed {count:#image} in {path}, where their labels are kept."


class LabelledByFolder(Note):
    count: int
    classes: list[str]
    template = "Labelled {count:#image} by the folder that each is in: {classes:list}."


def table_for(source: Any, target: str | None, notes: Notes, *, from_folders: bool) -> Any:
    """Give the table that stands for a folder of images, with a row for each new one. Any other source stays.

    With `from_folders`, an image that has no label gets the name of the subfolder that it is in.
    """
    folder = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
    if folder is None or not is_image_folder(folder):
        if from_folders:
            raise OptionError("from_folders", "{option} is for a folder of images.")
        return source
    path = folder / TABLE_NAME
    with naming(folder):
        if target is None or name_key(target) == IMAGE_COLUMN:
            raise InputError("name the labels with {target=}, as in {target=:species}.")
        listed = listed_images(folder, ReadOptions())
    notes.add(listed.notes)
    with naming(path), locked(path):
        kept = open_table(path, ReadOptions(), [IMAGE_COLUMN]) if path.exists() else None
        frame = _with_new_images(kept, listed)
        n_new = len(frame) - len(kept.frame if kept else ())
        said: list[Note] = [ImagesListed(n_new, path)] if n_new else []
        name = find_columns(frame.columns, [target])[0] or target
        if kept is None or from_folders:
            frame[name] = frame[name].astype(object) if name in frame else None
        if from_folders:
            said += _label_by_folder(frame, name)
        if said:
            write_table(frame, path, kept or listed)
    notes.add(said)
    return path


def _with_new_images(kept: Table | None, listed: Table) -> pd.DataFrame:
    if kept is None:
        return listed.frame.copy()
    if IMAGE_COLUMN not in kept.places:
        template = "rankone keeps a folder's labels under this name, but this file has no column {name!r}. Rename it."
        raise InputError(template, name=IMAGE_COLUMN)
    known = set(map(_plain_path, kept.frame[IMAGE_COLUMN]))
    is_new = [_plain_path(name) not in known for name in listed.frame[IMAGE_COLUMN]]
    return pd.concat([kept.frame, listed.frame[is_new]], ignore_index=True)


def _plain_path(cell: object) -> str:
    return posixpath.normpath(as_shown(cell).strip().replace("\\", "/"))


def _label_by_folder(frame: pd.DataFrame, target: str) -> list[Note]:
    """Fill the target's empty cells with the names of the images' own folders."""
    folders = frame[IMAGE_COLUMN].map(lambda cell: posixpath.basename(posixpath.dirname(_plain_path(cell))))
    if (folders == "").all():
        raise OptionError("from_folders", "{option} needs a subfolder for each class, and no image is in one.")
    is_wanted = blank(frame[target]) & ~folders.map(name_key).isin(_NO_CLASS)
    frame.loc[is_wanted, target] = folders[is_wanted]
    return [LabelledByFolder(int(is_wanted.sum()), sorted(set(folders[is_wanted])))] if is_wanted.any() else []
