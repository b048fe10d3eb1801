"""A caller's Dask collections or memory map as partitions, and the first pass, which checks and counts them."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils.validation import validate_data

from rankone._core import inputs
from rankone._core.labels import class_factors, distinct_labels, encode_labels
from rankone._core.matrix.partitions import Part, Partitions, Slices, joined
from rankone._core.matrix.threads import blocks
from rankone._core.types import Array

# The sample that comes to this process: at most this many cells, and beyond a few rows at most this share of them.
SAMPLE_CELLS = 4_000_000
SAMPLE_SHARE = 1 / 16
FEW_ROWS = 8
SLICE_CELLS = 1_000_000
MAX_CLASSES = 1000


def partitions_of(
    estimator: Any,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    reset: bool = True,
    labelled: bool = False,
    y_name: str = "y",
) -> Partitions:
    """Turn a caller's X, y and weights into matching partitions.

    Nothing is read yet, unless the vectors must be cut to match X. The columns are recorded, or checked.
    """
    if labelled and y is None:
        raise ValueError(f"{type(estimator).__name__} requires y to be passed, but the target y is None.")
    given = {y_name: y, "sample_weight": None if isinstance(sample_weight, numbers.Real) else sample_weight}
    vectors = {name: vector for name, vector in given.items() if vector is not None}
    weight = float(sample_weight) if isinstance(sample_weight, numbers.Real) else 1.0
    step = partial(_as_arrays, weight)
    if isinstance(X, np.ndarray):
        X, vectors[y_name] = inputs.training_data(estimator, X, y, reset=reset)
        vectors["sample_weight"] = inputs.row_weights(sample_weight, len(X))
        return Partitions(Slices([X, *vectors.values()], blocks(len(X), SLICE_CELLS // X.shape[1])), (step,))
    from rankone._distributed.arrays.order import Order
    from rankone._distributed.arrays.source import DaskSource, aligned

    order = Order.of({"X": X, **vectors})
    collections, lengths = aligned(X, vectors, order)
    # Only text and categories are told apart by their types alone.
    if not_numeric := [name for name, kind in getattr(X, "dtypes", {}).items() if kind.kind not in "biuf"]:
        raise ValueError(
            f"Column {not_numeric[0]!r} of X has the type {X.dtypes[not_numeric[0]]}. Encode it as numbers first."
        )
    validate_data(estimator, stand_in(X), skip_check_array=True, reset=reset)
    return Partitions(DaskSource.of(collections), (partial(_same_columns, stand_in(X)[:0]), order.check, step), lengths)


def stand_in(X: Any) -> Any:
    """Make one row with the columns of a Dask collection."""
    row = np.ones((1, X.shape[1]))
    return pd.DataFrame(row, columns=X.columns) if hasattr(X, "columns") else row


def _same_columns(expected: Any, part: Part) -> Part:
    """Pass a partition on, unless it is sparse, has other columns than `expected`, or differs from y in length."""
    X = part.X
    where = f"Partition {part.number} of X"
    if issparse(X):
        raise ValueError(f"{where} is sparse. Dask collections must be dense.")
    if np.ndim(X) != 2 or X.shape[1] != expected.shape[1]:
        raise ValueError(f"{where} has the shape {np.shape(X)}, but X has {expected.shape[1]} columns.")
    if hasattr(expected, "columns") and list(X.columns) != list(expected.columns):
        raise ValueError(f"{where} has the columns {list(X.columns)}, but X has {list(expected.columns)}.")
    for name, vector in (("y", part.y), ("sample_weight", part.weights)):
        if vector is not None and len(vector) != len(X):
            raise ValueError(f"{where} has {len(X):,} rows, but that of {name} has {len(vector):,}.")
    return part


def _as_arrays(weight: float, part: Part) -> Part:
    """Turn a partition into NumPy arrays. Without weights of its own, each row gets this `weight`."""
    try:
        X = part.X.to_numpy(np.float64, na_value=np.nan) if hasattr(part.X, "to_numpy") else np.asarray(part.X)
        if X.dtype.kind not in "biuf":
            X = X.astype(np.float64, casting="unsafe" if X.dtype == object else "safe")
        weights = np.full(len(X), weight) if part.weights is None else np.asarray(part.weights, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Partition {part.number} holds something that is not a number: {error}") from None
    return replace(part, X=X, y=None if part.y is None else np.asarray(part.y), weights=weights)


@dataclass(frozen=True)
class _Summary:
    """What one partition holds. `fault` is a row of it, and what is wrong there."""

    number: int
    length: int
    fault: tuple[int, str] | None = None
    classes: Array = None
    totals: Array = None
    counts: Array = None
    sample: Part | None = None


@dataclass(frozen=True)
class Survey:
    """What the first pass found out about the partitions.

    `parts` are those `given` after `encode`: y holds class codes, and the weights include `class_weight`.

    `fitted` drops the rows with no weight, and `counts` are the others in each class. `named` are all of y's classes,
    with any that have no weight.
    The weights of `sample` make it stand for all the rows.
    """

    parts: Partitions
    fitted: Partitions
    given: Partitions
    encode: Callable[[Part], Part]
    classes: Array | None
    named: Array | None
    counts: Array
    sample: Part


def survey(estimator: Any, parts: Partitions, *, classifies: bool, keep_weightless: bool = False) -> Survey:
    """Read every partition once: check its cells, count its classes, and draw a sample."""
    quota = SAMPLE_CELLS / (estimator.n_features_in_ * parts.source.count)
    summaries: list[_Summary] = (
        parts.reduce(partial(_summarise, inputs.column_names(estimator), classifies, quota)) or []
    )
    lengths = _lengths(summaries, parts.source.count)
    samples = [summary.sample for summary in summaries if summary.sample is not None]
    if not samples:
        raise ValueError("Every sample weight is zero; at least one row needs a weight above zero.")
    given = parts = replace(parts, lengths=tuple(lengths.tolist()))
    sample = joined(samples)
    classes = None
    seen = np.concatenate([summary.classes for summary in summaries], dtype=object)
    weights = np.concatenate([summary.totals for summary in summaries])
    counts = np.concatenate([summary.counts for summary in summaries])
    codes = np.zeros(len(seen), dtype=int)
    # Amounts need no encoding, so this only copies the partition's record.
    encode = partial(replace)
    all_classes = None
    if classifies:
        distinct_labels(seen)
        # Each partition's classes, at their total weights, encode just as the rows would.
        seen = np.concatenate([summary.classes for summary in summaries])
        labels = encode_labels(seen, weights, estimator.class_weight, keep_weightless=keep_weightless)
        all_classes, places = distinct_labels(seen)
        factors = class_factors(estimator.class_weight, all_classes, np.bincount(places, weights))
        first_places = np.unique(places, return_index=True)[1]
        encode = partial(_encoded, all_classes, labels.codes[first_places], factors)
        classes = labels.classes
        codes = labels.codes
        counts = counts * (labels.weights > 0)
        parts = parts.then(encode)
        sample = _with_weight(encode(sample))
    owners = np.repeat([summary.number for summary in summaries], [len(summary.classes) for summary in summaries])
    kept = np.bincount(owners, counts, len(lengths)).astype(int)
    fitted = parts if (kept == lengths).all() else parts.then(_with_weight, kept.tolist())
    return Survey(parts, fitted, given, encode, classes, all_classes, np.bincount(codes.clip(0), counts), sample)


def counted(estimator: Any, parts: Partitions) -> Partitions:
    """Give the partitions with their lengths, once their cells are checked."""
    summaries = parts.reduce(partial(_check_cells, inputs.column_names(estimator))) or []
    return replace(parts, lengths=tuple(_lengths(summaries, parts.source.count).tolist()))


def _lengths(summaries: list[_Summary], count: int) -> Array:
    """Collect the partitions' lengths. The first fault is raised here, where the rows before it are known."""
    if not summaries:
        raise ValueError("X has no rows.")
    lengths = np.zeros(count, dtype=int)
    for summary in summaries:
        if summary.fault is not None:
            row, message = summary.fault
            raise ValueError(message.replace("@", f"row {lengths.sum() + row} (partition {summary.number})", 1))
        lengths[summary.number] = summary.length
    return lengths


