"""Measures of held-out predictions. Each is a mean over the rows, so one search and one interval serve them all."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import logsumexp

from rankone._core.messages import OptionError, one_of
from rankone._core.types import Array
from rankone._evaluation.statistics.intervals import (
    TAIL_REACH,
    Units,
    error_interval,
    heaviness,
    next_extreme,
    upper_tail,
)
from rankone._evaluation.statistics.ties import tied_errors, tied_losses
from rankone._models.base.decisions import logits_behind

# Held-out scores that are this far above their steady values are mostly the effect of leaving rows out.
LARGE_BIAS = 0.05
# With fewer rows or groups, a search often picks a model that is far worse than any of them shows.
FEWEST_UNITS = 30
# A correction for a search's optimism is no surer than its own size.
DOUBTED_OPTIMISM = 2.0


@dataclass(frozen=True)
class HeldRows:
    """Labels, and what was predicted without them. Classes are codes, and their `log_odds` are (classes, rows).

    A class's log-odds are against all the others, and `positive` is the one that is sought, of two. A row that leaves
    makes its class rarer, and so lowers its own score. `ranks` are the log-odds corrected for that, by which rows may
    be ranked against each other. If it `is_at_threshold`, the predictions are not simply the likeliest classes.
    `closeness` is how closely the model fits its own rows, from 0 to 1.
    """

    y: Array
    predicted: Array
    weights: Array
    groups: Array | None
    proba: Array = None
    log_odds: Array = None
    ranks: Array = None
    positive: int = 1
    is_at_threshold: bool = False
    closeness: float = 0.0

    @classmethod
    def of(cls, loo: Any, y: Array, weights: Array, groups: Array | None) -> "HeldRows":
        """Take the rows of a LooResult."""
        if loo.classes is None:
            return cls(np.asarray(y, dtype=np.float64), loo.predicted, weights, groups)
        codes, guesses = (
            np.searchsorted(loo.classes, labels).clip(0, len(loo.classes) - 1) for labels in (y, loo.predicted)
        )
        logits = logits_behind(loo.decision)
        ranks = logits if loo.share_shifts is None else logits + loo.share_shifts
        return cls(codes, guesses, weights, groups, loo.proba, against_the_rest(logits), against_the_rest(ranks))

    def __getitem__(self, rows: Array) -> "HeldRows":
        by_row = {
            name: array[rows]
            for name in ("y", "predicted", "weights", "groups", "proba")
            if (array := getattr(self, name)) is not None
        }
        by_class = {
            name: array[:, rows] for name in ("log_odds", "ranks") if (array := getattr(self, name)) is not None
        }
        return replace(self, **by_row, **by_class)

    def with_steady_shares(self) -> "HeldRows":
        """Predict from the `ranks`, as if a row's leaving did not make its own class rarer."""
        if self.ranks is None or self.is_at_threshold:
            return self
        return replace(self, predicted=self.ranks.argmax(axis=0))

    def as_expected(self) -> "HeldRows":
        """Give these predictions; or the steady ones, if the change in the shares tips a model over."""
        steady = self.with_steady_shares()
        error = MEASURES["error_rate"]
        if error.value(self) <= error.value(steady) + LARGE_BIAS:
            return self
        # Among many small classes, a row's leaving also takes away what a new row could not count on.
        beats_guessing = error.value(self) < 1 - self.class_masses.max() / self.weights.sum() - LARGE_BIAS
        return self if beats_guessing and len(self.ranks) > 2 else steady

    def as_baseline(self) -> "HeldRows":
        """Replace the predictions with those of a model that ignores the columns."""
        if self.log_odds is None:
            others = (self.weights @ self.y - self.weights * self.y) / (self.weights.sum() - self.weights)
            return replace(self, predicted=others)
        shares = np.repeat(self.class_masses[:, None] / self.weights.sum(), len(self.y), axis=1)
        odds = against_the_rest(np.log(shares.clip(1e-300)))
        return replace(self, predicted=shares.argmax(axis=0), proba=shares.T, log_odds=odds, ranks=odds)

    @property
    def n_units(self) -> int:
        return len(np.unique(np.flatnonzero(self.weights) if self.groups is None else self.groups[self.weights > 0]))

    @property
    def ranked_classes(self) -> list[int]:
        """The classes that a measure of ranking seeks. A class that leaves all at once cannot be ranked."""
        n_classes = len(self.log_odds)
        units = np.arange(len(self.y)) if self.groups is None else self.groups
        least = np.full(n_classes, np.inf)
        most = np.full(n_classes, -np.inf)
        np.minimum.at(least, self.y[self.weights > 0], units[self.weights > 0].astype(float))
        np.maximum.at(most, self.y[self.weights > 0], units[self.weights > 0].astype(float))
        # A class is in two units if its least and its greatest differ.
        codes: list[int] = np.flatnonzero(least < most).tolist()
        if n_classes > 2:
            return codes
        return [self.positive] if len(codes) == 2 else []

    @property
    def class_masses(self) -> Array:
        return np.bincount(self.y, self.weights, len(self.log_odds))


