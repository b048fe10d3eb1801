"""Decide what each column holds, and whether a model can use it."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
import pyarrow as pa

from rankone._core import progress
from rankone._core.messages import InputError, Note
from rankone._core.types import Array
from rankone._features.columns import KINDS
from rankone._features.columns.base import Column, without_codes
from rankone._features.columns.number import Number, first_code
from rankone._features.columns.plain import PlainColumn
from rankone._tables.cells import has_gap_words, is_named_as_identifier, sample_of
from rankone._tables.marks import marks_columns
from rankone._tables.notes import (
    CellsFilled,
    ColumnsConverted,
    ColumnsLeftOut,
    IdentifiersLeftOut,
    ReadAsCodes,
    TextLeftOut,
    UnreadableLeftOut,
)
from rankone._tables.options import ColumnChoices, ReadOptions
from rankone._tables.table import Table

THREADED_ROWS = 20_000
LISTED_ERRORS = 20
UNREADABLE = "have a cell that cannot be read"

# Given some columns and a sample of their parsed cells, the summaries of all the rows.
Measure = Callable[[list[Column], Mapping[str, pd.Series]], dict[str, Any]]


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
        reading = read_cells(column, cells, table.options, rows)
        if reading.error and name not in kept and is_named_as_identifier(name):
            return replace(reading, left_out=IdentifiersLeftOut([name], "identifiers"), error=None)
        return reading if reading.error or measure else _summarised(reading)

    readings: list[Reading] = each_column(read, table, names)
    if choices.text_is_enough and any(reading.column.is_prose for reading in readings):
        readings = [reading if reading.column.name in kept else _excused(reading) for reading in readings]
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
        if settled is not None and rows is not None:
            # A slip in a row that is not fitted does no harm yet.
            return _read_settled(settled, used)
        return _failed(settled or column, used, error)
    return Reading(settled, parsed) if rows is None else Reading(settled, parsed[rows], whole=Reading(settled, parsed))


def _read_settled(column: Column, cells: pd.Series) -> Reading:
    try:
        return Reading(column, column.read(cells))
    except InputError as error:
        return _failed(column, cells, error)


def _failed(column: Column, cells: pd.Series, error: InputError) -> Reading:
    return Reading(column, cells, left_out=UnreadableLeftOut([column.name], UNREADABLE), error=error)


def _summarised(reading: Reading) -> Reading:
    whole = reading.whole and _summarised(reading.whole)
    return replace(reading, summary=reading.column.summarise(reading.parsed), whole=whole)


def _excused(reading: Reading) -> Reading:
    """Let a column that is not needed stop nothing, and say nothing of its kind."""
    return replace(reading, error=None, notes=())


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


def _measured(readings: list[Reading], measure: Measure) -> list[Reading]:
    """Give the readings of a sample the summaries of all the rows."""
    usable = [reading for reading in readings if not reading.left_out]
    parsed = {reading.column.name: reading.parsed for reading in usable}
    summaries = measure([reading.column for reading in usable], parsed)
    return [replace(reading, summary=summaries.get(reading.column.name)) for reading in readings]


def choose_columns(table: Table, readings: list[Reading]) -> Chosen:
    """Fit the columns that can be used."""
    raise_errors([reading.error for reading in readings if reading.error])
    used = [reading for reading in readings if not reading.left_out]
    notes = [note for reading in readings for note in reading.notes]
    notes += grouped(reading.left_out for reading in readings if reading.left_out)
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
