"""Columns that seem to name a subject with several rows. Those predict each other, which flatters leave-one-out."""

import re

import numpy as np
import pandas as pd

from rankone._core.types import Array
from rankone._tables.cells import is_named_as_identifier
from rankone._tables.table import Table

_SUBJECT_NAME = re.compile(
    r"(?i)(subj(ect)?|patient|participant|person|individual|respondent|customer|user|household|animal|donor|mrn"
    r"|u?subjid|seqn|[ep]id|pt|(case|study|record|hospital|nhs|chart)(?=[\W_]?n))"
    r"([\W_]?(no|nr|num|number|code|name))?\.?"
)
FEWEST_SUBJECTS = 8
MOST_ROWS = 3000
MOST_COLUMNS = 60


def is_named_as_subject(name: str) -> bool:
    return is_named_as_identifier(name) or bool(_SUBJECT_NAME.fullmatch(name))


def subject_columns(table: Table, rows: Array, target: str) -> list[str]:
    """List the columns that seem to name a subject with several rows.

    Each repeats, and is named as a subject is; or has many values, each of which settles some other column.
    """
    names = [name for name in table.places if name != target]
    named = [name for name in names if is_named_as_subject(name)]
    found = [name for name in named if _repeats(table.frame[name][rows].dropna())]
    if found:
        return found
    some = table.frame[[*names[:MOST_COLUMNS], target]].iloc[np.flatnonzero(rows)[:MOST_ROWS]]
    codes = np.array([pd.factorize(some[name])[0] for name in some.columns])
    counts = codes.max(axis=1) + 1
    for place in np.flatnonzero((counts[:-1] >= 2 * FEWEST_SUBJECTS) & (counts[:-1] <= len(some) / 2)):
        order = np.argsort(codes[place], kind="stable")
        follows = (np.diff(codes[place, order]) == 0) & (codes[place, order[1:]] >= 0)
        is_settled = (codes[:, order[1:][follows]] == codes[:, order[:-1][follows]]).all(axis=1)
        # One that it matches one for one is only another spelling of it.
        # One that never comes back to a value may be only bands of a measure by which the table is sorted.
        comes_back = (np.diff(codes) != 0).sum(axis=1) > counts
        rivals = codes[is_settled & comes_back & (counts < counts[place])]
        chances = [np.square(np.bincount(rival + 1) / len(rival)).sum() for rival in rivals]
        is_in_runs = (np.diff(codes[place]) == 0).sum() > 0.9 * follows.sum()
        if is_in_runs and follows.sum() * np.log(min(chances, default=1.0)) < -20:
            return [names[place]]
    return []


def _repeats(values: pd.Series) -> bool:
    # With fewer values, a column such as a site's id is a category.
    return bool(FEWEST_SUBJECTS <= values.nunique() < 0.9 * len(values))
