"""Find the rows that are copies of each other. Left out alone, such a row would be predicted from its own twin."""

from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from rankone._core.matrix.threads import blocks
from rankone._core.types import Array, Stored
from rankone._features.blocks import Parsed
from rankone._features.table_encoding import TableEncoding
from rankone._features.text.encoding import TERMS, TextEncoding

# Fewer copies than this share of the rows move no score by much. A set with more than the second is a category.
LEAST_SHARE = 0.01
LARGEST_SET = 0.1
# Two texts are copies at this cosine of their words. Beside other columns, a text must also have so many terms.
LIKE_TEXTS = 0.8
FEWEST_TERMS = 7
N_HASHES = 10
# Two rows of plain columns are copies if this share of their cells agree, to within so many standard deviations,
# and if chance would give under so many rows such a twin.
LIKE_CELLS = 0.8
NEAR = 0.05
BY_CHANCE = 0.002
# Near copies are sought among up to so many rows, and compared in up to so many columns.
MOST_ROWS = 50_000
MOST_COLUMNS = 200
# A longer table than this is searched in full only if a probe of so many rows finds some.
SHORT_ROWS = 2000
PROBE_ROWS = 200

# Two arrays of rows, in which each place is one pair.
Pairs = tuple[Array, Array]


def copy_pairs(encoding: TableEncoding, parsed: Parsed, X: Stored, y: Array) -> Pairs | None:
    """Pair the copies and near copies among some encoded rows. Give None if they are too few to matter."""
    text = next((other for other in encoding.others if isinstance(other, TextEncoding)), None)
    pairs = _like_texts(encoding, text, X) if text else _like_rows(encoding, parsed, X, y)
    sets = sets_of(len(y), [pairs])
    is_small = np.bincount(sets)[sets] <= max(4, LARGEST_SET * len(y))
    first, second = (rows[is_small[pairs[0]]] for rows in pairs)
    return (first, second) if _are_enough(len(np.union1d(first, second)), len(y)) else None


def sets_of(n_rows: int, pairings: list[Pairs]) -> Array:
    """Number the rows from 0, so that the two of any pair have one number."""
    first, second = (np.concatenate(rows) for rows in zip(*pairings, strict=True))
    links = sparse.coo_array((np.ones(len(first), dtype=bool), (first, second)), (n_rows, n_rows))
    return connected_components(links, directed=False)[1].astype(np.intp)


def _are_enough(n_paired: int, n_rows: int) -> bool:
    return n_paired >= max(4, LEAST_SHARE * n_rows)


def _like_texts(encoding: TableEncoding, text: TextEncoding, X: Stored) -> Pairs:
    """Pair texts that share most of their words.

    Each hash draws two of a text's words at random, the rarer more often. Only texts with the same two are compared.
    """
    bag = text.bags[0]
    start = encoding.span(TERMS).start
    words = X[:, start : start + len(bag.terms)]
    rows = np.flatnonzero(np.diff(words.indptr) >= (FEWEST_TERMS if encoding.plain.width else 1))
    if len(rows) < 2:
        return rows[:0], rows[:0]
    words = words[rows]
    random = np.random.default_rng(0)

    def drawn_word() -> Array:
        keys = (random.exponential(size=len(bag.terms)) / bag.idf**2).astype(np.float32)
        return np.minimum.reduceat(keys[words.indices], words.indptr[:-1])

    draws = [drawn_word() for _ in range(N_HASHES + 1)]
    candidates = [_neighbours(one.astype(np.float64) + np.pi * other, 0.0) for one, other in pairwise(draws)]
    first, second = np.unique(np.hstack([np.array(pairs) for pairs in candidates]), axis=1)
    cosines = words[first].multiply(words[second]).sum(axis=1) / bag.weight
    return rows[first[cosines >= LIKE_TEXTS]], rows[second[cosines >= LIKE_TEXTS]]


