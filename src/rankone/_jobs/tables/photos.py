"""Make the table for a folder of images, and keep it up with the folder."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rankone._core.files import locked
from rankone._core.messages import InputError, Note, OptionError, naming
from rankone._core.notes import Notes
from rankone._labelling.identity import follow_renames
from rankone._labelling.journal import Journal
from rankone._labelling.paths import has_journal, journal_path
from rankone._tables.cells import as_shown, blank, name_key
from rankone._tables.image_folder import IMAGE_COLUMN, TABLE_NAME, is_image_folder, listed_images, plain_path
from rankone._tables.image_prints import Print, after_moves, displaced, moves, read_prints, take_prints, write_prints
from rankone._tables.options import ReadOptions
from rankone._tables.read import open_table
from rankone._tables.table import Table, find_columns
from rankone._tables.write import write_table

# Folders with these names hold images that have no class yet.
_NO_CLASS = ("unlabelled", "unlabeled", "unsorted", "todo", "to do", "inbox", "new")


class ImagesListed(Note):
    count: int
    path: Path
    template = "Listed {count:#image} in {path}, where their labels are kept."


class ImagesMoved(Note):
    count: int
    template = "Found {count:#image} under another name. Each keeps its row and its label."


class ImagesDisplaced(Note):
    names: list[str]
    template = "Where an image is gone and another has its name, its row is kept apart, as {names:list}."


class ImagesAltered(Note):
    names: list[str]
    template = (
        "The picture has changed in {names:list}. Any label stays, as suits a retouched one. "
        "If it is of something else, label it again."
    )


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
        notes.add(_bring_up_to_date(path, listed, target, from_folders=from_folders))
    return path


def follow_moves(path: Path, notes: Notes) -> None:
    """Rename the rows of a folder's table whose images have been moved, if it can be written. It gains no row."""
    if not is_image_folder(path.parent):
        return
    listed = listed_images(path.parent, ReadOptions())
    # Most calls find nothing, and then need no lock.
    if not _Changes.since(read_prints(path.parent), path.parent, listed).moved:
        return
    with suppress(PermissionError), naming(path), locked(path):
        kept = open_table(path, ReadOptions(), [IMAGE_COLUMN])
        changes = _Changes.since(read_prints(path.parent), path.parent, listed)
        if changes.moved and IMAGE_COLUMN in kept.places:
            said: list[Note] = []
            write_table(_with_moves(kept, changes, said).frame, path, kept)
            write_prints(path.parent, changes.known)
            notes.add(said)


class _Changes(NamedTuple):
    """A folder's images as they are `now`, and what is `known` of them from before, under today's names.

    `moved` pairs an image's old name with the cell that names it now. `gone` does the same for one that has lost its
    name to another, and is no longer there.
    """

    now: dict[str, Print]
    known: dict[str, Print]
    moved: dict[str, str]
    gone: dict[str, str]

    @classmethod
    def since(cls, earlier: dict[str, Print], folder: Path, listed: Table) -> "_Changes":
        cells = {plain_path(cell): cell for cell in listed.frame[IMAGE_COLUMN]}
        now = take_prints(folder, cells, earlier)
        moved = moves(earlier, now)
        gone = displaced(earlier, moved)
        return cls(now, after_moves(earlier, moved | gone), {old: cells[new] for old, new in moved.items()}, gone)

    @property
    def altered(self) -> list[str]:
        """The names under which there is a picture that has not been seen before."""
        return [name for name, found in self.now.items() if self.known.get(name, found).digest != found.digest]


def with_unlisted_images(table: Table) -> Table:
    """Add a row to a folder's table for each image that it lacks, and change no file."""
    assert table.path is not None
    frame = _with_new_images(table, listed_images(table.path.parent, ReadOptions()))
    return replace(table, frame=frame.set_axis(np.arange(len(frame)) + table.frame.index[0]))