def _check_cells(names: list[str], part: Part) -> list[_Summary]:
    return [_Summary(part.number, len(part.X), _first_fault(names, False, replace(part, y=None)))]


def _summarise(names: list[str], classifies: bool, quota: float, part: Part) -> list[_Summary]:
    """Check one partition, count its classes, and sample about `quota` of its rows at most."""
    if fault := _first_fault(names, classifies, part):
        return [_Summary(part.number, len(part.X), fault)]
    y = part.y
    weights = part.weights
    classes, codes = distinct_labels(y) if classifies else (np.zeros(1), np.zeros(len(y), dtype=int))
    if len(classes) > MAX_CLASSES:
        raise ValueError(f"Partition {part.number} of y has {len(classes):,} classes; the limit is {MAX_CLASSES:,}.")
    totals = np.bincount(codes, weights)
    counts = np.bincount(codes, weights > 0)
    # Half of the sample is shared equally among the classes, so that a rare one is not missed.
    size = min(quota, max(FEW_ROWS, SAMPLE_SHARE * len(y)))
    shares = np.ceil(size / 2 * (counts / max(counts.sum(), 1) + 1 / len(classes)))
    keys = np.random.default_rng(part.number).random(len(y))
    chosen = (weights > 0) & (keys < (shares / counts)[codes])
    # And none is missed by chance.
    for code in np.flatnonzero((np.bincount(codes, chosen) == 0) & (counts > 0)):
        chosen[((codes == code) & (weights > 0)).argmax()] = True
    rows = np.flatnonzero(chosen)
    inflation = totals / np.bincount(codes[rows], weights[rows], len(classes))
    sample = replace(part[rows], weights=weights[rows] * inflation[codes[rows]]) if len(rows) else None
    return [_Summary(part.number, len(y), None, classes, totals, counts, sample)]


