"""How far a search for one class has got, in sentences."""

import math
from collections.abc import Iterator

from rankone._messages import counted
from rankone._types import Record

_BARS = "▁▂▃▄▅▆▇█"


def at_least(share: float) -> str:
    """Rounded down, as a lower bound must be."""
    return f"{math.floor(1000 * share + 1e-9) / 10:g}%"


def stopping_statement(recall: Record) -> str:
    found, target = (
        f"Found {counted(recall['found'], 'row')} of the class {recall['class']!r}",
        f"{100 * recall['target']:g}%",
    )
    if not recall["unread"]:
        return f"{found}, and no row is left to read."
    if not recall["found"]:
        return f"No row of the class {recall['class']!r} is found yet, so the recall is not known."
    bound = f"{found}. With 95% confidence, that is at least {at_least(recall['low'])} of that class."
    return f"{bound} You can stop." if recall["can_stop"] else f"{bound} Keep going for {target}."


def recall_caveats(recall: Record) -> Iterator[str]:
    if recall["found"] and recall["low"] > recall["low_if_random"]:
        yield (
            f"That takes each pick to be as good as {recall['lift']:g} random ones, as the pace of the finds suggests. "
            f"If the rest are no easier to find than by chance, it is {at_least(recall['low_if_random'])}."
        )
    if recall["skipped"]:
        yield f"It says nothing of {counted(recall['skipped'], 'skipped row')}."


def methods_sentence(recall: Record, version: str) -> str:
    total = recall["read"] + recall["unread"]
    removed = f", after {counted(recall['duplicates'], 'duplicate')} had been set aside" if recall["duplicates"] else ""
    ordered = "all" if recall["picks"] == recall["read"] else f"{recall['picks']:,} of them"
    read = (
        f"We screened {recall['read']:,} of {counted(total, 'record')}{removed}, {ordered} in the order given by "
        f"active learning (rankone {version}), and found {recall['found']:,} relevant"
    )
    if not recall["unread"] or not recall["found"]:
        return f"{read}."
    bound = f"{read}. An anytime-valid test puts recall at {at_least(recall['low'])} or more, with 95% confidence."
    if recall["low"] == recall["low_if_random"]:
        return f"{bound} It assumes that the order was no worse than a random one."
    return (
        f"{bound} It assumes that, while relevant records were being found faster than by chance, each record offered "
        f"was as likely to reveal one as {recall['lift']:g} random draws. Assuming only that the order was no worse "
        f"than a random one, recall is at least {at_least(recall['low_if_random'])}."
    )


def recall_sparkline(curve: Record) -> str:
    """The rows found against the rows read."""
    read, found = curve["read"], curve["found"]
    counts = (
        max(own for at, own in zip(read, found, strict=True) if at <= read[-1] * step / 40) for step in range(1, 41)
    )
    return "".join(_BARS[7 * count // max(1, found[-1])] for count in counts)
