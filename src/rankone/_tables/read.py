"""Open a table, whatever holds it."""

import difflib
import io
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from rankone import _progress
from rankone._messages import InputError, OptionError, list_of
from rankone._notes import Notes
from rankone._tables import headerless
from rankone._tables.delimited import read_delimited
from rankone._tables.frames import table_of_frame
from rankone._tables.json_lines import read_json_lines
from rankone._tables.notes import NewTarget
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
# Text that would pass for a table of one or two columns, and that labelling it as CSV would ruin.
_NOT_TABLES = {
    "a PubMed (MEDLINE) export": re.compile(r"\s*PMID- "),
    "BibTeX": re.compile(
        r"(?i)(?:%.*\n|[^,@\n]*\n)*+\s*@(article|book|in[a-z]+|conference|misc|[a-z]*thesis|string)\{"
    ),
    "a Web of Science tagged export": re.compile(r"\s*FN [^\n]*\nVR "),
    "an EndNote tagged export": re.compile(r"\s*%0 \w"),
    "XML or a web page": re.compile(r"(?i)\s*<(\?xml|!doctype|html|xml)\b"),
}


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
    return name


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
    # Some databases export RIS as .txt, and number the records.
    if suffix == ".ris" or re.match(r"\s*(<?\d+\.\s*>?\s+)?TY  - ", text):
        return read_ris(path, text, options)
    if suffix in (*JSON_LINES_SUFFIXES, ".json"):
        return read_json_lines(path, text, options)
    for kind, start in _NOT_TABLES.items():
        if start.match(text, 0, 2000) and not options.sep:
            raise InputError("this is {kind}, which rankone does not read. Export it as RIS or CSV.", kind=kind)
    if options.sep is None and headerless.is_libsvm(text):
        return headerless.read_libsvm(path, text, options, expected)
    is_plain_data = suffix == ".dat" or options.labels is not None
    if options.sep is None and (headerless.is_spaced(text) if is_plain_data else headerless.is_spaced_numbers(text)):
        return headerless.read_spaced(path, text, options, needs_no_header=not is_plain_data)
    return read_delimited(
        path, text, options, expected, content if text.isascii() and len(text) == len(content) else None
    )
