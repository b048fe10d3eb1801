"""How far a table's labelling has got, and what can be said of the whole table."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rankone import __version__
from rankone._active.estimate import PoolError, rows_to_halve_error
from rankone._messages import Note, Wording
from rankone._render.blocks import Block
from rankone._render.recall import methods_sentence
from rankone._render.status import status_screen
from rankone._statistics.intervals import Estimate
from rankone._statistics.measures import FEWEST_UNITS
from rankone._statistics.sampling import FEWEST_AMOUNTS, controlled_means, rows_to_halve
from rankone._tables.columns.choose import parse_all
from rankone._tables.marks import SKIPPED
from rankone._tables.sample import sample_reach
from rankone._types import Array
from rankone._workflow.agreement import Agreement
from rankone._workflow.finding import Recall
from rankone._workflow.learning import LearningCurve, learning_curve
from rankone._workflow.ledger import Ledger
from rankone._workflow.notes import Notes
from rankone._workflow.result import HIDDEN, Reported, as_record
from rankone._workflow.study import Study, whole_table_error


class SampleNeeded(Note):
    template = "For the whole table's error and totals, label a random sample from {sample_call}."


class SampleUnfinished(Note):
    count: int
    template = "For the whole table's error and totals, label the rest of the random sample: {count:#row}."


class ModelNeeded(Note):
    template = "There is no model yet: it takes at least 3 labels, of which two differ."


class SampleTooSmall(Note):
    template = (
        f"An interval takes {FEWEST_AMOUNTS} random rows for the mean, and {FEWEST_UNITS} for the error, not all alike."
    )


@dataclass(frozen=True)
class Rates:
    """Of one class. Each is None if the sample has no row to judge it by."""

    precision: Estimate | None
    recall: Estimate | None


@dataclass(frozen=True)
class BestRun:
    """The best `value` so far, and by the model, the chances that the likeliest one run, or any run left, beats it."""

    position: int = field(metadata=HIDDEN)
    _number: int = field(metadata={"name": "row"}, repr=False)
    id: str | None
    value: float
    chance_next: float | None
    chance_any: float | None
    setting: dict[str, str]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Status(Reported):
    """What can be said of a table so far. What cannot is None, and a note says what would settle it.

    Attributes
    ----------
    labelled, unlabelled, skipped : counts of rows
    sampled, drawn_from : the random sample's size, and the rows that it speaks for
    error : the model's error rate or RMS error on those, as an `estimate` with its `low` and `high`
    classes : each class's `precision` and `recall`, likewise
    prevalence, mean : each class's share of those rows, or the amount's mean, likewise
    labels_to_halve : how many more random labels would halve the intervals of the "error" and of the "totals"
    learning_curve : the `error` with fewer `labels`
    recall, methods : for `find`, how many are `found`, the bound `low`, whether you `can_stop`; and that in words
    agreement : of the rows that were labelled twice, how many, the `share` that agree, and Cohen's `kappa`
    best : for `maximize` or `minimize`, the best run, and the chance of a better one

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from rankone import Campaign
    >>> wine = load_wine(as_frame=True).frame
    >>> campaign = Campaign(wine.drop(columns="target"), "grape", kind="classes", random_state=0)
    >>> rows = campaign.ask_random(40)
    >>> campaign.tell(rows, wine["target"][rows])
    >>> status = campaign.status()
    >>> status.sampled, bool(status.error.low <= status.error.estimate <= status.error.high)
    (40, True)
    """

    target: str
    labelled: int
    unlabelled: int
    skipped: int
    sampled: int
    drawn_from: int | None = None
    covers_table: bool = True
    measure: str
    error: Estimate | None = None
    classes: dict[Any, Rates] | None = None
    prevalence: dict[Any, Estimate] | None = None
    mean: Estimate | None = None
    labels_to_halve: dict[str, int | None] | None = None
    learning_curve: LearningCurve | None
    recall: Recall | None
    methods: str | None
    best: BestRun | None
    agreement: Agreement | None = None
    _source: str = field(metadata=HIDDEN)

    def _screen(self, wording: Wording) -> Iterator[Block]:
        return status_screen(self._numbered(wording))

    def _page(self, wording: Wording) -> str:
        from rankone._render.page import status_page

        return status_page(self._record(wording), self._source)

    def _numbered(self, wording: Wording) -> dict[str, Any]:
        record = self._record(wording)
        if self.best and not wording.numbers_rows:
            record["best"]["row"] = self.best.position
        return record


def is_measurable(ledger: Ledger) -> bool:
    """Whether the random sample is complete, or every row is labelled."""
    return ledger.counts.is_answered or (not ledger.counts.n_open and bool(ledger.counts.n_labelled))


def status_of(ledger: Ledger, study: Study | None, recall: Recall | None, best: BestRun | None, notes: Notes) -> Status:
    counts, table = ledger.counts, ledger.table
    if not is_measurable(ledger) and not best:
        notes.add([SampleUnfinished(len(counts.waiting)) if len(counts.waiting) else SampleNeeded()])
    notes.add([] if study or recall or best else [ModelNeeded()])
    status = Status(
        target=ledger.target.name,
        labelled=counts.n_labelled,
        unlabelled=counts.n_open,
        skipped=len(counts.skipped),
        sampled=len(counts.answered),
        measure="rmse" if ledger.target.is_numeric else "error_rate",
        learning_curve=learning_curve(study) if study and not best else None,
        recall=recall,
        methods=methods_sentence(as_record(recall, Wording()), __version__) if recall else None,
        best=best,
        notes=[],
        _source=table.path.name if table.path else "A frame",
        _row_offset=table.row_offset,
    )
    return replace(_measured(status, ledger, study, notes) if is_measurable(ledger) else status, notes=list(notes))


def _measured(status: Status, ledger: Ledger, study: Study | None, notes: Notes) -> Status:
    counts, target, table = ledger.counts, ledger.target, ledger.table
    reach, doubts = sample_reach(table, counts, target.name)
    notes.add(doubts)
    population = (np.arange(counts.n_rows) < reach) & (target.labelled | ~ledger.has_mark(SKIPPED))
    sampled = np.isin(table.frame.index[target.labelled], counts.answered) | (not counts.n_open)
    names, n_rows = [None] if target.is_numeric else np.unique(target.values).tolist(), int(population.sum())
    values = target.values[:, None] if target.is_numeric else 1.0 * (target.values[:, None] == np.array(names, object))
    guesses = _guesses(study, ledger) if study else np.zeros((counts.n_rows, len(names)))
    controls = guesses[target.labelled][sampled], guesses[population].mean(axis=0)
    means = controlled_means(values[sampled], *controls, n_rows, are_shares=not target.is_numeric)
    error = whole_table_error(study.data, study.held, study.estimator, sampled) if study else None
    totals = rows_to_halve(int(sampled.sum()), n_rows) if counts.n_open else None
    halving = {"error": rows_to_halve_error(error, counts.n_open) if error else None, "totals": totals}
    status = replace(
        status,
        sampled=int(sampled.sum()),
        drawn_from=n_rows,
        covers_table=reach == counts.n_rows,
        labels_to_halve=halving,
    )
    if target.is_numeric:
        notes.add([SampleTooSmall()] if np.isnan([means[0].low, error.interval[0] if error else 0]).any() else [])
        root = Estimate(*np.sqrt([error.error, *error.interval]).tolist()) if error else None
        return replace(status, mean=means[0], error=root)
    known = values[population[target.labelled]]
    # The labels so far settle some of each share.
    floors, ceilings = known.sum(axis=0) / n_rows, 1 - (1 - known).sum(axis=0) / n_rows
    shares = (
        np.clip([own.estimate, own.low, own.high], *ends).tolist()
        for own, *ends in zip(means, floors, ceilings, strict=True)
    )
    status = replace(status, prevalence={name: Estimate(*own) for name, own in zip(names, shares, strict=True)})
    return replace(status, error=Estimate(error.error, *error.interval), classes=_rates(error)) if error else status


def _rates(error: PoolError) -> dict[Any, Rates]:
    return {name: Rates(own, (error.recall or {})[name]) for name, own in (error.precision or {}).items()}


def _guesses(study: Study, ledger: Ledger) -> Array:
    """For every row, the probabilities or the amount from a fit that never saw its label."""
    encoder, model, labelled = study.data.features.encoder, study.estimator, ledger.target.labelled
    held_out = study.held.predicted[:, None] if study.family.is_numeric else study.held.proba
    guesses = np.empty((len(labelled), held_out.shape[1]))
    guesses[labelled] = held_out
    if not labelled.all():
        X = encoder._encode(parse_all(encoder.columns_, ledger.table.frame[~labelled]))[0]
        guesses[~labelled] = model.predict(X)[:, None] if study.family.is_numeric else model.predict_proba(X)
    return guesses
