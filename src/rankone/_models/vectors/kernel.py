"""A kernel for rows that are made of blocks: 1, plus a share of exp(−sharpness × distance) for each block.

A block's distance is the squared one between two rows, over its mean between all pairs of the table's rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from rankone._core.types import Array, Stored
from rankone.kernels._products import inner_products

# For each kind of block: how fast likeness falls with distance, and its share before any label can judge that.
SHARPNESS = {"vectors": 2.5, "terms": 2.0, "plain": 1.0}
USUAL_SHARES = {"vectors": 4.0, "terms": 1.0, "plain": 1.0}
# The kernel of any row with itself.
SELF_LIKENESS = 2.0


class Part(NamedTuple):
    """A block's `kind`, its `width` in features, and the mean squared distance between its rows."""

    kind: str
    width: int
    spread: float


def parts_of(blocks: Sequence[tuple[str, int]], X: Stored) -> list[Part]:
    """Measure the blocks of these kinds and widths on some rows. A row that lacks a vector does not count."""
    parts = [Part(kind, width, 1.0) for kind, width in blocks]
    measured = []
    for part, block in zip(parts, Rows.of(X, parts).blocks, strict=True):
        squares = _squares(block)
        count = max(1, np.count_nonzero(squares) if part.kind == "vectors" else len(squares))
        mean = np.asarray(block.sum(axis=0)).ravel() / count
        spread = 2 * (squares.sum() - count * mean @ mean) / max(1, count - 1)
        # With one row, or equal ones, any distance is as good as another.
        measured.append(part._replace(spread=float(spread) if spread > 1e-9 * squares.max(initial=0) else 1.0))
    return measured


@dataclass(frozen=True)
class Rows:
    """Some rows, cut into their blocks. Terms stay sparse, and the other blocks are dense."""

    parts: Sequence[Part]
    blocks: list[Stored]

    @classmethod
    def of(cls, X: Stored, parts: Sequence[Part], dtype: Any = np.float64) -> "Rows":
        ends = np.cumsum([0, *(part.width for part in parts)])
        blocks = []
        for part, start, stop in zip(parts, ends, ends[1:], strict=False):
            block = X[:, start:stop]
            if part.kind == "terms":
                blocks.append(sparse.csr_array(block, dtype=dtype))
            else:
                blocks.append(np.asarray(block.toarray() if sparse.issparse(block) else block, dtype))
        return cls(parts, blocks)

    def __len__(self) -> int:
        return int(self.blocks[0].shape[0])

    def __getitem__(self, rows: Array | slice) -> "Rows":
        return Rows(self.parts, [block[rows] for block in self.blocks])

    def distances(self, others: "Rows") -> list[Array]:
        """Give each block's distances from these rows to the others."""
        found = []
        for part, left, right in zip(self.parts, self.blocks, others.blocks, strict=True):
            distances = inner_products(left, right).astype(left.dtype) if sparse.issparse(left) else left @ right.T
            distances *= -2 / part.spread
            distances += _squares(left)[:, None] / part.spread
            distances += _squares(right) / part.spread
            found.append(np.maximum(distances, 0, out=distances))
        return found

    def largest_square(self) -> float:
        """Give the most that a row's squared length is of its block's spread. Rounding in distances grows with it."""
        pairs = zip(self.parts, self.blocks, strict=True)
        return max(float(_squares(block).max(initial=0)) / part.spread for part, block in pairs)


@dataclass(frozen=True)
class BlockKernel:
    """The `shares` add up to 1. `sharpness` multiplies that of every block. With no `constant`, far rows score 0."""

    parts: Sequence[Part]
    shares: Sequence[float]
    sharpness: float = 1.0
    constant: float = 1.0

    def __call__(self, rows: Rows, others: Rows) -> Array:
        return self.of_distances(rows.distances(others))

    def of_distances(self, distances: list[Array]) -> Array:
        total = np.full_like(distances[0], self.constant)
        for part, share, block in zip(self.parts, self.shares, distances, strict=True):
            if share:
                likeness = block * (-self.sharpness * SHARPNESS[part.kind])
                np.exp(likeness, out=likeness)
                likeness *= share
                total += likeness
        return total

    def rounding(self, rows: Rows) -> float:
        """Bound the rounding error of any entry among these rows, in double precision."""
        steepest = self.sharpness * max(SHARPNESS.values())
        n_terms = max(
            int(np.diff(block.indptr).max(initial=0)) if sparse.issparse(block) else block.shape[1]
            for block in rows.blocks
        )
        return float(np.finfo(float).eps * (4 * steepest * (n_terms + 4) * rows.largest_square() + 8 * len(self.parts)))


def usual_shares(parts: Sequence[Part]) -> tuple[float, ...]:
    return _normalised([USUAL_SHARES[part.kind] for part in parts])


def shares_to_try(parts: Sequence[Part]) -> list[tuple[float, ...]]:
    """List the usual shares, and equal ones; and for each block, those in which it leads, is alone, or is left out."""
    if len(parts) == 1:
        return [(1.0,)]
    options = [usual_shares(parts), _normalised([1.0] * len(parts))]
    for is_it in np.eye(len(parts)):
        options += [_normalised(1 + 3 * is_it), _normalised(is_it), _normalised(np.array(options[0]) * (1 - is_it))]
    return list(dict.fromkeys(options))


def _normalised(weights: Any) -> tuple[float, ...]:
    return tuple((np.array(weights) / np.sum(weights)).tolist())


def _squares(block: Stored) -> Array:
    return np.asarray(block.multiply(block).sum(axis=1)).ravel() if sparse.issparse(block) else np.vecdot(block, block)
