"""Decide what each column holds, and whether a model can use it."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
import pyarrow as pa

from rankone._core import progress
from rankone._core.messages import InputError, Note
from rankone._core.types import Array
from rankone._features.columns import KINDS
from rankone._features.columns.base import Column, without_codes
from rankone._features.columns.plain import PlainColumn
from rankone._tables.cells import CellError, has_gap_words, is_named_as_identifier, sample_of
from rankone._tables.marks import marks_columns
from rankone._tables.notes import CellsFilled, ColumnsConverted, ColumnsLeftOut, IdentifiersLeftOut, TextLeftOut
from rankone._tables.options import ColumnChoices, ReadOptions
from rankone._tables.table import Table

THREADED_ROWS = 20_000

# Given some columns and a sample of their parsed cells, the summaries of all the rows.
Measure = Callable[[list[Column], Mapping[str, pd.Series]], dict[str, Any]]


@dataclass(frozen=True)
class Reading:
    """How one column is read, with the `parsed` cells of the rows to fit. If it is not to be used, `left_out` says why.

    If the table has other rows too, `whole` is the reading of them all.
    """

    column: Column
    parsed: pd.Series
    summary: Any = None
    left_out: ColumnsLeftOut | None = None
    error: CellError | None = None
    whole: "Reading | None" = None


@dataclass(frozen=True)
class Chosen:
    """The columns to use, fitted, and their `parsed` cells."""

    columns: list[Column]
    parsed: dict[str, pd.Series]
    notes: list[Note]


def feature_names(table: Table, choices: ColumnChoices, reserved: Iterable[str | None]) -> list[str]:
    """List the columns that are neither dropped nor `reserved` for another purpose."""
    reserved = [*reserved, choices.weight and table.column(choices.weight, "weight")]
    dropped = {*reserved, *marks_columns(table)}
    for name in choices.drop:
        dropped.update(table.namesakes(name, "drop"))
    return [name for name in table.places if name not in dropped]


def recognised(cells: pd.Series, options: ReadOptions, kind: str | None = None) -> Column:
    """Recognise the column's kind, with the codes that are declared for it, and nothing settled yet."""
    name = str(cells.name)
    codes = options.codes_for(name)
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
    return {column.name: column.read(frame[column.name]) for column in columns}


def each_column(task: Callable[[pd.Series], Any], table: Table, names: list[str]) -> list[Any]:
    """Run `task` on each of these columns: side by side if they are long, and with progress."""
    results = []
    # Python starts no pool once its main thread has ended.
    is_threaded = len(table.frame) > THREADED_ROWS and threading.main_thread().is_alive()
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        for result in (pool.map if is_threaded else map)(task, (table.frame[name] for name in names)):
            results.append(result)
            progress.advance(1 / len(names))
    return results


def read_columns(
    table: Table,
    choices: ColumnChoices,
    names: list[str],
    rows: Array | None = None,
    measure: Measure | None = None,
    kinds: Mapping[str, str] | None = None,
) -> list[Reading]:
    """Read these columns. How each column is read, and whether it names its rows, is decided on all the rows.

    It is then parsed and summarised on the `rows` (a mask) that are to be fitted.
    """
    given = kinds or dict.fromkeys((table.column(name, "categorical") for name in choices.categorical), "category")
    given = {**given, **dict.fromkeys((table.column(name, "text") for name in choices.text), "text")}
    kept = {*given, *(table.column(name, "keep") for name in choices.keep)}

    def read(cells: pd.Series) -> Reading:
        name = str(cells.name)
        column = recognised(cells, table.options, given.get(name))
        if choices.only_plain and not isinstance(column, PlainColumn):
            if name not in kept:
                return Reading(column, cells, left_out=TextLeftOut([name], choices.only_plain))
            column = recognised(cells, table.options, "category")
        return _read_cells(column, cells, table.options, rows, is_kept=name in kept, summarises=measure is None)

    readings: list[Reading] = each_column(read, table, names)
    if measure:
        if failed := [reading for reading in readings if reading.error]:
            return failed
        readings = _measured(readings, measure)

    def judged(reading: Reading) -> Reading:
        column = reading.column
        if reading.left_out:
            return reading
        # With its `kinds` given, an encoder keeps the same columns in every fold, even one that is constant there.
        flaw = None if kinds and reading.summary.n_filled else column.flaw(reading.summary)
        if flaw:
            return replace(reading, left_out=ColumnsLeftOut([column.name], flaw))
        if column.name in kept or (len(names) == 1 and column.is_ordered):
            return reading
        whole = reading.whole or reading
        reason = column.identifier(whole.summary, whole.parsed)
        return replace(reading, left_out=IdentifiersLeftOut([column.name], reason)) if reason else reading

    return list(map(judged, readings))