def against_the_rest(logits: Array) -> Array:
    """Give each class's log-odds, which stay apart where its probabilities would round to 1."""
    if len(logits) == 2:
        return np.array([logits[0] - logits[1], logits[1] - logits[0]])
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = logits - logsumexp(logits, axis=0)
        odds = logs - np.log(-np.expm1(logs))
        best = (logs.argmax(axis=0), np.arange(logs.shape[1]))
        logs[best] = -np.inf
        others = logsumexp(logs, axis=0)
        odds[best] = np.log1p(-np.exp(others)) - others
    return odds


@dataclass(frozen=True)
class Measure:
    """A way to judge a model that `predicts` classes or amounts.

    `losses` gives one number for each row. The best model has the lowest weighted mean of them, and `shown` turns that
    mean into the figure that people know. The `kind` says what the mean is:

    - "size": any amount from 0.
    - "share": a share of the rows, from 0 to 1.
    - "rank": 1 less a measure of ranking. A row's loss is its influence on that (a pseudo-value).
    """

    name: str
    words: str
    losses: Callable[[HeldRows], Array]
    kind: str
    shown: Callable[[float], float] = float
    predicts: str = "classes"

    def value(self, held: HeldRows) -> float:
        return self.shown(self.mean_loss(held))

    def mean_loss(self, held: HeldRows) -> float:
        losses = self.losses(held)
        counted = np.isfinite(losses) & (held.weights > 0)
        return float(np.average(losses[counted], weights=held.weights[counted])) if counted.any() else np.nan

    def seeking(self, positive: int) -> "Measure":
        """Give the same measure, for the class with this code."""
        return replace(self, losses=lambda held: self.losses(replace(held, positive=positive)))

    def interval(
        self, losses: Array, y: Array, weights: Array, groups: Array | None, closeness: float
    ) -> tuple[float, float]:
        """Give an interval for the mean loss on new rows, from the losses of these, and the fit's `closeness`."""
        counted = np.isfinite(losses) & (weights > 0)
        units = Units.of(losses[counted], weights[counted], None if groups is None else groups[counted])
        if self.kind == "size":
            return units.positive_interval(self._unseen_loss(units, losses[counted]), tied_losses(closeness))
        mean = float(np.clip(units.mean, 0, 1))
        if self.name == "error_rate":
            return error_interval(mean, units.telling_rows(units.effective_rows, tied_errors(mean, closeness)))
        # These weigh every class alike, so they know no more than a few times the rows of a small class.
        sizes = np.unique(y[counted], return_counts=True)[1]
        sizes = sizes[sizes > 1] if sizes.max() > 1 else sizes
        most_rows = 2 * len(sizes) ** 2 / (1 / sizes).sum()
        if self.name != "auc":
            return units.share_interval(most_rows, 1.5)
        low, high = units.share_interval(
            most_rows, max(1.15 * tied_errors(mean, 0.0) ** 1.5, tied_errors(mean, closeness))
        )
        # Leaving rows out can make a model that knows nothing seem to rank backwards.
        return min(low, 0.5), high

    def _unseen_loss(self, units: Units, losses: Array) -> float:
        """Guess the loss of a hard row that the sample has missed. The fewer the rows, the less they show of those."""
        fewness = FEWEST_UNITS**2 / (len(units.masses) * len(losses))
        if self.name == "brier":
            return 1.0
        if self.name != "log_loss":
            return next_extreme(units.means) * max(heaviness(units.means), 5 * fewness)
        largest, index = upper_tail(units.means)
        # A row might go wrong with the log-odds that three quarters of the rows exceed.
        log_odds = np.abs(np.log(np.expm1(losses.clip(1e-300, 700))))
        return max(largest * float(np.exp(TAIL_REACH * index * fewness)), float(np.quantile(log_odds, 0.25)))

    def expected(
        self, losses: Array, y: Array, weights: Array, groups: Array | None, optimism: float, closeness: float = 0.0
    ) -> tuple[float, float, float]:
        """Give the loss to expect of a search's winner, and its interval; or NaN, from too few rows or groups.

        The `optimism` is itself a guess, so it raises only the upper end, and by twice itself.
        """
        counted = np.isfinite(losses) & (weights > 0)
        if len(np.unique(np.flatnonzero(counted) if groups is None else groups[counted])) < FEWEST_UNITS:
            return np.nan, np.nan, np.nan
        low, high = self.interval(losses, y, weights, groups, closeness)
        most = np.inf if self.kind == "size" else 1.0
        mean = float(np.average(losses[counted], weights=weights[counted]))
        return min(mean + optimism, most), low, min(high + DOUBTED_OPTIMISM * optimism, most)


def _label_log_odds(held: HeldRows) -> Array:
    return held.log_odds[held.y, np.arange(len(held.y))]


