"""What is said about a fit or a pick."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from rankone._core.messages import MOSTLY_DISTINCT, Note
from rankone._features.table_encoding import TableEncoding


@contextmanager
def warnings_into(notes: list[Note], encoding: TableEncoding) -> Iterator[None]:
    """Keep an estimator's warnings as notes. It sees an array, so its columns' numbers become their names."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        # The target's kind was settled, and any doubt noted, as it was read.
        warnings.filterwarnings("ignore", MOSTLY_DISTINCT)
        yield
    for warning in caught:
        note = warning.message
        if not isinstance(note, Note):
            warnings.warn_explicit(note, warning.category, warning.filename, warning.lineno)
        elif hasattr(note, "columns"):
            names = encoding.feature_names()
            notes.append(replace(note, columns=[names[place] for place in note.columns]))  # type: ignore[type-var]
        else:
            notes.append(note)


class StrongestPenaltyChosen(Note):
    template = "The strongest penalty tried scores best: these columns say little about the target."


class WeakestPenaltyChosen(Note):
    template = "The weakest penalty tried scores best: a larger {C=} may score better still."


class StatusMeasuresAnother(Note):
    template = (
        "This is the linear model, which {out=} saves. {status_call} measures the automatic one, which chooses the "
        "rows; for that one, give {model=:auto}."
    )


class RowsUnscored(Note):
    rows: list[int]
    labels: list[object]
    reason: str
    template = "The loss leaves out {rows:rows} ({labels:list}): {reason}."


class ScoresUnproved(Note):
    rows: list[int]
    detail: str
    template = "The held-out scores of {rows:rows} are not proved{detail}"


class AboutCandidate(Note):
    """A `note` on the fit of one line of a comparison."""

    candidate: str
    note: Note
    template = "{candidate}: {note}"


class FittedLocally(Note):
    count: int
    template = "With only {count:#labelled row}, the fit runs in this process."


class LabelsSampled(Note):
    count: int
    total: int
    template = "The model that chooses is fitted to {count:,} of the {total:,} labelled rows."


class ThresholdUsed(Note):
    label: object
    threshold: float
    template = "Predicting {label!r} where its probability is above {threshold:g}."
