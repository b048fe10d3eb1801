"""Checks on what a caller passes to any estimator."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import get_tags
from sklearn.utils.validation import check_array, validate_data

from rankone._core.matrix.base import BLOCK_CELLS
from rankone._core.matrix.threads import blocks, parallel_map
from rankone._core.types import Array, Stored

FLOATS = [np.float64, np.float32]


def training_data(estimator: Any, X: ArrayLike, y: ArrayLike, *, reset: bool = True) -> tuple[Array, Array]:
    """Give X as floats, uncopied where possible, and y as a vector. Record X's columns on the estimator."""
    if _is_plain_vector(y) and _is_plain(estimator, X, reset) and np.shape(y) == np.shape(X)[:1]:
        return unlabelled_data(estimator, X, reset=reset), y
    refuse_dask(estimator, X, y)
    _refuse_text_columns(X)
    _refuse_missing_labels(y)
    rows, targets = validate_data(
        estimator,
        _without_encoded_names(estimator, X, reset),
        _as_numpy(y),
        reset=reset,
        **_validation_options(estimator, X),
    )
    return _checked(rows, estimator, reset), targets


def _as_numpy(y: Any) -> Any:
    """Turn labels into a plain NumPy array, where scikit-learn would mishandle their type.

    scikit-learn would turn pandas' nullable booleans and integers into floats, and refuse NumPy's StringDType.
    """
    kind: Any = getattr(y, "dtype", None)
    if hasattr(kind, "numpy_dtype") and kind.kind in "biu" and not y.isna().any():
        return np.asarray(y, dtype=kind.numpy_dtype)
    return y.astype(object) if isinstance(kind, np.dtypes.StringDType) else y


def _without_encoded_names(estimator: Any, X: Any, reset: bool) -> Any:
    """Drop a frame's column names if the estimator was fitted without any.

    A model that was fitted on an encoder's array gets a frame from it if `transform_output` is set later.
    """
    if reset or hasattr(estimator, "feature_names_in_"):
        return X
    names = getattr(estimator, "encoded_names_in_", None)
    return np.asarray(X) if names and list(getattr(X, "columns", ())) == names else X


def _is_plain(estimator: Any, X: Any, reset: bool) -> bool:
    """Say whether scikit-learn would pass X on as it is. On a small table, its checks take a third of a fit's time."""
    if not (type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype in FLOATS):
        return False
    state = vars(estimator)
    return "feature_names_in_" not in state and (reset or state.get("n_features_in_") == X.shape[1])


def _is_plain_vector(y: Any) -> bool:
    """Say whether y is a NumPy vector of booleans, integers, text or finite floats, which needs no more checks."""
    if not (type(y) is np.ndarray and y.ndim == 1 and y.size):
        return False
    return y.dtype.kind in "biuU" or (y.dtype.kind == "f" and bool(np.isfinite(y).all()))


def unlabelled_data(estimator: Any, X: ArrayLike, *, reset: bool = True) -> Array:
    """Give X as floats. With `reset` its columns are recorded on the estimator, and otherwise checked."""
    if _is_plain(estimator, X, reset):
        if reset:
            estimator.n_features_in_ = np.shape(X)[1]
        return _checked(X, estimator, reset)
    refuse_dask(estimator, X)
    _refuse_text_columns(X)
    X = _without_encoded_names(estimator, X, reset)
    return _checked(validate_data(estimator, X, reset=reset, **_validation_options(estimator, X)), estimator, reset)


def is_dask(given: Any) -> bool:
    return hasattr(type(given), "__dask_graph__")


def refuse_dask(asker: Any, *given: Any) -> None:
    """Raise a TypeError if any of these is a Dask collection, which NumPy would silently load whole.

    `asker` is the estimator that needs the rows, or the words to name it by.
    """
    if any(map(is_dask, given)):
        name = asker if isinstance(asker, str) else type(asker).__name__
        raise TypeError(
            f"{name} needs all its rows in memory here, and will not gather a Dask collection. Call .compute() on it, "
            "or on a sample, first. What runs on a Dask X is the fit of LogisticRegression, GaussianClassifier, "
            "BasisRegression and the kernel models, their leave_one_out, any prediction, and ActiveLearner."
        )


