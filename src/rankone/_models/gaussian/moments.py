"""Each class's weight, mean and scatter Σ w(x − μ)(x − μ)ᵀ: all that a Gaussian fit needs of the rows.

Moments of separate rows merge by the pairwise update of Chan, Golub and LeVeque (1979). It has no
subtraction, so nothing cancels, and a constant column's scatter is exactly zero.

A scatter's shape says what it holds: (d,) is its diagonal, (d, d) the whole matrix, and (r, d) with
r < d some rows whose Gram matrix it is. Wide data never makes a d × d array.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from rankone._core.matrix.base import BLOCK_CELLS
from rankone._core.matrix.partitions import Part
from rankone._core.matrix.threads import blocks, parallel_map
from rankone._core.types import Array


@dataclass(frozen=True)
class Moments:
    """The sufficient statistics of Gaussian classes.

    `kind` is "tied", with one pooled scatter, or "full" or "diag", with one for each class.

    Each of the `centres` is two rows that sum to a mean: one of the data, and the offset from there. So
    differences of means keep their digits under any offset.
    """

    kind: str
    counts: Array
    centres: Array
    scatters: list[Array]

    @classmethod
    def of(cls, kind: str, n_classes: int, X: Array, codes: Array, weights: Array, rows: Array) -> Moments:
        """The moments of some `rows`, each with a weight above zero."""

        def measure(chunk: Array) -> tuple[float, Array, Array]:
            centred, chunk_weights = np.asarray(X[chunk], dtype=np.float64), weights[chunk]
            anchor = centred[chunk_weights.argmax()].copy()
            centred -= anchor
            offset = chunk_weights @ centred / chunk_weights.sum()
            centred -= offset
            if (chunk_weights != 1).any():
                centred *= np.sqrt(chunk_weights)[:, None]
            return chunk_weights.sum(), np.array([anchor, offset]), scatter_of(centred, kind)

        width = X.shape[1]
        chunks = class_chunks(codes, rows, max(BLOCK_CELLS // width, 8 if kind == "diag" else 8 * width))
        with np.errstate(over="ignore", invalid="ignore"):
            measured = parallel_map(measure, chunks)
            pieces = [(int(codes[chunk[0]]), *piece) for chunk, piece in zip(chunks, measured, strict=True)]
            return _pooled(kind, n_classes, width, pieces)

    def __add__(self, other: Moments) -> Moments:
        with np.errstate(over="ignore", invalid="ignore"):
            return _pooled(self.kind, len(self.counts), self.centres.shape[2], self._pieces() + other._pieces())

    def among(self, places: Array, n_classes: int) -> Moments:
        """The same moments, with class k renumbered `places[k]` among more classes."""
        pieces = [(int(places[piece[0]]), *piece[1:]) for piece in self._pieces()]
        return _pooled(self.kind, n_classes, self.centres.shape[2], pieces)

    @property
    def means(self) -> Array:
        return self.centres.sum(axis=1)

    def mean(self) -> Array:
        return _centre(self.counts, self.centres).sum(axis=0)

    def column_variances(self) -> Array:
        """The variance of each column over all rows. It owes nothing to the labels."""
        with np.errstate(over="ignore", invalid="ignore"):
            within = sum(diagonal_of(scatter) for scatter in self.scatters)
            apart = (self.centres - _centre(self.counts, self.centres)).sum(axis=1)
            between = self.counts @ np.where(self.counts[:, None] > 0, apart, 0.0) ** 2
            return (within + between) / self.counts.sum()

    def _pieces(self) -> list[tuple[int, float, Array, Array]]:
        present, scatters = np.flatnonzero(self.counts).tolist(), dict(enumerate(self.scatters))
        if self.kind == "tied":
            scatters = dict.fromkeys(present[:1], self.scatters[0])
        return [(k, self.counts[k], self.centres[k], scatters.get(k, self.centres[k, :0])) for k in present]


def moments_of_part(kind: str, n_classes: int, part: Part) -> Moments:
    return Moments.of(kind, n_classes, part.X, part.y, part.weights, np.flatnonzero(part.weights))


def class_chunks(codes: Array, rows: Array, size: int) -> list[Array]:
    """The rows in runs of one class, none longer than `size`."""
    # NumPy sorts narrow integers by radix.
    keys = codes[rows].astype(np.min_scalar_type(codes.max(initial=0)))
    by_class = np.split(rows[np.argsort(keys, kind="stable")], np.cumsum(np.bincount(keys))[:-1])
    return [members[block] for members in by_class if len(members) for block in blocks(len(members), size)]


def scatter_of(rows: Array, kind: str) -> Array:
    if kind == "diag":
        return np.einsum("ij,ij->j", rows, rows)
    return rows.T @ rows if len(rows) >= rows.shape[1] else rows[rows.any(axis=1)]


def is_thin(scatter: Array) -> bool:
    return bool(scatter.ndim == 2 and len(scatter) < scatter.shape[1])


def diagonal_of(scatter: Array) -> Array:
    return scatter if scatter.ndim == 1 else scatter_of(scatter, "diag") if is_thin(scatter) else scatter.diagonal()


def restricted(scatter: Array, columns: Array) -> Array:
    """The scatter of some columns."""
    if scatter.ndim == 1:
        return scatter[columns]
    return scatter_of(scatter[:, columns], "full") if is_thin(scatter) else scatter[np.ix_(columns, columns)]


def _centre(counts: Array, centres: Array) -> Array:
    anchor = centres[counts.argmax(), 0]
    return np.array([anchor, counts @ (centres[:, 0] - anchor + centres[:, 1]) / counts.sum()])


def _pooled(kind: str, n_classes: int, width: int, pieces: list[tuple[int, float, Array, Array]]) -> Moments:
    """Merge pieces, each a class with a count, a centre and a scatter."""
    counts, merged = np.zeros(n_classes), np.zeros((n_classes, 2, width))
    parts: list[list[Array]] = [[] for _ in range(1 if kind == "tied" else n_classes)]
    by_class: dict[int, list[tuple[float, Array]]] = {}
    for code, count, centre, scatter in pieces:
        by_class.setdefault(code, []).append((count, centre))
        parts[code % len(parts)].append(scatter)
    for code, class_parts in by_class.items():
        sizes, centres = map(np.array, zip(*class_parts, strict=True))
        counts[code], merged[code] = sizes.sum(), _centre(sizes, centres)
        parts[code % len(parts)].append(
            scatter_of(np.sqrt(sizes)[:, None] * (centres - merged[code]).sum(axis=1), kind)
        )
    return Moments(kind, counts, merged, [_total(scatters, kind, width) for scatters in parts])


def _total(scatters: list[Array], kind: str, width: int) -> Array:
    rows = np.vstack([np.empty((0, width)), *filter(is_thin, scatters)])
    whole = [scatter for scatter in scatters if not is_thin(scatter)]
    return sum(whole, rows.T @ rows if whole and kind != "diag" else scatter_of(rows, kind))
