"""Exact leave-one-out for kernel least squares on blocks, and the settings that are worth trying."""

from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from scipy.optimize import nnls
from sklearn.base import clone, is_classifier

from rankone._core.types import Array
from rankone._models.base.held_out import HeldOut
from rankone._models.base.logits import log_losses, logit_result
from rankone._models.base.scorer import Accuracy, Scored, Scorer
from rankone._models.base.shares import linear_shifts
from rankone._models.regression.scorer import amounts_result
from rankone._models.vectors.estimator import USUAL_NOISE, Problem
from rankone._models.vectors.kernel import Rows, shares_to_try
from rankone._models.vectors.solve import System

# Fewer scored rows than this cannot tell settings apart, so the usual ones stand.
FEWEST_FOR_CLASSES = 30
FEWEST_FOR_AMOUNTS = 10
NOISES_FOR_CLASSES = [USUAL_NOISE, 0.4]
NOISES_FOR_AMOUNTS = [0.0003, 0.003, 0.03, 0.3, 3.0]
# The last is all but a linear model. Classes keep the usual one: picked rows lie far apart, and argue for too little.
SHARPNESSES_FOR_AMOUNTS = [1.0, 0.15, 0.02]
MOST_TRUST = 4.0
# The usual trust counts as this many labels.
USUAL_TRUST_ROWS = 3.0


