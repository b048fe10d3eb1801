"""Which classes win somewhere: those whose quadrics against all rivals can be positive at once.

Each quadric is a symmetric matrix M, with f = (u, 1)ᵀM(u, 1). A point where all are positive proves
a region. A mixture of the matrices with no positive eigenvalue proves that there is none.
"""

import warnings
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
from numpy.polynomial import Polynomial
from scipy.linalg import qr
from scipy.optimize import linprog, minimize

from rankone._core.fit_warnings import UndecidedRegionWarning
from rankone._core.types import Array
from rankone._models import decisions_of
from rankone.geometry._forms import bare, pair_form
from rankone.geometry._quadric import Quadric

# A lead under this share of the terms that make it is a tie.
TIE = 1e-10
MOST_CUTS = 200


def classes_without_region(model: Any) -> list[Any]:
    """List the labels that are nowhere strictly the most probable, for a Gaussian, logistic or linear SVM model.

    Each answer is proved. If neither proof is found for a class, a warning names it and it is not
    listed. That needs curved boundaries with over three classes and two features, or an SVM's tied votes.

    Parameters
    ----------
    model : a fitted Gaussian, logistic or linear SVM model

    Examples
    --------
    >>> from rankone import GaussianClassifier, geometry
    >>> model = GaussianClassifier.from_parameters([[-1], [0], [1]], [[1]], [0.45, 0.1, 0.45])
    >>> geometry.classes_without_region(model)
    [1]
    """
    model = bare(model)
    verdicts = dict(zip(model.classes_.tolist(), _verdicts(model), strict=True))
    if undecided := [label for label, verdict in verdicts.items() if verdict is None]:
        warnings.warn(UndecidedRegionWarning(undecided), stacklevel=2)
    return [label for label, verdict in verdicts.items() if verdict is False]


def softmax_can_draw(model: Any) -> bool:
    """Say whether some softmax model has the same regions, whatever its probabilities.

    Of Gaussian classes that own a region, all must share a covariance, or else differ along only one
    direction, with one interval each. An SVM's hyperplanes must be differences of one set of logits.

    Parameters
    ----------
    model : a fitted Gaussian, logistic or linear SVM model

    Examples
    --------
    >>> from rankone import GaussianClassifier, geometry
    >>> model = GaussianClassifier.from_parameters([[0, 0], [0, 0]], [[1, 1], [4, 4]], covariance="diag")
    >>> geometry.softmax_can_draw(model)
    False
    """
    model = bare(model)
    if decisions_of(model) == "votes":
        return _votes_are_logits(model)
    if decisions_of(model) == "linear" or len(model.gaussians_.covariances) == 1:
        return True
    owners = [code for code, verdict in enumerate(_verdicts(model)) if verdict is not False]
    forms = [pair_form(model, owners[0], other) for other in owners[1:]]
    if not any(form.squares.any() for form in forms):
        return True
    matrices = _matrices(forms, scaled=False)
    _, spread, directions = np.linalg.svd(matrices[:, :, :-1].reshape(-1, model.n_features_in_), full_matrices=False)
    if (spread[1:] > TIE * spread[0]).any():
        return False
    along = np.c_[np.r_[directions[0], 0.0], np.eye(len(matrices[0]))[-1]]
    logits = np.concatenate([np.zeros((1, 2, 2)), along.T @ matrices @ along])
    probes = _between_roots(np.array([first - second for first, second in combinations(logits, 2)]))
    winners = np.einsum("pi,kij,pj->pk", probes, logits, probes).argmax(axis=1)
    return bool(np.count_nonzero(np.diff(winners)) < len(set(winners)))


def _votes_are_logits(svc: Any) -> bool:
    """Say whether positive multiples of the hyperplanes cancel around every triangle of classes."""
    pairs = list(combinations(range(len(svc.classes_)), 2))
    planes = np.column_stack([svc.coef_, svc.intercept_])
    if len(pairs) == 1:
        return True
    planes = _compressed(planes)
    cycles = np.zeros((len(pairs), planes.shape[1], len(pairs)))
    for place, (first, second) in enumerate(pairs):
        # Every triangle is a sum of those through class 0.
        if first == 0:
            continue
        for edge, sign in (((first, second), 1), ((0, first), 1), ((0, second), -1)):
            cycles[place, :, pairs.index(edge)] = sign * planes[pairs.index(edge)]
    equations = cycles.reshape(-1, len(pairs))
    return bool(linprog(np.zeros(len(pairs)), A_eq=equations, b_eq=np.zeros(len(equations)), bounds=(1, 1e6)).success)


