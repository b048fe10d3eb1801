"""Which rows are someone's to answer, so that nobody else is given them."""

import time

import numpy as np

from rankone._tables.journal import Lease
from rankone._types import Array
from rankone._workflow.ledger import Ledger

# How long a row is kept for a person at a screen, and for a batch that was sent out.
SITTING_SECONDS, BATCH_SECONDS = 30 * 60, 30 * 86_400


def live_leases(ledger: Ledger) -> list[tuple[int, Lease]]:
    """With their rows' positions."""
    if ledger.file is None:
        return []
    live = ((ledger.file.keys.position(own.key), own) for own in ledger.journal.leases() if own.until > time.time())
    return [(position, lease) for position, lease in live if position is not None]


def held_rows(ledger: Ledger) -> Array:
    """Those that are leased, and those that have left the file."""
    held = np.zeros(len(ledger.table.frame), dtype=bool) if ledger.file is None else ledger.file.numbers < 0
    held[[position for position, _ in live_leases(ledger)]] = True
    return held


def last_pick(ledger: Ledger) -> int:
    return max([int(ledger.marks.numbers.max()), *(lease.pick for _, lease in live_leases(ledger))])


def grant(
    ledger: Ledger, position: int, holder: str, seconds: float, pick: int = 0, *, is_second: bool = False
) -> Lease:
    assert ledger.file is not None
    lease = Lease(
        *ledger.file.keys[position], holder, time.time() + seconds, int(ledger.file.numbers[position]), pick, is_second
    )
    ledger.journal.grant(lease)
    return lease
