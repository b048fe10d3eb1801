"""How far a search for one class has got, in sentences."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rankone._aims.methods import at_least
from rankone._core.messages import Wording, counted
from rankone._ui.views.blocks import BARS

if TYPE_CHECKING:
    from rankone._aims.status import Progress, Recall, Status


# Before the check, a lower bound than this says only how much is unread, and would be taken for an estimate.
TELLING_BOUND = 0.5
SPARKLINE_WIDTH = 40


def stopping_statement(recall: Recall) -> str:
    """Say how many rows are found, what share that is proved to be, and whether to stop."""
    found = f"Found {counted(recall.found, 'row')} of the class {recall.label!r}"
    none = f"No row of the class {recall.label!r} is found yet, so the recall is not known."
    whole = "that class"
    if recall.is_screening:
        found = f"Found {counted(recall.found, 'record')} for the full-text stage"
        none = "No record is included yet, so it is not known how many are left."
        whole = "all that you would pass"
    if recall.can_stop and not recall.unread and not recall.skipped:
        return f"{found}, and no row is left to read."
    if not recall.found:
        return none
    if not recall.picks and recall.low < min(TELLING_BOUND, recall.target):
        return f"{found}. It is too early to tell how many are left."
    bound = f"{found}. With 95% confidence, that is at least {at_least(recall.low)} of {whole}."
    if recall.can_stop:
        return f"{bound} You can stop."
    return (
        bound
        if recall.to_read == 0 or not recall.unread
        else f"{bound} Keep going until that share is {_target(recall)}."
    )


def outlook(recall: Recall, wording: Wording, *, is_brief: bool = False) -> Iterator[str]:
    """Say what remains to be done. Unless it `is_brief`, also say how to do less."""
    if recall.found and recall.to_read:
        run = f"No find in the last {counted(recall.since_find, 'row')}. " if recall.since_find else ""
        yield f"{run}If no more turn up, about {counted(recall.to_read, 'more row')} will do."
    if recall.to_read and recall.is_checking and not is_brief:
        yield "The search is now checking the unread rows, since only rows drawn at random can prove that few are left."
    elif recall.to_read and recall.found and not is_brief:
        yield wording.words("A random check follows a long run with no find. To start it now, use {check_call}.")
    if recall.to_read is None:
        template = (
            "{count:#skipped row} may be of that class. Unless more finds turn up, {target} cannot be proved "
            "until some of those have a label: see {review_call}."
        )
        yield wording.words(template, count=recall.skipped, target=_target(recall))
    elif recall.skipped and not is_brief:
        yield f"The bound counts {counted(recall.skipped, 'skipped row')} as unread."
    if recall.lower and not is_brief:
        to_read = recall.lower.to_read
        effort = f"about {counted(to_read, 'more row')} would do" if to_read else "that is proved"
        yield f"With {wording.options({'recall': recall.lower.target})}, {effort}."
    yield from open_work(recall, wording)


def open_work(counts: Recall | Progress | Status, wording: Wording) -> Iterator[str]:
    """Say what a team still owes on rows that have a label."""
    if counts.second_readings:
        yield f"Still to be labelled by a second person: {counted(counts.second_readings, 'row')}."
    if counts.disagreements:
        template = "Still to be settled, because people disagree: {count:#row}. See {review_call}."
        yield wording.words(template, count=counts.disagreements)


def recall_sparkline(recall: Recall) -> str:
    """Draw the rows found against the rows read."""
    points = list(zip(recall.curve["read"], recall.curve["found"], strict=True))
    bars = []
    for step in range(1, SPARKLINE_WIDTH + 1):
        n_found = max(found for read, found in points if read <= recall.read * step / SPARKLINE_WIDTH)
        bars.append(BARS[7 * n_found // max(1, recall.found)])
    return "".join(bars)


def _target(recall: Recall) -> str:
    return f"{100 * recall.target:g}%"
