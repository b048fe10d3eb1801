"""Intervals for new amounts, and sets of possible classes, from the quantiles of held-out misses (the jackknife)."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np

from rankone._core.messages import Note, OptionError
from rankone._core.state import Fields, State
from rankone._core.types import Array
from rankone._evaluation.statistics.measures import HeldRows, against_the_rest
from rankone._models.base.decisions import logits_behind

MOST_KEPT = 2000


class RowsMayBeChosen(Note):
    template = (
        "The model was fitted to only some of its table's rows. If rankone chose those, they are not like new ones, "
        "and the answers here may miss more often than {coverage=} says. To be sure, label a random sample from "
        "{sample_call}, and fit again."
    )


class EmptySets(Note):
    count: int
    template = "In {count:#row}, no class is likely enough to be listed. Those count among the misses that are allowed."


def is_never_negative(held: HeldRows) -> bool:
    return held.log_odds is None and bool(held.y.min() >= 0)


@dataclass(frozen=True)
class Calibration:
    """Rising held-out `misses`, and the share of new rows that each covers. They come from so many rows or groups.

    Unless it `is_representative`, those may have been chosen for being hard. An amount that `is_never_negative` gets no
    limit below 0.
    """

    misses: Array
    covered: Array
    n_units: int
    are_groups: bool
    is_representative: bool
    is_never_negative: bool = False

    @classmethod
    def of(cls, held: HeldRows, *, is_representative: bool = True) -> Self:
        """Calibrate on held-out misses.

        Each group counts once, and one more stands for the new row's (Lee, Barber and Willett).
        """
        held = held[held.weights > 0]
        label_odds = None if held.log_odds is None else held.log_odds[held.y, np.arange(len(held.y))]
        misses = np.abs(held.y - held.predicted) if label_odds is None else -label_odds
        masses = held.weights
        if held.groups is not None:
            masses = masses / np.bincount(held.groups, masses)[held.groups]
        order = np.argsort(misses)
        one_more = masses @ masses / masses.sum() if held.groups is None else 1.0
        covered = np.cumsum(masses[order]) / (masses.sum() + one_more)
        kept = np.unique(np.linspace(0, len(order) - 1, MOST_KEPT).round().astype(int))
        are_groups = held.groups is not None
        return cls(
            misses[order][kept], covered[kept], held.n_units, are_groups, is_representative, is_never_negative(held)
        )

    def limit(self, coverage: Any) -> float:
        if isinstance(coverage, bool) or not isinstance(coverage, Real) or not 0 < float(coverage) < 1:
            raise OptionError("coverage", "{option} is a share, such as 0.9; got {value!r}.", value=coverage)
        place = np.searchsorted(self.covered, float(coverage) - 1e-9)
        if place == len(self.covered):
            template = "The model has {count:#{noun}} to judge by, which allow a {option} of at most {most:g}."
            most = np.floor(1000 * self.covered[-1]) / 1000
            noun = "group" if self.are_groups else "row"
            raise OptionError("coverage", template, count=self.n_units, noun=noun, most=most)
        return float(self.misses[place])

    def columns(self, model: Any, X: Any, coverage: float) -> dict[str, Array]:
        """Give `low` and `high`, or the `possible` classes, likeliest first."""
        limit = self.limit(coverage)
        if not hasattr(model, "classes_"):
            predicted = model.predict(X)
            floor = 0.0 if self.is_never_negative else -np.inf
            return {"low": np.maximum(predicted - limit, floor), "high": np.maximum(predicted + limit, floor)}
        odds = against_the_rest(logits_behind(model.decision_function(X))).T
        ranked = np.where(np.sort(-odds, axis=1) <= limit, np.argsort(-odds, axis=1, kind="stable"), -1)
        ranked = ranked[:, : max(1, (ranked >= 0).sum(axis=1).max(initial=0))]
        lists, places = np.unique(ranked, axis=0, return_inverse=True)
        names = list(map(str, model.classes_))
        texts = np.array(["|".join(names[code] for code in codes if code >= 0) for codes in lists], object)
        return {"possible": texts[places.ravel()]}

    def notes(self, n_empty: int) -> list[Note]:
        doubts: list[Note] = [] if self.is_representative else [RowsMayBeChosen()]
        return [*doubts, EmptySets(n_empty)] if n_empty else doubts

    def to_state(self) -> State:
        return dict(vars(self))

    @classmethod
    def restored(cls, state: Fields) -> Self:
        return cls(
            misses=state.array("misses", "misses"),
            covered=state.array("covered", "misses"),
            n_units=state.take("n_units", int),
            are_groups=state.take("are_groups", bool),
            is_representative=state.take("is_representative", bool),
            is_never_negative="is_never_negative" in state and state.take("is_never_negative", bool),
        )
