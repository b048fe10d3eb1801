"""Kernels in an ONNX graph."""

from typing import Any

import numpy as np

from rankone._core.graph import NotExportableError, Tensor
from rankone._core.graph_rows import GraphRows
from rankone._core.types import Array, Stored
from rankone.kernels._base import Product, Scaled, Sum
from rankone.kernels._mixture import FURTHEST, Mixture, Scaling, Shape
from rankone.kernels._standard import RBF, Additive, Delta, Laplace, Linear, Polynomial


def kernel_sums(kernel: Any, rows: GraphRows, points: Stored, coefficients: Array) -> Tensor:
    """Weigh each row's kernel against some training rows by (points, outputs) coefficients."""
    if type(kernel) is Linear:
        return rows.times(points.T @ coefficients)
    return kernel_values(kernel, rows, points) @ coefficients


def kernel_values(kernel: Any, rows: GraphRows, points: Stored) -> Tensor:
    """Give the kernel between each row and each of some training rows."""
    rows.graph.holds_rows(points.shape[0])
    match kernel:
        case Sum():
            return kernel_values(kernel.left, rows, points) + kernel_values(kernel.right, rows, points)
        case Product():
            return kernel_values(kernel.left, rows, points) * kernel_values(kernel.right, rows, points)
        case Scaled():
            return kernel_values(kernel.kernel, rows, points) * kernel.factor
        case Linear():
            return rows.products(points)
        case Polynomial():
            return (rows.products(points) * kernel.gamma + kernel.coef0).apply("Pow", float(kernel.degree))
        case RBF():
            return (rows.squared_distances(points) * -kernel.gamma).exp()
        case Laplace():
            return (rows.summed(abs, points) * -kernel.gamma).exp()
        case Additive():
            return rows.summed(lambda gaps: (gaps * -kernel.gamma).exp(), points) / rows.width
        case Delta():
            return 1.0 - (rows.summed(lambda gaps: (gaps > 0).real(), points) > 0).real()
        case Mixture():
            return _mixture(Scaling(*kernel.scaling), Shape(*kernel.shape), rows, points)
    function = getattr(kernel, "function", None)
    name = getattr(function, "__name__", type(kernel).__name__)
    raise NotExportableError(
        "a precomputed kernel" if kernel is None else f"the kernel {name}, which is your own code,"
    )


def standardised(scaling: Scaling, rows: GraphRows) -> Tensor:
    return ((rows.dense - scaling.centre) * scaling.multipliers).at_least(-FURTHEST).at_most(FURTHEST)


def _ranked(scaling: Scaling, rows: GraphRows) -> Tensor:
    """Interpolate each column's rank, as a sum of ramps from knot to knot."""
    widths = np.diff(scaling.knots, append=scaling.knots[:, -1:])
    rises = np.diff(scaling.ranks, append=scaling.ranks[:, -1:])
    slopes = np.divide(rises, widths, out=np.zeros(widths.shape), where=widths > 0)
    climbed = (rows.dense.with_axis(2) - scaling.knots).at_least(0.0).at_most(widths)
    return (climbed * slopes).reduced("Sum", 2) + scaling.ranks[:, 0]


def _mixture(scaling: Scaling, shape: Shape, rows: GraphRows, points: Array) -> Tensor:
    linear, additive, laplace, rbf = shape.weights
    values = standardised(scaling, rows)
    point_values = scaling.standardised(points)
    gaps = abs(_ranked(scaling, rows).with_axis(1) - scaling.ranked(points))
    squares = GraphRows.of(values * np.sqrt(rbf), rows.width).squared_distances(point_values * np.sqrt(rbf))
    total: Tensor = (
        values @ (point_values * linear).T
        + ((gaps * -shape.rate).exp() * additive).reduced("Sum", 2)
        + (gaps * -laplace).reduced("Sum", 2).exp() * shape.laplace_size
        + (squares * -1.0).exp() * shape.rbf_size
    )
    return total