def _validation_options(estimator: Any, X: Any) -> dict[str, Any]:
    """Give the keywords that tell scikit-learn's `validate_data` what this estimator takes."""
    takes_sparse = not isinstance(X, np.ndarray) and get_tags(estimator).input_tags.sparse
    # A memory map is cast a block at a time, like float32.
    is_mapped = isinstance(X, np.memmap) and X.dtype.kind in "biuf" and getattr(estimator, "streams_rows", False)
    return {
        "dtype": None if is_mapped else FLOATS,
        "ensure_all_finite": False,
        "accept_sparse": "csr" if takes_sparse else False,
    }


def _checked(X: Stored, estimator: Any, reset: bool) -> Stored:
    """Make a sparse X canonical, and refuse NaN and infinity. With `reset`, forget any encoded column names."""
    if reset:
        vars(estimator).pop("encoded_names_in_", None)
    X = canonical(X) if sparse.issparse(X) else X
    require_finite(X, estimator)
    return X


def canonical(X: Stored) -> Stored:
    """Give a float64 CSR array with each row's indices in order, and none repeated. X is not changed."""
    if max(X.shape) >= 2**31:
        raise ValueError(f"X has the shape {X.shape}; the limit is {2**31 - 1:,} each way.")
    X = sparse.csr_array(X, dtype=np.float64)
    # The compiled loops trust the indices.
    X.check_format(full_check=True)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def name_features(estimator: Any, names: Sequence[str]) -> None:
    """Name the columns of the arrays that a fitted estimator takes, until it is fitted again."""
    estimator.encoded_names_in_ = list(names)


def feature_names(estimator: Any, given: Any = None) -> list[str]:
    """List the names of a fitted estimator's columns."""
    known = getattr(estimator, "feature_names_in_", None)
    if given is None:
        known = getattr(estimator, "encoded_names_in_", None) if known is None else known
        return [f"x{j}" for j in range(estimator.n_features_in_)] if known is None else list(known)
    if known is not None and not np.array_equal(known, given):
        raise ValueError("input_features is not equal to feature_names_in_.")
    if len(given) != estimator.n_features_in_:
        raise ValueError(f"input_features should have length equal to {estimator.n_features_in_}.")
    return list(given)


def amounts(y: Array) -> Array:
    """Give a regression target as finite floats."""
    if _is_plain_vector(y) and y.dtype.kind != "U":
        return y.astype(np.float64, copy=False)
    try:
        return check_array(y, ensure_2d=False, dtype=np.float64, ensure_all_finite=True, input_name="y")
    except (TypeError, ValueError) as error:
        raise ValueError(f"y must hold finite numbers for regression: {error}") from None


def new_data(estimator: Any, X: ArrayLike) -> Array:
    """Give X as floats, checked against the columns that the estimator was fitted on."""
    return unlabelled_data(estimator, X, reset=False)


def _refuse_text_columns(X: Any) -> None:
    if not hasattr(X, "select_dtypes"):
        return
    for name, column in X.select_dtypes(exclude=["number", "bool"]).items():
        for value in column.dropna().unique():
            if not isinstance(value, numbers.Real | np.bool_):
                raise ValueError(
                    f"Column {name!r} of X holds {value!r}, which is not a number. "
                    "Put rankone.TableEncoder before this in a Pipeline, or give the table to rankone.fit."
                )


def _refuse_missing_labels(y: Any) -> None:
    if y is None:
        return
    labels = np.asarray(y)
    if labels.dtype != object or labels.ndim != 1:
        return
    import pandas as pd

    missing = np.flatnonzero(pd.isna(labels))
    if len(missing):
        raise ValueError(f"y is missing (None or NaN) at row {missing[0]}. Leave out the unlabelled rows.")


def require_finite(X: Array, estimator: Any = None) -> None:
    """Raise a ValueError that names the first cell that is NaN or infinite, if there is one."""
    cell = first_bad_cell(X)
    if cell is not None:
        raise ValueError(
            f"X contains {'NaN' if np.isnan(X[cell]) else 'infinity'} at row {cell[0]}, "
            f"column {column_name(estimator, cell[1])}. "
            "Fill in or drop such cells first, for example with SimpleImputer in a Pipeline."
        )