def _like_rows(encoding: TableEncoding, parsed: Parsed, X: Array, y: Array) -> Pairs:
    """Pair rows that agree in more cells than chance explains.

    In a table of a few categories, or an experiment with repeats, equal rows are separate cases. Those show in two
    ways: chance makes them likely, or their labels differ about as often as any two do.
    """
    n_rows = len(y)
    seeks_near = n_rows <= MOST_ROWS
    if seeks_near and n_rows > SHORT_ROWS:
        probe = np.random.default_rng(0).choice(n_rows, PROBE_ROWS, replace=False)
        seeks_near = len(_copies_among(_nearest(X, probe), encoding, parsed, y)[0]) > 1
    pairs = _nearest(X, np.arange(n_rows)) if seeks_near else _neighbours(X @ _direction(X.shape[1]), 1e-11)
    if not _are_enough(2 * len(pairs[0]), n_rows):
        return pairs[0][:0], pairs[1][:0]
    return _copies_among(pairs, encoding, parsed, y)


def _copies_among(pairs: Pairs, encoding: TableEncoding, parsed: Parsed, y: Array) -> Pairs:
    """Keep the pairs whose likeness chance does not explain, if their labels mostly agree."""
    first, second = pairs
    n_rows = len(y)
    columns = encoding.columns[:MOST_COLUMNS]
    some_rows = np.random.default_rng(0).integers(n_rows, size=(2, 5000))
    some_rows = some_rows[:, some_rows[0] != some_rows[1]]
    # In a short table, the copies themselves would make their likeness seem usual.
    suspects = np.r_[first * n_rows + second, second * n_rows + first]
    are_strangers = ~np.isin(some_rows[0] * n_rows + some_rows[1], suspects)
    some_rows = some_rows[:, are_strangers] if are_strangers.any() else some_rows
    least_chance = 1 / max(n_rows, min(n_rows**2 / 8, 50))
    log_chances = np.zeros(len(first))
    n_unlike = np.zeros(len(first))
    for column in columns:
        values = column.numbers(parsed[column.name])
        reach = NEAR * np.nanstd(values) if column.is_ordered else 0.0
        gaps = _gaps(values, first, second)
        usual_gaps = _gaps(values, *some_rows)
        chance_equal, chance_near = (max((usual_gaps <= most).mean(), least_chance) for most in (0.0, reach))
        # A cell that differs could have been any of the columns.
        log_chances += np.log(np.select([gaps == 0, gaps <= reach], [chance_equal, chance_near], len(columns)))
        n_unlike += gaps > reach
    is_copy = (n_unlike <= (1 - LIKE_CELLS) * len(columns) + 1e-9) & (log_chances < np.log(BY_CHANCE / n_rows))
    first = first[is_copy]
    second = second[is_copy]
    if not len(first) or _disagreement(y, first, second) > _disagreement(y, *some_rows) / 4:
        return first[:0], second[:0]
    return first, second


def _direction(width: int) -> Array:
    return np.random.default_rng(0).normal(size=width) / np.sqrt(width)


def _neighbours(keys: Array, most_gap: float) -> Pairs:
    """Pair the rows that follow each other when sorted by their keys, if those are all but equal."""
    order = np.argsort(keys)
    are_equal = np.diff(keys[order]) <= most_gap
    return order[:-1][are_equal], order[1:][are_equal]


def _nearest(X: Array, rows: Array) -> Pairs:
    """Pair each of these rows with its nearest."""
    X = np.ascontiguousarray(X[:, : 2 * MOST_COLUMNS])
    half_squares = np.vecdot(X, X) / 2
    nearest = []
    for block in blocks(len(rows), max(16, 1_000_000 // len(X))):
        nearness = X[rows[block]] @ X.T
        nearness -= half_squares
        nearness[np.arange(len(nearness)), rows[block]] = -np.inf
        nearest.append(nearness.argmax(axis=1))
    return rows, np.concatenate(nearest)


def _gaps(values: Array, first: Array, second: Array) -> Array:
    """Measure how far apart the pairs' values are. Two missing values are equal."""
    are_both_missing = np.isnan(values[first]) & np.isnan(values[second])
    return np.where(are_both_missing, 0.0, np.nan_to_num(np.abs(values[first] - values[second]), nan=np.inf))


def _disagreement(y: Array, first: Array, second: Array) -> float:
    differences = np.abs(y[first] - y[second]) if y.dtype.kind == "f" else y[first] != y[second]
    return float(differences.mean())
