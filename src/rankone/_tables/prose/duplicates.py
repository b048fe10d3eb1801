"""Texts that are copies of one another, or nearly: found by MinHash (Broder), and confirmed by their cosine."""

import numpy as np

from rankone._types import Array, Stored

LEAST_COSINE = 0.9
# Two texts that share 80% of their terms agree in some band 99.7% of the time.
N_BANDS, BAND_SIZE = 8, 3


def originals(words: Stored, length: float, kinds: Array) -> Array:
    """For each row, the first of its `kinds` that it is a copy of, or itself. Rows have this squared `length`."""
    filled, random = np.flatnonzero(np.diff(words.indptr)), np.random.default_rng(0)
    pairs = [np.empty((0, 2), dtype=np.intp)]
    for _ in range(N_BANDS if len(filled) else 0):
        digests = kinds[filled].astype(np.uint64)
        for hashes in random.integers(2**32, size=(BAND_SIZE, words.shape[1]), dtype=np.uint32):
            digests = digests * np.uint64(0x9E3779B97F4A7C15) + np.minimum.reduceat(
                hashes[words.indices], words.indptr[filled]
            )
        order = np.argsort(digests, kind="stable")
        rows, follows = filled[order], np.r_[False, np.diff(digests[order]) == 0]
        leaders = rows[np.maximum.accumulate(np.where(follows, 0, np.arange(len(rows))))]
        pairs += [np.column_stack([rows, own])[follows] for own in (leaders, np.roll(rows, 1))]
    later, earlier = np.divmod(np.unique(np.concatenate(pairs) @ [words.shape[0], 1]), words.shape[0])
    found = np.arange(words.shape[0])
    for start in range(0, len(later), 50_000):
        some, others = later[start : start + 50_000], earlier[start : start + 50_000]
        is_near = words[some].multiply(words[others]).sum(axis=1) >= LEAST_COSINE * length
        for row, other in zip(some[is_near].tolist(), others[is_near].tolist(), strict=True):
            # A copy of a copy must be near the original too, or a chain of small changes would join unlike texts.
            first = found[other]
            if found[row] == row and (
                first == other or words[[row]].multiply(words[[first]]).sum() >= LEAST_COSINE * length
            ):
                found[row] = first
    return found
