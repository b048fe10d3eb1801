"""Encoded rows in an ONNX graph, and what a model makes of them.

An estimator that can be exported has a method `to_graph`, which takes `GraphRows` and gives `Scores`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from rankone._core.graph import Graph, Tensor, side_by_side
from rankone._core.types import Array, Stored


class Scores(NamedTuple):
    """`values` is (rows, 1) for an amount or a decision between two classes, and otherwise (rows, classes).

    Times `to_logits`, they give the probabilities.
    """

    values: Tensor
    to_logits: float = 1.0


@dataclass(frozen=True)
class GraphBlock:
    """A run of `width` features. If it has `places`, each row lists only some of them, and the rest are 0."""

    width: int
    values: Tensor
    places: Tensor | None = None

    @cached_property
    def dense(self) -> Tensor:
        if self.places is None:
            return self.values
        shape = self.values.apply("Shape", end=1).apply("Concat", [self.width], axis=0)
        zeros = self.values.graph.node("Expand", 0.0, shape)
        return zeros.apply("ScatterElements", self.places, self.values, axis=1, reduction="add")

    def times(self, matrix: Array) -> Tensor:
        if self.places is None:
            return self.values @ matrix
        # Single precision halves the file, and these features have no more than that.
        chosen = self.values.graph.node("Gather", matrix.astype(np.float32), self.places).real()
        return (self.values.with_axis(1) @ chosen).apply("Squeeze", [1])


@dataclass(frozen=True)
class GraphRows:
    """The rows to predict, as blocks side by side."""

    graph: Graph
    blocks: list[GraphBlock]

    @classmethod
    def of(cls, values: Tensor, width: int) -> GraphRows:
        return cls(values.graph, [GraphBlock(width, values)])

    @property
    def width(self) -> int:
        return sum(block.width for block in self.blocks)

    @cached_property
    def dense(self) -> Tensor:
        return side_by_side([block.dense for block in self.blocks])

    def columns(self, start: int, stop: int) -> GraphRows:
        """Keep a run of the features. Blocks that lie wholly within it stay as they are."""
        inside = [block for block, span in self._spans() if start <= span.start and span.stop <= stop]
        if sum(block.width for block in inside) == stop - start:
            return GraphRows(self.graph, inside)
        return GraphRows.of(self.dense.take(range(start, stop)), stop - start)

    def times(self, matrix: Stored) -> Tensor:
        """Multiply by a (features, outputs) matrix."""
        matrix = matrix.toarray() if sparse.issparse(matrix) else np.asarray(matrix)
        return reduce(add, (block.times(matrix[span]) for block, span in self._spans()))

    def squared_lengths(self) -> Tensor:
        return reduce(add, (block.values.squared().reduced("Sum") for block in self.blocks))

    def products(self, others: Stored) -> Tensor:
        """Give each row's inner product with each of some others."""
        if not sparse.issparse(others):
            return self.times(others.T)
        return _row_sums(self.dense.take(others.indices) * others.data, others)

    def squared_distances(self, others: Stored) -> Tensor:
        rows = self
        if not sparse.issparse(others):
            # Rows far from the origin would lose their differences to rounding.
            centre = others.mean(axis=0, dtype=np.float64)
            rows = GraphRows.of(self.dense - centre, self.width)
            others = others - centre
        others = others.astype(np.float64)
        lengths = np.asarray((others * others).sum(axis=1)).ravel()
        return (rows.squared_lengths() + lengths - 2.0 * rows.products(others)).at_least(0.0)

    def summed(self, term: Callable[[Tensor], Tensor], others: Stored) -> Tensor:
        """Sum a `term` of the absolute difference in each feature, between each row and each of some others."""
        if not sparse.issparse(others):
            return term(abs(self.dense.with_axis(1) - others)).reduced("Sum", 2)
        from_zero = term(abs(self.dense))
        changes = term(abs(self.dense.take(others.indices) - others.data)) - from_zero.take(others.indices)
        return from_zero.reduced("Sum") + _row_sums(changes, others)

    def _spans(self) -> list[tuple[GraphBlock, slice]]:
        ends = np.cumsum([0, *(block.width for block in self.blocks)]).tolist()
        return list(zip(self.blocks, map(slice, ends, ends[1:]), strict=True))


def _row_sums(entries: Tensor, matrix: Any) -> Tensor:
    """Sum some values, one for each entry of a compressed matrix, by that matrix's rows."""
    running = entries.apply("Pad", [0, 1, 0, 0]).apply("CumSum", 1)
    return running.take(matrix.indptr[1:]) - running.take(matrix.indptr[:-1])


def as_decision(logits: Tensor, n_classes: int) -> Tensor:
    """Turn (rows, classes) logits into `Scores.values`."""
    return logits.take([1]) - logits.take([0]) if n_classes == 2 else logits


def as_logits(decision: Tensor, n_classes: int) -> Tensor:
    return decision * [0.0, 1.0] if n_classes == 2 else decision
