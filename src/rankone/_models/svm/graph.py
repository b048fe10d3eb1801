"""A support vector machine in an ONNX graph."""

from itertools import combinations
from typing import Any

import numpy as np

from rankone._core.graph import Tensor, side_by_side
from rankone._core.graph_rows import GraphRows
from rankone.kernels import Linear
from rankone.kernels._graph import kernel_values


def pair_sums_graph(svc: Any, rows: GraphRows) -> Tensor:
    """Give each pair of classes' score before its intercept, with the sign that scikit-learn gives it."""
    if type(svc.kernel_) is Linear and hasattr(svc, "coef_"):
        return rows.times(svc.coef_.T)
    values = kernel_values(svc.kernel_, rows, svc.support_vectors_)
    ends = np.cumsum([0, *svc.n_support_])
    by_class = side_by_side([values.take(span) @ svc.dual_coef_[:, span].T for span in map(np.arange, ends, ends[1:])])
    n_others = len(svc.classes_) - 1
    first, second = _pairs(n_others + 1)
    return by_class.take(first * n_others + second - 1) + by_class.take(second * n_others + first)


def votes_graph(pair_scores: Tensor, n_classes: int) -> Tensor:
    """Count each class's votes, plus under 1/3 to break ties."""
    if n_classes == 2:
        return pair_scores
    is_first, is_second = np.eye(n_classes)[_pairs(n_classes)]
    votes: Tensor = (pair_scores > 0).real() @ (is_second - is_first) + is_first.sum(axis=0)
    leads: Tensor = pair_scores @ (is_second - is_first)
    return votes + leads / ((abs(leads) + 1) * 3)


def _pairs(n_classes: int) -> Any:
    return np.array(list(combinations(range(n_classes), 2))).T
