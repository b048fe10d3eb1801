"""Names for a table's rows that outlast sorting, added rows, and a spreadsheet's saving it again."""

import hashlib
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from rankone._tables.cells import MISSING_NUMBER, as_shown, blank, distinct, tidy
from rankone._tables.marks import marks_column
from rankone._tables.numbers import plain_numbers
from rankone._tables.table import Table
from rankone._types import Array


class RowKey(NamedTuple):
    """A hash of the row's cells, with its place among any copies; and its id, if that is its alone."""

    content: str
    id: str | None


def key_columns(table: Table, target: str) -> list[str]:
    """An empty column may be for remarks, which would change a row's content."""
    names = [name for name in table.places if name not in (target, marks_column(table))]
    return [
        name for name in names if not blank(table.frame[name].iloc[:50]).all() or not blank(table.frame[name]).all()
    ]


class RowKeys:
    """The way that they are made is part of the journal's format."""

    def __init__(self, table: Table, columns: list[str], id_column: str | None) -> None:
        parts = [comparable(table.frame[name], table.options.decimal) for name in columns]
        numbers = np.column_stack([own for own, _ in parts] or [np.zeros(len(table.frame))]).astype("<f8", order="C")
        texts = [
            [f"{place}\x1e{cell}\x1f" if cell else "" for cell in own]
            for place, (_, own) in enumerate(parts)
            if own is not None
        ]
        words = map("".join, zip(*texts, strict=True)) if texts else [""] * len(numbers)
        self.contents, copies = [], Counter[str]()
        for row, text in zip(numbers, words, strict=True):
            digest = hashlib.blake2b(row.tobytes() + text.encode(errors="replace"), digest_size=12).hexdigest()
            self.contents.append(f"{digest}-{copies[digest]}")
            copies[digest] += 1
        ids = (
            [cell_text(own) for own in table.frame[id_column].tolist()]
            if id_column in table.places
            else [""] * len(numbers)
        )
        counts = Counter(ids)
        self._ids = [own if own and counts[own] == 1 else None for own in ids]
        self._by_content = {own: place for place, own in enumerate(self.contents)}
        self._by_id = {own: place for place, own in enumerate(self._ids) if own}

    def __getitem__(self, position: int) -> RowKey:
        return RowKey(self.contents[position], self._ids[position])

    def position(self, key: tuple[str, str | None]) -> int | None:
        content, name = key
        return self._by_id[name] if name in self._by_id else self._by_content.get(content)


def comparable(cells: pd.Series, decimal: str | None) -> tuple[Array, list[str] | None]:
    """Each cell as a number of about 14 digits, or else as 0 and its tidied text. A gap is NaN."""
    texts = None
    if (numbers := plain_numbers(cells, decimal)) is None:
        codes, values = distinct(cells)
        words = pd.Series([*(tidy(own).removesuffix(" 00:00:00") for own in values), ""], dtype=object)
        # Each is read as it would be in a column of numbers, so that no other cell has a say.
        short = words[words.str.len() < 30]
        amounts = pd.to_numeric(short.str.replace(",", ".") if decimal == "," else short, errors="coerce").reindex(
            words.index
        )
        is_text = (amounts.isna() & ~words.str.casefold().isin(MISSING_NUMBER)).to_numpy()
        numbers, texts = np.where(is_text, 0.0, amounts)[codes], np.where(is_text, words, "")[codes].tolist()
    fractions, powers = np.frexp(numbers)
    return np.where(np.isnan(numbers), np.nan, np.ldexp(np.round(fractions * 2.0**46), powers - 46) + 0.0), texts


def cell_text(cell: object) -> str:
    """Equal for a cell as it was given and as a file gives it back."""
    return tidy(as_shown(cell)).removesuffix(".0")
