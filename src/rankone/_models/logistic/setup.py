"""A `LogisticRegression`'s settings and data as a solver's problem, and the solution in the caller's terms."""

from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

import numpy as np

from rankone._core import inputs
from rankone._core.fit_warnings import NotOptimalWarning, SeparationWarning
from rankone._core.labels import Labels, encode_labels
from rankone._core.matrix.compensated import offsets_of
from rankone._core.matrix.design import centre_of, design_matrix
from rankone._core.matrix.lazy import THE_PART, RowValues
from rankone._core.matrix.partitioned import PartitionedMatrix
from rankone._core.matrix.partitions import Partitions
from rankone._core.matrix.whitener import MAX_ORDER
from rankone._core.messages import Message, Note
from rankone._core.types import Array, Stored
from rankone._distributed.arrays.survey import SLICE_CELLS, Survey, partitions_of, survey
from rankone._models.base.solution import Certificate, Solution
from rankone._models.logistic.solve.lasso.problem import Lasso
from rankone._models.logistic.solve.problem import Problem

SOLVERS = ["newton", "gradient", "sga"]
NEWTON_STEPS = 200
MAPPED_COLUMNS = 1000


@dataclass(frozen=True)
class PreparedProblem:
    """`problem` has all of the penalty as L2, and holds only the `rows` that have weight, which are `X`.

    `centre` has an entry for each column of the matrix. `C` is the factor in the costs. For partitioned
    rows, `labels`, `rows` and `X` are those of a `sample`, which is prepared in the same way.
    """

    problem: Problem
    l1_ratio: float
    C: float
    labels: Labels
    rows: Array
    X: Stored
    centre: Array
    sample: "PreparedProblem | None" = None

    def lasso(self) -> Lasso:
        return Lasso.of(self.problem, self.l1_ratio)

    def parameters(self, weights: Array) -> tuple[Array, Array]:
        """Give `coef_` and `intercept_`, from weights with a row for each class, or one for two."""
        n_features = self.X.shape[1]
        intercept = weights[:, n_features:].sum(axis=1) - offsets_of(weights, self.centre)[0]
        if len(weights) > 1 and self.problem.free_intercept:
            intercept -= intercept.mean()
        return weights[:, :n_features].copy(), intercept

    def certificate(self, solution: Solution, C: float = 1.0) -> Certificate:
        """Restate the certificate for the `parameters`, whose intercepts are rounded as the columns' centre is taken
        out.

        The solution's costs were `C` times these.
        """
        proof = solution.certificate
        shifts = offsets_of(solution.weights, self.centre)[1]
        # The objective's curvature along the intercepts is at most half the costs' sum.
        if not np.isfinite(rise := float(shifts @ shifts) * C * self.problem.class_totals.sum() / 4):
            return proof
        return replace(
            proof, gap=min(float(np.sqrt(proof.gap) + np.sqrt(rise)) ** 2, max(proof.gap, proof.objective + rise))
        )

    def weights(self, coef: Array, intercept: Array) -> Array:
        """Give the solver's weights, from `coef_` and `intercept_`."""
        shifted = intercept + coef @ self.centre[: coef.shape[1]]
        return np.column_stack([coef, shifted])[:, : self.problem.matrix.width]


def check_settings(model: Any) -> None:
    inputs.require_number("C", model.C, minimum=0, inclusive=False, infinite=True)
    inputs.require_share("l1_ratio", model.l1_ratio)
    inputs.require_number("tol", model.tol, minimum=0, inclusive=True)
    if model.max_iter is not None:
        inputs.require_count("max_iter", model.max_iter, minimum=0)
    inputs.require_choice("solver", model.solver, SOLVERS)
    inputs.require_flags(model, "fit_intercept", "penalize_intercept", "warm_start", "firth")
    if isinstance(model.learning_rate, str):
        inputs.require_choice("learning_rate", model.learning_rate, ["auto"])
    else:
        inputs.require_number("learning_rate", model.learning_rate, minimum=0, inclusive=False)
    inputs.require_number("step_tol", model.step_tol, minimum=0, inclusive=True)
    inputs.require_number("decay", model.decay, minimum=0, inclusive=True)
    if model.firth and (model.solver != "newton" or model.l1_ratio):
        raise ValueError("firth=True needs solver='newton' and l1_ratio=0.")


def prepare_problem(model: Any, X: Stored, y: Array, sample_weights: Array) -> PreparedProblem:
    check_settings(model)
    labels = encode_labels(y, sample_weights, model.class_weight)
    if model.firth and len(labels.classes) > 2:
        raise ValueError(f"firth=True is for two classes, but y has {len(labels.classes)}. Use a finite C.")
    return prepare_labels(model, X, labels)


