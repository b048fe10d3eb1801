"""An automatic model's blend of two members, in an ONNX graph."""

from functools import reduce
from operator import add

import numpy as np

from rankone._core.graph import Tensor, side_by_side
from rankone._core.graph_rows import GraphRows, Scores, as_decision, as_logits
from rankone._models.auto.linear import ABSENT
from rankone._models.auto.members import Members
from rankone.kernels._graph import kernel_sums, standardised


def members_graph(members: Members, rows: GraphRows) -> Scores:
    blend = members.blend
    shares = ((blend.curved_share, _curved), (blend.linear_share, _linear))
    outputs = reduce(add, (member(members, rows) * share for share, member in shares if share))
    return Scores(outputs if blend.offsets is None else as_decision(outputs, len(blend.offsets)))


def _curved(members: Members, rows: GraphRows) -> Tensor:
    process = members.process
    sums = kernel_sums(process.factor.kernel, rows, process.factor.landmarks, process.dual_coef)
    outputs: Tensor = sums + process.beta[0]
    offsets = members.blend.offsets
    if offsets is None:
        return outputs
    by_class = side_by_side([1.0 - outputs, outputs]) if len(offsets) == 2 else outputs
    logits: Tensor = by_class * members.blend.temperature + offsets
    return logits


def _linear(members: Members, rows: GraphRows) -> Tensor:
    outputs: Tensor = members.linear.to_graph(GraphRows.of(standardised(members.scaling, rows), rows.width)).values
    if members.blend.offsets is None:
        return outputs
    present = members.linear.classes_
    logits = as_logits(outputs, len(present))
    logits = logits.at_least(logits.reduced("Max") - 1e6)
    # A class that the member never saw comes after its others, and far below them.
    places = np.full(len(members.blend.offsets), len(present))
    places[present] = np.arange(len(present))
    return side_by_side([logits, logits.reduced("Min") - ABSENT]).take(places) - logits.reduced("Mean")
