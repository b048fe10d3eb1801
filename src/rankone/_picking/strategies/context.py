"""What a strategy sees as it picks a batch."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from rankone._core import row_losses
from rankone._core.random_keys import random_keys
from rankone._core.types import Array
from rankone._models.base.picking import Picking
from rankone._picking.strategies.candidates import Candidates
from rankone._picking.strategies.information import Information, Tracker
from rankone._picking.strategies.space import Space

REFERENCE_ROWS = 500
# So many labels for each unknown determine a regression amply.
AMPLE = 1.5
# A Gaussian process allows for so many pending rows, the latest.
MOST_PENDING = 2000


class PoolStatistics:
    """Facts about the whole pool, and draws from it. Here, all of it is at hand."""

    def __init__(self, random: np.random.RandomState, seed: int) -> None:
        self.random = random
        self._seed = seed

    def numbers(self, n_at_hand: int) -> Array:
        """Give the numbers, in the whole pool, of the rows at hand."""
        return np.arange(n_at_hand)

    def size(self, n_at_hand: int) -> int:
        """Count the rows of the whole pool."""
        return n_at_hand

    def mean_probabilities(self, proba: Array) -> tuple[float, Array]:
        """Give the mean probability of each row's likeliest class, and that of each class."""
        return proba.max(axis=0).mean(), proba.mean(axis=1)

    def reference(self, n_at_hand: int) -> Array:
        """Choose rows that stand for the pool."""
        n_rows = self.size(n_at_hand)
        return np.arange(n_rows) if n_rows <= REFERENCE_ROWS else self.random.randint(n_rows, size=REFERENCE_ROWS)

    def random_keys(self, n_at_hand: int, lap: int = 0) -> Array:
        """Give each row at hand a random key, which depends only on its number, the seed and the `lap`."""
        return random_keys(self.numbers(n_at_hand), self._seed + lap)


@dataclass(frozen=True)
class Request:
    """What a learner knows as it asks for `count` rows. `model` is its fitted estimator, if it has one."""

    picking: Picking
    count: int
    classifies: bool
    repeats: bool
    model: Any
    labelled: Array
    pending: Array
    skipped: Array
    seed: int
    labels: Array
    n_unknowns: int

    @property
    def has_model(self) -> bool:
        """Whether there is a model, or enough labels to determine a regression that has not needed fitting."""
        return self.model is not None or (not self.classifies and len(self.labelled) >= AMPLE * self.n_unknowns)

    @property
    def counted(self) -> Array:
        """The rows that count as information: those that are labelled or pending."""
        return np.r_[self.labelled, self.pending]

    @property
    def closed(self) -> Array:
        """The rows that may not be picked."""
        return self.skipped if self.repeats else np.r_[self.counted, self.skipped]


class QueryContext:
    """The pool and the model, as a strategy sees them. On Dask, the pool is one partition.

    Attributes
    ----------
    X : the pool's rows, after any preprocessing
    model : the estimator, fitted to the labels so far, or None
    probabilities : ndarray of shape (n_rows, n_classes), or None without a fitted classifier
    variances : ndarray of shape (n_rows,)
        The variance of each row's prediction, if the strategy says that it `needs_variances`.
    """

    def __init__(
        self,
        request: Request,
        X: Any,
        costs: Array | None,
        candidates: Candidates,
        pool: PoolStatistics,
        information: Callable[[Array], Information] | None,
    ) -> None:
        """Work out what a strategy needs for one request.

        `information` is given the weight with which each row would join it.
        """
        self.X = X
        self.model = request.model
        self.costs = costs
        self.candidates = candidates
        self.pool = pool
        self.counted = request.counted
        self.batch_size = request.count
        self._information = information
        self.has_variances = information is not None
        self.labels = request.labels
        self._request = request
        self.has_model = request.has_model
        self.has_process = request.picking.has_process and request.model is not None
        self.logits = self.proba = None
        self.taken: list[int] = []
        self.weights = np.full(X.shape[0], 0.25 if request.classifies else 1.0)
        if request.classifies and request.model is not None:
            # Both are (classes, rows).
            self.logits = request.picking.logits(request.model, X)
            self.proba = row_losses.softmax(self.logits)
            self.weights = row_losses.mean_curvature(self.proba)

    @property
    def probabilities(self) -> Array | None:
        return None if self.proba is None else self.proba.T

    @property
    def variances(self) -> Array:
        return self.tracker.variances

    @cached_property
    def tracker(self) -> Tracker:
        if self._information is None:
            raise ValueError("This estimator gives no variances.")
        return Tracker(self._information(self.weights))

    @property
    def space(self) -> Space:
        return self.tracker.information.space

    def predictions(self) -> tuple[Array, Array]:
        """Give a regression's amounts, and their variances in units of the noise's."""
        picking = self._request.picking
        model = self.model
        variances = picking.variances(model, self.X) if self.has_process else self.variances
        return picking.amounts(model, self.X), variances

    def covariances(self, rows: Array, n_columns: int) -> tuple[Array, Array]:
        """Give the covariances between the rows and the leading `n_columns` of them, and the rows' variances.

        They allow for the pending rows, and for the batch so far.
        """
        if not self.has_process:
            whitened = self.tracker.information.whiten(self.space.matrix.rows(rows))
            return whitened @ whitened[:n_columns].T, np.vecdot(whitened, whitened)
        X = self._request.picking.rows(self.X)
        pending = np.r_[self._request.pending, self.taken].astype(np.intp)[-MOST_PENDING:]
        process = self._request.picking.process(self.model)
        count = len(pending)
        covariances, variances = process.covariances(X[np.r_[pending, rows]], count + n_columns)
        if count:
            lower = np.linalg.cholesky(covariances[:count, :count] + np.eye(count))
            explained = solve_triangular(lower, covariances[:, :count].T, lower=True).T
            covariances -= explained @ explained[: count + n_columns].T
            variances -= np.vecdot(explained, explained)
        return covariances[count:, count:], variances[count:]

    def per_cost(self, gains: Array) -> Array:
        return gains if self.costs is None else gains / self.costs
