"""Tie a file of vectors to the rows' ids, so that each row keeps its vector when the table is sorted or edited."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from rankone._core.files import digest_of
from rankone._core.messages import OptionError
from rankone._core.types import Array
from rankone._features.vector_columns import check_length, is_vector_file, read_vector_file
from rankone._labelling.setup import VECTOR_IDS, Setup


def tie_to_rows(setup: Setup, ids: Array) -> Setup | None:
    """Give the choice that ties a new or changed file to the rows in their present order. None if there is no need.

    It has the file's hash, and the rows' ids as runs: each a first id and a length.
    """
    name = setup.keywords.get("embed", "")
    if not is_vector_file(name):
        return None
    matrix = read_vector_file(name)
    digest = digest_of(Path(name)).hex()
    if setup.keywords.get(VECTOR_IDS, {}).get("sha256") == digest:
        return None
    check_length(name, matrix, len(ids))
    runs = np.split(ids, np.flatnonzero(np.diff(ids) != 1) + 1)
    return Setup({VECTOR_IDS: {"sha256": digest, "runs": [[int(run[0]), len(run)] for run in runs]}})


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
    tied = np.concatenate([np.arange(first, first + length) for first, length in tie["runs"]])
    places = np.full(max(tied.max(), ids.max(initial=0)) + 1, -1)
    places[tied] = np.arange(len(tied))
    return places[ids]