def _first_fault(names: list[str], classifies: bool, part: Part) -> tuple[int, str] | None:
    """Find a partition's first bad row, and what is wrong with it. The message has @ where the row's number goes."""
    if (cell := inputs.first_bad_cell(part.X)) is not None:
        what = "NaN" if np.isnan(part.X[cell]) else "infinity"
        return cell[0], f"X contains {what} at @, column {names[cell[1]]}. Fill in or drop such cells first."
    y = part.y
    weights = part.weights
    if part.y is not None:
        usable = np.isfinite(y) if y.dtype.kind == "f" else ~pd.isna(y)
        if not classifies and y.dtype.kind not in "biuf":
            usable = np.isfinite(pd.to_numeric(y, errors="coerce").astype(np.float64))
        if not usable.all():
            return int(usable.argmin()), "y is missing, or is not a label, at @. Leave out the unlabelled rows."
    usable = np.isfinite(weights) & (weights >= 0)
    if not usable.all():
        return int(usable.argmin()), "sample_weight is negative or not finite at @."
    return None


def _encoded(all_classes: Array, codes: Array, factors: Array, part: Part) -> Part:
    """Replace a partition's labels by their `codes`, and multiply its weights by their classes' `factors`."""
    y = part.y
    if y.dtype == object:
        places = pd.Index(all_classes, dtype=object).get_indexer(pd.Index(y, dtype=object))
    elif y.dtype.kind in "biu" and np.array_equal(all_classes, np.arange(len(all_classes))):
        places = y.astype(np.intp, copy=False)
    else:
        places = np.searchsorted(all_classes, y)
    weights = part.weights if (factors == 1).all() else part.weights * factors[places]
    return replace(part, y=places if codes.min() >= 0 else codes[places], weights=weights)


def _with_weight(part: Part) -> Part:
    """Drop the rows that have no weight."""
    return part[part.weights > 0]
