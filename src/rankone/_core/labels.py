"""Class labels as the integers and weights that solvers take."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.multiclass import check_classification_targets

from rankone._core.inputs import require_number
from rankone._core.types import Array


@dataclass(frozen=True)
class Labels:
    """Labels as a solver takes them: each row's code, which is its index in `classes`, and its weight.

    `named` lists every class in y. One that is not in `classes` has no weight, and its rows have the code −1.
    """

    classes: Array
    codes: Array
    weights: Array
    named: Array

    @property
    def counts(self) -> Array:
        """Each class's number of rows with any weight."""
        return np.bincount(self.codes[self.weights > 0], minlength=len(self.classes))


class OneClassError(ValueError):
    """Labels whose weight all lies in one class, the only one of `classes`, though y `named` others."""

    classes: Array
    named: Array


def encode_labels(
    y: Array, sample_weights: Array, class_weight: Any, *, keep_weightless: bool = False, checks_kind: bool = True
) -> Labels:
    """Turn labels into codes and weights.

    A weight of zero equals no row, so a class with none is left out, unless the solver can `keep_weightless`.
    If it `checks_kind`, labels that look like amounts are refused, or warned of.
    """
    classes, codes = distinct_labels(y)
    # The kind of target shows in its distinct values, but "too many classes" needs all the rows.
    are_plainly_classes = classes.dtype.kind in "biuU" and len(classes) <= max(20, len(y) / 3)
    if checks_kind and not are_plainly_classes:
        check_classification_targets(y if len(classes) > 20 else classes)
    totals = np.bincount(codes, sample_weights, len(classes))
    factors = class_factors(class_weight, classes, totals)
    present = totals * factors > 0
    kept = np.ones_like(present) if keep_weightless and present.any() else present
    if kept.sum() < 2:
        raise _too_few_classes(classes, present)
    weights = sample_weights if class_weight is None else sample_weights * factors[codes]
    if not kept.all():
        codes = np.where(kept, np.cumsum(kept) - 1, -1)[codes]
    return Labels(classes[kept], codes, weights, classes)


def _too_few_classes(classes: Array, has_weight: Array) -> ValueError:
    """Make the error for labels in which fewer than two classes have any weight."""
    weighted = "" if has_weight.all() else " with a weight above zero"
    message = (
        f"A classifier needs at least two classes, but y has {'one' if has_weight.any() else 'no'} "
        f"class{weighted}: {classes[has_weight].tolist()}."
    )
    if has_weight.all() or not has_weight.any():
        return ValueError(message)
    error = OneClassError(message)
    error.classes = classes[has_weight]
    error.named = classes
    return error


def encode_batch(y: Array, sample_weights: Array, class_weight: Any, known: list[ArrayLike | None]) -> Labels:
    """Encode labels for `partial_fit`, whose classes are those `known` so far and any new ones with weight."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        raise ValueError("partial_fit cannot know the balance of rows to come. Give class_weight as a dict.")
    batch_classes, _ = distinct_labels(y[sample_weights > 0])
    class_lists = [np.ravel(names) for names in known if names is not None] + [batch_classes]
    # This refuses a mix of types, which NumPy would silently turn into text.
    distinct_labels(np.concatenate(class_lists, dtype=object))
    classes = np.unique(np.concatenate(class_lists))
    check_classification_targets(classes[:20])
    if len(classes) < 2:
        raise ValueError(
            f"A classifier needs at least two classes, but y has one class: {classes.tolist()}. Pass classes."
        )
    codes = np.minimum(np.searchsorted(classes, y), len(classes) - 1)
    factors = class_factors(class_weight, classes, totals=np.empty(0))
    return Labels(classes, codes, sample_weights * factors[codes], named=classes)


def given_classes(classes: ArrayLike | None, n_classes: int) -> Array:
    """Check the labels of a model that is made from parameters."""
    names = np.arange(n_classes) if classes is None else np.array(classes)
    if names.shape != (n_classes,) or len(np.unique(names)) != n_classes:
        raise ValueError(f"classes must hold {n_classes} distinct labels; got {names.tolist()}.")
    return names


def distinct_labels(y: Array) -> tuple[Array, Array]:
    """Give the sorted classes in y, and each row's index among them."""
    if y.dtype.kind in "biu" and len(y) > 1000 and y.min() >= 0 and y.max() < 1000:
        # Counting small whole numbers is quicker than sorting them.
        numbers = y.astype(np.intp, copy=False)
        present = np.bincount(numbers) > 0
        return np.flatnonzero(present).astype(y.dtype), (np.cumsum(present) - 1)[numbers]
    try:
        # Sorting every row's text is slow.
        classes = np.unique(np.array(list(set(y.tolist())), dtype=object) if y.dtype == object else y)
    except TypeError:
        kinds = sorted({type(label).__name__ for label in y})
        raise ValueError(f"The labels in y must be of one type, but they mix {' and '.join(kinds)}.") from None
    return classes, np.searchsorted(classes, y)


def class_factors(class_weight: Any, classes: Array, totals: Array) -> Array:
    """Give the factor by which `class_weight` multiplies each class's weights. "balanced" evens out their `totals`."""
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        share = totals.sum() / np.count_nonzero(totals)
        return np.divide(share, totals, out=np.zeros(len(totals)), where=totals > 0)
    if not isinstance(class_weight, Mapping):
        raise ValueError(f"class_weight must be None, 'balanced' or a dict; got {class_weight!r}.")
    names = classes.tolist()
    # A fold may lack a class that the dict lists, but a class missed beside a stray key is a typing slip.
    strays = [key for key in class_weight if key not in names]
    if strays and any(name not in class_weight for name in names):
        raise ValueError(f"class_weight names {strays}, but the classes are {names}.")
    for key, factor in class_weight.items():
        require_number(f"class_weight[{key!r}]", factor, minimum=0, inclusive=True)
    return np.array([class_weight.get(name, 1.0) for name in names], dtype=np.float64)
