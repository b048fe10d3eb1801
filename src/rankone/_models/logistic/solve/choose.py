"""Choose the solver that suits a logistic problem's shape."""

from dataclasses import replace

import numpy as np

from rankone._core.matrix.threads import own_threads
from rankone._core.matrix.whitener import MAX_ORDER
from rankone._core.types import Array
from rankone._models.base.solution import Solution
from rankone._models.logistic.solve.newton import newton
from rankone._models.logistic.solve.newton_cg import newton_cg
from rankone._models.logistic.solve.problem import Problem
from rankone._models.logistic.solve.sampled import is_tall, sampled_newton
from rankone._models.logistic.solve.span import Span, reduce_to_span, used_columns

# Below this many unknowns, or flops in one factored Hessian, Newton's method beats conjugate gradients.
FEW_UNKNOWNS = 300
FEW_FLOPS = 1e8


def solve(problem: Problem, start: Array | None = None, *, tol: float, max_iter: int) -> Solution:
    """Minimise, from `start` if it is given."""
    # Overflow in a trial step is harmless: the line search rejects it.
    with own_threads(), np.errstate(all="ignore"):
        span = used_columns(problem)
        solution = _solve_from(span.problem, None if start is None else span.project(start), tol, max_iter)
        status, n_iter = solution.certificate.status, solution.certificate.n_iter
        if start is not None and status == "not_converged" and n_iter < max_iter:
            # A start far out on the loss's flat tail leaves no curvature to steer by.
            solution = _solve_from(span.problem, None, tol, max_iter)
        return _expanded(solution, span)


def factored_order(problem: Problem) -> int:
    """The order of the Hessian, once wide data is reduced to the span of its rows."""
    n_rows, width = problem.matrix.n_rows, problem.matrix.width
    return (problem.n_classes - 1) * (n_rows + 1 if width > 1.2 * n_rows + 1 else width)


def _solve_from(problem: Problem, start: Array | None, tol: float, max_iter: int) -> Solution:
    # Conjugate gradients take hundreds of passes, which partitioned rows cannot afford.
    if problem.parts is not None:
        return _solve_factored(problem, start, tol, max_iter, 0)
    order = factored_order(problem)
    n_rows = problem.matrix.n_rows
    if order < problem.n_unknowns:
        flops = n_rows * order**2 + 4 * problem.matrix.pass_cost * n_rows
    else:
        flops = problem.matrix.gram_cost * (problem.n_classes - 1) ** 2 + problem.matrix.is_sparse * order**3
    can_factor = order <= MAX_ORDER
    if can_factor and (not problem.is_penalised or problem.n_unknowns <= FEW_UNKNOWNS or flops <= FEW_FLOPS):
        return _solve_factored(problem, start, tol, max_iter, 0)
    # Give conjugate gradients about the time that factoring would take.
    product_cost = 2 * problem.matrix.pass_cost * (problem.n_classes - 1)
    max_products = int(100 + flops / product_cost) if can_factor else 250 * max_iter
    point = problem.evaluate(problem.null_weights() if start is None else start)
    solution = newton_cg(
        problem, point, tol=tol, max_iter=max_iter // 2 if can_factor else max_iter, max_products=max_products
    )
    certificate = solution.certificate
    if certificate.status == "optimal" or not can_factor:
        return solution
    return _solve_factored(problem, solution.weights, tol, max_iter, certificate.n_iter)


def _solve_factored(problem: Problem, start: Array | None, tol: float, max_iter: int, n_iter: int) -> Solution:
    span = reduce_to_span(problem)
    if span is not None:
        problem, start = span.problem, None if start is None else span.project(start)
    if not n_iter and is_tall(problem):
        solution = sampled_newton(problem, start, tol=tol, max_iter=max_iter)
    else:
        point = problem.evaluate(problem.null_weights() if start is None else start)
        solution = newton(problem, point, tol=tol, max_iter=max_iter, n_iter=n_iter)
    return solution if span is None else _expanded(solution, span)


def _expanded(solution: Solution, span: Span) -> Solution:
    ray = None if solution.ray is None else span.expand(solution.ray)
    return replace(solution, weights=span.expand(solution.weights), ray=ray)
