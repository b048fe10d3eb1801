"""Open a table, whatever holds it."""

import io
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from rankone import _progress
from rankone._messages import InputError, OptionError
from rankone._tables import headerless
from rankone._tables.delimited import read_delimited
from rankone._tables.frames import table_of_frame
from rankone._tables.json_lines import read_json_lines
from rankone._tables.options import ReadOptions
from rankone._tables.parquet import read_parquet
from rankone._tables.ris import read_ris
from rankone._tables.statistical import STATISTICAL_SUFFIXES, read_arff, read_statistical
from rankone._tables.table import (
    COMPRESSED_SUFFIXES,
    JSON_LINES_SUFFIXES,
    PARQUET_SUFFIXES,
    WORKBOOK_SUFFIXES,
    Table,
    find_columns,
)
from rankone._tables.text import END_OF_FILE, decode

_OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")
_ARCHIVES = (".zip", ".xz", ".7z", ".tar", ".tgz")
MAX_UNPACKED_BYTES = 2**31


def path_of(source: Any) -> Path | None:
    """None for a frame."""
    return Path(source).expanduser() if isinstance(source, str | os.PathLike) else None


def open_table(source: Any, options: ReadOptions, expected: Sequence[str] = ()) -> Table:
    """`source` is a path or a frame. `expected` names help to find a file's header."""
    path = path_of(source)
    with _progress.stage("Reading the file"):
        table = table_of_frame(source, options) if path is None else _read(path, options, expected)
    table = table if options.labels is None else headerless.with_labels(table, options.labels)
    for name, _, _ in (code.rpartition("=") for code in options.missing):
        if name and not find_columns(expected, [name])[0]:
            table.column(name, "missing")
    return table


def _content(path: Path) -> bytes:
    if path.suffix.lower() not in COMPRESSED_SUFFIXES:
        return path.read_bytes()
    with (
        pa.input_stream(pa.py_buffer(path.read_bytes()), COMPRESSED_SUFFIXES[path.suffix.lower()]) as stream,
        io.BytesIO() as content,
    ):
        try:
            while block := stream.read(2**24):
                if content.write(block) and content.tell() > MAX_UNPACKED_BYTES:
                    raise InputError(f"the file unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB, which is the limit.")
        except OSError:
            raise InputError("this is not a {suffix} file, or it is damaged.", suffix=path.suffix) from None
        return content.getvalue()


def _read(path: Path, options: ReadOptions, expected: Sequence[str]) -> Table:
    if path.is_dir():
        raise InputError("this is a folder. Only fit, predict and next read a folder of Parquet files; name one file.")
    suffix = path.suffix.lower()
    if suffix in _OTHER_SPREADSHEETS:
        raise InputError("{suffix} files are not read. Save the sheet as xlsx or CSV.", suffix=suffix)
    if suffix in WORKBOOK_SUFFIXES:
        from rankone._tables.workbook import read_workbook

        return read_workbook(path, options, expected)
    if options.sheet is not None:
        raise OptionError("sheet", "{option} is for xlsx workbooks, and this file is not one.")
    if suffix in PARQUET_SUFFIXES:
        return read_parquet(path, options)
    if suffix in STATISTICAL_SUFFIXES:
        return read_statistical(path, options)
    if suffix in _ARCHIVES:
        raise InputError("{suffix} files are not read. Unpack the table first.", suffix=suffix)
    text = decode(content := _content(path), options.encoding)[0].removesuffix(END_OF_FILE)
    suffix = path.with_suffix("").suffix.lower() if suffix in COMPRESSED_SUFFIXES else suffix
    if suffix == ".arff":
        return read_arff(path, text, options)
    # Some databases export RIS as .txt.
    if suffix == ".ris" or re.match(r"\s*TY  - ", text):
        return read_ris(path, text, options)
    if suffix in (*JSON_LINES_SUFFIXES, ".json"):
        return read_json_lines(path, text, options)
    if options.sep is None and headerless.is_libsvm(text):
        return headerless.read_libsvm(path, text, options, expected)
    is_plain_data = suffix == ".dat" or options.labels is not None
    if options.sep is None and (headerless.is_spaced(text) if is_plain_data else headerless.is_spaced_numbers(text)):
        return headerless.read_spaced(path, text, options, needs_no_header=not is_plain_data)
    return read_delimited(
        path, text, options, expected, content if text.isascii() and len(text) == len(content) else None
    )