def _read_cells(
    column: Column, cells: pd.Series, options: ReadOptions, rows: Array | None, *, is_kept: bool, summarises: bool
) -> Reading:
    """Settle a column's conventions on all its cells, and parse those in the `rows`."""
    used = cells if rows is None else cells[rows]
    try:
        column = column.adapted(cells, options)
        parsed = column.read(used)
    except CellError as error:
        error.template += " For the whole column, there are {drop=} and {categorical=}."
        is_identifier = not is_kept and is_named_as_identifier(column.name)
        left_out = IdentifiersLeftOut([column.name], "identifiers")
        return Reading(column, used, left_out=left_out, error=None if is_identifier else error)
    if not summarises:
        return Reading(column, parsed)
    whole = None
    if rows is not None:
        # A slip in a row that is not fitted does no harm yet.
        with suppress(CellError):
            every_row = column.read(cells)
            whole = Reading(column, every_row, column.summarise(every_row))
    return Reading(column, parsed, column.summarise(parsed), whole=whole)


def _measured(readings: list[Reading], measure: Measure) -> list[Reading]:
    """Give the readings of a sample the summaries of all the rows."""
    usable = [reading for reading in readings if not reading.left_out]
    parsed = {reading.column.name: reading.parsed for reading in usable}
    summaries = measure([reading.column for reading in usable], parsed)
    return [replace(reading, summary=summaries.get(reading.column.name)) for reading in readings]


def choose_columns(table: Table, readings: list[Reading]) -> Chosen:
    """Fit the columns that can be used."""
    if error := next((reading.error for reading in readings if reading.error), None):
        raise error
    used = [reading for reading in readings if not reading.left_out]
    notes = grouped(reading.left_out for reading in readings if reading.left_out)
    for reading in readings:
        # Merging its spellings may be what made a column constant.
        if reading.left_out and reading.left_out.reason == "constant" and not reading.column.is_ordered:
            notes += reading.column.notes(reading.parsed, reading.parsed, reading.summary)
    if not used:
        reasons = "".join(f" {{notes[{place}]}}" for place in range(len(notes)))
        raise InputError("no column is left to predict from." + reasons, notes=notes)

    columns = []
    parsed = {}
    guesses = []
    n_missing = {}
    for reading in used:
        name = reading.column.name
        columns.append(reading.column.fitted(reading.summary))
        parsed[name] = reading.parsed
        guesses += reading.column.notes(table.frame[name], reading.parsed, reading.summary)
        n_missing[name] = reading.summary.n_rows - reading.summary.n_filled
    return Chosen(columns, parsed, [*notes, *grouped(guesses), *filling_notes(columns, n_missing)])


def grouped(notes: Iterable[Note]) -> list[Note]:
    """Merge the notes that say the same of different columns."""
    groups: dict[object, Note] = {}
    for place, note in enumerate(notes):
        others = {name: value for name, value in vars(note).items() if name != "columns"}
        if isinstance(note, ColumnsLeftOut | ColumnsConverted):
            shared: Any = groups.setdefault((type(note), *others.values()), type(note)(columns=[], **others))
            shared.columns += note.columns
        else:
            groups[place] = note
    return list(groups.values())


def filling_notes(columns: Sequence[Column], n_missing: Mapping[str, int]) -> list[Note]:
    """Say what becomes of the missing cells."""
    names: dict[tuple[str, str], list[str]] = defaultdict(list)
    for column in sorted(columns, key=lambda column: not column.is_ordered):
        if n_missing[column.name]:
            names[column.filling].append(column.name)
    return [
        CellsFilled(columns, sum(n_missing[name] for name in columns), *filling) for filling, columns in names.items()
    ]
