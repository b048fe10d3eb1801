"""Kernel least squares on blocks of features, with a column of targets for each label."""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import nnls
from sklearn.utils.validation import check_is_fitted

from rankone._core import inputs
from rankone._core.graph_rows import GraphRows, Scores
from rankone._core.matrix.threads import blocks, own_threads, parallel_map
from rankone._core.messages import InputError
from rankone._core.state import Fields, State
from rankone._core.types import Array, Stored
from rankone._models.multilabel.decide import Decider
from rankone._models.multilabel.solve import Factor, best_known_first
from rankone._models.vectors.base import BLOCK_CELLS, BlockModel
from rankone._models.vectors.graph import scores_graph
from rankone._models.vectors.kernel import Rows, shares_to_try
from rankone._models.vectors.scorer import FEWEST_FOR_CLASSES, MOST_TRUST, USUAL_TRUST_ROWS

# Its time grows as the cube of the labelled rows, and its memory as their square.
MOST_ROWS = 12_000
MOST_SEARCHED_ROWS = 500
SHARPNESSES = [0.25, 1.0]
NOISES = [0.15, 0.04, 0.5]


class HeldOut(NamedTuple):
    """Each row's scores, as (rows, labels): from the fit without it or its group, and from the fit to all rows."""

    scores: Array
    fitted_scores: Array


