"""Make the table for a folder of images, and keep it up with the folder."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from rankone._core.files import locked
from rankone._core.messages import InputError, Note, OptionError, naming
from rankone._core.notes import Notes
from rankone._jobs.tables.photo_names import ids_in, with_current_names
from rankone._labelling.identity import follow_renames
from rankone._labelling.journal import Journal
from rankone._labelling.paths import has_journal, journal_path
from rankone._tables.cells import as_shown, blank, name_key
from rankone._tables.image_folder import IMAGE_COLUMN, TABLE_NAME, cell_for, is_image_folder, listed_images, plain_path
from rankone._tables.image_prints import Images, Print, bearers_of, images_in, read_prints, with_rows, write_prints
from rankone._tables.marks import IMAGE_ID
from rankone._tables.options import ReadOptions
from rankone._tables.read import open_table
from rankone._tables.table import Table, find_columns
from rankone._tables.write import write_table

# Folders with these names hold images that have no class yet.
_NO_CLASS = ("unlabelled", "unlabeled", "unsorted", "todo", "to do", "inbox", "new")


class ImagesListed(Note):
    count: int
    path: Path
    template = "Listed {count:#image} in {path}, where the labels are kept."


class ImagesMoved(Note):
    count: int
    template = "Found {count:#image} under another name. Each keeps its row and its label."


class ImagesDisplaced(Note):
    names: list[str]
    template = "Where an image is gone and another has its name, its row is kept apart, as {names:list}."


class TypedSinceMove(Note):
    template = (
        "The table was saved after some images had taken others' names. Every label stays with the image that its row "
        "was listed for, so check any that you typed by the new names."
    )


class IdsLost(Note):
    names: list[str]
    template = (
        f"Some rows have lost their {IMAGE_ID}, so they go by their names. Other images once had the names "
        "{names:list}. If this is an older copy of the table, check those rows' labels."
    )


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
    with naming(path):
        followed = _Followed.of(path, listed)
    # Most calls find nothing, and then need no lock.
    if followed.has_moves:
        with suppress(PermissionError), naming(path), locked(path):
            followed = _Followed.of(path, listed)
            followed.store(followed.frame, followed.images.prints)
            notes.add(followed.notes_on_moves)
    notes.add(followed.notes_on_pictures)


@dataclass(frozen=True)
class _Followed:
    """A folder's table as it is `kept`, and its `frame` with the names that the images have now.

    `renamed` pairs the old names with the new. `earlier` is the stored record, and `images` is the current one.
    The `unsure` names have served several images, and their rows had no id.
    """

    path: Path
    kept: Table
    frame: pd.DataFrame
    renamed: dict[str, str]
    earlier: dict[str, Print]
    images: Images
    unsure: list[str]
    was_saved_since: bool

    @classmethod
    def of(cls, path: Path, listed: Table) -> Self:
        is_new = not path.exists()
        kept = replace(listed, frame=listed.frame[:0]) if is_new else open_table(path, ReadOptions(), [IMAGE_COLUMN])
        if IMAGE_COLUMN not in kept.places:
            template = (
                "rankone keeps a folder's labels under this name, but this file has no column {name!r}. Rename it."
            )
            raise InputError(template, name=IMAGE_COLUMN)
        earlier = {} if is_new else read_prints(path.parent)
        rows = list(zip(map(plain_path, kept.frame[IMAGE_COLUMN]), ids_in(kept.frame), strict=True))
        files = map(plain_path, listed.frame[IMAGE_COLUMN])
        images = images_in(path.parent, files, with_rows(earlier, path.parent, rows))
        ids = [own_id or (earlier[name].id if name in earlier else "") for name, own_id in rows]
        bearers = bearers_of(earlier)
        unsure = [name for name, own_id in rows if not own_id and len(bearers.get(name, ())) > 1]
        frame, renamed = with_current_names(kept.frame, ids, images.prints)
        # Renaming a file sets this time.
        reused = ((path.parent / name).stat().st_ctime_ns for name in renamed if name in images.present)
        was_saved_since = any(moved_at < path.stat().st_mtime_ns for moved_at in reused)
        return cls(path, kept, frame, renamed, earlier, images, unsure, was_saved_since)

    @property
    def has_moves(self) -> bool:
        """Whether an image has another name than it has in the table or in the stored record."""
        names = {found.id: name for name, found in self.earlier.items()}
        return bool(self.renamed) or any(
            names.get(found.id, name) != name for name, found in self.images.prints.items()
        )

    @property
    def notes_on_moves(self) -> list[Note]:
        gone = [name for name in self.renamed.values() if name not in self.images.present]
        notes: list[Note] = [ImagesMoved(n_moved)] if (n_moved := len(self.renamed) - len(gone)) else []
        notes += [ImagesDisplaced(gone)] if gone else []
        return [*notes, TypedSinceMove()] if self.was_saved_since else notes

    @property
    def notes_on_pictures(self) -> list[Note]:
        notes: list[Note] = [ImagesAltered(self.images.altered)] if self.images.altered else []
        return [*notes, IdsLost(self.unsure)] if self.unsure else notes

    def store(self, frame: pd.DataFrame, prints: dict[str, Print]) -> None:
        """Write the record, the journal's names and then the table. If that is cut short, the next call finishes it."""
        if prints != self.earlier:
            write_prints(self.path.parent, prints)
        if self.has_moves and has_journal(self.path):
            names = pd.DataFrame(
                {IMAGE_COLUMN: list(map(cell_for, prints)), IMAGE_ID: [image.id for image in prints.values()]}
            )
            journal = Journal(journal_path(self.path), on_disk=True)
            follow_renames(journal, replace(self.kept, frame=names), IMAGE_ID, IMAGE_COLUMN)
        if not frame.map(as_shown).equals(self.kept.frame.map(as_shown)):
            write_table(frame, self.path, self.kept)


def with_unlisted_images(table: Table) -> Table:
    """Add a row to a folder's table for each image that it lacks, and change no file."""
    assert table.path is not None
    frame = _with_new_images(table.frame, listed_images(table.path.parent, ReadOptions()))
    return replace(table, frame=frame.set_axis(np.arange(len(frame)) + table.frame.index[0]))


def _bring_up_to_date(path: Path, listed: Table, target: str, *, from_folders: bool) -> list[Note]:
    followed = _Followed.of(path, listed)
    prints = followed.images.prints
    frame = _with_new_images(followed.frame, listed)
    n_new = len(frame) - len(followed.frame)
    said = [*followed.notes_on_moves, *followed.notes_on_pictures]
    if n_new:
        frame = with_current_names(frame, ids_in(frame), prints)[0]
        said.append(ImagesListed(n_new, path))
    name = find_columns(frame.columns, [target])[0] or target
    if name not in frame and (from_folders or not path.exists()):
        frame.insert(list(frame).index(IMAGE_ID), name, None)
    if from_folders:
        frame[name] = frame[name].astype(object)
        filed = {file: found.folder for file, found in prints.items()}
        said += _label_by_folder(frame, name, filed)
        prints = {file: found._replace(folder=filed[file]) for file, found in prints.items()}
    followed.store(frame, prints)
    return said


def _with_new_images(frame: pd.DataFrame, listed: Table) -> pd.DataFrame:
    known = set(map(plain_path, frame[IMAGE_COLUMN]))
    new = listed.frame[[plain_path(name) not in known for name in listed.frame[IMAGE_COLUMN]]]
    return pd.concat([frame, new], ignore_index=True) if len(new) else frame.copy()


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
