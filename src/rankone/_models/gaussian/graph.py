"""Gaussian classes in an ONNX graph."""

import numpy as np

from rankone._core.graph import Tensor, side_by_side
from rankone._core.graph_rows import GraphRows
from rankone._models.gaussian.covariance import Covariance
from rankone._models.gaussian.moments import is_thin
from rankone._models.gaussian.solve import Gaussians


def logits_graph(gaussians: Gaussians, rows: GraphRows) -> Tensor:
    if len(gaussians.covariances) == 1:
        weights, centre, intercepts = gaussians.linear_form()
        return (rows.dense - centre) @ weights.T + intercepts
    # With fewer rows than columns, a class's axes span its rows.
    axes = [covariance.axes for covariance in gaussians.covariances if covariance.axes is not None]
    rows.graph.holds_rows(sum(map(len, filter(is_thin, axes))))
    used = rows.dense.take(gaussians.used)
    pairs = zip(gaussians.means[:, gaussians.used], gaussians.covariances, strict=True)
    distances = side_by_side([_squared_distances(covariance, used - mean) for mean, covariance in pairs])
    return (distances + gaussians.log_normalisers()) * -0.5 + gaussians.log_priors


def _squared_distances(covariance: Covariance, offsets: Tensor) -> Tensor:
    coordinates = offsets / covariance.units
    if covariance.axes is not None and is_thin(covariance.axes):
        along = coordinates @ covariance.axes.T
        coordinates = side_by_side([along, coordinates - along @ covariance.axes])
    elif covariance.axes is not None:
        coordinates = coordinates @ covariance.axes.T
    return coordinates.squared() @ (1 / covariance.variances)[:, np.newaxis]
