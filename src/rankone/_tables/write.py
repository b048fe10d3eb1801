"""Write a new table that a spreadsheet can open."""

import math
from pathlib import Path

import pandas as pd

from rankone._files import replacing
from rankone._tables.cells import read_number
from rankone._tables.table import ReadOptions


def as_text_cell(value: object) -> object:
    """Guard text that a spreadsheet would run as a formula. Reading the table drops the guard."""
    if not isinstance(value, str) or len(value) < 2 or not value.lstrip().startswith(("=", "+", "-", "@")):
        return value
    point, comma, _ = read_number(value)
    return f"'{value}" if math.isnan(point) and math.isnan(comma) and value.strip("-+") else value


def csv_text(frame: pd.DataFrame, *, sep: str = ",", decimal: str = ".") -> str:
    guarded = frame.rename(columns=as_text_cell)
    for name, column in guarded.select_dtypes(exclude="number").items():
        if column.astype(str).str.match(r"\s*[=+\-@]").any():
            guarded[name] = column.map(as_text_cell)
    return guarded.to_csv(index=False, sep=sep, decimal=decimal, lineterminator="\n")


def write_table(frame: pd.DataFrame, path: Path, like: ReadOptions) -> None:
    """Keep the separator and decimal mark of the table that was read, which the user's tools expect."""
    sep = {".tsv": "\t", ".csv": ";" if like.sep == ";" else ","}.get(path.suffix.lower(), like.sep or ",")
    text = csv_text(frame, sep=sep, decimal="," if like.decimal == "," and sep != "," else ".")
    with replacing(path) as stream:
        # Without a byte-order mark Excel garbles any accent.
        stream.write(text.encode("utf-8" if text.isascii() else "utf-8-sig"))
