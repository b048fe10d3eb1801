"""Open a table, whatever holds it."""

import difflib
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rankone._core import progress
from rankone._core.messages import InputError, OptionError, list_of
from rankone._core.notes import Notes
from rankone._tables.decisions import DECISION_COLUMN, EXCLUDE, INCLUDE
from rankone._tables.formats import FORMATS, headerless
from rankone._tables.formats.base import Source
from rankone._tables.frames import table_of_frame
from rankone._tables.image_folder import TABLE_NAME, is_image_folder, listed_images
from rankone._tables.notes import DecisionsNotRead, NewTarget
from rankone._tables.options import ReadOptions
from rankone._tables.references import earlier_decisions
from rankone._tables.table import (
    WORKBOOK_SUFFIXES,
    Table,
    find_columns,
)


def path_of(source: Any) -> Path | None:
    """Give the path that a source names. A frame has none, and a folder of images stands for its table."""
    if not isinstance(source, str | os.PathLike):
        return None
    path = Path(source).expanduser()
    return path / TABLE_NAME if os.path.isfile(path / TABLE_NAME) else path  # noqa: PTH113


def open_table(source: Any, options: ReadOptions, expected: Sequence[str] = ()) -> Table:
    """Read a path or a frame. The `expected` names help to find a file's header."""
    path = path_of(source)
    with progress.stage("Reading the file"):
        table = table_of_frame(source, options) if path is None else _read(path, options, expected)
    if table.path is not None:
        table = replace(table, options=replace(table.options, folder=table.path.absolute().parent))
    table = table if options.labels is None else headerless.with_labels(table, options.labels)
    for name, _, _ in (code.rpartition("=") for code in options.missing):
        if name and not find_columns(expected, [name])[0]:
            table.column(name, "missing")
    return table


def open_with_target(source: Any, options: ReadOptions, target: str | None) -> tuple[Table, str]:
    """Open a table, and name its target. Labels that start a file's lines need no name."""
    options = replace(options, label_name=str(target)) if target is not None else options
    table = open_table(source, options, [options.label_name] if target is not None and not options.labels else [])
    return table, options.label_name if table.label_lines else named_target(table, target)


def named_target(table: Table, target: str | None) -> str:
    if target is None:
        is_file = table.path is not None and table.path.is_file()
        otherwise = ", or a file of labels with {labels=}" if is_file else ""
        template = "name the column to predict with {target=}" + otherwise + ". The columns are {columns}."
        raise InputError(template, columns=list_of(list(table.places), 20))
    return str(target)


def target_column(table: Table, name: str, notes: Notes) -> str:
    """Spell a target as the table does. It may be a new column, unless it looks like a slip for an old one."""
    if (found := find_columns(table.places, [name])[0]) is not None:
        return str(found)
    if close := difflib.get_close_matches(name, list(table.places)[:2000], n=1, cutoff=0.75):
        template = "there is no column {name!r} for {option}. Did you mean {close!r}? If not, add it, empty."
        raise OptionError("target", template, name=name, close=close[0])
    notes.add([NewTarget(name)])
    if name == DECISION_COLUMN and (count := int(earlier_decisions(table).isin([INCLUDE, EXCLUDE]).sum())):
        notes.add([DecisionsNotRead(count)])
    return name


def _read(path: Path, options: ReadOptions, expected: Sequence[str]) -> Table:
    if is_image_folder(path):
        return listed_images(path, options)
    if path.is_dir():
        raise InputError("this is a folder. Only fit, predict and next read a folder of Parquet files; name one file.")
    suffix = path.suffix.lower()
    if options.sheet is not None and suffix not in WORKBOOK_SUFFIXES:
        raise OptionError("sheet", "{option} is for xlsx workbooks, and this file is not one.")
    source = Source(path, options, expected)
    name = next(name for name in reversed(list(FORMATS)) if FORMATS[name].claims(source))
    return replace(FORMATS[name].read(source), form=name)
