"""Norms in the inverse Hessian's metric, ‖a‖ = √(aᵀH⁻¹a).

A row's H⁻¹-norm is the most that a step of unit length, in H's norm, can change its logits.
"""

import numpy as np

from rankone._core import row_losses
from rankone._core.matrix.base import BLOCK_CELLS
from rankone._core.matrix.lazy import over_rows
from rankone._core.matrix.threads import blocks, parallel_map
from rankone._core.matrix.whitener import Whitener
from rankone._core.types import EPS, Array
from rankone._models.logistic.solve.problem import Point, Problem


def whitened_rows(rows: Array, whitener: Whitener) -> Array:
    """Each row's matrix B, (rows, scores, unknowns), that maps a whitened step to its scores."""
    by_score = whitener.matrix.T.reshape(-1, rows.shape[1], len(whitener.matrix))
    if not isinstance(rows, np.ndarray):
        return np.stack([rows @ part for part in by_score], axis=1)
    whitened = np.empty((len(rows), len(by_score), by_score.shape[2]))
    np.matmul(rows, by_score, out=whitened.transpose(1, 0, 2))
    return whitened


def score_covariances(whitened: Array) -> Array:
    """The covariance B·Bᵀ of each row's scores."""
    if whitened.shape[1] == 1:
        return np.vecdot(whitened, whitened)[:, :, None]
    return whitened @ whitened.transpose(0, 2, 1)


def pair_variances(covariances: Array) -> Array:
    """The squared H⁻¹-norm of the difference between any two logits: (rows, classes, classes)."""
    if covariances.shape[1] == 1:
        return covariances * (1 - np.eye(2))
    basis = row_losses.contrasts(covariances.shape[1] + 1)
    logits = basis @ covariances @ basis.T
    diagonal = logits.diagonal(axis1=1, axis2=2)
    return np.maximum(diagonal[:, :, None] + diagonal[:, None, :] - 2 * logits, 0)


def row_blocks(problem: Problem) -> list[slice]:
    """Blocks whose whitened rows stay small."""
    cells_a_row = problem.n_unknowns * (problem.n_classes - 1)
    return blocks(problem.matrix.n_rows, max(32, BLOCK_CELLS // cells_a_row))


def row_norms(problem: Problem, whitener: Whitener) -> Array:
    """Each row's H⁻¹-norm: the most that a unit step changes the difference between two of its logits."""

    def visit(block: slice) -> Array:
        covariances = score_covariances(whitened_rows(problem.matrix.slab(block), whitener))
        return np.sqrt(pair_variances(covariances).max(axis=(1, 2)))

    return np.concatenate(parallel_map(visit, row_blocks(problem)))


def gradient_noise(problem: Problem, point: Point, whitener: Whitener) -> float:
    """An allowance for the rounding in the gradient, in the inverse Hessian's norm.

    One part comes from summing the rows' terms, and one from the scores that those terms start from.
    """
    return scaled_noise(problem, point, whitener.matrix)


def scaled_noise(problem: Problem, point: Point, scales: Array) -> float:
    """`gradient_noise`, from an inverse factor of the Hessian or of less: a matrix, or its diagonal."""
    sums, squares = _rounded_sizes(problem, point)
    summed = sums + problem.penalty * np.abs(point.weights)
    return 4 * EPS * float(np.linalg.norm(scales * summed.ravel()) + np.sqrt(squares))


@over_rows()
def _rounded_sizes(problem: Problem, point: Point) -> tuple[Array, float]:
    curvature = problem.costs * row_losses.mean_curvature(row_losses.probabilities(point.scores))

    def visit(block: slice) -> tuple[Array, float]:
        sizes = np.abs(problem.matrix.rows(block))
        slopes = row_losses.loss_and_slope(point.scores[:, block], problem.labels[block])[1]
        score_sizes = np.abs(point.weights) @ sizes.T
        terms = problem.costs[block] * np.abs(slopes).sum(axis=0)
        return terms @ sizes, float((score_sizes**2 @ curvature[block]).sum())

    sums, squares = zip(*parallel_map(visit, problem.matrix.blocks), strict=True)
    return sum(sums), sum(squares)
