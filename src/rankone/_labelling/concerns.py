"""What anyone who uses a table should be told about its answers."""

import time
from collections.abc import Iterable, Mapping
from typing import Any

from rankone._core.messages import Note
from rankone._core.types import Array
from rankone._labelling.history import Act
from rankone._labelling.leases import Lease
from rankone._labelling.snapshot import Snapshot
from rankone._targets.base import Target


class AnswersMissing(Note):
    count: int
    is_transient = True
    template = (
        "The table has lost {count:#answer}, as when an older copy is saved over it. They are safe in its journal. "
        "To put them back, use {restore_call}; to see them first, {review_call}."
    )


class LabelsShifted(Note):
    count: int
    is_transient = True
    template = (
        "The save that lost them also put {count:#label} on other rows, and those count as typed in. "
        "If one column was sorted without the rest, undo that in the file first, or else clear those labels."
    )


class AnswersHomeless(Note):
    count: int
    is_transient = True
    template = "Kept in the journal, because their rows are not in the table now: {count:#answer}. See {review_call}."


class AnswersUnfiled(Note):
    count: int
    is_transient = True
    template = "Counted, though so far only in the journal: {count:#answer}. {filing_call} puts them in the table."


class BatchesOut(Note):
    count: int
    names: list[str]
    is_transient = True
    template = (
        "Waiting for {count:#row} that went out in {names:list}. "
        "If a batch will not come back, use {cancel_batch_call}."
    )


class TargetsLeftOut(Note):
    columns: list[str]
    template = (
        "Left out of the model, because only some rows are labelled so far: {columns:list}. {keep=} overrules this."
    )


class LabelsCameLate(Note):
    names: list[str]
    count: int
    is_transient = True
    template = (
        "Unknown in up to {count:#row}, which had been answered before: {names:list}. "
        "To settle those, answer them again. `rankone review` lists them, as does the page."
    )


def late_labels(target: Target, classes: Iterable[Any], unasked: Mapping[str, Array]) -> list[Note]:
    """Name the labels that came after some rows were answered."""
    late = [name for name in classes if target.key(name) in unasked] if unasked else []
    return [LabelsCameLate(late, max(int(unasked[target.key(name)].sum()) for name in late))] if late else []


def left_out(snapshot: Snapshot) -> list[Note]:
    """Name the other targets that the model does not use, if there are any."""
    return [TargetsLeftOut(snapshot.left_out_targets)] if snapshot.left_out_targets else []


def batches_out(snapshot: Snapshot, leases: list[Lease]) -> list[Note]:
    """Name the batches that still have open rows."""
    is_open = snapshot.by_id(snapshot.is_open)
    now = time.time()
    out = [lease for lease in leases if lease.is_batch and lease.until > now and is_open[lease.row]]
    return [BatchesOut(len(out), sorted({lease.batch_name for lease in out}))] if out else []


def losses(snapshot: Snapshot) -> list[Note]:
    """Say how many answers need someone's decision before they can be in the table."""
    notes: list[Note] = []
    if snapshot.missing:
        notes += [AnswersMissing(len(snapshot.missing)), *_shifted_labels(snapshot)]
    if snapshot.homeless:
        notes.append(AnswersHomeless(len(snapshot.homeless)))
    return notes


def _shifted_labels(snapshot: Snapshot) -> list[Note]:
    """Note the labels that came with a loss, if there are about as many of them as were lost."""
    states = snapshot.record.states.values()
    steps = {state.loss.step for state in states if state.lost and state.loss}
    sources = (state.source for state in states if state.label)
    count = sum(source.act == Act.EDIT and source.step in steps for source in sources if source)
    return [LabelsShifted(count)] if count >= max(3, len(snapshot.missing) / 2) else []


def concerns(snapshot: Snapshot) -> list[Note]:
    """Say how many answers are not in the file, for any reason."""
    return losses(snapshot) + ([AnswersUnfiled(snapshot.n_waiting)] if snapshot.n_waiting else [])