class VectorScorer(Scorer):
    """Every candidate shares the distances between the rows."""

    unscored_reason = "no other row has the same class"
    scores_in_parallel = bounds_meet_tol = False

    @cached_property
    def _rows(self) -> Rows:
        return Rows.of(self.X, self.estimator.kernel_for(self.X.shape[1]).parts)

    @cached_property
    def _distances(self) -> list[Array]:
        return self._rows.distances(self._rows)

    def work(self) -> float:
        return 0.0

    def default_grid(self) -> dict[str, list[Any]]:
        """List the settings to try. The best trusts are worked out directly, so they are the only ones listed."""
        shares = shares_to_try(self._rows.parts)
        best = self.estimator.with_trusts(self.best_trusts())
        trusts: dict[str, list[Any]] = {name: [value] for name, value in best.items()}
        grid: dict[str, list[Any]]
        if not is_classifier(self.estimator):
            grid = {"shares": shares, "sharpness": SHARPNESSES_FOR_AMOUNTS, "noise": NOISES_FOR_AMOUNTS}
            return (grid if len(self.y) >= FEWEST_FOR_AMOUNTS else {}) | trusts
        labels = self.estimator.labels_of(self.y, self.weights)
        n_scored = np.count_nonzero(~self.estimator.unscorable(labels, self.groups))
        grid = {"shares": shares, "noise": NOISES_FOR_CLASSES}
        return (grid if n_scored >= FEWEST_FOR_CLASSES else {}) | trusts

    def best_trusts(self) -> list[float]:
        """Find the trusts in the names and the guesses at which the held-out scores miss their targets least."""
        model = self.estimator
        usual = model.trusts
        if not len(usual):
            return []
        problem = model.problem(self._rows, self.y, self.weights)
        fitted = np.flatnonzero(problem.weights)
        system = self._system(model, fitted, problem.weights[fitted])
        groups = None if self.groups is None else self.groups[fitted]
        priors = model.priors(self._rows, problem.labels and problem.labels.classes)

        def misses(values: Array) -> Array:
            centred = values[fitted] - (0 if problem.labels else values[fitted].mean())
            return system.misses(system.inverse @ centred, groups).ravel()

        # A held-out miss is linear in the trusts: that of the labels, less each trust times that of its prior.
        of_priors = np.column_stack(list(map(misses, priors)))
        of_labels = misses(problem.targets + problem.offsets)
        if problem.labels is None:
            return [float(f"{trust:.3g}") for trust in nnls(of_priors, of_labels)[0]]
        pulls = np.sqrt(USUAL_TRUST_ROWS / len(fitted)) * np.linalg.norm(of_priors, axis=0).clip(1e-6)
        trusts = nnls(np.vstack([of_priors, np.diag(pulls)]), np.r_[of_labels, pulls * usual])[0]
        return list(trusts.clip(0, MOST_TRUST).round(2).tolist())

    def best_settings(self) -> dict[str, Any]:
        """Choose the settings with the least held-out loss."""
        grid = self.default_grid()
        candidates = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
        if len(candidates) == 1:
            return candidates[0]
        return min(candidates, key=lambda params: self.score(params, Accuracy(np.inf)).result.mean_loss)

    def score(self, params: dict[str, Any], accuracy: Accuracy, start: Any = None) -> Scored:
        if len(np.unique(np.flatnonzero(self.weights) if self.groups is None else self.groups[self.weights > 0])) < 2:
            raise ValueError("Only one row or group has any weight, so leaving it out leaves nothing to fit.")
        model = clone(self.estimator).set_params(**params)
        problem = model.problem(self._rows, self.y, self.weights)
        result, seen = (self._amounts if problem.labels is None else self._classes)(model, problem)
        floor = max(0.0, np.nan_to_num(result.mean_loss - result.mean_loss_bound))
        return Scored(result, floor, self.mean(seen, result.loss))

    def _classes(self, model: Any, problem: Problem) -> tuple[Any, Array]:
        """Give the held-out result, and each row's loss in the fit to all rows."""
        labels = problem.labels
        assert labels is not None
        # A fit to ones says how much of a change in the classes' shares reaches each row.
        held_out, fitted = self._held_out(
            model, np.column_stack([problem.targets, np.ones(len(self.y))]), problem.weights
        )
        scores = held_out.values[:-1] + problem.offsets.T
        factor = model.temperature_for(scores.T, labels, self.groups)
        logits = factor * scores
        lone = model.unscorable(labels, self.groups) & (labels.codes >= 0)
        logits[labels.codes[lone], lone] = -np.inf
        # The decision between two classes is the difference of their logits.
        bound = factor * held_out.bound * (2 if len(logits) == 2 else 1)
        seen = log_losses(factor * (fitted[:, :-1] + problem.offsets).T, labels.codes)
        responses = held_out.values[-1].clip(0, 1)
        shifts = factor * responses * linear_shifts(labels, self.groups)
        return logit_result(self, labels, HeldOut(logits, bound), shifts), seen

    def _amounts(self, model: Any, problem: Problem) -> tuple[Any, Array]:
        """Do the same for amounts. A row's leaving also moves the mean, and a fit to ones carries that through."""
        amounts = problem.targets[:, 0]
        scale = float(np.abs(amounts).max()) or 1.0
        weights = problem.weights
        held_out, fitted = self._held_out(model, np.column_stack([amounts / scale, np.ones(len(amounts))]), weights)
        units = np.arange(len(amounts)) if self.groups is None else self.groups
        sums = weights @ amounts - np.bincount(units, weights * amounts)[units]
        shifts = sums / (weights.sum() - np.bincount(units, weights)[units])
        of_amounts, of_ones = held_out.values
        predictions = problem.offsets[:, 0] + scale * of_amounts + shifts * (1 - of_ones)
        bound = (scale + np.abs(shifts)) * held_out.bound + len(amounts) * np.spacing(np.abs(predictions) + scale)
        return amounts_result(self, predictions, bound), (scale * fitted[:, 0] - amounts) ** 2

    def _system(self, model: Any, rows: Array, weights: Array) -> System:
        is_all = len(rows) == len(self.y) and (np.diff(rows) > 0).all()
        distances = [block if is_all else block[np.ix_(rows, rows)] for block in self._distances]
        return System.of(model.kernel_for(self.X.shape[1]).of_distances(distances), model.noise / weights)

    def _held_out(self, model: Any, targets: Array, weights: Array) -> tuple[HeldOut, Array]:
        """Give every row's held-out values, and those of the fit to all rows."""
        entry_error = model.kernel_for(self.X.shape[1]).rounding(self._rows)
        fitted = np.flatnonzero(weights)
        values = np.empty(targets.T.shape)
        bound = np.empty(len(targets))
        system = self._system(model, fitted, weights[fitted])
        found = system.held_out(targets[fitted], None if self.groups is None else self.groups[fitted], entry_error)
        values[:, fitted] = found.values
        bound[fitted] = found.bound
        # Rows with no weight join the fit for a moment, and leave with their group.
        for rows, places in self.departures(fitted)[1] if len(fitted) < len(targets) else ():
            if len(guests := rows[weights[rows] == 0]):
                joined = np.r_[fitted, guests]
                groups = np.arange(len(joined))
                groups[np.r_[places, len(fitted) : len(joined)]] = -1
                with_guests = self._system(model, joined, np.r_[weights[fitted], np.ones(len(guests))])
                found = with_guests.held_out(targets[joined], groups, entry_error)
                values[:, guests] = found.values[:, len(fitted) :]
                bound[guests] = found.bound[len(fitted) :]
        seen = values.T.copy()
        seen[fitted] = targets[fitted] - (system.inverse @ targets[fitted]) * (model.noise / weights[fitted, None])
        return HeldOut(values, bound), seen


class Tuner:
    """Keeps a model's settings up with a growing set of labels. It searches again once they have changed by 15%."""

    GROWTH = 1.15
    MOST_ROWS = 500

    def __init__(self) -> None:
        self._n_labels = 0
        self._settings: dict[str, Any] = {}

    def tuned(self, estimator: Any, X: Any, y: Array) -> Any:
        """Give an unfitted copy of the estimator, with the settings that suit these labels."""
        if not self._n_labels / self.GROWTH < len(y) < self._n_labels * self.GROWTH:
            rows = np.sort(np.random.default_rng(0).permutation(len(y))[: self.MOST_ROWS])
            can_search = len(y) > 2 and (
                len(set(y[rows].tolist())) > 1 or getattr(estimator, "known_classes", None) is not None
            )
            scorer = VectorScorer(clone(estimator), X[rows], y[rows], None, None) if can_search else None
            self._settings = scorer.best_settings() if scorer else {}
            self._n_labels = len(y)
        return clone(estimator).set_params(**self._settings)
