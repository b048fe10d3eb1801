"""Support vector classification as a scikit-learn estimator."""

from __future__ import annotations

import warnings
from contextlib import nullcontext
from dataclasses import asdict, replace
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, issparse
from sklearn.base import BaseEstimator
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from rankone import kernels
from rankone._core import inputs
from rankone._core.fit_warnings import NotOptimalWarning
from rankone._core.graph_rows import GraphRows, Scores
from rankone._core.index_order import check_order
from rankone._core.matrix.compensated import offsets_of
from rankone._core.matrix.design import centred
from rankone._core.matrix.threads import one_thread, own_threads, parallel_map
from rankone._core.state import Fields, State, Stateful
from rankone._core.types import Array
from rankone._distributed.arrays.lazily import Classifier, lazily
from rankone._models.base.decisions import choose_classes, class_log_probabilities, class_probabilities
from rankone._models.base.held_out import lone_rows
from rankone._models.base.solution import Certificate, certificate_from
from rankone._models.base.voting import calibrate, decide
from rankone._models.svm.graph import pair_sums_graph, votes_graph
from rankone._models.svm.held_out import MANY_PAIRS, hold_out, kept_gram
from rankone._models.svm.rounding import hidden_by_rounding
from rankone._models.svm.setup import Setup, set_up
from rankone._models.svm.solve.choose import InseparableError, solve
from rankone._models.svm.solve.decomposition import SMALL
from rankone._models.svm.solve.gram import Gram
from rankone._models.svm.solve.pairs import Pairs, Solutions, solve_small_pairs

POSITIONS = np.array(["outside", "on", "inside", "wrong side"])
# A row at a limit of α counts as on the margin within this distance of it.
ON_MARGIN = 1e-6
THREADED_CLASS = 100


