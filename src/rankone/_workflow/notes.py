"""What is said about a fit or a pick, and the list in which a job gathers its notes."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from rankone import _progress
from rankone._messages import MOSTLY_DISTINCT, Note


class Notes(list[Note]):
    """Each note is kept once, and told to the observer as it arises, unless it is of an `untold` kind."""

    untold: tuple[type[Note], ...] = ()

    def add(self, notes: Iterable[Note]) -> None:
        said = set(map(str, self))
        for note in notes:
            if str(note) not in said:
                said.add(str(note))
                self.append(note)
                if not isinstance(note, self.untold):
                    _progress.observer.get().note(note)


@contextmanager
def warnings_into(notes: list[Note], names: Sequence[str]) -> Iterator[None]:
    """Keep an estimator's warnings as notes. It sees an array, so its columns' numbers become their `names`."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        # The target's kind was settled, and any doubt noted, as it was read.
        warnings.filterwarnings("ignore", MOSTLY_DISTINCT)
        yield
    for warning in caught:
        if not isinstance(note := warning.message, Note):
            warnings.warn_explicit(note, warning.category, warning.filename, warning.lineno)
        elif hasattr(note, "columns"):
            notes.append(replace(note, columns=[names[place] for place in note.columns]))  # type: ignore[type-var]
        else:
            notes.append(note)


class NewTarget(Note):
    target: str
    template = "There is no column {target!r} yet, so every row counts as unlabelled."


class StrongestPenaltyChosen(Note):
    template = "The strongest penalty tried scores best: these columns say little about the target."


class WeakestPenaltyChosen(Note):
    template = "The weakest penalty tried scores best: a larger {C=} may score better still."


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


class SampleMarked(Note):
    column: str
    path: Path
    template = "The sample is marked 'random' under {column!r} in {path}."


class ThresholdUsed(Note):
    label: object
    threshold: float
    template = "Predicting {label!r} where its probability is above {threshold:g}."


class AnswersNotInTable(Note):
    count: int
    template = "Not used, for being only in the journal so far: {count:#answer}. {status_call} puts them in the table."


class RowsHeld(Note):
    count: int
    template = "Passed over, for being in a batch or on someone's screen: {count:#row}."


class BatchNotKept(Note):
    template = "The table's folder cannot be written to, so this batch is not recorded, and a later one may overlap it."
