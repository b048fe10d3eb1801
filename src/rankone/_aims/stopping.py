"""An upper bound on the sought rows that are left, from rows drawn at random. docs/methods.md has the proof.

Suppose that so many are left. That fixes the least chance, p, that each draw had of being a find. A gambler who stakes
a share of their wealth on a miss, at the odds that p makes fair, gains nothing on average. So if the supposition is
true, the chance that their wealth ever grows twenty-fold is at most 5%, whatever else is read and whenever one looks.
"""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from rankone._core.types import Array

RULED_OUT = 20.0
# Gamblers with these stakes share the wealth. The bold one ends a clean check soonest, and the others outlast finds.
STAKES = np.array([0.9, 0.4, 0.1])
SHARES = np.array([0.96, 0.03, 0.01])


@dataclass(frozen=True)
class Evidence:
    """What the draws say of `n_unknown` rows, whose labels are not known.

    Each draw was from a pool of so many rows. Of those, `n_found` are now known to be sought, and `n_unknown_in_pool`
    are still unknown. A draw counts as a find unless it `is_miss` for certain.
    """

    pool_sizes: Array
    n_found: Array
    n_unknown_in_pool: Array
    is_miss: Array
    n_unknown: int

    def most_left(self) -> int:
        """Bound the sought rows among the unknown ones, with 95% confidence."""
        if not self.rules_out(self.n_unknown):
            return self.n_unknown
        return bisect_left(range(self.n_unknown), True, key=self.rules_out) - 1

    def rules_out(self, n_left: int) -> bool:
        """Say whether the draws show that fewer than this many sought rows are left."""
        return n_left > self.n_unknown or bool(_is_rich(self._log_wealth(n_left)).any())

    def misses_to_rule_out(self, n_left: int, pool_size: int, n_outside: int) -> int | None:
        """Count the further misses that would rule this number out, in draws from a pool that lacks `n_outside` rows.

        None means that no reading would, because so many could be among the rows outside.
        """
        if self.rules_out(n_left):
            return 0
        n_sought = n_left - n_outside
        if n_sought <= 0:
            return None
        n_others = pool_size - n_sought
        wealth = self._log_wealth(n_left)[-1]

        def is_enough(n_misses: int) -> bool:
            # A miss among x other rows multiplies the wealth by (x + stake · n_sought) / x.
            gains = _log_falling(n_others + STAKES * n_sought, n_misses) - _log_falling(n_others, n_misses)
            return bool(_is_rich(wealth + gains))

        return bisect_left(range(n_others + 1), True, key=is_enough)

    def _log_wealth(self, n_left: int) -> Array:
        """Follow each gambler's wealth from 1, with a line for each draw."""
        n_outside = self.n_unknown - self.n_unknown_in_pool
        n_sought = self.n_found + np.maximum(0, n_left - n_outside)
        gains = np.full(len(self.is_miss), -1.0)
        np.divide(n_sought, self.pool_sizes - n_sought, out=gains, where=self.is_miss)
        return np.cumsum(np.log1p(np.r_[0.0, gains][:, None] * STAKES), axis=0)


def fewest_to_spoil(n_found: int, recall: float) -> int:
    """Give the fewest sought rows that would have to be left for this recall not to be reached."""
    return int(n_found * (1 - recall) / recall + 1e-9) + 1


def _is_rich(log_wealth: Array) -> Array:
    return np.exp(np.minimum(log_wealth, 100.0)) @ SHARES >= RULED_OUT


def _log_falling(top: Array | int, count: int) -> Array:
    """Give the logarithm of top · (top − 1) · …, with `count` factors."""
    return gammaln(top + 1) - gammaln(top + 1 - count)
