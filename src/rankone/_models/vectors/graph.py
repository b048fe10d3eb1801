"""Kernel least squares on blocks, with its priors, in an ONNX graph."""

import numpy as np

from rankone._core.graph import Tensor
from rankone._core.graph_rows import GraphRows
from rankone._core.types import Array
from rankone._models.vectors.base import BlockModel
from rankone._models.vectors.kernel import SHARPNESS, Rows
from rankone._models.vectors.names import Names


def scores_graph(model: BlockModel, rows: GraphRows, classes: Array | None) -> Tensor:
    """Give (rows, outputs) scores, for these classes or for an amount."""
    kernel = model.kernel_for(rows.width)
    ends = np.cumsum([0, *(part.width for part in kernel.parts)]).tolist()
    blocks = list(map(rows.columns, ends, ends[1:]))
    # The first term is a zero for each row.
    scores: Tensor = rows.squared_lengths().at_most(0.0) + kernel.constant * model.beta_.sum(axis=0)

    training = Rows.of(model.rows_, kernel.parts)
    for part, share, block, points in zip(kernel.parts, kernel.shares, blocks, training.blocks, strict=True):
        if share and len(training):
            rows.graph.holds_rows(len(training))
            rate = kernel.sharpness * SHARPNESS[part.kind] / part.spread
            scores += (block.squared_distances(points) * -rate).exp() @ (share * model.beta_)

    def spread_over_outputs(known: Array) -> Array:
        return np.ones((1, 1)) if classes is None else np.eye(len(classes))[np.searchsorted(classes, known)]

    if names := model.named_prior:
        scores += _named_prior(names, blocks[names.block]) @ (model.trust * spread_over_outputs(names.classes))
    if guessed := model.guessed_prior:
        trusted = np.tensordot(model.trusts[-len(guessed.maps) :], guessed.maps, 1)
        trusted = trusted @ spread_over_outputs(guessed.classes)
        scores += blocks[0].dense.take(guessed.places) @ trusted[:-1] + trusted[-1]
    return scores


def _named_prior(names: Names, block: GraphRows) -> Tensor:
    centre = names.centre.astype(np.float64)
    squares = block.squared_lengths() - 2.0 * block.times(centre[:, np.newaxis]) + centre @ centre
    cosines = (block.times(names.prototypes.T) - names.prototypes @ centre) / squares.at_least(1e-12).apply("Sqrt")
    return (cosines * names.scale).apply("Softmax", axis=1) - 1 / len(names.classes)
