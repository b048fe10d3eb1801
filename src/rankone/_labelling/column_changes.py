"""What has been done to a table's other columns since its labelling began.

A column that is added or corrected with the labels in view says more of the labelled rows than of the rest.
"""

import json
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from rankone._core.types import Array
from rankone._labelling.sketch import PROSE, UNKNOWN, Sketch

# The kind of step whose note is a list of `ColumnChange`.
COLUMNS_STEP = "columns"


class ColumnChange(NamedTuple):
    """Whether a column `is_added`; or how many of its cells changed in rows with an answer or a mark, and in others."""

    name: str
    is_added: bool = False
    n_seen: int = 0
    n_unseen: int = 0

    @classmethod
    def listed_in(cls, note: str) -> list[Self]:
        return [cls(*fields) for fields in json.loads(note)]

    def after(self, earlier: "ColumnChange") -> "ColumnChange":
        is_added = self.is_added or earlier.is_added
        return ColumnChange(self.name, is_added, self.n_seen + earlier.n_seen, self.n_unseen + earlier.n_unseen)


def column_changes(old: Sketch, new: Sketch, is_seen: Array) -> Iterator[ColumnChange]:
    """Compare two sketches by id. Prose is passed over, since a mended typo says nothing of a label."""
    earlier = {name: column for column in old.columns for name in column.names}
    for column in new.columns:
        name, *others = column.names
        before = earlier.get(name)
        if before is None:
            yield from (ColumnChange(added, is_added=True) for added in column.names)
        elif not others and before.names == column.names and column.strength != PROSE:
            values = column.values[: old.n_rows]
            is_same = (values == before.values) | (np.isnan(values) & np.isnan(before.values))
            is_changed = ~is_same & (before.values != UNKNOWN)
            if is_changed.any():
                yield ColumnChange(name, False, int((is_changed & is_seen).sum()), int((is_changed & ~is_seen).sum()))
