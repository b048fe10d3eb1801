"""A table's rows as runs: a number for each factor, and the axes along which they are compared."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from rankone._core.messages import InputError, Note, OptionError
from rankone._core.types import Array
from rankone._evaluation.study.dataset import Features
from rankone._features.columns.category import Category
from rankone._features.columns.reading import read_column
from rankone._features.space.descriptors import Descriptors
from rankone._features.space.factors import Levels
from rankone._features.space.read import is_geometric
from rankone._features.space.space import Space
from rankone._models.process.axes import LISTED_LENGTH, NUMBER_LENGTH, Axis, LevelAxis, NumberAxis
from rankone._tables.cells import categories, category_key, distinct, name_key
from rankone._tables.table import Table, find_columns

FEW_VALUES = 6


class RunsOutside(Note):
    rows: list[int]
    template = "Outside the space, and used all the same: {rows:rows}. Check them for a slip."


class RunsIncomplete(Note):
    rows: list[int]
    template = "Left out of the model, for a gap in some factor: {rows:rows}."


class LevelsUndescribed(Note):
    name: str
    levels: list[str]
    template = "The descriptors of {name!r} have no row for {levels:list}, so nothing is assumed of those."


@dataclass(frozen=True)
class RunRows:
    """`runs` has a row for each of the table's, and a column for each of the `names`. A gap is NaN."""

    names: list[str]
    axes: list[Axis]
    runs: Array
    notes: list[Note]

    @classmethod
    def in_space(cls, table: Table, space: Space, descriptors: Descriptors) -> Self:
        """Read a table by a space's factors. A level that the space lacks is a further one."""
        found = find_columns(table.places, space.names)
        if len(table.frame) and (
            lacking := [name for name, is_in in zip(space.names, found, strict=True) if not is_in]
        ):
            template = "the space has {names:list}, and the table has no such column. Add it, with what its runs used."
            raise InputError(template, names=lacking)
        names = [name or factor for name, factor in zip(found, space.names, strict=True)]
        axes: list[Axis] = []
        notes: list[Note] = []
        runs = np.empty((len(table.frame), len(names)))
        for place, (factor, name) in enumerate(zip(space.factors, names, strict=True)):
            if isinstance(factor, Levels):
                runs[:, place], levels = _level_codes(table.cells(name), factor.levels)
                axes += _level_axes(place, name, levels, descriptors, notes)
            else:
                runs[:, place] = numbers_in(table, name)
                axes.append(NumberAxis(place, factor.low, factor.high, factor.is_log))
        _check_described(descriptors, [factor.name for factor in space.factors if isinstance(factor, Levels)])
        has_gap = np.isnan(runs).any(axis=1)
        for note, is_meant in ((RunsIncomplete, has_gap), (RunsOutside, ~has_gap & ~space.contains(runs))):
            notes += [note(table.frame.index.to_numpy()[is_meant].tolist())] if is_meant.any() else []
        return cls(names, axes, runs, notes)

    @classmethod
    def of_features(cls, features: Features, descriptors: Descriptors) -> Self:
        """Take a table's columns as they were encoded. A gap is the median, or a level of its own."""
        columns = features.encoding.columns
        axes: list[Axis] = []
        notes: list[Note] = []
        runs = np.empty((features.X.shape[0], len(columns)))
        for place, column in enumerate(columns):
            parsed = features.parsed[column.name]
            if isinstance(column, Category):
                codes, spellings = categories(parsed, column.key)
                levels = [seen[0] for seen in spellings.values()] + [""] * bool((codes < 0).any())
                runs[:, place] = codes % len(levels)
                axes += _level_axes(place, column.name, levels, descriptors, notes)
            else:
                values = column.numbers(parsed)
                runs[:, place] = np.nan_to_num(values, nan=float(np.nanmedian(values)))
                values = np.unique(runs[:, place])
                length = LISTED_LENGTH if len(values) <= FEW_VALUES else NUMBER_LENGTH
                axes.append(NumberAxis(place, values[0], values[-1], is_geometric(values), length))
        _check_described(descriptors, [column.name for column in columns if isinstance(column, Category)])
        return cls([column.name for column in columns], axes, runs, notes)


def numbers_in(table: Table, name: str) -> Array:
    cells = table.cells(find_columns(table.places, [name])[0] or name)
    if not cells.count():
        return np.full(len(cells), np.nan)
    column, parsed = read_column(cells, table.options, "number")
    return column.numbers(parsed)


def _level_codes(cells: pd.Series, levels: Sequence[str]) -> tuple[Array, list[str]]:
    """Give each cell's place among the levels, and the levels with any others that the cells have."""
    names = {category_key(level, ("",)): level for level in levels}
    codes, spellings = distinct(cells)
    keys = [key if (key := category_key(cell, ("",))) in names else category_key(cell) for cell in spellings]
    names |= {key: str(cell) for key, cell in zip(keys, spellings, strict=True) if key and key not in names}
    places: Mapping[str, float] = {key: place for place, key in enumerate(names)}
    return np.array([*(places.get(key, np.nan) for key in keys), np.nan])[codes], list(names.values())


def _level_axes(place: int, name: str, levels: list[str], descriptors: Descriptors, notes: list[Note]) -> list[Axis]:
    """Give a category's axis. With descriptors it has two, and the results say how much each counts."""
    described = next((found for factor, found in descriptors.items() if name_key(factor) == name_key(name)), None)
    if described is None:
        return [LevelAxis(place)]
    by_key = {category_key(level, ("",)): point for level, point in described.items()}
    width = len(next(iter(by_key.values())))
    points = np.array([by_key.get(category_key(level, ("",)), [np.nan] * width) for level in levels])
    lacking = [level for level, point in zip(levels, points, strict=True) if np.isnan(point[0])]
    if len(levels) - len(lacking) < 2:
        template = "{option} has no row for the levels of {name!r}, such as {levels:list}."
        raise OptionError("descriptors", template, name=name, levels=lacking)
    notes += [LevelsUndescribed(name, lacking)] if lacking else []
    return [LevelAxis.described(place, points), LevelAxis(place, usual_length=2 * LevelAxis.usual_length)]


def _check_described(descriptors: Descriptors, categories: list[str]) -> None:
    for name, found in zip(descriptors, find_columns(categories, descriptors), strict=True):
        if found is None:
            template = (
                "{option} describes {name!r}, by its first column, and that is none of the categories {known:list}."
            )
            raise OptionError("descriptors", template, name=name, known=categories)
