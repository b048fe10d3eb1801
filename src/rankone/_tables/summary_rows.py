"""The rows at the foot of a table that sum up the others, such as a total, or a mean and a standard deviation."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from rankone._core.types import Array
from rankone._tables.cells import blank, name_key, tidy
from rankone._tables.cells.numbers import read_number

MOST_SUMMARY_ROWS = 8
JUDGED_COLUMNS = 50
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|average:?")
# These words can be data too, as SD is a state and Max a name. So the numbers must bear one of them out.
_STATISTICS: dict[str, Callable[[Array], Any]] = {
    r"mean|avg": np.mean,
    r"median": np.median,
    r"s\.?d|st(an)?d(ard)?\.?( ?dev(iation)?)?": lambda values: np.std(values, ddof=1),
    r"s\.?e\.?m?": lambda values: np.std(values, ddof=1) / np.sqrt(len(values)),
    r"min(imum)?": np.min,
    r"max(imum)?": np.max,
    r"n|count": len,
}


def summary_rows(frame: pd.DataFrame, places: list[int]) -> dict[int, Any]:
    """Find which of the rows at these last `places` sum up the others. Give the word that heads each."""
    words: dict[int, Any] = {}
    for place in reversed(places[2:]):
        word = _heading(frame, place)
        if word is None:
            break
        words = {place: word} | words
    for place, word in words.items():
        if _TOTAL.fullmatch(name_key(word)) or _is_borne_out(frame, place, word, first=min(words)):
            return words if _statistic(word) else {later: words[later] for later in words if later >= place}
    return {}


def _statistic(word: Any) -> Callable[[Array], Any] | None:
    key = name_key(word).rstrip(":.")
    return next((statistic for pattern, statistic in _STATISTICS.items() if re.fullmatch(pattern, key)), None)


def _heading(frame: pd.DataFrame, place: int) -> Any:
    """Give a row's first cell, if that is a word for a summary which no other row of its column has."""
    row = frame.iloc[place, :JUDGED_COLUMNS]
    filled = row[~blank(row)]
    word = filled.iloc[0] if len(filled) else ""
    if not (_TOTAL.fullmatch(name_key(word)) or _statistic(word)):
        return None
    column = frame[filled.index[0]]
    # As in Good, Average and Bad.
    is_grade = name_key(word) == "average" and column.nunique() <= 5 < len(frame) and len(filled) == frame.shape[1]
    return word if (column == word).sum() == 1 and not is_grade else None


def _is_borne_out(frame: pd.DataFrame, place: int, word: Any, first: int) -> bool:
    """Say whether each number in a row is the statistic that its `word` names, of the rows above the `first`."""
    statistic = _statistic(word)
    assert statistic is not None
    verdicts = []
    for name in frame.columns[:JUDGED_COLUMNS]:
        cell = frame[name].iloc[place]
        if np.isnan(stated := _number(cell)):
            continue
        values = np.array([_number(above) for above in frame[name].iloc[:first]])
        values = values[np.isfinite(values)]
        decimals = re.search(r"[.,](\d+)", tidy(cell))
        rounding = 0.51 * 10.0 ** -min(len(decimals[1]) if decimals else 0, 9)
        # Any row is near the mean of a column that is coarser than its spread.
        if len(values) > 1 and rounding < np.std(values) / 2:
            verdicts.append(abs(statistic(values) - stated) <= rounding)
    return bool(verdicts) and all(verdicts)


def _number(cell: Any) -> float:
    reading = read_number(cell)
    return float(reading.comma if np.isnan(reading.point) else reading.point)
