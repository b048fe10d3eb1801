"""Rank rows with kernel least squares on their vectors, and on whatever the classes' names say."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from rankone._core.matrix.threads import blas_threads, own_threads
from rankone._core.notes import Notes
from rankone._core.random_keys import random_keys
from rankone._core.types import Array, Stored
from rankone._evaluation.study.class_names import Wordings
from rankone._evaluation.study.dataset import Features
from rankone._evaluation.study.family_choice import vector_family
from rankone._models.vectors.growing import GrowingFit
from rankone._models.vectors.kernel import Rows
from rankone._models.vectors.scorer import Tuner
from rankone._picking.asking import Asking
from rankone._picking.picks import Rating
from rankone._picking.ranker import Known, Ranker

# A turn scores a random sample of so many rows, so that its time does not grow with the table. It lasts so many labels.
MOST_SCORED = 4000
SAMPLE_LIFE = 25
# Picks come from a band of those, which narrows as the labels grow.
WIDEST_BAND = 2000
NARROWEST_BAND = 600
BAND_TIMES_LABELS = 400_000
MOST_LABELS = 2500
MOST_PENDING = 400
# A row counts for exp(−this × the lead of its likeliest class).
MARGIN_WEIGHT = 4.0


class Guesses(NamedTuple):
    """Some rows, with the `labels` that the model gives them, and by what `leads` over the next class."""

    rows: Array
    labels: Array
    leads: Array


class _Scored(NamedTuple):
    """Some free rows: their `positions` in the pool, their `likeness` to the labelled rows, and the model's view."""

    positions: Array
    likeness: Array
    predictions: Array | None
    leads: Array


