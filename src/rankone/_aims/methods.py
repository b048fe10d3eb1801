"""Describe a search for the methods section of a paper."""

import math

from rankone import __version__
from rankone._aims.status import Recall
from rankone._core.messages import counted


def at_least(share: float) -> str:
    """Show a share as a percentage that is rounded down, as a lower bound must be."""
    return f"{math.floor(1000 * share + 1e-9) / 10:g}%"


def methods_paragraph(recall: Recall) -> str:
    total = recall.read + recall.unread + recall.skipped
    copies = f", not counting {counted(recall.duplicates, 'duplicate')}," if recall.duplicates else ""
    read = (
        f"We screened {recall.read:,} of {counted(total, 'record')}{copies} with active learning "
        f"(rankone {__version__}), and found {recall.found:,} relevant."
    )
    if recall.second_readings or recall.disagreements:
        read += " Screening by a second reviewer was not complete."
    if recall.read == total or not recall.found or not recall.picks:
        return read
    return (
        f"{read} Of the records screened, {recall.picks:,} were drawn at random from those then unread. On that "
        f"evidence, an anytime-valid test puts recall at {at_least(recall.low)} or more, with 95% confidence."
    )
