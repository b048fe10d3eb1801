"""How far two people agree on the rows that both have labelled, blind."""

from rankone._labelling.snapshot import Snapshot
from rankone._targets.base import Agreement


def agreement_of(snapshot: Snapshot) -> Agreement | None:
    """Measure the agreement, if any row has had a second reading."""
    rows = snapshot.ids[snapshot.record.summary["has_blind_pair"][snapshot.ids]]
    states = map(snapshot.state, rows.tolist())
    pairs = [state.blind_pair for state in states if state.blind_pair]
    return snapshot.target.agreement(pairs) if pairs else None
