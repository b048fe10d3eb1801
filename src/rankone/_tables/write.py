"""Write a new table that a spreadsheet can open."""

from pathlib import Path

import pandas as pd

from rankone._core.files import replacing
from rankone._core.messages import InputError
from rankone._tables.cells.numbers import exact_number
from rankone._tables.formats import FORMATS
from rankone._tables.table import COMPRESSED_SUFFIXES, Table


def check_writable(path: Path) -> None:
    """Refuse the name of a format that is not written, since text under that name would not open."""
    suffix = path.suffix.lower()
    is_known = suffix in COMPRESSED_SUFFIXES or any(suffix in kind.suffixes for kind in FORMATS.values())
    if is_known and not any(suffix in kind.written_suffixes for kind in FORMATS.values()):
        raise InputError(
            "{suffix} files are not written. End the name in .csv, .xlsx, .parquet, .jsonl or .ris.",
            suffix=path.suffix,
            source=path,
        )


def write_table(frame: pd.DataFrame, path: Path, like: Table) -> None:
    content = table_bytes(frame, path.suffix, like)
    with replacing(path) as stream:
        stream.write(content)


def table_bytes(frame: pd.DataFrame, suffix: str, like: Table) -> bytes:
    """Make a file with this suffix. The frame has rows of the table `like` as they were typed, and more columns."""
    suffix = suffix.lower()
    writers = [kind for kind in FORMATS.values() if suffix in kind.written_suffixes]
    return (writers[-1] if writers else FORMATS["delimited"]).to_bytes(frame, suffix, like)


def with_types(frame: pd.DataFrame, like: Table) -> pd.DataFrame:
    """Turn the columns that were read as text, and hold only plain numbers, into numbers again."""
    if like.form in FORMATS and FORMATS[like.form].holds_types:
        return frame
    frame = frame.copy()
    for name, column in frame.items():
        if pd.api.types.infer_dtype(column) == "string":
            numbers = {text: exact_number(text, like.options.decimal) for text in column.dropna().unique()}
            # Rare, but 3.1 and 3.10 may be two codes.
            if None not in numbers.values() and len(set(numbers.values())) == len(numbers):
                frame[name] = column.map(numbers)
    return frame
