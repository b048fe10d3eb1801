"""A cell that holds several labels: a;b, a list, or (none)."""

import ast
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from rankone._tables.cells import category_key, tidy

NONE = "(none)"
SEPARATOR = ";"
LONGEST_LIST = 20_000
# These part labels only where every part is a label elsewhere, since a name may hold one.
_LOOSE_SEPARATOR = re.compile(r"\s*[,|]\s*")


class LabelSet(str):
    """Such a cell's text, for a file whose column may hold lists. There it is its `members`, or null if it is empty."""

    @property
    def members(self) -> list[str] | None:
        return members_of(self) if self else None


def members_of(cell: Any) -> list[str]:
    """List the labels in a cell, or in a list or set, as they are typed."""
    items = listed(cell)
    if items is None:
        items = [] if says_none(cell) else str(cell).replace("\n", SEPARATOR).replace("；", SEPARATOR).split(SEPARATOR)
    return list(filter(None, map(tidy, items)))


def listed(cell: Any) -> list[Any] | None:
    """Give the items of a list, or of a text that spells one as JSON or Python does. Any other cell gives None."""
    if isinstance(cell, list | tuple | set | frozenset | np.ndarray):
        return list(cell)
    text = cell.strip() if isinstance(cell, str) else ""
    if not (text.startswith("[") and text.endswith("]")) or len(text) > LONGEST_LIST:
        return None
    # NumPy leaves out the commas.
    with suppress(ValueError, SyntaxError, RecursionError, MemoryError):
        return list(ast.literal_eval(text.replace("' '", "', '")))
    return None


def says_none(cell: Any) -> bool:
    return category_key(cell) in (NONE, "none")


def joined(members: list[str]) -> str:
    return SEPARATOR.join(members) or NONE


def members_in_list(text: str) -> list[str] | None:
    """Give what a column of lists holds for a cell's text. Where a row has one class, an empty list is no label."""
    return text.members if isinstance(text, LabelSet) else [text] * bool(text)


def plain_keys(cells: Sequence[Any]) -> set[str]:
    """Gather the keys of these cells' labels that could not be split further."""
    return {
        category_key(member) for cell in cells for member in members_of(cell) if not _LOOSE_SEPARATOR.search(member)
    }


def split_labels(cell: Any, known: Collection[str]) -> list[str]:
    """List a cell's labels. One such as "a, b" is two, if those are among the `known` keys."""
    found: list[str] = []
    for member in members_of(cell):
        pieces = _LOOSE_SEPARATOR.split(member)
        found += pieces if len(pieces) > 1 and all(category_key(piece) in known for piece in pieces) else [member]
    return found
