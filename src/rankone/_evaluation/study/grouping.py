"""Which rows leave together: those of the user's groups; or else those of one subject, and copies."""

from typing import NamedTuple

import numpy as np

from rankone._core.messages import InputError, Note
from rankone._core.types import Array, Stored
from rankone._evaluation.study.copies import copy_pairs, sets_of
from rankone._features.blocks import Parsed
from rankone._features.columns.category import Category
from rankone._features.table_encoding import TableEncoding
from rankone._tables.cells import categories
from rankone._tables.table import Table
from rankone._targets.base import Target


class CopiesLeaveTogether(Note):
    count: int
    template = (
        "Copies or near copies of each other: {count:#row}. Each is scored without its twins, which would give its "
        "label away. {group=:''} overrules this."
    )


class SubjectsLeaveTogether(Note):
    column: str
    template = (
        "{column!r} repeats, so the rows that share it are taken as one subject, and are left out together. "
        "{group=} names another column, and {group=:''} none."
    )


class Grouping(NamedTuple):
    """Each labelled row's group, if any rows leave together; the `subject` column that was found; and what to say."""

    groups: Array | None
    subject: str | None = None
    notes: tuple[Note, ...] = ()


def named_grouping(table: Table, name: str, labelled: Array) -> Grouping:
    """Group the labelled rows by a column that the user has named."""
    groups = _codes(table, name, labelled)
    if groups.min() < 0:
        template = "{row:row}, column {column!r}: the group is missing."
        raise InputError(template, row=table.frame.index[labelled][int(groups.argmin())], column=name)
    return Grouping(groups)


def found_grouping(
    table: Table, target: Target, subject: str | None, encoding: TableEncoding, parsed: Parsed, X: Stored
) -> Grouping:
    """Group the labelled rows by any column that seems to name their subject, and by their being copies."""
    pairings = []
    notes: list[Note] = []
    if subject is not None:
        codes = _codes(table, subject, target.labelled)
        known = np.flatnonzero(codes >= 0)
        _, firsts, places = np.unique(codes[known], return_index=True, return_inverse=True)
        pairings.append((known, known[firsts[places]]))
        notes.append(SubjectsLeaveTogether(subject))
    if copies := copy_pairs(encoding, parsed, X, target.values):
        pairings.append(copies)
        notes.append(CopiesLeaveTogether(len(np.union1d(*copies))))
    if not pairings:
        return Grouping(None)
    groups = sets_of(len(target.values), pairings)
    return Grouping(groups, subject, tuple(notes)) if groups.any() else Grouping(None)


def _codes(table: Table, name: str, labelled: Array) -> Array:
    """Number the labelled rows by their values in a column, with −1 for a gap."""
    return categories(table.frame[name][labelled], Category(name, table.options.codes_for(name)).key)[0]
