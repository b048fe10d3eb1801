"""The labels of a systematic review. Each is a decision, and an exclusion may go on with its reason."""

from collections.abc import Mapping
from typing import Any

from rankone._tables.decisions import DECISION_COLUMN, EXCLUDE, INCLUDE, MAYBE, decision_of_label

NOT_RETRIEVED = "not retrieved"
# The columns of the two stages.
FIRST_STAGE = DECISION_COLUMN
SECOND_STAGE = "full_text"
USUAL_REASONS = ("wrong population", "wrong intervention", "wrong comparator", "wrong outcome", "wrong design", "other")


def decision_of(label: Any) -> str | None:
    """Give the decision that a label stands for, as any tool spells it; or None if it is no decision."""
    if str(label).partition(":")[0].strip().casefold() == NOT_RETRIEVED:
        return NOT_RETRIEVED
    return decision_of_label(label) or None


def reason_of(label: Any) -> str:
    return str(label).partition(":")[2].strip()


def goes_on(label: Any) -> bool:
    """Say whether a record with this label at the first stage has its full text read."""
    return decision_of(label) in (INCLUDE, MAYBE)


def stage_classes(reasons: Mapping[str, str], *, is_full_text: bool) -> dict[str, str]:
    """Give a stage's labels, with their descriptions. A full text is excluded only with a reason."""
    listed = reasons or dict.fromkeys(USUAL_REASONS if is_full_text else (), "")
    exclusions = {f"{EXCLUDE}: {reason}": description for reason, description in listed.items()}
    if is_full_text:
        return {INCLUDE: "", NOT_RETRIEVED: "The full text cannot be had"} | exclusions
    return {INCLUDE: "", EXCLUDE: "", MAYBE: "Goes on to the full text, as an include does"} | exclusions
