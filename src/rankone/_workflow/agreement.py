"""How far two people agree, and the rows on which they do not."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from rankone._tables.journal import CONFLICT, SECOND, Entry
from rankone._tables.numbers import read_number, split_unit
from rankone._workflow.answers import label_key
from rankone._workflow.ledger import Ledger


@dataclass(frozen=True)
class Agreement:
    """Of the `rows` that were labelled twice, blind, before any review. Amounts have a mean absolute `difference`."""

    rows: int
    share: float
    kappa: float | None
    difference: float | None


def answers_by_row(ledger: Ledger, condition: str = "1") -> dict[int, list[Entry]]:
    """The labels and opinions that stand, oldest first, by their rows' positions."""
    found: dict[int, list[Entry]] = defaultdict(list)
    if ledger.file:
        for entry in ledger.journal.entries(f"name = target AND NOT undone AND kind != 'undo' AND {condition}"):
            if (position := ledger.file.keys.position(entry.key)) is not None:
                found[position].append(entry)
    return found


def agreement_of(ledger: Ledger) -> Agreement | None:
    """A second opinion keeps the label that it was blind to as its previous value."""
    pairs = [(own[0].previous, own[0].value) for own in answers_by_row(ledger, f"state = '{SECOND}'").values()]
    if not pairs:
        return None
    firsts, seconds = ([label_key(ledger, pair[side]) for pair in pairs] for side in (0, 1))
    share = float(np.mean(np.array(firsts) == np.array(seconds)))
    if ledger.target.is_numeric:
        amounts = np.array(
            [[read_number(split_unit(own)[0])[ledger.table.options.decimal == ","] for own in pair] for pair in pairs]
        )
        return Agreement(len(pairs), share, None, float(np.abs(np.diff(amounts)).mean()))
    counts = Counter(seconds)
    chance = sum(counts[own] for own in firsts) / len(pairs) ** 2
    return Agreement(len(pairs), share, (share - chance) / (1 - chance) if chance < 1 else None, None)


def disagreements(ledger: Ledger) -> dict[int, list[Entry]]:
    """The answers for each row whose label someone disputes, and that no review has settled since."""
    found = {}
    for position, entries in answers_by_row(ledger).items():
        since = max((place + 1 for place, own in enumerate(entries) if own.kind == "review"), default=0)
        label = label_key(ledger, ledger.table.cell(int(ledger.table.frame.index[position]), ledger.target.name))
        if any(own.state in (SECOND, CONFLICT) and label_key(ledger, own.value) != label for own in entries[since:]):
            found[position] = entries
    return found