def _brier(held: HeldRows) -> Array:
    """Give each row's Brier score: of two classes, for one of them; of more, half the sum over them all.

    So it is at most 1.
    """
    if held.proba is None:
        raise ValueError("The Brier score needs probabilities. For an SVC, set probability=True.")
    return np.square(held.proba - (held.y[:, None] == np.arange(held.proba.shape[1]))).sum(axis=1) / 2


def _balanced_errors(held: HeldRows) -> Array:
    """Give each row's influence on the mean of the classes' error rates, added to that mean."""
    masses = held.class_masses
    is_present = masses > 0
    is_wrong = held.predicted != held.y
    rates = np.bincount(held.y, held.weights * is_wrong, len(masses)) / masses.clip(1e-300)
    equal_mass = masses.sum() / is_present.sum()
    return rates[is_present].mean() + (is_wrong - rates[held.y]) * equal_mass / masses[held.y].clip(1e-300)


def _by_rank(influences: Callable[[Array, Array], tuple[float, Array, Array]]) -> Callable[[HeldRows], Array]:
    """Make the losses of a measure of ranking. With several classes, each is sought in turn, and they are averaged.

    `influences` is given the weights of the sought rows and of the others, at each score from the lowest. It returns
    the measure, and the influence on it of a sought row and of another row, at each score.
    """

    def losses(held: HeldRows) -> Array:
        masses = held.class_masses
        by_class = []
        for code in held.ranked_classes:
            if 0 < masses[code] < masses.sum():
                levels = np.unique(held.ranks[code], return_inverse=True)[1]
                is_sought = held.y == code
                sought = np.bincount(levels, held.weights * is_sought)
                others = np.bincount(levels, held.weights * ~is_sought)
                value, of_sought, of_others = influences(sought, others)
                by_class.append(1 - value - masses.sum() * np.where(is_sought, of_sought[levels], of_others[levels]))
        return np.mean(by_class, axis=0) if by_class else np.full(len(held.y), np.nan)

    return losses


def _auc(sought: Array, others: Array) -> tuple[float, Array, Array]:
    """Give the AUC, and each row's influence on it by DeLong's placements."""
    beats = (np.cumsum(others) - others / 2) / others.sum()
    beaten_by = 1 - (np.cumsum(sought) - sought / 2) / sought.sum()
    value = float(sought @ beats / sought.sum())
    return value, (beats - value) / sought.sum(), (beaten_by - value) / others.sum()


def _average_precision(sought: Array, others: Array) -> tuple[float, Array, Array]:
    """Give the average precision, and its derivatives in the weight of a sought row and of another, at each score."""
    hits, taken = (np.cumsum(masses[::-1])[::-1] for masses in (sought, sought + others))
    precisions = hits / taken.clip(1e-300)
    pulls = sought / taken.clip(1e-300)
    value = float(sought @ precisions / sought.sum())
    return (
        value,
        (precisions - value + np.cumsum(pulls * (1 - precisions))) / sought.sum(),
        -np.cumsum(pulls * precisions) / sought.sum(),
    )


def _root(square: float) -> float:
    return float(np.sqrt(np.clip(square, 0, None)))


def _complement(loss: float) -> float:
    return float(np.clip(1 - loss, 0, 1))


MEASURES = {
    measure.name: measure
    for measure in (
        Measure("log_loss", "log-loss", lambda held: np.logaddexp(0, -_label_log_odds(held)), "size"),
        Measure("error_rate", "error rate", lambda held: 1.0 * (held.predicted != held.y), "share"),
        Measure("balanced_error_rate", "balanced error", _balanced_errors, "share"),
        Measure("brier", "Brier score", _brier, "size"),
        Measure("auc", "AUC", _by_rank(_auc), "rank", _complement),
        Measure("average_precision", "average precision", _by_rank(_average_precision), "rank", _complement),
        Measure("rmse", "RMS error", lambda held: (held.predicted - held.y) ** 2, "size", _root, "amounts"),
        Measure("mae", "mean absolute error", lambda held: np.abs(held.predicted - held.y), "size", predicts="amounts"),
    )
}
# Shorter names, and scikit-learn's.
_ALIASES = {
    **dict.fromkeys(("error", "accuracy"), "error_rate"),
    **dict.fromkeys(("balanced_error", "balanced_accuracy"), "balanced_error_rate"),
    **dict.fromkeys(("mse", "mean_squared_error", "root_mean_squared_error"), "rmse"),
    **{
        "loss": "log_loss",
        "roc_auc": "auc",
        "ap": "average_precision",
        "brier_score": "brier",
        "mean_absolute_error": "mae",
    },
}


def measure_named(name: Any, option: str, predicts: str) -> Measure:
    """Find the measure that the user named with an `option`. It must suit a model that `predicts` so."""
    key = str(name).lower().replace("-", "_").removeprefix("neg_")
    key = _ALIASES.get(key, key)
    suitable = [measure.name for measure in MEASURES.values() if measure.predicts == predicts]
    if key not in suitable:
        template = "For {kind}, {option} must be {wanted}; got {name!r}."
        raise OptionError(option, template, kind=predicts, wanted=one_of(suitable), name=name)
    return MEASURES[key]
