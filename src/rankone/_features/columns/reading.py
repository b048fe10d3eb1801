"""Recognise one column's kind, and parse its cells."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from rankone._core.messages import InputError, Note
from rankone._core.types import Array
from rankone._features.columns import KINDS
from rankone._features.columns.base import Column, without_codes
from rankone._features.columns.number import Number, first_code
from rankone._features.vector_columns import cells_named, holds_vectors
from rankone._tables.cells import has_gap_words, sample_of
from rankone._tables.notes import CodeReadAsMissing, ColumnsLeftOut, PartialDates, ReadAsCodes, UnreadableLeftOut
from rankone._tables.options import ReadOptions
from rankone._tables.references import is_citation_date

LISTED_ERRORS = 20
UNREADABLE = "have a cell that cannot be read"


@dataclass(frozen=True)
class Reading:
    """How one column is read, with the `parsed` cells of the rows to fit. If it is not to be used, `left_out` says why.

    If the table has other rows too, `whole` is the reading of them all. `notes` tell of the choice of its kind.
    """

    column: Column
    parsed: pd.Series
    summary: Any = None
    left_out: ColumnsLeftOut | None = None
    error: InputError | None = None
    notes: Sequence[Note] = ()
    whole: "Reading | None" = None


def recognised(cells: pd.Series, options: ReadOptions, kind: str | None = None) -> Column:
    """Recognise the column's kind, with the codes that are declared for it, and nothing settled yet."""
    name = str(cells.name)
    codes = [] if holds_vectors(cells) else options.codes_for(name)
    if isinstance(cells.dtype, pd.CategoricalDtype):
        kind = kind or "category"
        # Its levels were declared, so NA among them is no gap.
        codes = [*codes, ""] if has_gap_words(cells.dtype.categories) else codes
    if kind is None:
        sample = without_codes(sample_of(cells), codes)
        kind = next(offered for offered in reversed(list(KINDS)) if KINDS[offered].recognises(sample))
    return KINDS[kind](name, codes)


def read_column(cells: pd.Series, options: ReadOptions, kind: str | None = None) -> tuple[Column, pd.Series]:
    """Decide how to read a column, and parse its cells."""
    column = recognised(cells, options, kind).adapted(cells, options)
    return column, column.read(cells)


def parse_all(columns: Iterable[Column], frame: pd.DataFrame) -> dict[str, pd.Series]:
    return {column.name: column.read(cells_named(frame, column.name)) for column in columns}


def read_cells(column: Column, cells: pd.Series, options: ReadOptions, rows: Array | None = None) -> Reading:
    """Settle a column's conventions on all its cells, and parse those in the `rows`. A failure is its `error`."""
    used = cells if rows is None else cells[rows]
    settled = None
    try:
        settled = column.adapted(cells, options)
        parsed = settled.read(cells)
    except InputError as error:
        if isinstance(column, Number) and (code := first_code(without_codes(cells, column.missing))):
            as_codes = read_cells(recognised(cells, options, "category"), cells, options, rows)
            return replace(as_codes, notes=[ReadAsCodes(column.name, code)])
        if is_citation_date(column.name) and column.kind != "category":
            as_text = read_cells(recognised(cells, options, "category"), cells, options, rows)
            return replace(as_text, notes=[PartialDates(column.name)])
        if settled is not None and rows is not None:
            # A slip in a row that is not fitted does no harm yet.
            return _read_settled(settled, used)
        return _failed(settled or column, used, error)
    gaps = [CodeReadAsMissing(**vars(note)) for note in settled.likely_codes(parsed) if note.is_usual]
    if gaps:
        settled = replace(settled, missing=[*settled.missing, *(note.code for note in gaps)])
        parsed = settled.read(cells)
    if rows is None:
        return Reading(settled, parsed, notes=gaps)
    return Reading(settled, parsed[rows], notes=gaps, whole=Reading(settled, parsed))


def _read_settled(column: Column, cells: pd.Series) -> Reading:
    try:
        return Reading(column, column.read(cells))
    except InputError as error:
        return _failed(column, cells, error)


def _failed(column: Column, cells: pd.Series, error: InputError) -> Reading:
    return Reading(column, cells, left_out=UnreadableLeftOut([column.name], UNREADABLE), error=error)


def raise_errors(errors: list[InputError]) -> None:
    """Raise one error that names every column that cannot be read. Its attributes are those of the first."""
    if not errors:
        return
    first, *others = errors
    listed = others[: LISTED_ERRORS - 1]
    first.template += "".join(f"\nAlso {{others[{place}]}}" for place in range(len(listed)))
    if len(others) > len(listed):
        first.template += f"\nThere are {len(others) - len(listed):,} more such columns."
    first.template += ("\n" if others else " ") + "For a whole column, there are {drop=} and {categorical=}."
    vars(first).update(others=listed)
    raise first
