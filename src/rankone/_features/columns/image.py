"""A column that names image files. They are embedded in `_features.images`."""

import os
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from rankone._core.extras import install_command, is_installed
from rankone._core.messages import Note
from rankone._core.pictures import names_a_picture
from rankone._core.types import Array
from rankone._features.blocks import Encoding
from rankone._features.columns.base import Column
from rankone._tables.cells import MISSING
from rankone._tables.options import ReadOptions

PACKAGES = ("torch", "transformers", "huggingface_hub", "platformdirs")
# So many of a column's files are looked for, to learn whether they are there at all.
LOOKED_FOR = 200


class FolderOfTraining(Note):
    column: str
    folder: str
    template = "The images that {column!r} names are not under the current folder, so they are taken from {folder}."


class Files(NamedTuple):
    n_rows: int
    n_filled: int
    are_there: bool


@dataclass(frozen=True)
class Image(Column):
    """Names are taken from the `folder`: the table's own, or for a frame the current one."""

    kind = "image"
    is_ordered = False
    filling = "image", "read as blank"

    folder: str = ""

    @classmethod
    def recognises(cls, cells: pd.Series) -> bool:
        if cells.dtype.kind != "O":
            return False
        names = [str(cell) for cell in cells.dropna().iloc[:LOOKED_FOR] if str(cell).strip().casefold() not in MISSING]
        return sum(map(names_a_picture, names)) > 0.8 * len(names)

    def settled(self, cells: pd.Series, options: ReadOptions) -> Self:
        here = replace(self, folder=str((options.folder or Path()).absolute()))
        is_elsewhere = self.folder and options.folder is None and not _are_there(here.parse(cells))
        return self if is_elsewhere else here

    def doubts(self, cells: pd.Series, options: ReadOptions) -> list[Note]:
        is_assumed = options.folder is None and self.folder != str(Path().absolute())
        return [FolderOfTraining(self.name, self.folder)] if is_assumed and _are_there(self.parse(cells)) else []

    def parse(self, cells: pd.Series) -> pd.Series:
        return pd.Series([self._path(cell) for cell in cells.tolist()], cells.index, object, cells.name)

    def _path(self, cell: object) -> str | None:
        name = "" if pd.isna(cell) else str(cell).strip()
        # On Windows, even a look at \\server\share would reach the network.
        is_remote = PureWindowsPath(name).drive.startswith("\\") and not self.folder.startswith("\\")
        if not name or name.casefold() in MISSING or is_remote:
            return None
        return os.path.normpath(Path(self.folder, name.replace("\\", "/")))

    def numbers(self, parsed: pd.Series) -> Array:
        codes = pd.factorize(parsed)[0]
        return np.where(codes < 0, np.nan, codes)

    def summarise(self, parsed: pd.Series) -> Files:
        return Files(len(parsed), int(parsed.count()), _are_there(parsed))

    def flaw(self, summary: Files) -> str | None:
        if not summary.are_there:
            return f"names of images that are not in {self.folder}" if summary.n_filled else "empty"
        if not is_installed(*PACKAGES):
            return f"images, which need more packages (run: {install_command('images')})"
        return None

    def fitted(self, summary: Files) -> Self:
        return self

    @classmethod
    def encoding(cls) -> type[Encoding]:
        from rankone._features.images.encoding import ImageEncoding

        return ImageEncoding


def _are_there(paths: pd.Series) -> bool:
    named = paths.dropna()
    return any(map(os.path.isfile, named.iloc[:: len(named) // LOOKED_FOR + 1]))