def _verdicts(model: Any) -> Iterator[bool | None]:
    """Say of each class whether it wins somewhere, or None if that cannot be decided."""
    codes = range(len(model.classes_))
    for code in codes:
        verdict = _all_positive_somewhere([pair_form(model, rival, code) for rival in codes if rival != code])
        # A class that loses to one rival everywhere may still win a tied vote.
        yield None if verdict is False and decisions_of(model) == "votes" and len(codes) > 2 else verdict


def _all_positive_somewhere(forms: list[Quadric]) -> bool | None:
    """Say whether the forms are all positive at some one point, or None if that cannot be decided."""
    if any(form.sign_everywhere() in (0, -1) for form in forms):
        return False
    forms = [form for form in forms if form.sign_everywhere() is None]
    if len(forms) <= 1:
        return True
    if not any(form.squares.any() for form in forms):
        return _half_spaces_meet(forms)
    matrices = _matrices(forms, scaled=True)
    if len(matrices[0]) == 2:
        return _wins_on_line(matrices, *np.eye(2))
    if len(matrices[0]) == 3:
        return any(
            _wins_on_line(matrices, np.array([0, 1, 0]), np.array([x, 0, 1])) for x in _one_x_in_each_strip(matrices)
        )
    return _cutting_planes(matrices)


def _half_spaces_meet(forms: list[Quadric]) -> bool:
    """Say whether some linear forms are all positive at some one point, by a linear program."""
    planes = np.array([np.r_[form.expanded(forms[0].origin)[1:]] for form in forms])
    planes = np.column_stack([_compressed(planes[:, :-1]), planes[:, -1]])
    planes /= np.linalg.norm(planes[:, :-1], axis=1, keepdims=True)
    # Measure from where the planes come nearest to meeting, in units of how far they miss.
    misses = planes[:, -1] - planes[:, :-1] @ np.linalg.lstsq(planes[:, :-1], planes[:, -1], rcond=TIE)[0]
    size = np.abs(misses).max()
    planes[:, -1] = misses / size if size > 1e-13 * np.abs(planes[:, -1]).max() else 0.0
    goal = np.r_[np.zeros(planes.shape[1] - 1), -1]
    limits = [(None, None)] * (planes.shape[1] - 1) + [(None, 1)]
    return bool(-linprog(goal, np.c_[-planes[:, :-1], np.ones(len(planes))], planes[:, -1], bounds=limits).fun > TIE)


def _compressed(rows: Array) -> Array:
    """Give the rows in coordinates of their own span, whatever the columns' units."""
    return qr((rows / np.maximum(np.abs(rows).max(axis=0), 1e-300)).T, mode="raw")[1].T


def _matrices(forms: list[Quadric], *, scaled: bool) -> Array:
    """Give the forms in one frame, which the first curved one supplies."""
    base = next(form for form in forms if form.squares.any())
    assert base.frame is not None
    back = np.linalg.inv(base.frame)
    matrices = []
    for form in forms:
        quadratic, linear, constant = form.expanded(base.origin)
        half = (linear @ back / 2)[None]
        matrix = np.block([[back.T @ quadratic @ back, half.T], [half, constant]])
        matrices.append(matrix / (np.linalg.norm(matrix) if scaled else 1.0))
    return np.array(matrices)


def _leads(matrices: Array, points: Array) -> Array:
    """Give, for each point, its least lead over a rival, as a share of that lead's terms."""
    sizes = np.vecdot(np.abs(points) @ (np.abs(matrices) + 1e-4), np.abs(points))
    return (np.vecdot(points @ matrices, points) / np.maximum(sizes, 1e-300)).min(axis=0)


