"""Standard errors and effective degrees of freedom of a logistic fit, from its Hessian.

Results have a row for each class, or one for two classes, and a column for each of the matrix's.
The intercept's error is that of the caller's intercept, before the columns were centred.
"""

import numpy as np

from rankone._core import row_losses
from rankone._core.matrix.threads import blocks
from rankone._core.matrix.whitener import MAX_ORDER, whiten_gram
from rankone._core.types import Array
from rankone._models.logistic.solve.choose import factored_order
from rankone._models.logistic.solve.lasso.problem import Lasso, by_class, by_score
from rankone._models.logistic.solve.problem import Problem
from rankone._models.logistic.solve.span import Span, reduce_to_span, used_columns


def hessian_cost(problem: Problem) -> float:
    """Roughly the multiplications that `variances` takes; infinite if it cannot be done."""
    order, n_scores = factored_order(problem), problem.n_classes - 1
    if order < problem.n_unknowns:
        cost = 8.0 * order**2 * problem.matrix.width
    else:
        cost = problem.matrix.gram_cost * n_scores**2 + order**3
    return cost if order <= MAX_ORDER else np.inf


def variances(problem: Problem, weights: Array, centre: Array) -> tuple[Array, Array]:
    """The diagonal of H⁻¹, infinite for a weight that the rows leave open, and each weight's degrees of freedom."""
    span = used_columns(problem).then(reduce_to_span)
    proba, (n_scores, width) = row_losses.probabilities(problem.matrix.dot(weights)), span.problem.shape
    roots = span.problem.whitener(proba).matrix.reshape(-1, n_scores, width)
    weight_variances, inside = np.zeros((len(by_class(weights)), problem.matrix.width)), np.zeros(problem.matrix.width)
    size = max(1, 2_000_000 // weight_variances.size)
    for part in (roots[block] for block in blocks(len(roots), size)):
        expanded = by_class(span.expand(part.reshape(-1, width)).reshape(len(part), n_scores, -1))
        expanded[..., -1] -= expanded @ centre
        weight_variances += np.square(expanded).sum(axis=0)
    # The weights of K classes sum to zero, which takes one freedom in K.
    share = n_scores / len(weight_variances)
    if span.problem is problem:
        return weight_variances, share - weight_variances * problem.penalty
    if not problem.is_penalised:
        return _with_open_weights(problem, span, weight_variances, centre, share)
    for part in np.array_split(np.eye(width), -(-width // size)):
        inside += np.square(span.expand(part)).sum(axis=0)
    # Outside the span of the rows, only the prior holds a weight.
    outside = np.maximum(1 - inside, 0) * problem.penalty
    weight_variances += share * outside
    weight_variances[:, -1] += share * max(centre @ centre - np.square(span.project(centre[None])).sum(), 0)
    return weight_variances, share - weight_variances * problem.penalty


def _with_open_weights(
    problem: Problem, span: Span, variances: Array, centre: Array, share: float
) -> tuple[Array, Array]:
    lengths = np.sqrt(problem.matrix.column_squares(problem.matrix.ones()))
    lengths[lengths == 0] = 1.0
    units = np.diag(1 / lengths)
    idle = units - span.expand(span.project(units))
    # Moving along an idle direction shifts every score alike, which the intercept takes up.
    row = problem.matrix.rows(slice(0, 1))[0] + centre
    open_shares = idle.diagonal() * lengths
    is_open = open_shares > 1e-9
    if problem.free_intercept:
        open_shares[-1], moved = 0.0, idle[is_open, :-1]
        is_open[-1] = (
            np.abs(moved @ row[:-1]) > 1e-7 * ((np.abs(moved) + units[is_open, :-1]) @ np.abs(row[:-1]))
        ).any()
    return np.where(is_open, np.inf, variances), np.tile(share * (1 - open_shares), (len(variances), 1))


def lasso_freedom(problem: Problem, l1_ratio: float, weights: Array, most_work: float) -> Array | None:
    """Degrees of freedom: one for each weight in use, less what the L2 part takes. None if that is too much work."""
    lasso = Lasso.of(problem, l1_ratio)
    used = (weights != 0) & lasso.penalised | lasso.free_entries()
    freedom, entries = used.astype(np.float64), np.flatnonzero(used)
    if lasso.l2 and len(entries):
        if len(entries) > MAX_ORDER or len(entries) ** 2 * (len(entries) + lasso.matrix.n_rows) > most_work:
            return None
        proba = row_losses.probabilities(lasso.matrix.dot(by_score(weights)))
        whitener = whiten_gram(lasso.hessian(proba, lasso.loss.costs, entries))
        taken = np.nan if whitener is None else lasso.l2 * np.square(whitener.matrix).sum(axis=0)
        freedom.flat[entries] -= taken * lasso.penalised[entries % lasso.matrix.width]
    freedom[:, ~lasso.penalised] = freedom[:, ~lasso.penalised].mean(axis=0)
    return freedom