def _bring_up_to_date(path: Path, listed: Table, target: str, *, from_folders: bool) -> list[Note]:
    kept = open_table(path, ReadOptions(), [IMAGE_COLUMN]) if path.exists() else None
    earlier = read_prints(path.parent) if kept else {}
    changes = _Changes.since(earlier, path.parent, listed)
    known = changes.known
    said: list[Note] = []
    if kept and changes.moved and IMAGE_COLUMN in kept.places:
        kept = _with_moves(kept, changes, said)
    frame = _with_new_images(kept, listed)
    n_new = len(frame) - len(kept.frame if kept else ())
    said += [ImagesListed(n_new, path)] if n_new else []
    name = find_columns(frame.columns, [target])[0] or target
    if kept is None or from_folders:
        frame[name] = frame[name].astype(object) if name in frame else None
    filed = {file: found.folder for file, found in known.items()}
    if from_folders:
        said += _label_by_folder(frame, name, filed)
    if said:
        write_table(frame, path, kept or listed)
    prints = known | {
        file: found._replace(folder=filed.get(file, ""), former=known.get(file, found).former)
        for file, found in changes.now.items()
    }
    if prints != earlier:
        write_prints(path.parent, prints)
    return [*said, ImagesAltered(changes.altered)] if changes.altered else said


def _with_moves(kept: Table, changes: _Changes, said: list[Note]) -> Table:
    """Give the rows of moved images their new names, in the table and for its journal. No row takes another's."""
    cells = kept.frame[IMAGE_COLUMN]
    renamed = _still_to_rename(changes.moved | changes.gone, set(map(plain_path, cells)))
    gone = [spare for old, spare in changes.gone.items() if old in renamed]
    said += [ImagesMoved(len(renamed) - len(gone))] if len(renamed) > len(gone) else []
    said += [ImagesDisplaced(gone)] if gone else []
    after = replace(
        kept, frame=kept.frame.assign(**{IMAGE_COLUMN: cells.map(lambda cell: renamed.get(plain_path(cell), cell))})
    )
    assert kept.path is not None
    if has_journal(kept.path):
        follow_renames(Journal(journal_path(kept.path), on_disk=True), kept, after, IMAGE_COLUMN)
    return after


def _still_to_rename(moved: dict[str, str], names: set[str]) -> dict[str, str]:
    """Leave out each chain of moves that someone has already made among the table's `names`."""
    after = {old: plain_path(new) for old, new in moved.items()}
    before = {new: old for old, new in after.items()}
    done = [old for old, new in after.items() if new in names and (old not in names or new not in after)]
    left = dict(moved)
    while done:
        old = done.pop()
        if left.pop(old, None):
            done += [after[old], before.get(old, old)]
    return {old: new for old, new in left.items() if old in names}


def _with_new_images(kept: Table | None, listed: Table) -> pd.DataFrame:
    if kept is None:
        return listed.frame.copy()
    if IMAGE_COLUMN not in kept.places:
        template = "rankone keeps a folder's labels under this name, but this file has no column {name!r}. Rename it."
        raise InputError(template, name=IMAGE_COLUMN)
    known = set(map(plain_path, kept.frame[IMAGE_COLUMN]))
    is_new = [plain_path(name) not in known for name in listed.frame[IMAGE_COLUMN]]
    return pd.concat([kept.frame, listed.frame[is_new]], ignore_index=True)


def _label_by_folder(frame: pd.DataFrame, target: str, filed: dict[str, str]) -> list[Note]:
    """Give images the names of their own folders. `filed` has the folder that each has had its label from, and follows.

    A label that someone has cleared or changed stays as it is.
    """
    names = frame[IMAGE_COLUMN].map(plain_path)
    if not names.str.contains("/").any():
        raise OptionError("from_folders", "{option} needs a subfolder for each class, and no image is in one.")
    folders = names.map(_class_folder)
    before = names.map(lambda name: filed.get(name, ""))
    is_untouched = np.where(before == "", blank(frame[target]), frame[target].map(as_shown) == before)
    is_wanted = is_untouched & (folders != "") & (folders != before)
    frame.loc[is_wanted, target] = folders[is_wanted]
    filed.update(zip(names[is_wanted], folders[is_wanted], strict=True))
    return [LabelledByFolder(int(is_wanted.sum()), sorted(set(folders[is_wanted])))] if is_wanted.any() else []


def _class_folder(name: str) -> str:
    """Name the folder that an image is in, unless that or one above it is for images with no class."""
    folders = name.split("/")[:-1]
    return "" if not folders or any(name_key(folder) in _NO_CLASS for folder in folders) else folders[-1]