class MultilabelClassifier(BlockModel):
    """Gives each row any number of the `labels`. In `y`, a row has a 1 for each of its own, and NaN for an unknown one.

    Probabilities, and the threshold above which a label is given, are fitted to the held-out scores.
    """

    usual_guess_trust = 0.7

    def __init__(
        self,
        labels: Sequence[str],
        parts: Sequence[Sequence[Any]] | None = None,
        *,
        shares: Sequence[float] | None = None,
        sharpness: float = SHARPNESSES[0],
        noise: float = NOISES[0],
        names: State | None = None,
        trust: float = 1.0,
        guessed: State | None = None,
        guess_trusts: Sequence[float] | None = None,
    ) -> None:
        self.labels = labels
        self.parts = parts
        self.shares = shares
        self.sharpness = sharpness
        self.noise = noise
        self.names = names
        self.trust = trust
        self.guessed = guessed
        self.guess_trusts = guess_trusts

    @property
    def classes_(self) -> Array:
        return np.array(self.labels, dtype=object)

    @property
    def thresholds_(self) -> Array:
        """For each label, the probability above which it is given."""
        return np.full(len(self.labels), self.decider_.threshold)

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to an indicator matrix, in closed form."""
        has = np.asarray(y, dtype=np.float64)
        if has.shape[1:] != (len(self.labels),):
            raise ValueError(f"y needs a column for each of the {len(self.labels)} labels.")
        values = inputs.training_data(self, X, has[:, 0] > 0)[0]
        self.solve(values, has, inputs.row_weights(sample_weight, len(has)))
        return self

    def solve(self, X: Stored, y: Array, weights: Array, groups: Array | None = None) -> HeldOut:
        """Fit to rows that are already checked, and of which there may be none."""
        if len(y) > MOST_ROWS:
            template = "several labels a row take at most {most:,} labelled rows, and there are {count:,}."
            raise InputError(template, most=MOST_ROWS, count=len(y))
        self.n_features_in_ = X.shape[1]
        kernel = self.kernel_for(X.shape[1])
        order, counts = best_known_first(y)
        self.rows_ = X[order]
        self.weights_ = weights[order]
        rows = Rows.of(self.rows_, kernel.parts)
        gram = np.empty((len(y), len(y)))

        def fill(block: slice) -> None:
            gram[block] = kernel(rows[block], rows)

        with own_threads():
            parallel_map(fill, blocks(len(y), BLOCK_CELLS // max(len(y), 1)) if len(y) else [])
            factor = Factor.of(gram, self.noise / self.weights_, counts, None if groups is None else groups[order])
            prior = self.prior(rows, self.classes_)
            has = np.where(np.arange(len(y))[:, None] < counts, y[order], np.nan)
            self.beta_, misses = factor.solve(has - prior)
            scores = has - misses
            fitted_scores = has - self.beta_ * (self.noise / self.weights_[:, None])
            self.decider_ = Decider.fitted(np.nan_to_num(scores), has, self.weights_)
        as_given = np.argsort(order)
        return HeldOut(scores[as_given], fitted_scores[as_given])

    def tuned(self, X: Stored, y: Array) -> Self:
        """Give an unfitted copy, with the settings at which some rows' held-out scores miss their labels least."""
        some = np.sort(np.random.default_rng(0).permutation(len(y))[:MOST_SEARCHED_ROWS])
        order, counts = best_known_first(y[some])
        has = y[some[order]]
        rows = Rows.of(X[some[order]], self.kernel_for(X.shape[1]).parts)
        distances = rows.distances(rows)
        priors = self.priors(rows, self.classes_)

        def tried(settings: dict[str, Any]) -> tuple[float, dict[str, Any]]:
            model = self._with(settings)
            gram = model.kernel_for(X.shape[1]).of_distances(distances)
            factor = Factor.of(gram, np.full(len(has), model.noise), counts, None)
            misses = factor.solve(has)[1].ravel()
            if not len(priors) or len(has) < 2:
                return float(misses @ misses), settings
            # A held-out miss is linear in the trusts.
            of_priors = np.column_stack([factor.solve(prior)[1].ravel() for prior in priors])
            pulls = np.sqrt(USUAL_TRUST_ROWS / len(has)) * np.linalg.norm(of_priors, axis=0).clip(1e-6)
            trusts = nnls(np.vstack([of_priors, np.diag(pulls)]), np.r_[misses, pulls * self.trusts])[0]
            trusts = trusts.clip(0, MOST_TRUST).round(2)
            return np.square(misses - of_priors @ trusts).sum(), settings | self.with_trusts(trusts.tolist())

        def best(grid: dict[str, Sequence[Any]], given: dict[str, Any]) -> dict[str, Any]:
            candidates = (given | dict(zip(grid, values, strict=True)) for values in product(*grid.values()))
            return min(map(tried, candidates), key=lambda trial: trial[0])[1]

        with own_threads():
            if len(has) < FEWEST_FOR_CLASSES:
                return self._with(best({}, {}))
            settings = best({"shares": shares_to_try(rows.parts)}, {})
            return self._with(best({"sharpness": SHARPNESSES, "noise": NOISES}, settings))

    def _with(self, settings: dict[str, Any]) -> Self:
        return type(self)(**self.get_params(deep=False) | settings)

    def scores(self, rows: Rows, likeness: Array) -> Array:
        """Score some rows as (rows, labels), given their kernel against the training rows."""
        return likeness @ self.beta_ + self.prior(rows, self.classes_)

    def predict_proba(self, X: ArrayLike) -> Array:
        """Give each row's probability of each label, in the order of `classes_`."""
        check_is_fitted(self, "beta_")
        rows = inputs.new_data(self, X)
        with own_threads():
            return self.decider_.chances(self._by_blocks(rows, self.scores))

    def predict(self, X: ArrayLike) -> Array:
        """Give a 1 for each label that a row gets, in the order of `classes_`."""
        return self.decider_.decide(self.predict_proba(X))

    def to_graph(self, rows: GraphRows) -> Scores:
        """Write the model into an ONNX graph.

        :meta private:
        """
        return Scores(scores_graph(self, rows, self.classes_) * self.decider_.slopes + self.decider_.offsets)

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """Give the micro-F1 against an indicator matrix."""
        given = self.predict(X)
        has = np.asarray(y)
        if has.shape != given.shape:
            raise ValueError("y needs a column of 0 and 1 for each label, in the order of classes_.")
        return micro_f1(given, has)

    def _fitted_state(self) -> State:
        return super()._fitted_state() | {"classes": self.classes_, "decider": self.decider_.to_state()}

    def _restore(self, fitted: Fields) -> None:
        if fitted.labels("classes").tolist() != list(self.labels):
            raise fitted.error("classes", "does not fit the others")
        super()._restore(fitted)
        self.decider_ = Decider.restored(fitted.part("decider", optional=False))


def micro_f1(given: Array, has: Array) -> float:
    """Give twice the labels that are both given and had, over the sum of those. An unknown label is NaN in `has`."""
    total = np.nansum(given + 1.0 * has)
    return float(2 * np.nansum(given * has) / total) if total else np.nan
