"""Rank rows with kernel least squares on their vectors, and on whatever the classes' names say."""

from typing import Any, NamedTuple, Self

import numpy as np

from rankone._core.matrix.threads import blas_threads, own_threads
from rankone._core.notes import Notes
from rankone._core.types import Array
from rankone._evaluation.study.class_names import Wordings
from rankone._evaluation.study.dataset import Features
from rankone._evaluation.study.family_choice import vector_family
from rankone._models.vectors.kernel import Rows
from rankone._models.vectors.scorer import Tuner
from rankone._picking.asking import Asking
from rankone._picking.picks import Rating
from rankone._picking.ranker import Known, Ranker

# Each turn scores a new random sample of so many open rows, so that its time does not grow with the table.
MOST_SCORED = 4000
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


class _Fit(NamedTuple):
    """A model of the labels so far, if they make one; their `rows`; and the `inverse` of their system."""

    model: Any
    template: Any
    rows: Rows
    inverse: Array


class VectorRanker(Ranker):
    """Picks the rows whose labels would most lower the variance of the rows that are in doubt.

    Before any label, all are in doubt, so the first picks are typical ones. A row with no vector comes last.
    """

    def __init__(self, features: Features, costs: Array | None, asking: Asking, predicts: str) -> None:
        self._features = features
        self._costs = costs
        self._predicts = predicts
        self._is_balanced = bool(asking.settings.options.get("balanced"))
        self._lacks_vector = features.encoding.lacks_vector(features.X)
        self._wordings: Wordings | None = None
        self.name_classes({})

    @classmethod
    def for_pool(cls, features: Features, costs: Array | None, asking: Asking, predicts: str, notes: Notes) -> Self:
        return cls(features, costs, asking, predicts)

    def name_classes(self, wordings: Wordings) -> None:
        """Go by these names from now on."""
        if wordings != self._wordings:
            self._template = vector_family(self._predicts, self._features, wordings).build({})
            if self._is_balanced:
                self._template.set_params(class_weight="balanced")
            self._parts = self._template.kernel_for(self._features.X.shape[1]).parts
            self._tuner = Tuner()
            self._wordings = wordings

    def rank(self, known: Known, count: int, seed: int, notes: Notes) -> dict[int, Rating]:
        random = np.random.default_rng([seed, len(known.labelled)])
        is_free = self._free_rows(known)
        sample = self._sample(is_free, MOST_SCORED, random)
        ratings = {}
        if count and len(sample):
            with own_threads():
                ratings = self._picks(self._fit(known), sample, known.pending[:MOST_PENDING], count, random)
        is_free[list(ratings)] = False
        if len(ratings) < count:
            rest = random.permutation(np.flatnonzero(is_free))
            rest = rest[np.argsort(self._lacks_vector[rest], kind="stable")]
            ratings |= dict.fromkeys(rest[: count - len(ratings)].tolist(), Rating())
        return ratings

    def guesses(self, known: Known, seed: int) -> Guesses | None:
        """Guess the class of some open rows, if there is a model."""
        sample = self._sample(self._free_rows(known), MOST_SCORED, np.random.default_rng([seed, len(known.labelled)]))
        with own_threads():
            fit = self._fit(known)
            if fit.model is None or not len(sample):
                return None
            rows = self._rows(sample)
            return Guesses(sample, *self._judged(fit, rows, self._kernel(fit)(rows, fit.rows)))

    def _free_rows(self, known: Known) -> Array:
        is_free = np.ones(len(self._lacks_vector), dtype=bool)
        is_free[np.r_[known.labelled, known.excluded, known.pending]] = False
        return is_free

    def _sample(self, is_free: Array, most: int, random: np.random.Generator) -> Array:
        rows = np.flatnonzero(is_free & ~self._lacks_vector)
        return rows if len(rows) <= most else np.sort(random.choice(rows, most, replace=False))

    def _rows(self, positions: Array) -> Rows:
        # Single precision is enough to rank rows.
        return Rows.of(self._features.X[positions], self._parts, np.float32)

    def _kernel(self, fit: _Fit) -> Any:
        return fit.template.kernel_for(self._features.X.shape[1])

    def _fit(self, known: Known) -> _Fit:
        used = np.flatnonzero(~self._features.encoding.is_blank(self._features.X[known.labelled]))
        used = np.sort(np.random.default_rng(0).permutation(used)[:MOST_LABELS])
        X = self._features.X[known.labelled[used]]
        y = known.labels[used]
        model = self._tuner.tuned(self._template, X, y)
        rows = Rows.of(X, self._parts, np.float32)
        n_needed = 0 if getattr(model, "names", None) else 2 if self._predicts == "classes" else 1
        if len(set(y.tolist())) >= n_needed:
            return _Fit(model, model, rows, model.solve(X, y, np.ones(len(y))).inverse)
        gram = model.kernel_for(X.shape[1])(rows, rows) + model.noise * np.eye(len(y))
        return _Fit(None, model, rows, np.linalg.inv(gram))

    def _judged(self, fit: _Fit, rows: Rows, likeness: Array) -> tuple[Array, Array]:
        """Give each row's prediction, and the lead of its likeliest class. An amount leads by nothing."""
        if fit.model is None:
            return np.full(len(rows), None), np.zeros(len(rows))
        scores = fit.model.scores(rows, likeness)
        if self._predicts == "amounts":
            return scores[:, 0], np.zeros(len(rows))
        second, first = np.partition(scores, -2, axis=1)[:, -2:].T
        return fit.model.classes_[scores.argmax(axis=1)], first - second

    def _picks(
        self, fit: _Fit, sample: Array, pending: Array, count: int, random: np.random.Generator
    ) -> dict[int, Rating]:
        kernel = self._kernel(fit)
        with blas_threads(when=len(fit.rows) > 200):
            rows = self._rows(np.r_[sample, pending])
            likeness = kernel(rows, fit.rows)
            predictions, leads = self._judged(fit, rows, likeness)
            width = np.clip(max(BAND_TIMES_LABELS // max(len(fit.rows), 1), 2 * count), NARROWEST_BAND, WIDEST_BAND)
            band, stakes = _weighted_draw(np.exp(-MARGIN_WEIGHT * leads[: len(sample)]), int(width), random)
            held = np.r_[band, len(sample) : len(rows)]
            covariances = kernel(rows[held], rows[held])
            # In single precision, the inverse's large entries would cancel badly.
            covariances -= (likeness[held] @ fit.inverse).astype(np.float32) @ likeness[held].T
        lowering = _Lowering(covariances, np.r_[stakes, np.zeros(len(pending))], fit.template.noise)
        for place in range(len(band), len(held)):
            lowering.take(place)
        costs = np.ones(len(band)) if self._costs is None else self._costs[sample[band]]
        ratings = {}
        labels = predictions[band].tolist()
        for _ in range(min(count, len(band), WIDEST_BAND // 2)):
            gains = lowering.gains()[: len(band)]
            best = int((gains / costs).argmax())
            lowering.take(best)
            ratings[int(sample[band[best]])] = Rating(float(gains[best]), lowering.variance_left, labels[best])
        return ratings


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
