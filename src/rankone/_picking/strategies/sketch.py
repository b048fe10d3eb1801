"""Dense features for a wide sparse pool, whose inner products are the rows' own, or nearly so."""

import numpy as np

from rankone._core.matrix.base import Matrix
from rankone._core.matrix.threads import blocks
from rankone._core.types import Array

# Up to this many rows or columns the features are exact. Beyond, they keep the strongest DIRECTIONS.
EXACT_ORDER = 2000
DIRECTIONS = 256


def sketch(matrix: Matrix) -> Array:
    """Make dense features by Nyström's method, after one step of subspace iteration if the pool is large."""

    def gram_times(vectors: Array) -> Array:
        parts = blocks(len(vectors), min(64, 8_000_000 // matrix.width))
        return np.vstack([matrix.dot(matrix.rmatvec(vectors[part])) for part in parts])

    if matrix.n_rows <= EXACT_ORDER:
        rows = matrix.slab(slice(None))
        images = core = (rows @ rows.T).toarray()
    else:
        start = np.random.default_rng(0).standard_normal((DIRECTIONS, matrix.n_rows))
        basis = np.linalg.qr(gram_times(start).T)[0].T
        images = gram_times(basis)
        core = images @ basis.T
    values, vectors = np.linalg.eigh(core)
    kept = values > 1e-13 * values[-1]
    return images.T @ (vectors[:, kept] / np.sqrt(values[kept])) if kept.any() else np.zeros((matrix.n_rows, 1))