def _one_in_each_interval(roots: Array) -> Array:
    """Choose one value in each interval that the roots leave."""
    cuts = np.unique(np.r_[roots, 0.0])
    extent = 1 + np.abs(cuts).max()
    return np.unique(np.r_[-2 * extent, cuts - 1, (cuts[1:] + cuts[:-1]) / 2, cuts + 1, 2 * extent])


def _between_roots(matrices: Array) -> Array:
    """Choose points (t, 1) that between them show every pattern of signs of some 2 × 2 forms."""
    polynomials = [Polynomial([M[1, 1], 2 * M[0, 1], M[0, 0]]).trim(1e-14 * np.abs(M).max()) for M in matrices]
    probes = _one_in_each_interval(np.concatenate([polynomial.roots().real for polynomial in polynomials]))
    return np.column_stack([probes, np.ones(len(probes))])


def _wins_on_line(matrices: Array, direction: Array, start: Array) -> bool:
    """Say whether the forms are all positive at some point `start + t·direction`."""
    line = np.array([direction, start])
    return bool(_leads(matrices, _between_roots(line @ matrices @ line.T) @ line).max() > TIE)


def _one_x_in_each_strip(matrices: Array) -> Array:
    """Choose, in the plane, an x in each strip where no curve turns, ends or meets another."""
    conics = [
        (M[1, 1], Polynomial([2 * M[1, 2], 2 * M[0, 1]]), Polynomial([M[2, 2], 2 * M[0, 2], M[0, 0]])) for M in matrices
    ]
    events = [event for a, b, c in conics for event in (b, c, b**2 - 4 * a * c)]
    for (a, b, c), (d, e, f) in combinations(conics, 2):
        events += [b * f - c * e, (a * f - c * d) ** 2 - (a * e - b * d) * (b * f - c * e)]
    return _one_in_each_interval(
        np.concatenate([event.trim(1e-14 * np.abs(event.coef).max()).roots().real for event in events])
    )


def _cutting_planes(matrices: Array) -> bool | None:
    """Seek the mixture with the lowest top eigenvalue. Its eigenvectors are where to look for a region."""
    count = len(matrices)
    mixture = np.full(len(matrices), 1 / len(matrices))
    cuts = []
    points = []
    for _ in range(MOST_CUTS):
        values, vectors = np.linalg.eigh(np.tensordot(mixture, matrices, 1))
        if values[-1] <= TIE:
            return False
        points.append(vectors[:, -1])
        cuts.append(np.r_[points[-1] @ matrices @ points[-1], -1])
        plan = linprog(
            np.eye(count + 1)[-1],
            A_ub=cuts,
            b_ub=np.zeros(len(cuts)),
            A_eq=[[1] * count + [0]],
            b_eq=[1],
            bounds=[(0, 1)] * count + [(None, None)],
        )
        mixture = plan.x[:-1]
        active = [points[place] for place in np.flatnonzero(plan.ineqlin.marginals)]
        if any(_wins_on_line(matrices, point, points[-1]) for point in active):
            return True
        if plan.fun > values[-1] / 2:
            break
    random = np.random.default_rng(0)
    roots = np.sqrt(np.abs(plan.ineqlin.marginals))
    starts = (roots * random.normal(size=(30, len(points)))) @ points
    return True if any(_climbs_to_a_win(matrices, start) for start in starts) else None


def _climbs_to_a_win(matrices: Array, start: Array) -> bool:
    """Say whether a local search from `start` finds a point where the forms are all positive."""

    def constraints(point: Array) -> Array:
        return np.r_[point[:-1] @ matrices @ point[:-1] - point[-1], 1 - point[:-1] @ point[:-1]]

    def slopes(point: Array) -> Array:
        return np.vstack([np.c_[2 * matrices @ point[:-1], -np.ones(len(matrices))], np.r_[-2 * point[:-1], 0]])

    found = minimize(
        lambda point: (-point[-1], -np.eye(len(point))[-1]),
        np.r_[start / np.linalg.norm(start), -1.0],
        jac=True,
        constraints={"type": "ineq", "fun": constraints, "jac": slopes},
        tol=1e-14,
    )
    return bool(_leads(matrices, found.x[None, :-1])[0] > TIE)
