"""Ridge regression on the columns, their polynomials or radial functions."""

import math
from functools import partial
from typing import Any

import numpy as np

from rankone._core.inputs import require_number
from rankone._core.messages import InputError
from rankone._core.types import Array
from rankone._models.base.explanation import Explanation, Terms
from rankone._models.base.family import SQUARED_ERROR, Candidate, Family
from rankone._models.base.feature_maps import apply_basis, fit_basis, polynomial_origin
from rankone._models.base.limits import Limits, Options
from rankone._models.base.picking import Linearisation, Picking
from rankone._models.regression.estimator import BasisRegression
from rankone._models.regression.scorer import RegressionScorer, regression_on_partitions
from rankone._models.settings import require_owner
from rankone.basis import Polynomial, Radial

# A polynomial with more terms than this would take minutes.
MOST_COMPARED_FEATURES = 3000


def _basis(options: Options) -> Polynomial | Radial | None:
    """Make the basis that the options name, or else the one that they imply."""
    if "degree" in options:
        implied = "polynomial"
    else:
        implied = "radial" if "centers" in options or "spread" in options else "linear"
    kind = options.get("basis", implied)
    require_owner(options, "basis", kind, degree=["polynomial"], centers=["radial"], spread=["radial"])
    if kind == "polynomial":
        return Polynomial(options.get("degree", 2))
    return Radial(options.get("centers", 20), options.get("spread")) if kind == "radial" else None


class RegressionPicking(Picking):
    ranks_partitions = True

    def linearise(self, estimator: Any, pool: Array, spreads: Array | None) -> Linearisation:
        require_number("alpha", estimator.alpha, minimum=0, inclusive=True)
        basis = fit_basis(estimator.basis, pool)
        estimator.set_params(basis=_fixed(basis))
        origin = polynomial_origin(basis, pool, shift_free=estimator.fit_intercept and not estimator.alpha)
        return Linearisation(estimator.alpha, estimator.fit_intercept, partial(apply_basis, basis, origin=origin))


class RegressionExplanation(Explanation):
    def params(self, fitted: Any) -> dict[str, Any]:
        if (basis := fitted.basis_) is None:
            return super().params(fitted)
        placed = {"centers": len(basis.centers_), "spread": basis.spread_} if isinstance(basis, Radial) else {}
        return super().params(fitted) | {
            "basis": {"kind": type(basis).__name__.lower(), **basis.get_params(), **placed}
        }

    def terms(self, fitted: Any) -> Terms | None:
        has_terms = isinstance(fitted.basis_, Polynomial | None)
        return Terms(fitted.coef_[None], np.atleast_1d(fitted.intercept_), fitted.basis_) if has_terms else None

    def is_penalised(self, fitted: Any) -> bool | None:
        return None if fitted.basis else bool(fitted.alpha)


class RegressionLimits(Limits):
    def seconds(self, options: Options, n_rows: int, width: int, n_classes: int) -> float:
        basis = _basis(options)
        n_terms = math.comb(width + basis.degree, width) if isinstance(basis, Polynomial) else width
        # A search shares one factorisation among its settings.
        return n_rows * min(n_terms, 20_000) * min(n_terms, n_rows, 20_000) / 2e10

    def check_for_comparison(self, options: Options, width: int) -> None:
        count = math.comb(width + options.get("degree", 0), width)
        if count > MOST_COMPARED_FEATURES:
            template = "it would have {count:,} features; compare stops at {most:,}."
            raise InputError(template, count=count, most=MOST_COMPARED_FEATURES)

    def check_for_folder(self, options: Options) -> None:
        if isinstance(_basis(options), Radial):
            raise InputError("a radial basis is placed among all the rows in one process. Use {basis=:polynomial}.")


class Regression(Family):
    name = "regression"
    estimator = BasisRegression
    scorer = RegressionScorer
    loss = SQUARED_ERROR
    options = ("alpha", "basis", "degree", "centers", "spread")
    implied_by = options
    tuned = ("alpha",)
    penalty = ("alpha", max)
    predicts_variance = True
    picking = RegressionPicking
    explanation = RegressionExplanation()
    limits = RegressionLimits()
    on_partitions = staticmethod(regression_on_partitions)

    def build(self, options: Options) -> BasisRegression:
        return BasisRegression(_basis(options), alpha=options.get("alpha", 1.0))

    def candidates(self) -> list[Candidate]:
        lines: dict[str, Options] = {
            "linear": {},
            "quadratic": {"degree": 2},
            "cubic": {"degree": 3},
            "radial": {"basis": "radial"},
        }
        return [Candidate(name, options, order) for order, (name, options) in enumerate(lines.items(), 1)]

    def title(self, params: Options, n_classes: int) -> str:
        match params["basis"]:
            case {"kind": "polynomial", "degree": degree}:
                return f"Polynomial regression of degree {degree}"
            case {"kind": "radial", "centers": centers}:
                return f"Regression on {centers} radial functions"
        return "Linear regression"


def _fixed(basis: Any) -> Any:
    """Put a fitted basis in a form that labelled rows cannot move."""
    if isinstance(basis, Radial):
        return Radial(basis.centers_, basis.spread_)
    return basis if isinstance(basis, Polynomial) or not hasattr(basis, "fit") else basis.transform


REGRESSION = Regression()
