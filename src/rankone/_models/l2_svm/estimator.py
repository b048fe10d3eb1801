"""Linear L2-loss support vector machines: the models for text, and for very many classes."""

import warnings
from abc import abstractmethod
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from rankone._core import inputs, progress
from rankone._core.fit_warnings import NotOptimalWarning
from rankone._core.graph_rows import GraphRows, Scores
from rankone._core.index_order import order_checked
from rankone._core.labels import Labels, encode_labels
from rankone._core.matrix.threads import own_threads, parallel_map
from rankone._core.state import Fields, State, Stateful
from rankone._core.types import Array, Stored
from rankone._distributed.arrays.lazily import Classifier, Regressor, lazily
from rankone._models.base.decisions import LogitClassifier
from rankone._models.base.held_out import lone_rows
from rankone._models.base.scorer import group_codes
from rankone._models.base.solution import Certificate, certificate_from, summed
from rankone._models.base.voting import calibrate
from rankone._models.l2_svm.loo import Held, L2Loo
from rankone._models.l2_svm.solve import DualSolution, L2Problem


@dataclass(frozen=True)
class L2Fit:
    """A solution for each row of `targets`. Amounts have had their `centre` taken off, and have no `labels`."""

    problem: L2Problem
    targets: Array
    solutions: list[DualSolution]
    labels: Labels | None
    centre: float

    def held_out(self, loo: L2Loo, *, exact: bool) -> Held:
        return loo(self.problem, self.targets, self.solutions, exact=exact, centred=self.labels is None)


class L2Model(Stateful, BaseEstimator):  # type: ignore[misc]
    """What the two estimators share. `weights_` is (scores, columns + 1), and ends with the intercepts."""

    C: float
    tol: float
    weights_: Array
    certificate_: Certificate | None

    @abstractmethod
    def unsolved(self, X: Stored, y: Array, weights: Array) -> L2Fit:
        """Set up the problem, with no solutions yet.

        :meta private:
        """

    @abstractmethod
    def _finish(self, fit: L2Fit, groups: Array | None, held_out: Array | None) -> None:
        """Learn what comes after the weights. Any `held_out` scores save working those out."""

    def adopt(self, fit: L2Fit, weights: Array, held_out: Array) -> Self:
        """Take weights that were found in closed form, with their held-out scores.

        :meta private:
        """
        self.weights_ = weights
        self.certificate_ = None
        self._finish(fit, None, held_out)
        return self

    def solved(self, X: Stored, y: Array, weights: Array, tol: float, starts: Any = None) -> L2Fit:
        """Solve the problem for each score, from any earlier solutions' β.

        :meta private:
        """
        inputs.require_number("C", self.C, minimum=0, inclusive=False)
        inputs.require_number("tol", self.tol, minimum=0, inclusive=False)
        fit = self.unsolved(X, y, weights)

        def solve(k: int) -> DualSolution:
            progress.advance(1 / len(fit.targets))
            return fit.problem.solve(fit.targets[k], tol, None if starts is None else starts[k])

        fit.solutions.extend(parallel_map(solve, range(len(fit.targets))))
        return fit

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, *, groups: ArrayLike | None = None
    ) -> Self:
        """Fit, and prove how near the optimum that is. Rows in one of the `groups` leave together to calibrate it."""
        with order_checked(X, y, sample_weight), own_threads():
            values, targets = inputs.training_data(self, X, y)
            with progress.part(0.5):
                fit = self.solved(as_csr(values), targets, inputs.row_weights(sample_weight, len(targets)), self.tol)
            self.weights_ = np.array([solution.weights for solution in fit.solutions])
            proof = self.certificate_ = summed([solution.certificate for solution in fit.solutions])
            with progress.part(0.5):
                self._finish(fit, group_codes(groups, len(targets)), None)
        if proof.status != "optimal":
            remedy = "Lower C, or scale the columns."
            warnings.warn(NotOptimalWarning(proof.n_iter, proof.objective, proof.gap, remedy), stacklevel=2)
        return self

    def _scores(self, rows: Stored) -> Array:
        """Score rows that are already checked, as (rows, scores)."""
        return rows @ self.weights_[:, :-1].T + self.weights_[:, -1]

    def _fitted_state(self) -> State:
        return {"weights": self.weights_, "certificate": self.certificate_ and asdict(self.certificate_)}

    def _restore(self, fitted: Fields) -> None:
        self.weights_ = fitted.array("weights", "scores", self.n_features_in_ + 1)
        proof = fitted.part("certificate")
        self.certificate_ = proof and certificate_from(proof)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class L2SVC(LogitClassifier, Classifier, L2Model):
    """A linear classifier for sparse text and for many classes, with a proof of optimality and with probabilities.

    Each class is fitted against the rest, by minimising `||w||^2 / 2 + C * sum(weight * max(0, 1 - t * score)^2)`.
    The intercept is the weight of a column of ones, and so is in the penalty. The columns should be of like size.

    Parameters
    ----------
    C : float, default=1.0
    loss : "squared_hinge" or "squared", default="squared_hinge"
        The second is least squares on ±1, which also charges a score beyond its target.
    class_weight : dict, "balanced" or None, default=None
    tol : float, default=1e-8
        The duality gap to reach, as a share of the objective.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    certificate_ : Certificate, summed over the classes
    temperature_ : float
        The factor that makes logits of the scores. It is fitted to the held-out ones, and changes no prediction.
    coef_, intercept_
        Those of the logits: `temperature_` times the machine's own.

    Examples
    --------
    >>> from rankone import L2SVC, TableEncoder, datasets
    >>> papers, included = datasets.make_papers(200, 40, random_state=0)
    >>> words = TableEncoder().fit_transform(papers)
    >>> L2SVC().fit(words, included).certificate_.status
    'optimal'
    """

    def __init__(
        self,
        C: float = 1.0,
        *,
        loss: str = "squared_hinge",
        class_weight: dict[Any, float] | str | None = None,
        tol: float = 1e-8,
    ) -> None:
        self.C = C
        self.loss = loss
        self.class_weight = class_weight
        self.tol = tol

    @property
    def coef_(self) -> Array:
        return self.temperature_ * self.weights_[:, :-1]

    @property
    def intercept_(self) -> Array:
        return self.temperature_ * self.weights_[:, -1]

    def unsolved(self, X: Stored, y: Array, weights: Array) -> L2Fit:
        inputs.require_choice("loss", self.loss, ["squared_hinge", "squared"])
        labels = encode_labels(y, weights, self.class_weight)
        # Of two classes, only the second needs a fit.
        fitted = np.arange(1 if len(labels.classes) == 2 else 0, len(labels.classes))
        problem = L2Problem(X, self.C * labels.weights, self.loss == "squared_hinge")
        return L2Fit(problem, 2.0 * (labels.codes == fitted[:, None]) - 1, [], labels, 0.0)

    def _finish(self, fit: L2Fit, groups: Array | None, held_out: Array | None) -> None:
        assert fit.labels is not None
        if held_out is None:
            held_out = fit.held_out(L2Loo(fit.problem.X, groups), exact=False).held_out.values
        self.classes_ = fit.labels.classes
        self.temperature_ = temperature(held_out, fit.labels, groups)

    def decision_for(self, rows: Stored) -> Array:
        logits = self.temperature_ * self._scores(rows)
        return logits[:, 0] if len(self.classes_) == 2 else logits

    def to_graph(self, rows: GraphRows) -> Scores:
        """Write the model into an ONNX graph.

        :meta private:
        """
        return Scores((rows.times(self.weights_[:, :-1].T) + self.weights_[:, -1]) * self.temperature_)

    def _fitted_state(self) -> State:
        return super()._fitted_state() | {"classes": self.classes_, "temperature": self.temperature_}

    def _restore(self, fitted: Fields) -> None:
        super()._restore(fitted)
        self.classes_ = fitted.labels("classes")
        self.temperature_ = fitted.take("temperature", float)


