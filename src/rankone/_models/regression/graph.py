"""A regression on a basis in an ONNX graph."""

from functools import reduce
from operator import mul

import numpy as np

from rankone._core.graph import NotExportableError, Tensor
from rankone._core.graph_rows import GraphRows
from rankone._core.types import Array
from rankone._models.regression.frame import Frame
from rankone.basis import Polynomial, Radial


def means_graph(frame: Frame, beta: Array, rows: GraphRows) -> Tensor:
    start = int(frame.fit_intercept)
    intercept = float(beta[:start].sum() + frame.level)
    means: Tensor = (_features(frame, rows) - frame.centre[start:-1]) @ beta[start:, np.newaxis]
    return means + intercept


def _features(frame: Frame, rows: GraphRows) -> Tensor:
    basis = frame.basis
    if basis is None:
        return rows.dense
    if type(basis) is Radial:
        # A centre that k-means placed may be one row.
        rows.graph.holds_rows(len(basis.centers_) if np.ndim(basis.centers) == 0 else 0)
        return (rows.squared_distances(basis.centers_) * (-0.5 / basis.spread_**2)).exp()
    if type(basis) is Polynomial:
        shifted = rows.dense if frame.origin is None else rows.dense - frame.origin
        # A term of a lower degree is filled up with a last column of ones.
        factors = shifted.apply("Pad", [0, 0, 0, 1], 1.0)
        terms = np.array([(*term, *[rows.width] * (basis.degree - len(term))) for term in basis.terms()])
        return reduce(mul, map(factors.take, terms.T))
    raise NotExportableError(f"the basis {getattr(basis, '__name__', type(basis).__name__)}")