class SVC(Classifier, Stateful, BaseEstimator):  # type: ignore[misc]
    """A support vector classifier with a proof of optimality. Several classes vote, one against one.

    Minimises `||w||^2 / 2 + C * sum(weight * slack)`.

    Parameters
    ----------
    C : float, default=1.0
        `numpy.inf` is the hard margin, and raises ValueError if the classes cannot be separated.
    kernel : "linear", "poly", "rbf", "laplace", "additive", "delta", "precomputed", a `rankone.kernels.Kernel`,
        or a function of (X, Z)
    gamma : "scale", "auto" or float, default="scale"
        "scale" is 1 / (n_features * variance of X's cells), with the rows weighted.
    degree, coef0 : for "poly"
    fit_intercept : bool, default=True
    class_weight : dict, "balanced" or None
    probability : bool, default=False
        Calibrate probabilities on the leave-one-out scores. They never disagree with `predict`.
    tol : float, default=1e-5
        The fit stops once it has proved `objective - optimum <= tol * objective`.
    cache_size : float, default=1024
        The most memory for kernel values, in MB.
    max_iter : int, default=-1
        A limit on SMO's steps for each pair of classes; -1 means one that grows with the rows.
    warm_start : bool, default=False
        Start SMO from the last fit, if it had as many rows and classes.

    Attributes
    ----------
    certificate_ : Certificate
        Summed over the pairs of classes.
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_ : as in scikit-learn
    kernel_ : Kernel, or None if it was precomputed
    margin_ : float, or one for each pair
        1 / ||w||.
    slack_, position_ : ndarray of shape (n_rows,)
        Each row's slack, and whether it lies "outside", "on" or "inside" the margin, or on the
        "wrong side". With several classes, in the pair where its slack is largest.
    training_error_bound_ : float
        The weighted sum of the slacks, which the number of training errors cannot exceed.
    loo_error_bound_ : float
        The support vectors' share of the weight, which bounds the leave-one-out error rate.

    Examples
    --------
    >>> from rankone import SVC
    >>> model = SVC(100, kernel="linear").fit([[0], [1], [3], [4]], ["a", "a", "b", "b"])
    >>> round(model.margin_, 3), model.support_
    (1.0, array([1, 2]))
    """

    def __init__(
        self,
        C: float = 1.0,
        *,
        kernel: Any = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        fit_intercept: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        probability: bool = False,
        tol: float = 1e-5,
        cache_size: float = 1024,
        max_iter: int = -1,
        warm_start: bool = False,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.max_iter = max_iter
        self.warm_start = warm_start

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit and certify. A weight of k equals k copies of the row, and 0 equals no row."""
        check_order(X, y, sample_weight)
        with own_threads() as n_threads:
            rows, targets = inputs.training_data(self, X, y)
            weights = inputs.row_weights(sample_weight, len(targets))
            setup = set_up(self, rows, targets, weights)
            gram = kept_gram(setup) if self.probability else setup.rows.gram
            solutions = _solved(setup, gram, self._warm_start(setup), n_threads)
            self._adopt(setup, rows, solutions)
            self._describe(setup, rows, weights, solutions)
            self.held_out_ = hold_out(setup, gram, None, solutions.beta) if self.probability else None
            self._sharpness = self.held_out_ and _calibrated(setup, self.held_out_[0].values, weights)
        proof = self.certificate_
        if proof.status != "optimal":
            remedy = "Raise max_iter." if self.max_iter >= 0 else "Scale the columns, or use a smaller C."
            warnings.warn(NotOptimalWarning(proof.n_iter, proof.objective, proof.gap, remedy), stacklevel=2)
        return self

    @lazily
    def decision_function(self, X: ArrayLike) -> Array:
        """Positive for the second class. For more classes, each one's votes plus a tie-break under 1/3."""
        check_is_fitted(self, "dual_coef_")
        with own_threads():
            return decide(self.pair_scores(inputs.new_data(self, X)), len(self.classes_))

    @lazily
    def predict(self, X: ArrayLike) -> Array:
        """Predict the class with the highest decision."""
        choices = choose_classes(self.decision_function(X))
        return self.classes_[choices]

    @available_if(lambda svc: svc.probability)  # type: ignore[untyped-decorator]
    @lazily
    def predict_proba(self, X: ArrayLike) -> Array:
        """Give the probability of each class, in the order of `classes_`."""
        return class_probabilities(self._logits(X))

    @available_if(lambda svc: svc.probability)  # type: ignore[untyped-decorator]
    @lazily
    def predict_log_proba(self, X: ArrayLike) -> Array:
        """Give the logarithms of the probabilities."""
        return class_log_probabilities(self._logits(X))

    @property
    def coef_(self) -> Array:
        if not isinstance(getattr(self, "kernel_", None), kernels.Linear) or self._weights is None:
            raise AttributeError("coef_ exists only once a linear kernel is fitted.")
        return self._orientation * self._weights

    @property
    def _orientation(self) -> float:
        """scikit-learn's coefficients favour a pair's second class if there are two, and otherwise its first."""
        return 1.0 if len(self.classes_) == 2 else -1.0

    def _logits(self, X: ArrayLike) -> Array:
        decision = self.decision_function(X)
        if self._sharpness is None:
            raise ValueError("This model was fitted with probability=False. Fit it again.")
        return self._sharpness * decision

    def pair_scores(self, rows: Array) -> Array:
        """Score rows that are already checked, as (rows, pairs of classes). A score above 0 is for the second class.

        :meta private:
        """
        rows = rows.astype(np.float64, copy=False)
        # Only the linear kernel's map takes sparse rows.
        can_map = isinstance(rows, np.ndarray) or isinstance(self.kernel_, kernels.Linear)
        if self.kernel_ is not None and self._weights is not None and can_map:
            return self.kernel_.mapped(rows) @ self._weights.T + self._orientation * self.intercept_
        ends = np.cumsum([0, *self.n_support_])
        by_class = []
        for span in map(slice, ends[:-1], ends[1:]):
            coefficients = self.dual_coef_[:, span].T
            if self.kernel_ is None:
                by_class.append(rows[:, self.support_[span]] @ coefficients)
            else:
                by_class.append(Gram(self.support_vectors_[span], self.kernel_.against).times(coefficients, rows))
        pairs = combinations(range(len(self.classes_)), 2)
        sums = np.column_stack([by_class[first][:, second - 1] + by_class[second][:, first] for first, second in pairs])
        return self._orientation * (sums + self.intercept_)

    def to_graph(self, rows: GraphRows) -> Scores:
        """Write the model into an ONNX graph.

        :meta private:
        """
        pair_scores = pair_sums_graph(self, rows) + self.intercept_
        return Scores(votes_graph(pair_scores * self._orientation, len(self.classes_)), self._sharpness or 1.0)

    def _warm_start(self, setup: Setup) -> Array | None:
        if not (self.warm_start and hasattr(self, "slack_")):
            return None
        if len(self.slack_) != len(setup.labels.codes) or len(self.classes_) != len(setup.labels.classes):
            return None
        alphas = np.zeros((len(self.dual_coef_), len(self.slack_)))
        alphas[:, self.support_] = np.abs(self.dual_coef_)
        return alphas[_layout_rows(setup.pairs), setup.pairs.members] * setup.pairs.margins.signs

    def _adopt(self, setup: Setup, X: Array, found: Solutions) -> None:
        codes = setup.labels.codes
        pairs = setup.pairs
        self.classes_ = setup.labels.classes
        self.kernel_ = setup.kernel
        coefficients = np.zeros((len(self.classes_) - 1, len(codes)))
        coefficients[_layout_rows(pairs), pairs.members] = self._orientation * found.beta
        support = np.flatnonzero(coefficients.any(axis=0))
        self.support_ = support[np.argsort(codes[support], kind="stable")]
        self.n_support_ = np.bincount(codes[support], minlength=len(self.classes_))
        self.support_vectors_ = np.empty((0, 0)) if setup.kernel is None else X[self.support_].astype(np.float64)
        self.dual_coef_ = coefficients[:, self.support_]
        intercepts = found.intercepts
        intercept_errors = np.zeros(len(pairs))
        self._weights = None
        if setup.centre is not None:
            self._weights = _primal_weights(setup, found, setup.centre)
            offsets, intercept_errors = offsets_of(self._weights, setup.centre)
            intercepts = intercepts - offsets
        self.intercept_ = self._orientation * intercepts
        self.n_iter_ = found.n_steps
        self.certificate_ = Certificate(
            "optimal" if found.is_optimal.all() else "not_converged",
            float(found.objectives.sum()),
            float(found.gaps.sum()) + hidden_by_rounding(setup, found, intercept_errors),
            int(self.n_iter_.sum()),
        )

    def _describe(self, setup: Setup, X: Array, weights: Array, found: Solutions) -> None:
        codes = setup.labels.codes
        pairs = setup.pairs
        pair_shortfalls = found.shortfalls
        alphas = np.abs(found.beta)
        # An α strictly between its limits puts the row on the margin, whatever the tolerance left over.
        pair_shortfalls[
            (alphas > 0) & (alphas < pairs.margins.costs) & (np.abs(pair_shortfalls) < 0.01)
            | (np.abs(pair_shortfalls) < ON_MARGIN)
        ] = 0.0
        shortfalls = np.where(codes < 0, np.inf, -np.inf)
        np.maximum.at(shortfalls, pairs.members, pair_shortfalls)
        weightless = np.flatnonzero((setup.labels.weights == 0) & (codes >= 0))
        if len(weightless):
            signs = (codes[weightless, None] == pairs.second) * 1.0 - (codes[weightless, None] == pairs.first)
            shortfalls[weightless] = np.where(signs, 1 - signs * self.pair_scores(X[weightless]), -np.inf).max(axis=1)
        influential = np.zeros(len(codes), dtype=bool)
        residuals = pairs.margins.signs - found.scores
        is_end = (residuals == pairs.spread(found.lowest)) | (residuals == pairs.spread(found.highest))
        influential[pairs.members[(alphas > 0) | is_end & pairs.spread(found.highest - found.lowest > 1)]] = True
        self.slack_ = np.maximum(shortfalls, 0)
        self.position_ = POSITIONS[(shortfalls >= 0).astype(int) + (shortfalls > 0) + (shortfalls > 1)]
        with np.errstate(divide="ignore"):
            margins = 1 / np.sqrt(found.squared_norms)
        self.margin_ = float(margins[0]) if len(margins) == 1 else margins
        counted = setup.labels.weights > 0
        self.training_error_bound_ = float(weights[counted] @ self.slack_[counted])
        self.loo_error_bound_ = float(weights[influential].sum() / weights[counted].sum())

    def _fitted_state(self) -> State:
        return {
            "classes": self.classes_,
            "kernel": self.kernel_,
            "support_rows": self.support_,
            "support_counts": self.n_support_,
            "support_vectors": self.support_vectors_,
            "dual_weights": self.dual_coef_,
            "primal_weights": self._weights,
            "intercepts": self.intercept_,
            "probability_slope": self._sharpness,
            "certificate": asdict(self.certificate_),
            "steps": self.n_iter_,
            "slacks": self.slack_,
            "positions": self.position_,
            "margin": self.margin_,
            "training_error_bound": self.training_error_bound_,
            "loo_error_bound": self.loo_error_bound_,
        }

    def _restore(self, fitted: Fields) -> None:
        self.classes_, self.kernel_ = fitted.labels("classes"), fitted.take("kernel", kernels.Kernel, optional=True)
        n_classes = len(self.classes_)
        self.support_ = fitted.array("support_rows", "support", dtypes="iu")
        self.n_support_ = fitted.array("support_counts", "classes", dtypes="iu")
        self.support_vectors_ = fitted.take("support_vectors")
        self.dual_coef_ = fitted.array("dual_weights", n_classes - 1, "support")
        n_pairs = n_classes * (n_classes - 1) // 2
        self.intercept_ = fitted.array("intercepts", n_pairs)
        self._weights = fitted.array("primal_weights", n_pairs, "features", optional=True)
        self._sharpness = fitted.take("probability_slope", float, optional=True)
        self.certificate_ = certificate_from(fitted.part("certificate", optional=False))
        self.n_iter_ = fitted.array("steps", n_pairs, dtypes="iu")
        self.slack_, self.position_ = fitted.array("slacks", "rows"), fitted.array("positions", "rows", dtypes="U")
        self.margin_ = fitted.take("margin", float | np.ndarray)
        self.training_error_bound_ = fitted.take("training_error_bound", float)
        self.loo_error_bound_ = fitted.take("loo_error_bound", float)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = isinstance(self.kernel, str) and self.kernel == "precomputed"
        tags.input_tags.sparse = not tags.input_tags.pairwise
        return tags


def _solved(setup: Setup, gram: Gram, start: Array | None, n_threads: int) -> Solutions:
    pairs = setup.pairs
    effort = setup.effort
    rows = replace(setup.rows, gram=gram)
    n_rows = len(setup.rows.gram)
    is_plain = start is None and effort.max_steps is None and np.isfinite(pairs.margins.costs).all()
    if (
        is_plain
        and (pairs.sizes <= SMALL).sum() >= max(MANY_PAIRS, len(pairs) / 2)
        and 8 * n_rows**2 <= effort.cache_bytes
    ):
        with np.errstate(all="ignore"):
            found = solve_small_pairs(pairs, rows, effort.tol)
    else:
        found = Solutions(pairs)
    # Pairs that run side by side share the cache.
    effort = replace(effort, cache_bytes=effort.cache_bytes / min(n_threads, len(pairs)))

    def solve_pair(place: int) -> None:
        pair = pairs[place]
        own_start = None if start is None else start[pairs.span(place)]
        try:
            found.keep(place, solve(rows[pair.members], pair.margins, effort, own_start))
        except InseparableError as error:
            first, second = setup.labels.classes[[pair.first, pair.second]].tolist()
            raise ValueError(f"The classes {first!r} and {second!r} {error}") from None

    # Tiny pairs are mostly Python, which a second thread would only wait for.
    with one_thread() if n_rows < THREADED_CLASS * len(setup.labels.classes) else nullcontext():
        parallel_map(solve_pair, np.flatnonzero(~found.is_optimal).tolist())
    return found


def _primal_weights(setup: Setup, found: Solutions, centre: Array) -> Array:
    pairs = setup.pairs
    weights = np.empty((len(setup.pairs), len(centre)))
    if len(found.weights) < len(pairs):
        shape = len(pairs), len(setup.rows.gram)
        betas = csr_array((found.beta, pairs.members, np.r_[pairs.starts, len(pairs.members)]), shape)
        product = betas @ centred(setup.rows.gram.points, centre)
        weights[:] = product.toarray() if issparse(product) else product
    for place, pair_weights in found.weights.items():
        weights[place] = pair_weights
    return weights


def _layout_rows(pairs: Pairs) -> Array:
    """Find the row of `dual_coef_` that holds each member's coefficient against its pair's other class."""
    return np.where(pairs.margins.signs > 0, pairs.spread(pairs.first), pairs.spread(pairs.second) - 1)


def _calibrated(setup: Setup, values: Array, weights: Array) -> float:
    labels = setup.labels
    rows = (labels.weights > 0) & ~lone_rows(labels.codes, labels.weights, None)
    return (
        calibrate(values[0, rows] if len(values) == 1 else values.T[rows], labels.codes[rows], weights[rows])
        if rows.any()
        else 1.0
    )
