"""How far a search for one class has got, in sentences."""

import math
from collections.abc import Iterator

from rankone._messages import Wording, counted
from rankone._types import Record

# Before the check, a lower bound than this says only how much is unread, and would be taken for an estimate.
TELLING_BOUND = 0.5
_BARS = "▁▂▃▄▅▆▇█"


def at_least(share: float) -> str:
    """Rounded down, as a lower bound must be."""
    return f"{math.floor(1000 * share + 1e-9) / 10:g}%"


def stopping_statement(recall: Record) -> str:
    found = f"Found {counted(recall['found'], 'row')} of the class {recall['class']!r}"
    if recall["can_stop"] and not recall["unread"] and not recall["skipped"]:
        return f"{found}, and no row is left to read."
    if not recall["found"]:
        return f"No row of the class {recall['class']!r} is found yet, so the recall is not known."
    if not recall["picks"] and recall["low"] < min(TELLING_BOUND, recall["target"]):
        return f"{found}. It is too early to tell how many are left."
    bound = f"{found}. With 95% confidence, that is at least {at_least(recall['low'])} of that class."
    if recall["can_stop"]:
        return f"{bound} You can stop."
    return bound if recall["to_read"] == 0 else f"{bound} Keep going until that share is {_target(recall)}."


def outlook(recall: Record, wording: Wording, *, is_brief: bool = False) -> Iterator[str]:
    """Say what remains to be done. Unless it `is_brief`, also say how to do less."""
    if recall["found"] and recall["to_read"]:
        run = f"No find in the last {counted(recall['since_find'], 'row')}. " if recall["since_find"] else ""
        yield f"{run}If no more turn up, about {counted(recall['to_read'], 'more row')} will do."
    if recall["to_read"] and recall["is_checking"] and not is_brief:
        yield "The search is now checking the unread rows, since only rows drawn at random can prove that few are left."
    elif recall["to_read"] and recall["found"] and not is_brief:
        yield wording.words("A random check follows a long run with no find. To start it now, use {check_call}.")
    if recall["to_read"] is None:
        template = (
            "{count:#skipped row} may be of that class. Unless more finds turn up, {target} cannot be proved "
            "until some of those have a label: see {review_call}."
        )
        yield wording.words(template, count=recall["skipped"], target=_target(recall))
    elif recall["skipped"] and not is_brief:
        yield f"The bound counts {counted(recall['skipped'], 'skipped row')} as unread."
    if (lower := recall["lower"]) and not is_brief:
        effort = f"about {counted(lower['to_read'], 'more row')} would do" if lower["to_read"] else "that is proved"
        yield f"With {wording.options({'recall': lower['target']})}, {effort}."
    yield from open_work(recall, wording)


def open_work(counts: Record, wording: Wording) -> Iterator[str]:
    """Say what a team still owes on rows that have a label."""
    if counts["second_readings"]:
        yield f"Still to be labelled by a second person: {counted(counts['second_readings'], 'row')}."
    if counts["disagreements"]:
        template = "Still to be settled, because people disagree: {count:#row}. See {review_call}."
        yield wording.words(template, count=counts["disagreements"])


def _target(recall: Record) -> str:
    return f"{100 * recall['target']:g}%"


def methods_sentence(recall: Record, version: str) -> str:
    total = recall["read"] + recall["unread"] + recall["skipped"]
    copies = f", not counting {counted(recall['duplicates'], 'exact duplicate')}," if recall["duplicates"] else ""
    read = (
        f"We screened {recall['read']:,} of {counted(total, 'record')}{copies} with active learning "
        f"(rankone {version}), and found {recall['found']:,} relevant."
    )
    if recall["second_readings"] or recall["disagreements"]:
        read += " Screening by a second reviewer was not complete."
    if recall["read"] == total or not recall["found"] or not recall["picks"]:
        return read
    return (
        f"{read} Of the records screened, {recall['picks']:,} were drawn at random from those then unread. On that "
        f"evidence, an anytime-valid test puts recall at {at_least(recall['low'])} or more, with 95% confidence."
    )


def recall_sparkline(curve: Record) -> str:
    """Draw the rows found against the rows read."""
    read, found = curve["read"], curve["found"]
    counts = (
        max(count for at, count in zip(read, found, strict=True) if at <= read[-1] * step / 40) for step in range(1, 41)
    )
    return "".join(_BARS[7 * count // max(1, found[-1])] for count in counts)
