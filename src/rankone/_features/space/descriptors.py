"""Numbers that describe a category's levels, so that a level which has not been tried is known by its like."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from rankone._core.messages import InputError, naming
from rankone._features.columns.reading import read_column
from rankone._tables.cells import as_shown, category_key, tidy
from rankone._tables.options import ReadOptions
from rankone._tables.read import open_table, path_of

# The descriptors are cut down to so many principal components.
MOST_COMPONENTS = 12
MOST_LEVELS = 2000

# For each category, each level's coordinates.
Descriptors = dict[str, dict[str, list[float]]]


def read_descriptors(given: Any) -> Descriptors:
    """Read files or frames, whose first column has a category's name and levels. In a dict, the keys name them."""
    if isinstance(given, Mapping):
        return {tidy(name): described_levels(source)[1] for name, source in given.items()}
    return dict(map(described_levels, given if isinstance(given, list | tuple) else [given]))


def described_levels(source: Any) -> tuple[str, dict[str, list[float]]]:
    """Read one table of descriptors. Give its first column's name, and each level's coordinates."""
    path = path_of(source)
    if not isinstance(source, str | os.PathLike) and getattr(getattr(source, "index", None), "dtype", int) in (
        object,
        "str",
    ):
        source = source.reset_index()
    with naming(path):
        table = open_table(source, ReadOptions(all_rows=True, header_rows=1))
        name, *others = table.places
        levels = [tidy(as_shown(cell)) for cell in table.frame[name]]
        keys = [category_key(level, ("",)) for level in levels]
        if len(set(keys) - {""}) < len(keys) or not 1 < len(keys) <= MOST_LEVELS:
            template = (
                "in a table of descriptors, the first column, {name!r}, must name 2 to {most:,} levels, once each."
            )
            raise InputError(template, name=name, most=MOST_LEVELS)
        read = (read_column(table.frame[other], table.options) for other in others)
        columns = [column.numbers(parsed) for column, parsed in read if column.kind == "number"]
        columns = [values for values in columns if len(set(values[~np.isnan(values)])) > 1]
        if not columns:
            raise InputError("a table of descriptors needs a column of numbers that differ between its levels.")
    values = np.column_stack(columns)
    standardised = np.nan_to_num((values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0))
    left, sizes, _ = np.linalg.svd(standardised, full_matrices=False)
    coordinates = (left * sizes)[:, :MOST_COMPONENTS] / np.sqrt(len(columns))
    coordinates *= np.sign(coordinates[np.abs(coordinates).argmax(axis=0), np.arange(coordinates.shape[1])])
    return name, dict(zip(levels, (coordinates.round(5) + 0.0).tolist(), strict=True))
