"""Any basis that a caller may give, fitted and applied in one way."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from rankone._core.matrix.dense import typical_row
from rankone._core.types import Array
from rankone.basis import Polynomial, Radial


def fit_basis(basis: Any, rows: Array) -> Any:
    """Give a fitted copy of a transformer, which sees no labels; a function or None as it is."""
    if hasattr(basis, "fit") and hasattr(basis, "transform") and not isinstance(basis, type):
        return clone(basis, safe=False).fit(rows)
    if basis is None or (callable(basis) and not isinstance(basis, type)):
        return basis
    raise ValueError(f"basis must be None, a function of X, or a transformer such as Polynomial(3); got {basis!r}.")


def learns_from_rows(basis: Any) -> bool:
    if isinstance(basis, Radial):
        return np.ndim(basis.centers) == 0 or (basis.spread is None and len(np.unique(basis.centers, axis=0)) < 2)
    return hasattr(basis, "fit") and not isinstance(basis, Polynomial)


def polynomial_origin(basis: Any, rows: Array, *, shift_free: bool) -> Array | None:
    """Choose where to expand a polynomial. Raw powers of years are nearly collinear; powers of their changes are not.

    Both span the same functions, so with a free constant and no penalty the fit is the same.
    """
    return typical_row(rows) if shift_free and isinstance(basis, Polynomial) else None


def apply_basis(basis: Any, rows: Array, origin: Array | None = None) -> Array:
    """Give the features of some rows, as a finite matrix."""
    if basis is None:
        return rows
    rows = rows.astype(np.float64, copy=False) if origin is None else rows - origin
    if isinstance(basis, Polynomial | Radial):
        features: Any = basis.expand(rows)
    else:
        # A function that writes into its argument must not reach the caller's X.
        features = basis.transform(rows.copy()) if hasattr(basis, "transform") else basis(rows.copy())
    features = np.asarray(features.toarray() if sparse.issparse(features) else features, dtype=np.float64)
    features = features[:, None] if features.ndim == 1 else features
    if features.ndim != 2 or len(features) != len(rows) or not features.shape[1]:
        raise ValueError(f"The basis must give one row of features for each of {len(rows)} rows; got {features.shape}.")
    if not np.isfinite(features).all():
        row, column = np.argwhere(~np.isfinite(features))[0]
        raise ValueError(f"The basis gives NaN or infinity in its column {column}, for the row {rows[row].tolist()}.")
    return features
