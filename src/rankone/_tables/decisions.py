"""Screening decisions, as ASReview, Rayyan and people write them."""

import re

from rankone._tables.cells import category_key

INCLUDE = "include"
EXCLUDE = "exclude"
MAYBE = "maybe"
# The column that holds a reference's decision.
DECISION_COLUMN = "included"
# The usual labels for including a record, each with the label for excluding one.
OPPOSITES = {
    "yes": "no",
    "y": "n",
    "1": "0",
    "true": "false",
    "relevant": "irrelevant",
    "include": "exclude",
    "included": "excluded",
}
ASREVIEW_NOTE = re.compile(r"ASReview_(?:relevant|irrelevant|not_seen)\b")
ASREVIEW_NOTES = {INCLUDE: "ASReview_relevant", EXCLUDE: "ASReview_irrelevant", "": "ASReview_not_seen"}

_DECISIONS = {
    **dict.fromkeys(OPPOSITES, INCLUDE),
    **dict.fromkeys(OPPOSITES.values(), EXCLUDE),
    **dict.fromkeys(("maybe", "unsure", "unclear"), MAYBE),
}
_RAYYAN_NOTE = re.compile(r"RAYYAN-INCLUSION:\s*\{([^}]*)\}")
_RAYYAN_VOTE = re.compile(r'=>\s*"(\w+)"')


def decision_of_label(label: object) -> str:
    """Say what a label such as yes, 0 or "exclude: wrong design" decides. Any other label gives ""."""
    return _DECISIONS.get(category_key(label.partition(":")[0] if isinstance(label, str) else label), "")


def decision_in_notes(notes: str) -> str:
    """Find ASReview's or Rayyan's decision among a record's notes. Decisions that differ give "maybe"."""
    markers = ASREVIEW_NOTE.findall(notes)
    decisions = {decision for decision, marker in ASREVIEW_NOTES.items() if marker in markers} - {""}
    if not decisions:
        votes = _RAYYAN_VOTE.findall(" ".join(_RAYYAN_NOTE.findall(notes)))
        decisions = set(map(decision_of_label, votes)) - {""}
    if len(decisions) > 1:
        return MAYBE
    return next(iter(decisions), "")
