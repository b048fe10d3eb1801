"""Decide what each column holds, and whether a model can use it."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from rankone._tables import cells
from rankone._tables.dates import looks_like_date, to_dates, to_days
from rankone._tables.summaries import Levels, Numbers, Summary
from rankone._tables.table import ReadOptions, list_of
from rankone._types import Array

NUMBER, DATE, CATEGORY = "number", "date", "category"
_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid)|id[\W_].*|row([\W_]?(names?|no|num|number))?|index|no\.?|#|unnamed: \d+)"
    r"|.*[a-z](Id|ID)"
)
# Text with more distinct values than this, and than half its rows, cannot be learned from.
FEW_CATEGORIES = 12


def is_named_as_identifier(name: str) -> bool:
    return bool(_IDENTIFIER_NAME.fullmatch(name))


def parse_columns(
    frame: pd.DataFrame, options: ReadOptions, *, categorical: Collection[str], keep: Collection[str]
) -> tuple[dict[str, str], dict[str, pd.Series]]:
    """Each column's kind, and its cells with numbers and dates parsed. Identifiers that do not parse are absent."""
    kinds, parsed = {}, {}
    for name in frame.columns:
        kind = CATEGORY if name in categorical else _kind(frame[name])
        try:
            parsed[name], kinds[name] = parse(frame[name], kind, options), kind
        except cells.CellError as error:
            if not is_named_as_identifier(name) or name in keep:
                remedy = "" if "--" in str(error) else " For the whole column, there are --drop and --categorical."
                raise ValueError(f"{error}{remedy}") from None
    return kinds, parsed


def sort_out(
    names: Sequence[str],
    kinds: dict[str, str],
    parsed: dict[str, pd.Series],
    summaries: dict[str, Summary],
    forced: Collection[str],
) -> tuple[dict[str, str], list[str]]:
    """The usable columns' kinds, and notes on the rest. `parsed` may be a sample of the rows in `summaries`."""
    usable = {}
    left_out: dict[str, list[str]] = {}
    for name in names:
        reason: str | None = "identifiers"
        if isinstance(summary := summaries.get(name), Levels):
            reason = _unusable_levels(name, summary, forced=name in forced)
        elif summary is not None and summary.low >= summary.high:
            reason = "constant" if summary.n_filled else "empty"
        elif summary is not None and (
            kinds[name] == DATE or name in forced or len(names) == 1 or not _identifies_rows(parsed[name], summary)
        ):
            reason = None
        if reason:
            left_out.setdefault(reason, []).append(name)
        else:
            usable[name] = kinds[name]
    notes = [
        f"Left out as {reason}: {list_of(names)}." + (" --keep overrules this." if reason.startswith("id") else "")
        for reason, names in left_out.items()
    ]
    if dates := [name for name, kind in usable.items() if kind == DATE]:
        notes.append(f"Dates are counted in days: {list_of(dates)}.")
    return usable, notes


def summarise(column: pd.Series, kind: str) -> Summary:
    return Levels.of(column) if kind == CATEGORY else Numbers.of(as_numbers(column, kind))


def as_numbers(column: pd.Series, kind: str) -> Array:
    return to_days(column) if kind == DATE else cells.to_numbers(column)


def parse(column: pd.Series, kind: str, options: ReadOptions) -> pd.Series:
    if kind == NUMBER:
        return pd.Series(cells.to_numbers(column, options.decimal), index=column.index, name=column.name, copy=False)
    return to_dates(column, options.dates) if kind == DATE else column


def _kind(column: pd.Series) -> str:
    if cells.is_numeric(column):
        return NUMBER
    if column.dtype.kind == "M":
        return DATE
    codes, values = cells.distinct(column.iloc[:: len(column) // 5000 + 1])
    counts = np.bincount(codes[codes >= 0], minlength=len(values))
    known = np.array([cells.name_key(value) not in cells.MISSING_NUMBER for value in values], dtype=bool)
    numbers = np.array([not np.isnan(cells.read_number(value)[:2]).all() for value in values], dtype=bool)
    if counts[numbers].sum() > counts[known].sum() / 2:
        # A few codes such as 0, 1, 2 and "3+" are categories; a word that hardly recurs is a slip.
        words = counts[known & ~numbers]
        are_codes = len(values) <= FEW_CATEGORIES and words.size and words.min() >= max(3, counts.sum() / 50)
        return CATEGORY if are_codes else NUMBER
    dates = np.array([looks_like_date(value) for value in values], dtype=bool)
    return DATE if counts[dates].sum() > counts[known].sum() / 2 else CATEGORY


def _unusable_levels(name: str, summary: Levels, *, forced: bool) -> str | None:
    if summary.spellings is None:
        if forced:
            raise ValueError(f"column {name!r} has over {summary.most:,} categories, which is the limit: --drop it.")
        return "identifiers or free text"
    n_levels, n_filled = len(summary.levels), summary.n_filled
    if n_levels + (n_filled < summary.n_rows) < 2:
        return "constant" if n_levels else "empty"
    all_differ = n_levels == n_filled and (is_named_as_identifier(name) or n_filled == summary.n_rows > 5)
    if not forced and (all_differ or n_levels > max(FEW_CATEGORIES, n_filled / 2)):
        return "identifiers or free text"
    return None


def _identifies_rows(column: pd.Series, summary: Numbers) -> bool:
    named_as_id = is_named_as_identifier(str(column.name))
    count = summary.n_filled
    counts_rows = count >= 30 and summary.low in (0, 1) and summary.high - summary.low == count - 1
    if not (named_as_id or counts_rows) or ((values := column.dropna().to_numpy()) % 1).any():
        return False
    n_distinct = len(np.unique(values))
    return n_distinct == len(values) or (named_as_id and n_distinct > FEW_CATEGORIES)