def prepare_labels(model: Any, X: Stored, labels: Labels) -> PreparedProblem:
    rows = np.flatnonzero(labels.weights)
    penalised = bool(np.isfinite(model.C))
    X = X if len(rows) == X.shape[0] else X[rows]
    # Only a free intercept can absorb a shift of the columns, and an ascent takes them as they are.
    free_intercept = bool(model.fit_intercept) and not (model.penalize_intercept and penalised)
    centre = centre_of(X) if free_intercept and model.solver == "newton" else None
    matrix = design_matrix(X, ones=bool(model.fit_intercept), centre=centre)
    penalty = np.full(matrix.width, float(penalised))
    penalty[matrix.width - free_intercept :] = 0.0
    C = float(model.C) if penalised else 1.0
    problem = Problem(
        matrix, labels.codes[rows], labels.weights[rows] * C, penalty, len(labels.classes), free_intercept
    )
    padded = np.zeros(matrix.width) if centre is None else np.append(centre, 0.0)
    return PreparedProblem(problem, float(model.l1_ratio) * penalised, C, labels, rows, X, padded)


def prepare_survey(model: Any, found: Survey, parts: Partitions) -> PreparedProblem:
    """Set up the problem on some partitions of a survey."""
    check_settings(model)
    if model.firth or model.solver != "newton":
        raise ValueError("On a Dask collection, LogisticRegression needs solver='newton' and firth=False.")
    sample = prepare_labels(
        model, found.sample.X, Labels(found.classes, found.sample.y, found.sample.weights, found.named)
    )
    problem = sample.problem
    n_columns = found.sample.X.shape[1]
    if (order := problem.n_classes * problem.matrix.width if model.l1_ratio else problem.n_unknowns) > MAX_ORDER:
        raise ValueError(f"A partitioned fit sums a Hessian, here of order {order:,}; the limit is {MAX_ORDER:,}.")
    centre = sample.centre[:n_columns] if problem.free_intercept else None
    matrix = PartitionedMatrix.of(parts, n_columns, ones=bool(model.fit_intercept), centre=centre)
    codes, weights = (RowValues(parts, attrgetter(name), THE_PART) for name in ("y", "weights"))
    # A class with no weight has the code −1.
    labels = codes if parts is found.fitted else np.maximum(codes, 0)
    return replace(
        sample,
        problem=replace(problem, matrix=matrix, labels=labels, costs=weights * sample.C, sample=problem),
        sample=sample,
    )


def prepare_given(model: Any, X: Any, y: Any, sample_weight: Any, *, reset: bool = True) -> PreparedProblem:
    """Set up the problem from whatever a caller gives."""
    if streams(model, X):
        found = survey(model, partitions_of(model, X, y, sample_weight, reset=reset, labelled=True), classifies=True)
        return prepare_survey(model, found, found.fitted)
    rows, targets = inputs.training_data(model, X, y, reset=reset)
    return prepare_problem(model, rows, targets, inputs.row_weights(sample_weight, len(targets)))


def streams(model: Any, X: Any) -> bool:
    """Say whether X is to be taken as partitions.

    A tall memory map is taken as partitions too: in memory, the solvers copy samples, columns and weighted rows.
    """
    if not isinstance(X, np.memmap):
        return inputs.is_dask(X)
    is_tall = X.ndim == 2 and X.size > SLICE_CELLS and X.shape[1] <= min(MAPPED_COLUMNS, len(X) // 20)
    return is_tall and model.solver == "newton" and not model.firth


def shortfall(model: Any, prepared: PreparedProblem, solution: Solution, max_iter: int) -> Note | None:
    """Give the warning for a fit that is neither optimal nor stopped by its own rule."""
    certificate = solution.certificate
    if solution.ray is not None:
        logit_changes = np.abs(solution.ray).max(axis=0) * prepared.problem.matrix.column_peaks()
        logit_changes = logit_changes[: prepared.X.shape[1]]
        columns = inputs.named_columns(model, np.flatnonzero(logit_changes > 1e-4 * logit_changes.max()))
        remedy = "Use a finite C, or {firth_option}." if prepared.problem.n_classes == 2 else "Use a finite C."
        return SeparationWarning(columns, Message(remedy))
    if certificate.status != "not_converged":
        return None
    if model.solver != "newton":
        remedy = "Raise max_iter or step_tol, scale the columns, or set a decay: a constant rate may never settle."
    elif certificate.n_iter >= max_iter:
        remedy = "Raise max_iter."
    else:
        remedy = "Rounding stopped the solver: use a smaller C, or drop columns that nearly repeat others."
    return NotOptimalWarning(certificate.n_iter, certificate.objective, certificate.gap, remedy)
