"""What the random sample says of the whole table: the model's error on it, and its shares or its mean."""

from dataclasses import replace

import numpy as np

from rankone._aims.estimates import MEAN, Estimates
from rankone._aims.estimating import Question, estimates_of
from rankone._aims.status import Rates, Status
from rankone._aims.surveying import Surveyed
from rankone._core.messages import Note
from rankone._core.notes import Notes
from rankone._evaluation.statistics.intervals import Estimate
from rankone._evaluation.statistics.measures import FEWEST_UNITS
from rankone._evaluation.statistics.pool_error import PoolError, pool_error, rows_to_halve_error
from rankone._evaluation.study.multilabel import LabelsStudy
from rankone._evaluation.study.run import Study
from rankone._evaluation.survey.means import FEWEST_AMOUNTS
from rankone._labelling.snapshot import Snapshot
from rankone._picking.pool import Pool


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


def is_measurable(snapshot: Snapshot) -> bool:
    """Say whether enough of a random sample is labelled, or no row is open."""
    counts = snapshot.counts
    return snapshot.sample_standing is not None or (counts.n_open == 0 and counts.n_labelled > 0)


def sample_advice(snapshot: Snapshot) -> Note:
    return SampleUnfinished(len(snapshot.sample_waiting)) if len(snapshot.sample_waiting) else SampleNeeded()


def with_totals(
    status: Status, snapshot: Snapshot, pool: Pool, study: Study | LabelsStudy | None, notes: Notes
) -> Status:
    """Add the results for the whole table to the status of a table that `is_measurable`."""
    notes.add(snapshot.counts.notes)
    if len(snapshot.sample_waiting) and not snapshot.counts.notes:
        notes.add([SampleWaiting(len(snapshot.sample_waiting))])
    found = estimates_of(
        Surveyed(snapshot, pool.settled_features), Question(width=snapshot.setup.keywords.get("width"))
    )
    notes.add(found.notes)
    error, f1 = _measured(snapshot, study)
    is_asked_for = snapshot.setup.aim_name == "count" or found.guesses or found.groups
    status = replace(
        status,
        sampled=found.sampled,
        sample_unknown=found.unknown,
        drawn_from=found.rows,
        covers_table=found.covers_table,
        labels_to_halve=_labels_to_halve(found, error, snapshot.counts.n_open),
        estimates=found if is_asked_for else None,
        methods=status.methods or (found.methods if snapshot.setup.aim_name == "count" else None),
    )
    if snapshot.target.predicted_as == "amounts":
        mean = found.overall[MEAN]
        if np.isnan([mean.low, error.interval[0] if error else 0]).any():
            notes.add([SampleTooSmall()])
        root = Estimate(*np.sqrt([error.error, *error.interval]).tolist()) if error else None
        return replace(status, mean=mean, error=root)
    status = replace(status, prevalence=found.overall, micro_f1=f1)
    return replace(status, error=Estimate(error.error, *error.interval), classes=_rates(error)) if error else status


def _measured(snapshot: Snapshot, study: Study | LabelsStudy | None) -> tuple[PoolError | None, Estimate | None]:
    """Measure the model on the rows that were drawn with equal chances; or if none is open, on all.

    With several labels a row, also give its micro-F1.
    """
    counts = snapshot.counts
    if study is None or (counts.n_open and not counts.is_usable):
        return None, None
    drawn = counts.answered if counts.n_open else snapshot.numbers[snapshot.target.labelled]
    is_sampled = np.isin(study.data.row_numbers, drawn)
    # A row whose image is missing has no prediction.
    n_unknown = (counts.n_unknown if counts.n_open else len(counts.skipped)) + len(drawn) - int(is_sampled.sum())
    if not is_sampled.any():
        return None, None
    if isinstance(study, LabelsStudy):
        return study.pool_error(is_sampled, n_unknown), study.f1(is_sampled)
    return pool_error(study.held_in_table, is_sampled, getattr(study.estimator, "classes_", None), n_unknown), None


def _labels_to_halve(found: Estimates, error: PoolError | None, n_open: int) -> dict[str, int | None]:
    # More labels do not narrow what the unknown rows leave open.
    if found.unknown or not n_open:
        return {"error": None, "totals": None}
    enough = 1 / ((1 / found.sampled - 1 / found.rows) / 4 + 1 / found.rows)
    more = int(np.ceil(enough - 1e-9)) - found.sampled
    return {
        "error": rows_to_halve_error(error, n_open) if error else None,
        "totals": more if more < n_open else None,
    }


def _rates(error: PoolError) -> dict[object, Rates]:
    return {name: Rates(precision, (error.recall or {})[name]) for name, precision in (error.precision or {}).items()}
