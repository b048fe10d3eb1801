"""What the random sample says of the whole table: the model's error on it, and its shares or its mean."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rankone._aims.status import Rates, Status
from rankone._core.messages import Note
from rankone._core.notes import Notes
from rankone._core.types import Array
from rankone._evaluation.statistics.intervals import Estimate
from rankone._evaluation.statistics.measures import FEWEST_UNITS
from rankone._evaluation.statistics.pool_error import PoolError, pool_error, rows_to_halve_error
from rankone._evaluation.statistics.sampling import FEWEST_AMOUNTS, controlled_means, rows_to_halve
from rankone._evaluation.study.run import Study
from rankone._labelling.snapshot import Snapshot


class SampleNeeded(Note):
    template = "For the whole table's error and totals, label a random sample from {sample_call}."


class SampleUnfinished(Note):
    count: int
    template = "For the whole table's error and totals, label the rest of the random sample: {count:#row}."


class SampleWaiting(Note):
    count: int
    template = "The random sample has {count:#row} still to label. To give those up, use {cancel_sample_call}."


class SampleTooSmall(Note):
    template = (
        f"An interval takes {FEWEST_AMOUNTS} random rows for the mean, and {FEWEST_UNITS} for the error, not all alike."
    )


class _Drawn(NamedTuple):
    """The rows that results speak for, and those of them that were drawn: with a label, without, or since deleted."""

    is_covered: Array
    is_answered: Array
    is_unknown: Array
    n_deleted: int

    @classmethod
    def of(cls, snapshot: Snapshot) -> "_Drawn":
        labelled = snapshot.target.labelled
        standing = snapshot.sample_standing
        if standing is None or not snapshot.counts.n_open:
            return cls(np.ones(len(labelled), dtype=bool), labelled, ~labelled, 0)
        is_drawn = standing.is_drawn[snapshot.ids]
        is_unknown = is_drawn & ~labelled
        return cls(snapshot.is_covered, is_drawn & labelled, is_unknown, standing.n_unknown - int(is_unknown.sum()))

    @property
    def n_unknown(self) -> int:
        return int(self.is_unknown.sum()) + self.n_deleted


def is_measurable(snapshot: Snapshot) -> bool:
    """Say whether enough of a random sample is labelled, or no row is open."""
    counts = snapshot.counts
    return counts.is_usable or (counts.n_open == 0 and counts.n_labelled > 0)


def sample_advice(snapshot: Snapshot) -> Note:
    return SampleUnfinished(len(snapshot.sample_waiting)) if len(snapshot.sample_waiting) else SampleNeeded()


def with_totals(status: Status, snapshot: Snapshot, study: Study | None, notes: Notes) -> Status:
    """Add the results for the whole table to the status of a table that `is_measurable`."""
    drawn = _Drawn.of(snapshot)
    target = snapshot.target
    notes.add(snapshot.counts.notes)
    if len(snapshot.sample_waiting) and not snapshot.counts.notes:
        notes.add([SampleWaiting(len(snapshot.sample_waiting))])
    error = None
    if study:
        classes = getattr(study.estimator, "classes_", None)
        error = pool_error(study.held_in_table, drawn.is_answered[target.labelled], classes, drawn.n_unknown)
    status = replace(
        status,
        sampled=int(drawn.is_answered.sum()),
        sample_unknown=drawn.n_unknown,
        drawn_from=int(drawn.is_covered.sum()),
        covers_table=bool(drawn.is_covered.all()),
        labels_to_halve=_labels_to_halve(drawn, error, snapshot.counts.n_open),
    )
    if target.predicted_as == "amounts":
        mean = _mean(snapshot, drawn, study)
        if np.isnan([mean.low, error.interval[0] if error else 0]).any():
            notes.add([SampleTooSmall()])
        root = Estimate(*np.sqrt([error.error, *error.interval]).tolist()) if error else None
        return replace(status, mean=mean, error=root)
    status = replace(status, prevalence=_shares(snapshot, drawn, study))
    return replace(status, error=Estimate(error.error, *error.interval), classes=_rates(error)) if error else status


def _labels_to_halve(drawn: _Drawn, error: PoolError | None, n_open: int) -> dict[str, int | None]:
    # More labels do not narrow what the unknown rows leave open.
    if drawn.n_unknown or not n_open:
        return {"error": None, "totals": None}
    for_totals = rows_to_halve(int(drawn.is_answered.sum()), int(drawn.is_covered.sum()))
    return {
        "error": rows_to_halve_error(error, n_open) if error else None,
        # Some of the rows that a draw meets have a label already.
        "totals": for_totals and min(for_totals, n_open),
    }


def _mean(snapshot: Snapshot, drawn: _Drawn, study: Study | None) -> Estimate:
    """Estimate the mean. An unknown amount could be anything, so this leaves out the rows that are like those."""
    target = snapshot.target
    values = target.values[drawn.is_answered[target.labelled], None]
    n_rows = round(drawn.is_covered.sum() * len(values) / (len(values) + drawn.is_unknown.sum()))
    guesses = _guesses(study, snapshot) if study and not drawn.n_unknown else np.zeros((len(snapshot.ids), 1))
    table_guesses = guesses[drawn.is_covered].mean(axis=0)
    mean = controlled_means(values, guesses[drawn.is_answered], table_guesses, n_rows, are_shares=False)[0]
    if target.values.min() < 0:
        return mean
    return Estimate(*np.maximum([mean.estimate, mean.low, mean.high], 0.0).tolist())


def _shares(snapshot: Snapshot, drawn: _Drawn, study: Study | None) -> dict[object, Estimate]:
    """Estimate each class's share. Its interval holds if none of the unknown rows is of that class, and if all are."""
    target = snapshot.target
    names = target.classes
    is_of_class = 1.0 * (target.values[:, None] == np.array(names, object))
    answers = is_of_class[drawn.is_answered[target.labelled]]
    if study:
        guesses = _guesses(study, snapshot)[:, [study.data.classes.index(name) for name in names]]
    else:
        guesses = np.tile(answers.mean(axis=0), (len(snapshot.ids), 1))
    table_guesses = guesses[drawn.is_covered].mean(axis=0)
    unknown_guesses = np.vstack([guesses[drawn.is_unknown], np.tile(table_guesses, (drawn.n_deleted, 1))])
    sample_guesses = np.vstack([guesses[drawn.is_answered], unknown_guesses])
    n_rows = int(drawn.is_covered.sum())

    def shares_if(unknown_answers: Array) -> list[Estimate]:
        values = np.vstack([answers, unknown_answers])
        return controlled_means(values, sample_guesses, table_guesses, n_rows + drawn.n_deleted, are_shares=True)

    likely = shares_if(unknown_guesses)
    least = shares_if(np.zeros_like(unknown_guesses))
    most = shares_if(np.ones_like(unknown_guesses))
    # The labels so far settle some of each share.
    known = is_of_class[drawn.is_covered[target.labelled]]
    floors = known.sum(axis=0) / n_rows
    ceilings = 1 - (1 - known).sum(axis=0) / n_rows
    shares = {}
    for place, name in enumerate(names):
        middle = likely[place].estimate
        ends = [middle, min(middle, least[place].low), max(middle, most[place].high)]
        shares[name] = Estimate(*np.clip(ends, floors[place], ceilings[place]).tolist())
    return shares


def _rates(error: PoolError) -> dict[object, Rates]:
    return {name: Rates(precision, (error.recall or {})[name]) for name, precision in (error.precision or {}).items()}


def _guesses(study: Study, snapshot: Snapshot) -> Array:
    """Give every row its probabilities or its amount, from a fit that never saw its label."""
    model = study.estimator
    labelled = snapshot.target.labelled
    held_out = study.held_in_table.proba if study.classes else study.held_in_table.predicted[:, None]
    guesses = np.empty((len(labelled), held_out.shape[1]))
    guesses[labelled] = held_out
    if not labelled.all():
        features = study.data.features
        X = features.encoding.encode_cells(features.table.frame[~labelled])
        guesses[~labelled] = model.predict_proba(X) if study.classes else model.predict(X)[:, None]
    return guesses
