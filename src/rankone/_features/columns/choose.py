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
from rankone._core.messages import InputError, Note, OptionError
from rankone._core.types import Array
from rankone._features.columns.base import Column
from rankone._features.columns.guess import guess_column, guessed_columns
from rankone._features.columns.plain import PlainColumn
from rankone._features.columns.reading import Reading, raise_errors, read_cells, recognised
from rankone._tables.cells import is_named_as_identifier
from rankone._tables.marks import IMAGE_ID, marks_columns
from rankone._tables.notes import (
    CellsFilled,
    ColumnsConverted,
    ColumnsLeftOut,
    FilledWithLabels,
    IdentifiersLeftOut,
    LocatorsLeftOut,
    TextLeftOut,
)
from rankone._tables.options import ColumnChoices
from rankone._tables.references import locating_columns
from rankone._tables.table import Table

THREADED_ROWS = 20_000

# Given some columns and a sample of their parsed cells, the summaries of all the rows.
Measure = Callable[[list[Column], Mapping[str, pd.Series]], dict[str, Any]]


class NoColumnsError(InputError):
    """Nothing in the table could predict its labels."""


@dataclass(frozen=True)
class Chosen:
    """The columns to use, fitted, and their `parsed` cells."""

    columns: list[Column]
    parsed: dict[str, pd.Series]
    notes: list[Note]


def feature_names(table: Table, choices: ColumnChoices, reserved: Iterable[str | None]) -> list[str]:
    """List the columns that are neither dropped nor `reserved` for another purpose."""
    reserved = [*reserved, choices.weight and table.column(choices.weight, "weight")]
    dropped = {*reserved, *marks_columns(table), IMAGE_ID}
    for name in choices.drop:
        dropped.update(table.namesakes(name, "drop"))
    return [name for name in table.places if name not in dropped]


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
    guessed = guessed_columns(table, list(choices.guess))
    if unusable := [name for name in guessed if name not in names]:
        raise OptionError(
            "guess", "{name!r} has another use, or is dropped, so it cannot be a {option}.", name=unusable[0]
        )
    kept = {*given, *guessed, *(table.column(name, "keep") for name in choices.keep)}
    locating = set(locating_columns(table)) - kept

    def read(cells: pd.Series) -> Reading:
        name = str(cells.name)
        if name in locating:
            left_out = LocatorsLeftOut([name], "parts of a citation")
            return Reading(recognised(cells, table.options, "category"), cells, left_out=left_out)
        column = (
            guess_column(cells, table.options) if name in guessed else recognised(cells, table.options, given.get(name))
        )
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
        if column.name in guessed and reading.whole:
            # A guess that no labelled row has still says something.
            reading = replace(reading, summary=reading.whole.summary)
        # With its `kinds` given, an encoder keeps the same columns in every fold, even one that is constant there.
        flaw = None if kinds and reading.summary.n_filled else column.flaw(reading.summary)
        if flaw:
            return replace(reading, left_out=ColumnsLeftOut([column.name], flaw))
        if column.name in kept or (len(names) == 1 and column.is_ordered):
            return reading
        if _is_filled_only_with_labels(reading):
            return replace(reading, left_out=FilledWithLabels.of([column.name]))
        whole = reading.whole or reading
        reason = column.identifier(whole.summary, whole.parsed)
        return replace(reading, left_out=IdentifiersLeftOut([column.name], reason)) if reason else reading

    return list(map(judged, readings))


def _is_filled_only_with_labels(reading: Reading) -> bool:
    """Say whether only labelled rows have a value, as with a labeller's remarks, and chance cannot explain that."""
    if reading.whole is None or reading.whole.summary.n_filled > reading.summary.n_filled:
        return False
    return is_beyond_chance(reading.summary.n_filled, reading.summary.n_rows, reading.whole.summary.n_rows)


def is_beyond_chance(n_filled: int, n_labelled: int, n_rows: int) -> bool:
    """Say whether so many cells of a column would hardly all fall in labelled rows by chance."""
    return bool(n_rows - n_labelled >= 5 and (n_labelled / n_rows) ** n_filled < 0.01)


def _summarised(reading: Reading) -> Reading:
    whole = reading.whole and _summarised(reading.whole)
    return replace(reading, summary=reading.column.summarise(reading.parsed), whole=whole)


def _excused(reading: Reading) -> Reading:
    """Let a column that is not needed stop nothing, and say nothing of its kind."""
    return replace(reading, error=None, notes=())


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
        raise NoColumnsError("no column is left to predict from." + reasons, notes=notes)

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
