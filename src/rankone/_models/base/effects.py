"""What one column does to a model's predictions."""

from dataclasses import dataclass
from typing import Any

from rankone._core.types import Array

# A column's name, its places in X, a number for each row that equal values share, and whether those have an order.
Source = tuple[str, Array, Array, bool]


@dataclass(frozen=True)
class Effect:
    """What one column does to a model's predictions.

    Attributes
    ----------
    column : str
    importance : float
        Its share, from 0 to 1, in how the predictions vary. It is NaN, with no curve, for those columns of a very
        wide table that the kernel weighs least.
    values : list
        Some of its values, from the 2nd to the 98th percentile; or its commonest categories.
    predictions : ndarray of shape (n_values, n_classes), or (n_values, 1) for amounts
        The mean probabilities, or amount, if every row had that value.
    is_ordered : bool
        False for categories.

    Examples
    --------
    >>> from rankone import AutoRegressor, datasets
    >>> X, y = datasets.make_wave(random_state=0)
    >>> (effect,) = AutoRegressor().fit(X, y).explain(X)
    >>> effect.column, effect.importance, effect.predictions.shape
    ('x0', 1.0, (12, 1))
    """

    column: str
    importance: float
    values: list[Any]
    predictions: Array
    is_ordered: bool
