"""Sums of products in twice the working precision, by Dekker's and Knuth's error-free transformations."""

import numpy as np

from rankone._core.types import EPS, Array

_SPLITTER = 2.0**27 + 1
NEGLIGIBLE_OFFSET = 1e-10


def _halves(values: Array) -> tuple[Array, Array]:
    scaled = _SPLITTER * values
    high = scaled - (scaled - values)
    return high, values - high


def _two_sum(left: Array, right: Array) -> tuple[Array, Array]:
    total = left + right
    share = total - left
    return total, (left - (total - share)) + (right - share)


def two_product(left: Array, right: Array) -> tuple[Array, Array]:
    """The rounded product, and exactly what rounding took from it."""
    (a, b), (c, d) = _halves(left), _halves(right)
    product = left * right
    return product, ((a * c - product) + a * d + b * c) + b * d


def accurate_sum(terms: Array) -> tuple[Array, Array]:
    """The sum over the first axis, as a high part and a low part."""
    low = np.zeros(terms.shape[1:])
    while len(terms) > 1:
        half = len(terms) // 2
        sums, errors = _two_sum(terms[:half], terms[half : 2 * half])
        low += errors.sum(axis=0)
        terms = np.concatenate([sums, terms[2 * half :]])
    return terms[0], low


def accurate_dot(vector: Array, matrix: Array) -> tuple[Array, Array]:
    """`vector @ matrix`, as a high part and a low part."""
    products, errors = two_product(vector[:, None], matrix)
    high, low = accurate_sum(products)
    return _two_sum(high, low + errors.sum(axis=0))


def offsets_of(weights: Array, centre: Array) -> tuple[Array, Array]:
    """Give `weights @ centre`, and a bound on the error of an intercept from which that is taken.

    Far from the origin, a plain sum's bound would leave a certificate with nothing to say.
    """
    offsets = weights @ centre
    rounding = (np.count_nonzero(centre) + 4) * EPS
    errors = rounding * (np.abs(weights) @ np.abs(centre))
    if not errors.max() > NEGLIGIBLE_OFFSET:
        return offsets, errors
    with np.errstate(all="ignore"):
        accurate = accurate_dot(centre, weights.T)[0]
    if not np.isfinite(accurate).all():
        return offsets, errors
    return accurate, 4 * EPS * np.abs(accurate) + 4 * rounding * errors
