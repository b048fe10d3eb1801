"""Decide which kind of target a column is, and read it."""

from dataclasses import replace

import pandas as pd

from rankone._core.messages import InputError, Note, OptionError, one_of
from rankone._features.columns.base import without_codes
from rankone._tables.cells import Percentage
from rankone._tables.notes import AmountsAsClasses, ClassesAsAmounts
from rankone._tables.options import ReadOptions
from rankone._targets import TARGETS
from rankone._targets.amounts import MOST_NUMBERED_CLASSES
from rankone._targets.base import Target


class LabelsAsClasses(Note):
    name: str
    template = (
        "{name!r} seems to have several labels a row, but each cell is one class. If not, give {kind=:multilabel}."
    )


def options_for_one(target: str) -> InputError:
    template = "{target!r} has several labels a row, but these options are for one. To go on, give {kind=:classes}."
    return InputError(template, target=target)


def read_target(cells: pd.Series, options: ReadOptions, kind: str | None, *, is_firm: bool = True) -> Target:
    """Read a column of labels as a `kind` of target. With None, the labels decide.

    Unless the kind `is_firm`, it only follows from a model's options, and may not overrule the labels in silence.
    """
    if cells.dtype == object and Percentage in set(map(type, cells.to_numpy())):
        # So that an answer of 45 is refused beside 45%.
        cells = cells.map(lambda cell: str(cell) if isinstance(cell, Percentage) else cell)
    filled = without_codes(cells, options.codes_for(str(cells.name))).dropna()
    offered = (TARGETS[name] for name in reversed(list(TARGETS)))
    seeming = next(candidate for candidate in offered if candidate.recognises(filled, options))
    if kind is None:
        target = seeming.read(cells, options)
        return replace(target, notes=[*target.notes_on_guess(), *target.notes])
    # A kind that is recognised refines the one that was asked for.
    chosen = seeming if issubclass(seeming, TARGETS[kind]) else TARGETS[kind]
    doubts = _doubts(filled, seeming.predicted_as, chosen.predicted_as, is_firm=is_firm)
    target = chosen.read(cells, options)
    return replace(target, notes=[*doubts, *target.notes])


def _doubts(filled: pd.Series, seeming: str, chosen: str, *, is_firm: bool) -> list[Note]:
    """Warn that labels are taken as what they do not seem to be, or refuse that."""
    name = str(filled.name)
    if seeming == chosen or filled.empty or chosen == "labels":
        return []
    if seeming == "labels" and chosen == "classes":
        if not is_firm:
            raise options_for_one(name)
        return [LabelsAsClasses(name)]
    if chosen == "amounts":
        return [] if is_firm else [ClassesAsAmounts(name)]
    n_values = filled.nunique()
    if not is_firm and n_values > max(MOST_NUMBERED_CLASSES, len(filled) / 10):
        template = "{target!r} holds amounts, but these options are for classes. To go on, give {kind=:classes}."
        raise InputError(template, target=name)
    return [] if is_firm and n_values <= MOST_NUMBERED_CLASSES else [AmountsAsClasses(name)]


def predicted_as(kind: str | None) -> str | None:
    """Say whether models take a kind of target as "classes", "amounts" or "labels". An unknown kind is refused."""
    if kind is None:
        return None
    if not isinstance(kind, str) or kind not in TARGETS:
        raise OptionError("kind", "{option} must be {wanted}; got {value!r}.", wanted=one_of(list(TARGETS)), value=kind)
    return TARGETS[kind].predicted_as
