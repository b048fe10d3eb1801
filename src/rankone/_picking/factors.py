"""The candidates of a design as numbers, where some of their columns are categories."""

import numbers
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from rankone._core.types import Array
from rankone.basis import Polynomial


def coded(candidates: Any, existing: Any) -> tuple[Any, Any, Array | None]:
    """Code both tables with an indicator for each category but its first.

    Also give, for each new column, its category's place or −1.

    Anything but a frame with a column of text is returned as it is.
    """
    frame = _as_pandas(candidates)
    if frame is None:
        return candidates, existing, None
    text_columns = [name for name, column in frame.items() if _holds_text(column)]
    if not text_columns:
        return candidates, existing, None
    made = frame[:0] if existing is None or not np.size(existing) else _as_pandas(existing)
    if made is None:
        made = pd.DataFrame(np.array(existing, dtype=object), columns=frame.columns)
    if absent := [name for name in frame.columns if name not in made.columns]:
        raise ValueError(f"existing lacks the column {absent[0]!r}.")
    blocks = []
    for name in frame.columns:
        cells = np.concatenate([runs[name].to_numpy(dtype=object) for runs in (frame, made)])
        if pd.isna(cells).any():
            raise ValueError(f"Column {name!r} has an empty cell. Every run needs all its settings.")
        if name in text_columns:
            codes, levels = pd.factorize(cells)
            blocks.append(codes[:, None] == np.arange(1, len(levels)))
        else:
            blocks.append(cells[:, None])
    values = np.hstack(blocks).astype(np.float64)
    sources = np.arange(len(blocks))
    is_category = frame.columns.isin(text_columns)
    widths = [block.shape[1] for block in blocks]
    return values[: len(frame)], values[len(frame) :], np.repeat(np.where(is_category, sources, -1), widths)


def distinct_terms(basis: Any, categories: Array | None) -> Array | slice:
    """Select the basis's terms, without the products of two indicators of one column.

    Such a product is zero, or the indicator itself.
    """
    if categories is None or not isinstance(basis, Polynomial):
        return slice(None)
    uses = (Counter(categories[j] for j in term if categories[j] >= 0) for term in basis.terms())
    return np.flatnonzero([max(counts.values(), default=0) <= 1 for counts in uses])


def _as_pandas(given: Any) -> pd.DataFrame | None:
    given = given.to_pandas() if hasattr(given, "to_pandas") and hasattr(given, "columns") else given
    return given if isinstance(given, pd.DataFrame) else None


def _holds_text(column: pd.Series) -> bool:
    return column.dtype.kind == "O" and not all(
        isinstance(cell, numbers.Real | np.bool_) for cell in column.dropna().unique()
    )
