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
    """How one column is read, with its `parsed` cells. If it is not to be used, `left_out` says why."""

    column: Column
    parsed: pd.Series
    summary: Any = None
    left_out: ColumnsLeftOut | None = None
    error: CellError | None = None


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
    codes = options.codes_for(str(cells.name))
    if isinstance(cells.dtype, pd.CategoricalDtype):
        # Its levels were declared, so NA among them is no gap.
        kind = kind or "category"
        codes = [*codes, ""] if has_gap_words(cells.dtype.categories) else codes
    sample = without_codes(sample_of(cells), codes)
    return KINDS[kind or next(name for name in reversed(list(KINDS)) if KINDS[name].recognises(sample))](
        str(cells.name), codes
    )


def read_column(cells: pd.Series, options: ReadOptions, kind: str | None = None) -> tuple[Column, pd.Series]:
    """Decide how to read a column, and parse its cells."""
    column = recognised(cells, options, kind).adapted(cells, options)
    return column, column.read(cells)


def parse_all(columns: Iterable[Column], frame: pd.DataFrame) -> dict[str, pd.Series]:
    return {column.name: column.read(frame[column.name]) for column in columns}


def each_column(task: Callable[[pd.Series], Any], table: Table, names: list[str]) -> list[Any]:
    """Run `task` on each of these columns: side by side if they are long, and with progress."""
    # Python starts no pool once its main thread has ended.
    results = []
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

    def read(cells: pd.Series) -> tuple[Reading, Reading]:
        column = recognised(cells, table.options, given.get(str(cells.name)))
        used = cells if rows is None else cells[rows]
        if column.kind == "text" and choices.refuses_text:
            if column.name not in kept:
                return (Reading(column, used, None, TextLeftOut([column.name], choices.refuses_text)),) * 2
            column = recognised(cells, table.options, "category")
        try:
            parsed = (column := column.adapted(cells, table.options)).read(used)
        except CellError as error:
            error.template += " For the whole column, there are {drop=} and {categorical=}."
            is_identifier = column.name not in kept and is_named_as_identifier(column.name)
            failed = Reading(column, used, None, IdentifiersLeftOut([column.name], "identifiers"))
            return (failed if is_identifier else replace(failed, error=error),) * 2
        whole = labelled_part = Reading(column, parsed, None if measure else column.summarise(parsed))
        # A slip in a row that is not fitted does no harm yet.
        with suppress(CellError):
            if rows is not None and not measure:
                whole = Reading(column, every := column.read(cells), column.summarise(every))
        return labelled_part, whole

    def judged(reading: Reading, whole: Reading) -> Reading:
        column = reading.column
        is_forced = reading.column.name in kept or (len(names) == 1 and reading.column.is_ordered)
        if reading.left_out:
            return reading
        if (reason := column.flaw(reading.summary)) and not (kinds and reading.summary.n_filled):
            return replace(reading, left_out=ColumnsLeftOut([column.name], reason))
        if not is_forced and (reason := column.identifier(whole.summary, whole.parsed)):
            return replace(reading, left_out=IdentifiersLeftOut([column.name], reason))
        return reading

    pairs = each_column(read, table, names)
    if measure and not any(reading.error for reading, _ in pairs):
        readable = {reading.column.name: reading for reading, _ in pairs if not reading.left_out}
        summaries = measure(
            [reading.column for reading in readable.values()],
            {name: reading.parsed for name, reading in readable.items()},
        )
        pairs = [(replace(reading, summary=summaries.get(reading.column.name)),) * 2 for reading, _ in pairs]
    elif measure:
        return [reading for reading, _ in pairs if reading.error]
    return [judged(*pair) for pair in pairs]


def choose_columns(table: Table, readings: list[Reading]) -> Chosen:
    """Fit the columns that can be used."""
    if error := next((reading.error for reading in readings if reading.error), None):
        raise error
    used = [reading for reading in readings if not reading.left_out]
    notes = grouped(reading.left_out for reading in readings if reading.left_out)
    # Merging its spellings may be what made a column constant.
    constant = [
        reading
        for reading in readings
        if reading.left_out and reading.left_out.reason == "constant" and not reading.column.is_ordered
    ]
    notes += [
        note for reading in constant for note in reading.column.notes(reading.parsed, reading.parsed, reading.summary)
    ]
    if not used:
        reasons = "".join(f" {{notes[{place}]}}" for place in range(len(notes)))
        raise InputError("no column is left to predict from." + reasons, notes=notes)
    columns = [reading.column.fitted(reading.summary) for reading in used]
    notes += grouped(
        note
        for reading in used
        for note in reading.column.notes(table.frame[reading.column.name], reading.parsed, reading.summary)
    )
    notes += filling_notes(
        columns, {reading.column.name: reading.summary.n_rows - reading.summary.n_filled for reading in used}
    )
    return Chosen(columns, {reading.column.name: reading.parsed for reading in used}, notes)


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