class L2SVR(Regressor, L2Model):
    """Ridge regression for sparse text, with a proof of optimality.

    Minimises `||w||^2 / 2 + C * sum(weight * residual^2)` for the target less its mean. What remains of the
    intercept is the weight of a column of ones, and so is in the penalty. The columns should be of like size.

    Parameters
    ----------
    C, tol : as for `L2SVC`

    Attributes
    ----------
    coef_, intercept_, certificate_

    Examples
    --------
    >>> from rankone import L2SVR
    >>> L2SVR(100).fit([[0, 1], [1, 0], [1, 1]], [1, 2, 3]).predict([[1, 1]]).round(1)
    array([3.])
    """

    def __init__(self, C: float = 1.0, *, tol: float = 1e-8) -> None:
        self.C = C
        self.tol = tol

    @property
    def coef_(self) -> Array:
        return self.weights_[0, :-1]

    @property
    def intercept_(self) -> float:
        return float(self.weights_[0, -1])

    @lazily
    def predict(self, X: ArrayLike) -> Array:
        """Give the fitted amounts."""
        check_is_fitted(self)
        return self._scores(inputs.new_data(self, X))[:, 0]

    def to_graph(self, rows: GraphRows) -> Scores:
        """Write the model into an ONNX graph.

        :meta private:
        """
        return Scores(rows.times(self.weights_[:, :-1].T) + self.weights_[:, -1])

    def unsolved(self, X: Stored, y: Array, weights: Array) -> L2Fit:
        y = inputs.amounts(y)
        centre = float(np.average(y, weights=weights))
        return L2Fit(L2Problem(X, self.C * weights, has_hinge=False), (y - centre)[None], [], None, centre)

    def _finish(self, fit: L2Fit, groups: Array | None, held_out: Array | None) -> None:
        self.weights_[0, -1] += fit.centre


def as_csr(X: Stored) -> Stored:
    return X if sparse.issparse(X) else sparse.csr_array(X, dtype=np.float64)


def temperature(scores: Array, labels: Labels, groups: Array | None) -> float:
    """Fit the factor that turns held-out (scores, rows) into logits.

    It is at least 1: with a handful of labels, they can argue for no model at all.
    """
    rows = (labels.weights > 0) & ~lone_rows(labels.codes, labels.weights, groups)
    if not rows.any():
        return 1.0
    decision = scores[0, rows] if len(scores) == 1 else scores.T[rows]
    return max(1.0, calibrate(decision, labels.codes[rows], labels.weights[rows]))