def first_bad_cell(X: Stored) -> tuple[int, int] | None:
    """Find the row and column of the first cell that is NaN or infinite."""
    if sparse.issparse(X):
        if np.isfinite(X.data).all():
            return None
        entry = int(np.isfinite(X.data).argmin())
        return int(np.searchsorted(X.indptr, entry, side="right")) - 1, int(X.indices[entry])
    if X.dtype.kind != "f":
        return None
    ones = np.ones(X.shape[1], dtype=np.promote_types(X.dtype, np.float32))
    parts = blocks(len(X), 4 * BLOCK_CELLS // X.shape[1])

    def total_of(rows: Array) -> Any:
        if rows.flags.c_contiguous and rows.itemsize > 2:
            flat = rows.ravel()
            return np.dot(flat, flat)
        return (rows @ ones).sum()

    # A product reads memory faster than `isfinite`, and any bad cell spoils its sum.
    with np.errstate(all="ignore"):
        sums = parallel_map(lambda block: total_of(X[block]), parts)
    for block, total in zip(parts, sums, strict=True):
        if np.isfinite(total):
            continue
        # A sum of large finite cells can overflow too, so there may be none.
        cells = np.argwhere(~np.isfinite(X[block]))
        if len(cells):
            return block.start + cells[0, 0], cells[0, 1]
    return None


def named_columns(estimator: Any, columns: Array) -> list[Any]:
    """Give some columns' names if X had them, and otherwise their positions."""
    names = getattr(estimator, "feature_names_in_", None)
    return list((columns if names is None else names[columns]).tolist())


def column_name(estimator: Any, column: int) -> str:
    """Name a column for a message: by its quoted name if X had names, and otherwise by its position."""
    names = getattr(estimator, "feature_names_in_", None)
    return str(column) if names is None else repr(str(names[column]))


def column_names(estimator: Any) -> list[str]:
    return [column_name(estimator, column) for column in range(estimator.n_features_in_)]


def row_weights(sample_weight: ArrayLike | None, n_rows: int, *, some_weight: bool = True) -> Array:
    """Give one weight a row: finite, none negative, and with `some_weight` not all zero."""
    if sample_weight is None:
        return np.ones(n_rows)
    refuse_dask("A fit on an X in memory", sample_weight)
    if isinstance(sample_weight, numbers.Real):
        sample_weight = np.full(n_rows, sample_weight)
    weights: Any = sample_weight
    if not (_is_plain_vector(weights) and weights.dtype == np.float64):
        weights = check_array(weights, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    if weights.min() < 0:
        raise ValueError(f"sample_weight is negative at row {weights.argmin()}.")
    if some_weight and not weights.any():
        raise ValueError("Every sample weight is zero; at least one row needs a weight above zero.")
    return weights


def require_number(name: str, value: Any, *, minimum: float, inclusive: bool, infinite: bool = False) -> None:
    """Refuse a value that is not a number above `minimum`. The flags also allow the minimum itself, and infinity."""
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if is_number and (value >= minimum if inclusive else value > minimum) and (infinite or value < np.inf):
        return
    lower = f"of at least {minimum:g}" if inclusive else f"above {minimum:g}"
    raise ValueError(f"{name} must be a {'' if infinite else 'finite '}number {lower}; got {value!r}.")


def require_share(name: str, value: Any, *, also: str = "") -> None:
    """Refuse a value that is not a number from 0 to 1. `also` names, for the message, what else the caller takes."""
    if not isinstance(value, numbers.Real) or isinstance(value, bool) or not 0 <= float(value) <= 1:
        raise ValueError(f"{name} must be {also}a number from 0 to 1; got {value!r}.")


def require_count(name: str, value: Any, *, minimum: int) -> int:
    if not isinstance(value, int | np.integer) or isinstance(value, bool) or value < minimum:
        raise ValueError(f"{name} must be a whole number of at least {minimum}; got {value!r}.")
    return int(value)


def require_flags(estimator: Any, *names: str) -> None:
    for name in names:
        value = getattr(estimator, name)
        if not isinstance(value, bool | np.bool_):
            raise ValueError(f"{name} must be True or False; got {value!r}.")


def require_choice(name: str, value: Any, choices: Sequence[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
