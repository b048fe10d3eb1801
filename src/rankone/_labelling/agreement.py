"""How far two people agree on the rows that both have labelled, blind."""

from rankone._labelling.screening import goes_on
from rankone._labelling.snapshot import Snapshot
from rankone._targets.base import Agreement


def agreement_of(snapshot: Snapshot) -> Agreement | None:
    """Measure the agreement, if any row has had a second reading."""
    rows = snapshot.ids[snapshot.record.summary["has_blind_pair"][snapshot.ids] & snapshot.is_in_stage]
    states = map(snapshot.state, rows.tolist())
    pairs = [state.blind_pair for state in states if state.blind_pair]
    if snapshot.setup.is_screening:
        # Readers agree if both would keep the record, or both would not, whatever their reasons.
        pairs = [(str(goes_on(first)), str(goes_on(second))) for first, second in pairs]
    return snapshot.target.agreement(pairs) if pairs else None
