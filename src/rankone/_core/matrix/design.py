"""The matrix that suits an array's storage."""

from scipy.sparse import issparse

from rankone._core.matrix.base import Matrix
from rankone._core.matrix.dense import DenseMatrix, typical_row
from rankone._core.matrix.sparse import SparseMatrix, shifted, sparse_centre
from rankone._core.types import Array, Stored


def design_matrix(X: Stored, *, ones: bool = False, centre: Array | None = None) -> Matrix:
    return (SparseMatrix if issparse(X) else DenseMatrix)(X, ones=ones, centre=centre)


def centre_of(X: Stored) -> Array:
    """A shift of the columns that keeps products accurate, and keeps sparse rows sparse."""
    return sparse_centre(X) if issparse(X) else typical_row(X)


def centred(X: Stored, centre: Array) -> Stored:
    return shifted(X, centre) if issparse(X) else X - centre