class VectorRanker(Ranker):
    """Picks the rows whose labels would most lower the variance of the rows that are in doubt.

    Before any label, all are in doubt, so the first picks are typical ones. A row with no vector comes last.
    """

    def __init__(self, features: Features, costs: Array | None, predicts: str) -> None:
        self._features = features
        self._costs = costs
        self._predicts = predicts
        self._lacks_vector = features.encoding.lacks_vector(features.X)
        self._is_blank = features.encoding.is_blank(features.X)
        self._fit: GrowingFit | None = None
        self._wordings: Wordings | None = None
        self.name_classes({})

    @classmethod
    def for_pool(cls, features: Features, costs: Array | None, asking: Asking, predicts: str, notes: Notes) -> Self:
        return cls(features, costs, predicts)

    def name_classes(self, wordings: Wordings) -> None:
        """Go by these names from now on."""
        if not self._features.guesses and not any(wordings.values()):
            wordings = {}
        if wordings != self._wordings:
            self._template = vector_family(self._predicts, self._features, wordings).build({})
            self._tuner = Tuner()
            self._wordings = wordings

    def _tuned(self, X: Stored, labels: Array) -> Any:
        return self._tuner.tuned(self._template, X, labels)

    def rank(self, known: Known, count: int, seed: int, notes: Notes) -> dict[int, Rating]:
        random = np.random.default_rng([seed, len(known.labelled)])
        is_free = self._free_rows(known)
        ratings = {}
        if count and (is_free & ~self._lacks_vector).any():
            with own_threads(), blas_threads(when=len(known.labelled) > 200):
                fit, scored = self._scored(known, is_free)
                ratings = self._picks(fit, scored, known.pending[:MOST_PENDING], count, random)
        is_free[list(ratings)] = False
        if len(ratings) < count:
            rest = random.permutation(np.flatnonzero(is_free))
            rest = rest[np.argsort(self._lacks_vector[rest], kind="stable")]
            ratings |= dict.fromkeys(rest[: count - len(ratings)].tolist(), Rating())
        return ratings

    def guesses(self, known: Known) -> Guesses | None:
        """Guess the class of some free rows, if there is a model."""
        is_free = self._free_rows(known)
        if not (is_free & ~self._lacks_vector).any():
            return None
        with own_threads():
            scored = self._scored(known, is_free)[1]
        return None if scored.predictions is None else Guesses(scored.positions, scored.predictions, scored.leads)

    def _free_rows(self, known: Known) -> Array:
        is_free = np.ones(len(self._lacks_vector), dtype=bool)
        is_free[np.r_[known.labelled, known.excluded, known.pending]] = False
        return is_free

    def _sample(self, is_free: Array, n_labels: int) -> Array:
        """Choose the rows to score. They stay the same for a while, unless few of them are free."""
        usable = np.flatnonzero(~self._lacks_vector)
        if len(usable) <= MOST_SCORED:
            return usable
        random = np.random.default_rng(n_labels // SAMPLE_LIFE)
        sample = random.choice(usable, MOST_SCORED, replace=False)
        return np.sort(
            sample if is_free[sample].mean() > 0.5 else random.permutation(usable[is_free[usable]])[:MOST_SCORED]
        )

    def _scored(self, known: Known, is_free: Array) -> tuple[GrowingFit, _Scored]:
        """Bring the fit up to these labels, and score a sample of the free rows."""
        X = self._features.X
        used = np.flatnonzero(~self._is_blank[known.labelled])
        if len(used) > MOST_LABELS:
            used = np.sort(used[np.argsort(random_keys(known.labelled[used], 0))[:MOST_LABELS]])
        labelled = known.labelled[used]
        model = self._tuned(X[labelled], known.labels[used])
        kernel = model.kernel_for(X.shape[1])
        if self._fit is None or (self._fit.kernel, self._fit.noise) != (kernel, model.noise):
            self._fit = GrowingFit(X, kernel, model.noise)
        fit = self._fit
        fit.follow(labelled)
        sample = self._sample(is_free, len(known.labelled))
        rows, likeness = fit.against(sample)
        free = np.flatnonzero(is_free[sample])
        likeness = likeness[free]
        y = known.labels[used][pd.Index(labelled).get_indexer(pd.Index(fit.labelled))]
        return fit, _Scored(sample[free], likeness, *self._judged(model, fit, y, rows[free], likeness))

    def _judged(self, model: Any, fit: GrowingFit, y: Array, rows: Rows, likeness: Array) -> tuple[Array | None, Array]:
        """Give the rows' predictions, if the labels make a model; and the lead of each one's likeliest class."""
        n_needed = 0 if getattr(model, "known_classes", None) is not None else 2 if self._predicts == "classes" else 1
        if len(set(y.tolist())) < n_needed:
            return None, np.zeros(len(rows))
        problem = model.problem(fit.rows(fit.labelled), y, np.ones(len(y)))
        scores = likeness @ (fit.inverse @ problem.targets).astype(np.float32)
        if problem.labels is None:
            return problem.centre + (scores + model.prior(rows))[:, 0], np.zeros(len(rows))
        classes = problem.labels.classes
        scores = scores + model.prior(rows, classes)
        second, first = np.partition(scores, -2, axis=1)[:, -2:].T
        return classes[scores.argmax(axis=1)], first - second

    def _picks(
        self, fit: GrowingFit, scored: _Scored, pending: Array, count: int, random: np.random.Generator
    ) -> dict[int, Rating]:
        width = np.clip(max(BAND_TIMES_LABELS // max(len(fit.labelled), 1), 2 * count), NARROWEST_BAND, WIDEST_BAND)
        band, stakes = _weighted_draw(np.exp(-MARGIN_WEIGHT * scored.leads), int(width), random)
        positions = scored.positions[band]
        rows = fit.rows(np.r_[positions, pending])
        likeness = np.vstack([scored.likeness[band], fit.kernel(rows[len(band) :], fit.rows(fit.labelled))])
        covariances = fit.kernel(rows, rows)
        # In single precision, the inverse's large entries would cancel badly.
        covariances -= (likeness @ fit.inverse).astype(np.float32) @ likeness.T
        lowering = _Lowering(covariances, np.r_[stakes, np.zeros(len(pending))], fit.noise)
        for place in range(len(band), len(rows)):
            lowering.take(place)
        costs = np.ones(len(band)) if self._costs is None else self._costs[positions]
        ratings = {}
        for _ in range(min(count, len(band), WIDEST_BAND // 2)):
            gains = lowering.gains()[: len(band)]
            best = int((gains / costs).argmax())
            lowering.take(best)
            guess = None if scored.predictions is None else self._as_guesses(scored.predictions[band[[best]]])[0]
            ratings[int(positions[best])] = Rating(float(gains[best]), lowering.variance_left, guess)
        return ratings

    def _as_guesses(self, predictions: Array) -> list[Any]:
        return list(predictions.tolist())


def _weighted_draw(weights: Array, count: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Draw rows by their weights. Return them, and the share of all the weight that each one stands for."""
    if len(weights) <= count:
        return np.arange(len(weights)), weights / weights.sum()
    keys = random.exponential(size=len(weights)) / weights
    order = np.argsort(keys)
    drawn = order[:count]
    stakes = weights[drawn] / -np.expm1(-weights[drawn] * keys[order[count]])
    return drawn, stakes / stakes.sum()


class _Lowering:
    """The `covariances` among some rows as they are labelled one by one, each a change of rank one.

    It keeps each row's sum of squared covariances, weighted by the `stakes`, so that a step is one product.
    """

    def __init__(self, covariances: Array, stakes: Array, noise: float) -> None:
        self._covariances = covariances
        self._stakes = stakes
        self._noise = noise
        self._variances = covariances.diagonal().astype(np.float64)
        self._squares = (stakes.astype(np.float32) @ np.square(covariances)).astype(np.float64)
        self._steps = np.empty((0, len(stakes)))
        self._is_taken = np.zeros(len(stakes), dtype=bool)

    @property
    def variance_left(self) -> float:
        """The mean variance, in units of the noise."""
        return float(self._stakes @ self._variances.clip(0)) / self._noise

    def gains(self) -> Array:
        """Say by how much each row's label would lower that. A row that is taken gets −1."""
        gains = self._squares.clip(0) / (self._variances.clip(0) + self._noise) / self._noise
        return np.where(self._is_taken, -1.0, gains)

    def take(self, row: int) -> None:
        column = self._covariances[row] - self._steps[:, row] @ self._steps
        step = column / np.sqrt(max(self._variances[row], 0) + self._noise)
        weighted = self._stakes * step
        product = self._covariances @ weighted.astype(np.float32) - (self._steps @ weighted) @ self._steps
        self._squares += step * (step * (weighted @ step) - 2 * product)
        self._variances -= step**2
        self._steps = np.vstack([self._steps, step])
        self._is_taken[row] = True
