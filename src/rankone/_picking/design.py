"""Choose all the runs of an experiment at once: greedy picks, then exchanges, then a proof of efficiency.

Candidates are whitened to rows f, and a design has the information M = Σ ffᵀ. D maximises
Φ = det(M)^(1/p). A and I maximise Φ = 1/trace(L·M⁻¹·Lᵀ), where L gives the coefficients or the
predictions at the candidates.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from rankone._core import inputs
from rankone._core.matrix.threads import own_threads
from rankone._core.types import Array
from rankone._models.base.feature_maps import apply_basis, fit_basis, polynomial_origin
from rankone._models.regression.estimator import BasisRegression
from rankone._picking.factors import coded, distinct_terms
from rankone._picking.strategies.information import UNDETERMINED, Information, Tracker
from rankone._picking.strategies.space import Space

# Searches from different first picks stop once they have cost about this many multiplications.
RESTART_WORK = 2e8
MAX_STARTS = 10
WORKING_SET = 1000


@dataclass(frozen=True, eq=False)
class Design:
    """Runs chosen from the candidates.

    Attributes
    ----------
    rows : ndarray of shape (n,)
        Positions in `candidates`, in order. A row that repeats is to be run that many times.
    efficiency : float
        A proven lower bound on this design's criterion, as a share of the best possible with n runs.

    Examples
    --------
    >>> import numpy as np
    >>> from rankone import basis, optimal_design
    >>> doses = np.linspace(0, 10, 11)[:, None]
    >>> design = optimal_design(doses, 6, basis=basis.Polynomial(2))
    >>> design.rows, round(design.efficiency, 2)
    (array([ 0,  0,  5,  5, 10, 10]), 1.0)
    """

    rows: Array
    efficiency: float


def optimal_design(
    candidates: ArrayLike,
    n: int,
    *,
    basis: Any = None,
    criterion: str = "D",
    existing: ArrayLike | None = None,
    repeats: bool = True,
    fit_intercept: bool = True,
    random_state: Any = None,
) -> Design:
    """Choose `n` runs that estimate a `BasisRegression` best.

    Parameters
    ----------
    candidates : array or data frame of shape (n_candidates, n_features)
        A frame's columns of text are categories.
    n : int
        The number of new runs.
    basis : as for `BasisRegression`
    criterion : "D", "A" or "I"
        Minimise the volume of the coefficients' confidence region, the sum of their variances, or
        the mean variance of the predictions at the candidates.
    existing : array of shape (n_runs, n_features), optional
        The settings of runs already made, which the new ones extend.
    repeats : bool, default=True
        Allow a candidate to be run more than once.
    fit_intercept : bool, default=True
    random_state : int, RandomState or None

    Examples
    --------
    >>> import numpy as np
    >>> from rankone import basis, optimal_design
    >>> doses = np.linspace(0, 10, 11)[:, None]
    >>> design = optimal_design(doses, 6, basis=basis.Polynomial(2))
    >>> doses[design.rows, 0]
    array([ 0.,  0.,  5.,  5., 10., 10.])
    """
    n = inputs.require_count("n", n, minimum=1)
    inputs.require_choice("criterion", criterion, ["D", "A", "I"])
    columns = BasisRegression()
    candidates, existing, categories = coded(candidates, existing)
    points = inputs.unlabelled_data(columns, candidates)
    made = points[:0] if existing is None or not np.size(existing) else inputs.new_data(columns, existing)
    if n > len(points) and not repeats:
        raise ValueError(f"Without repeats, {len(points)} candidates cannot give {n} runs.")
    with own_threads():
        problem = _DesignProblem(points, made, fit_basis(basis, points), categories, criterion, repeats, fit_intercept)
        random = check_random_state(random_state)
        n_starts = int(np.clip(RESTART_WORK / (n * problem.rows.size * problem.rows.shape[1]), 1, MAX_STARTS))
        firsts: list[list[int]] = [[], *(random.choice(len(points), 1).tolist() for _ in range(n_starts - 1))]
        starts = (problem.greedy(n, first) for first in firsts)
        designs = [problem.exchange(start) for start in starts if start is not None]
        if not designs:
            raise ValueError(
                f"The model has {problem.rows.shape[1]} coefficients, which {n} more runs cannot determine."
            )
        best = max(designs, key=problem.value)
        return Design(np.sort(best), min(1.0, problem.value(best) / problem.ceiling(best)))


class _DesignProblem:
    """The whitened candidates, `rows`, and the criterion by which designs are judged.

    `points` are the candidates' settings, and `made` are those of the runs that exist already.
    """

    def __init__(
        self,
        points: Array,
        made: Array,
        basis: Any,
        categories: Array | None,
        criterion: str,
        repeats: bool,
        fit_intercept: bool,
    ) -> None:
        # Only A depends on how the coefficients are defined.
        origin = polynomial_origin(basis, points, shift_free=fit_intercept and criterion != "A")
        features = apply_basis(basis, np.vstack([points, made]), origin)[:, distinct_terms(basis, categories)]
        self._space = space = Space(features, fit_intercept=fit_intercept, ridge=0.0)
        width = features.shape[1] + int(fit_intercept)
        if len(space.whitening) < width:
            raise ValueError(
                f"The candidates span {len(space.whitening)} of the model's {width} coefficients, so no design "
                "determines them all. Add candidates, lower the degree, or drop columns that repeat others."
            )
        whitened = space.matrix.dot(space.whitening).T
        self.rows = np.ascontiguousarray(whitened[: len(points)])
        self._repeats = repeats
        self._is_d = criterion == "D"
        self._existing_information = whitened[len(points) :].T @ whitened[len(points) :]
        if criterion == "A":
            self._goal = space.whitening.T.copy()
            if fit_intercept:
                centre = features[0] - space.matrix.rows(slice(1))[0, :-1]
                self._goal[-1] -= centre @ self._goal[:-1]
        else:
            self._goal = np.linalg.qr(self.rows, mode="r")

    def greedy(self, n: int, first: list[int]) -> Array | None:
        """Place each run at the largest variance so far; None if they do not determine the model."""
        counted = np.r_[len(self.rows) : self._space.matrix.n_rows, first].astype(np.intp)
        tracker = Tracker(Information(self._space, counted, np.ones(len(counted))))
        chosen = list(first)
        while len(chosen) < n:
            variances = tracker.variances[: len(self.rows)].copy()
            if not self._repeats:
                variances[chosen] = -np.inf
            chosen.append(int(variances.argmax()))
            tracker.add(chosen[-1], 1.0)
        return np.array(chosen) if tracker.variances.max() < UNDETERMINED else None

    def _information(self, rows: Array, weights: Array | float = 1.0) -> Array:
        """Give M for the existing runs together with these candidates."""
        return self._existing_information + self.rows[rows].T * weights @ self.rows[rows]

    def _criterion(self, information: Array) -> float:
        """Give Φ(M)."""
        if self._is_d:
            return float(np.exp(np.linalg.slogdet(information)[1] / len(information)))
        return 1 / float(np.vdot(self._goal.T, np.linalg.solve(information, self._goal.T)))

    def value(self, design: Array) -> float:
        return self._criterion(self._information(design))

    def exchange(self, design: Array) -> Array:
        """Swap each run for the best candidate, by Fedorov's formulas, until no swap helps."""
        value = self.value(design)
        n_unimproved = 0
        place = 0
        for _ in range(100 * len(design)):
            if n_unimproved == len(design):
                break
            if not n_unimproved:
                solved = self.rows @ np.linalg.inv(self._information(design))
                images = solved[:, :0] if self._is_d else solved @ self._goal.T
                variances = np.vecdot(solved, self.rows)
                influences = np.vecdot(images, images)
            out = design[place]
            shared = solved @ self.rows[out]
            gains = (1 + variances) * (1 - variances[out]) + shared**2
            if not self._is_d:
                falls = (
                    (1 - variances[out]) * influences
                    + 2 * shared * (images @ images[out])
                    - (1 + variances) * influences[out]
                )
                gains = np.where(gains > 1e-9, falls / np.maximum(gains, 1e-9), -np.inf)
            if not self._repeats:
                gains[design[design != out]] = -np.inf
            trial = np.where(np.arange(len(design)) == place, gains.argmax(), design)
            n_unimproved += 1
            place = (place + 1) % len(design)
            trial_value = self.value(trial)
            if trial_value > value * (1 + 1e-10):
                design = trial
                value = trial_value
                n_unimproved = 0
        return design

    def ceiling(self, design: Array) -> float:
        """Give an upper bound on Φ over all designs with as many runs.

        Φ is concave and homogeneous, so Φ(M*) ≤ ⟨∇Φ(M), M*⟩ for any M, and the right side is largest
        with the runs on the rows of highest fᵀ∇Φf. The bound is tightest at the best fractional
        design, which multiplicative updates approach.
        """
        n = len(design)
        everything = slice(None)
        bound, slopes = self._tangent(self._information(design), everything, n)
        support = np.unique(design)
        for _ in range(3):
            support = np.union1d(support, np.argsort(-slopes)[: WORKING_SET + n])
            weights = self._scaled(np.isin(support, design) + n / len(support) / 10, n)
            for _ in range(300):
                local = self._tangent(self._information(support, weights), support, n)[1]
                weights = self._scaled(weights * (local if self._is_d else np.sqrt(local)) + 1e-15 * local.max(), n)
            tighter, slopes = self._tangent(self._information(support, weights), everything, n)
            bound = min(bound, tighter)
            support = support[weights > 1e-3 * weights.max()]
            if len(self.rows) <= WORKING_SET:
                break
        return bound * (1 + 1e-12)

    def _tangent(self, information: Array, rows: slice | Array, n: int) -> tuple[float, Array]:
        """Give the bound on Φ from its tangent at M, for n runs among `rows`, and each of those rows' fᵀ∇Φf."""
        value = self._criterion(information)
        inverse = np.linalg.inv(information)
        if self._is_d:
            gradient = value * inverse / len(inverse)
        else:
            gradient = value**2 * (inverse @ self._goal.T) @ (self._goal @ inverse)
        slopes = np.maximum(np.vecdot(self.rows[rows] @ gradient, self.rows[rows]), 0)
        most = n * slopes.max() if self._repeats else np.sort(slopes)[-n:].sum()
        return float(np.vdot(gradient, self._existing_information) + most), slopes

    def _scaled(self, weights: Array, n: int) -> Array:
        """Give weights that add up to n, with none above 1 if runs may not repeat."""
        if self._repeats:
            return weights * (n / weights.sum())
        tails = np.cumsum(np.sort(weights))[::-1][:n]
        return np.minimum(1.0, weights * ((n - np.arange(n)) / tails).max())
