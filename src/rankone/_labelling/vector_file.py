"""Tie a file of vectors to the rows' ids, so that each row keeps its vector when the table is sorted or edited."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rankone._core.files import digest_of
from rankone._core.messages import Note, OptionError
from rankone._core.notes import Notes
from rankone._core.types import Array
from rankone._features.vector_columns import check_length, is_vector_file, read_vector_file
from rankone._labelling.setup import VECTOR_IDS, Setup


class VectorsTiedAgain(Note):
    name: str
    template = "{name} has changed, so its vectors now go with the table's rows in their present order."


def tie_to_rows(setup: Setup, ids: Array, notes: Notes) -> Setup | None:
    """Give the choice that ties a new or changed file to the rows in their present order. None if there is no need.

    If the file has only grown, its earlier vectors keep their rows. The choice has the hashes of the file and of its
    values, and the rows' ids as runs: each a first id and a length.
    """
    name = setup.keywords.get("embed", "")
    if not is_vector_file(name):
        return None
    matrix = read_vector_file(name)
    digest = digest_of(Path(name)).hex()
    before = setup.keywords.get(VECTOR_IDS, {})
    if before.get("sha256") == digest:
        return None
    tied = _ids_in(before)
    if before and before["values"] == _hash_of(matrix[: len(tied)]):
        ids = np.r_[tied, ids[~np.isin(ids, tied)]]
    elif before:
        notes.add([VectorsTiedAgain(Path(name).name)])
    check_length(name, matrix, len(ids))
    runs = [[int(run[0]), len(run)] for run in np.split(ids, np.flatnonzero(np.diff(ids) != 1) + 1)]
    return Setup({VECTOR_IDS: {"sha256": digest, "values": _hash_of(matrix), "runs": runs}})


def _hash_of(matrix: Array) -> str:
    return hashlib.sha256(np.ascontiguousarray(matrix, np.float32).data).hexdigest()


def _ids_in(tie: dict[str, Any]) -> Array:
    return np.concatenate([np.arange(first, first + length) for first, length in tie.get("runs", [(0, 0)])])


def with_tie(setup: Setup, tie: Setup) -> Setup:
    return replace(setup, keywords={**setup.keywords, **tie.keywords})


def rows_in_file(setup: Setup, ids: Array) -> Array | None:
    """Give each of these rows' place in the file of vectors, or −1 for one that was added since."""
    name = setup.keywords.get("embed", "")
    if not is_vector_file(name) or VECTOR_IDS not in setup.keywords:
        return None
    tie = setup.keywords[VECTOR_IDS]
    if digest_of(Path(name)).hex() != tie["sha256"]:
        raise OptionError("embed", "{name} has changed since the table was opened. Open it again.", name=name)
    tied = _ids_in(tie)
    places = np.full(max(tied.max(), ids.max(initial=0)) + 1, -1)
    places[tied] = np.arange(len(tied))
    return places[ids]
