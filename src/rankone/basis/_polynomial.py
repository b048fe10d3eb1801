"""Powers and products of the columns."""

import itertools
import math
from collections import Counter
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from rankone._core import inputs
from rankone._core.state import Stateful
from rankone._core.types import Array

MAX_FUNCTIONS = 20_000


class Polynomial(TransformerMixin, Stateful, BaseEstimator):  # type: ignore[misc]
    """Every product of up to `degree` columns, lowest degree first. The model supplies the constant.

    Parameters
    ----------
    degree : int, default=2
    interactions : bool, default=True
        With False, only the powers of single columns.

    Examples
    --------
    >>> from rankone.basis import Polynomial
    >>> Polynomial(2).fit_transform([[2, 3]])
    array([[2., 3., 4., 6., 9.]])
    """

    def __init__(self, degree: int = 2, *, interactions: bool = True) -> None:
        self.degree = degree
        self.interactions = interactions

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        inputs.require_count("degree", self.degree, minimum=1)
        inputs.require_flags(self, "interactions")
        width = inputs.unlabelled_data(self, X).shape[1]
        count = math.comb(width + self.degree, width) - 1 if self.interactions else width * self.degree
        if count > MAX_FUNCTIONS or self.degree > 100:
            raise ValueError(
                f"A polynomial of degree {self.degree} in {width} columns has {count:,} terms; "
                f"the limits are degree 100 and {MAX_FUNCTIONS:,} terms."
            )
        return self

    def transform(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return self.expand(inputs.new_data(self, X))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        names = inputs.feature_names(self, input_features)
        return np.array([_term_name(term, names) for term in self.terms()], object)

    def terms(self) -> list[tuple[int, ...]]:
        """List each term as the columns that it multiplies.

        :meta private:
        """
        columns = range(self.n_features_in_)
        degrees = range(1, self.degree + 1)
        if not self.interactions:
            return [(column,) * degree for degree in degrees for column in columns]
        return [term for degree in degrees for term in itertools.combinations_with_replacement(columns, degree)]

    def expand(self, rows: Array) -> Array:
        """Transform rows that are already checked.

        :meta private:
        """
        places = {term: place for place, term in enumerate(self.terms())}
        features = np.empty((len(rows), len(places)), order="F")
        features[:, : rows.shape[1]] = rows
        with np.errstate(over="ignore", invalid="ignore"):
            for term, place in itertools.islice(places.items(), rows.shape[1], None):
                np.multiply(features[:, places[term[:-1]]], features[:, term[-1]], out=features[:, place])
        return features

    def unshift(self, coefficients: Array, origin: Array) -> Array:
        """Rewrite a polynomial in `x − origin`, constant first, as one in x.

        :meta private:
        """
        places = {term: place for place, term in enumerate([(), *self.terms()])}
        parts: list[list[float]] = [[] for _ in places]
        for term, coefficient in zip(places, coefficients, strict=True):
            powers = Counter(term)
            # Expand each (x − origin)^power by the binomial theorem. `kept` holds one power of each x.
            for kept in itertools.product(*(range(power + 1) for power in powers.values())):
                pairs = list(zip(powers, kept, strict=True))
                factor = math.prod(math.comb(powers[j], k) * (-origin[j]) ** (powers[j] - k) for j, k in pairs)
                lower_term = tuple(j for j, k in pairs for _ in range(k))
                parts[places[lower_term]].append(coefficient * factor)
        return np.array([math.fsum(part) for part in parts])


def _term_name(term: tuple[int, ...], names: list[str]) -> str:
    """Name a product of columns, as in "age^2 dose"."""
    powers = Counter(term).items()
    return " ".join(f"{names[column]}^{power}" if power > 1 else names[column] for column, power in powers)
