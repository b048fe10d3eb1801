"""A typed label, checked and spelt as its table spells it."""

import math
import numbers
from typing import Any

import numpy as np
import pandas as pd

from rankone._tables import cells
from rankone._tables.columns.base import without_codes
from rankone._tables.columns.number import Number
from rankone._tables.editors.base import UnwritableError
from rankone._tables.numbers import read_number, split_unit
from rankone._workflow.ledger import Ledger


def label_key(ledger: Ledger, label: Any) -> str:
    """Equal for the spellings of one label, and empty for one that would be read as none."""
    column = ledger.target.column
    if pd.isna(label) is True or (
        column.missing and without_codes(pd.Series([label], dtype=object), column.missing).hasnans
    ):
        return ""
    return cells.category_key(label) if ledger.target.is_numeric else str(column.key(label))


def class_spellings(ledger: Ledger) -> dict[str, str]:
    """Each class's usual spelling, by its key."""
    target = ledger.target
    return {} if target.is_numeric else {label_key(ledger, name): str(name) for name in set(target.values.tolist())}


def as_cell(ledger: Ledger, label: Any, classes: dict[str, str]) -> Any:
    """A label as the table spells it."""
    table, target = ledger.table, ledger.target
    label, mark = label.item() if isinstance(label, np.generic) else label, table.options.decimal
    if not (key := label_key(ledger, label)):
        hint = (
            " If it is a class, start again with {missing=:''}."
            if isinstance(label, str) and label.strip() and not target.is_numeric
            else ""
        )
        raise UnwritableError("{label!r} reads as no label. Give one, or skip the row." + hint, label=label)
    if isinstance(label, numbers.Real) and table.path is None:
        return label
    text = cells.tidy(int(label) if isinstance(label, float) and label.is_integer() else label)
    text = text.replace(".", ",") if isinstance(label, float) and mark == "," else text
    point, comma, _ = read_number(split_unit(text)[0] if target.is_numeric else text)
    has_other_mark = mark is not None and key not in classes and math.isnan(point) != math.isnan(comma)
    wants_number = has_other_mark or isinstance(target.column, Number)
    if wants_number and not abs(comma if mark == "," else point) < math.inf:
        template = "For {target!r}, type a number such as {example}."
        raise UnwritableError(template, target=target.name, example="12,5" if mark == "," else "12.5")
    return classes.get(key, text)
