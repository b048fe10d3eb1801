"""A lower confidence bound on recall, which holds however often it is consulted. docs/methods.md has the proof.

Suppose that R rows are relevant, and that r of them are among the N unread. A pick that is as good as `lift` random
draws misses with a chance of at most (1 − r/N)^lift. Two tests can rule R out for good, and if R is right, the
chance that either ever does is at most 5%: a long run of misses, and a gambler's gains from betting on misses.
"""

import numpy as np
from scipy.special import gammaincinv

from rankone._compiled import compiled
from rankone._types import Array

# The 5% is shared out. The run of misses decides when to stop; the gambler gives a useful bound long before that.
RUN_ALPHA, GAMBLER_ALPHA = 0.045, 0.005
# Picks earn this lift while their latest hits came sooner than 95% of random orders would bring them.
LIFT, LATEST_HITS = 1.6, 10
# The gambler forgets the past at this rate, for each hit that R promises.
FORGETTING = 0.3
# Each value of R that is tested stands for those up to the next. They are the same for every table.
_GRID = np.unique(np.ceil(1.002 ** np.arange(12_000))).astype(np.int64)


def most_relevant(hits: Array, n_known: int, n_unread: int, recall: float, lift: float = LIFT) -> int:
    """An upper bound on R, after picks with these `hits`, and `n_known` relevant rows that were not picked."""
    found = n_known + int(hits.sum())
    places = np.flatnonzero((_GRID[1:] > found) & (_GRID[:-1] <= found + n_unread))
    # The fewest that can be left while the recall is not reached.
    edges = _GRID[places] + 1 - np.ceil(recall * _GRID[places] - 1e-9)
    quick = gammaincinv(np.arange(1, LATEST_HITS + 1), 0.05)
    last = _last_standing(
        hits.astype(np.bool_), _GRID[places] - n_known, edges, run_lengths(edges), n_unread, lift, quick
    )
    return found if last < 0 else int(min(_GRID[places[last] + 1] - 1, found + n_unread))


def run_lengths(edges: Array) -> Array:
    """For each k, a c with Σ exp(−c·j/k) ≤ RUN_ALPHA over j ≥ k: a run has one try for each number j that is left."""
    lengths = np.full(len(edges), -np.log(RUN_ALPHA))
    # The map is decreasing, and starts below its fixed point, so an odd number of steps ends above that.
    for _ in range(9):
        lengths = -np.log(RUN_ALPHA * -np.expm1(-lengths / edges))
    return lengths


@compiled
def _last_standing(
    hits: Array, totals: Array, edges: Array, lengths: Array, n_unread: int, most_lift: float, quick: Array
) -> int:
    """The place of the last of the `totals` that is not ruled out, or −1."""
    for place in range(len(totals) - 1, -1, -1):
        left, run, wealth, seen, promised, lift = totals[place], 0.0, 1.0, 1.0, 1.0, 1.0
        # The hits that random draws would have brought, while each of the latest was awaited.
        waits, n_hits = np.zeros(len(quick)), 0
        for t in range(len(hits)):
            if left <= 0 or run >= lengths[place] or wealth * GAMBLER_ALPHA >= 1:
                break
            unread, stake = n_unread + len(hits) - t, max(0.0, 1 - seen / promised)
            miss = max(0.0, 1 - left / unread) ** lift
            waits[n_hits % len(quick)] += left / unread
            if hits[t]:
                lift = most_lift if waits.sum() < quick[min(n_hits, len(quick) - 1)] else 1.0
                left, n_hits, run, wealth = left - 1, n_hits + 1, 0.0, wealth * (1 - stake)
                waits[n_hits % len(quick)] = 0.0
            elif left >= unread:
                run = np.inf
            else:
                run -= lift * np.log1p(-edges[place] / unread) if left >= edges[place] else 0.0
                wealth *= 1 + stake * (1 / miss - 1)
            kept = 1 - FORGETTING * (1 - miss)
            promised = kept * promised + 1 - miss
            seen = min(kept * seen + hits[t], promised)
        if run < lengths[place] and wealth * GAMBLER_ALPHA < 1:
            return place
    return -1
