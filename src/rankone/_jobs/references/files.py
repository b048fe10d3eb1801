"""A review's two files: its table, with a row for each paper, and the list of every record that went into it."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from rankone._core.files import locked, replacing
from rankone._core.messages import InputError, naming
from rankone._labelling.table_file import Reading, TableFile
from rankone._tables.cells import as_shown
from rankone._tables.decisions import DECISION_COLUMN
from rankone._tables.formats.delimited import csv_text
from rankone._tables.marks import DUPLICATE_OF, RECORD_ID
from rankone._tables.options import ReadOptions
from rankone._tables.read import open_table
from rankone._tables.references import FIELDS
from rankone._tables.write import write_table

TABLE_COLUMNS = (RECORD_ID, *FIELDS, "source", DUPLICATE_OF)
# An entry's number, its export, its paper's row, why it was removed if it was, and a hash by which it is known again.
ENTRY_COLUMNS = ("entry", "source", RECORD_ID, "removed_as", *FIELDS, DECISION_COLUMN, "fingerprint")
# Rows can be added to these with no harm to anything else in the file.
_GROWING_SUFFIXES = (".csv", ".tsv", ".parquet", ".pq", ".jsonl", ".ndjson")

WRITTEN_AT_ONCE = 2000

Row = dict[str, Any]


def entries_path(table: Path) -> Path:
    return table.with_name(f"{table.name}.sources.csv")


def read_entries(table: Path) -> list[Row]:
    """Read the records that went into a review. A table that `merge` did not make has none."""
    path = entries_path(table)
    if not path.exists():
        return []
    with naming(path):
        entries = pd.read_csv(io.BytesIO(path.read_bytes()), dtype=str, keep_default_na=False, encoding="utf-8-sig")
        if absent := [name for name in ENTRY_COLUMNS if name not in entries]:
            raise InputError(
                "rankone keeps this list, and it has lost {names:columns}. Put it back as it was.", names=absent
            )
    listed: list[Any] = entries.to_dict("records")
    return listed


@dataclass
class Review:
    """The `rows` of a review's table, and its `entries`. One that is not on disk yet has no `reading`."""

    rows: list[Row]
    entries: list[Row]
    reading: Reading | None = None

    def by_id(self) -> dict[str, Row]:
        return {as_shown(row[RECORD_ID]): row for row in self.rows}

    def new_ids(self) -> Iterator[str]:
        """Yield ids that no row has ever had."""
        used = [as_shown(record[RECORD_ID]).removeprefix("R") for record in (*self.rows, *self.entries)]
        last = max((int(number) for number in used if number.isascii() and number.isdecimal()), default=0)
        return (f"R{number}" for number in count(last + 1))

    def frame(self) -> pd.DataFrame:
        names = dict.fromkeys(self.reading.table.places if self.reading else TABLE_COLUMNS)
        for row in self.rows:
            names.update(dict.fromkeys(row))
        frame = pd.DataFrame(self.rows, columns=list(names), dtype=object)
        return frame.where(frame.notna() & (frame != ""), None)

    def save(self, path: Path) -> None:
        """Write both files. The list goes first, so that whatever a crash leaves, merging again mends it."""
        if self.reading and path.suffix.lower() not in _GROWING_SUFFIXES:
            template = (
                "rows cannot safely be added to a {suffix} file. Give it as one more export, with a CSV as {out=}."
            )
            raise InputError(template, suffix=path.suffix, source=path)
        if self.reading and not self.reading.is_current():
            raise InputError("another program has just changed it. Try again.", source=path)
        with replacing(entries_path(path)) as stream:
            for start in range(0, len(self.entries), WRITTEN_AT_ONCE):
                text = csv_text(
                    pd.DataFrame(self.entries[start : start + WRITTEN_AT_ONCE], columns=list(ENTRY_COLUMNS))
                )
                # Only the first part has the byte-order mark and the header.
                stream.write((text.partition("\n")[2] if start else f"\ufeff{text}").encode(errors="replace"))
        frame = self.frame()
        write_table(frame, path, self.reading.table if self.reading else open_table(frame, ReadOptions()))


@contextmanager
def editing(path: Path, options: ReadOptions) -> Iterator[Review]:
    """Read a review that `merge` has made, and keep other rankone processes from writing to it meanwhile."""
    file = TableFile(path, options, RECORD_ID)
    with naming(path), locked(path):
        if owner := file.owner_file():
            raise InputError("a spreadsheet has it open. Close that; or if none has, remove {name}.", name=owner.name)
        reading = file.read()
        if RECORD_ID not in reading.table.places:
            raise InputError("a review needs its column {name!r}, which this has lost.", name=RECORD_ID)
        rows: list[Any] = reading.table.frame.to_dict("records")
        yield Review(rows, read_entries(path), reading)
