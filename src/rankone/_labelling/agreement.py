"""How far two people agree on the rows that both have labelled, blind."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from rankone._labelling.snapshot import Snapshot
from rankone._tables.cells.numbers import read_number, split_unit


@dataclass(frozen=True)
class Agreement:
    """Of the `rows` that were labelled twice, blind, before any review. Amounts have a mean absolute `difference`."""

    rows: int
    share: float
    kappa: float | None
    difference: float | None


def agreement_of(snapshot: Snapshot) -> Agreement | None:
    """Measure the agreement, if any row has had a second reading."""
    rows = snapshot.ids[snapshot.record.summary["has_blind_pair"][snapshot.ids]]
    pairs = [pair for row in rows.tolist() if (pair := snapshot.state(row).blind_pair)]
    if not pairs:
        return None
    firsts = [snapshot.key(first) for first, _ in pairs]
    seconds = [snapshot.key(second) for _, second in pairs]
    share = float(np.mean(np.array(firsts) == np.array(seconds)))
    if snapshot.target.is_numeric:
        has_comma = snapshot.table.options.decimal == ","
        amounts = np.array([[read_number(split_unit(text)[0])[has_comma] for text in pair] for pair in pairs])
        return Agreement(len(pairs), share, None, float(np.abs(np.diff(amounts)).mean()))
    counts = Counter(seconds)
    by_chance = sum(counts[first] for first in firsts) / len(pairs) ** 2
    kappa = (share - by_chance) / (1 - by_chance) if by_chance < 1 else None
    return Agreement(len(pairs), share, kappa, None)
