"""How far a table's labelling has got."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rankone import __version__
from rankone._active.estimate import error_rate
from rankone._messages import Note, Wording
from rankone._render.blocks import Block
from rankone._render.recall import methods_sentence
from rankone._render.status import status_screen
from rankone._tables.dataset import TooFewLabelsError
from rankone._workflow.finding import Recall
from rankone._workflow.fit_result import FitResult
from rankone._workflow.ledger import Ledger
from rankone._workflow.notes import Notes
from rankone._workflow.result import HIDDEN, Reported, as_record


class SampleNeeded(Note):
    template = "For the whole table's error and shares, label a random sample from {sample_call}."


@dataclass(frozen=True)
class Estimate:
    """With its 95% interval."""

    estimate: float
    low: float
    high: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Status(Reported):
    """What can be said of a table so far. What cannot is None, and a note says what would settle it."""

    target: str
    labelled: int
    unlabelled: int
    skipped: int
    error: Estimate | None
    prevalence: dict[Any, Estimate] | None
    recall: Recall | None
    methods: str | None
    _source: str = field(metadata=HIDDEN)

    def _screen(self, wording: Wording) -> Iterator[Block]:
        return status_screen(self._record(wording))

    def _page(self, wording: Wording) -> str:
        from rankone._render.page import status_page

        return status_page(self._record(wording), self._source)


def status_of(ledger: Ledger, recall: Recall | None, fit: Callable[[], FitResult], notes: Notes) -> Status:
    counts, target, table = ledger.counts, ledger.target, ledger.table
    error = prevalence = None
    if counts.is_answered and not target.is_numeric:
        sample = target.values[np.isin(table.frame.index[target.labelled], counts.answered)]
        shares = {name: error_rate(sample == name) for name in sorted(set(target.values.tolist()))}
        prevalence = {name: Estimate(own.error, *own.interval) for name, own in shares.items()}
        with suppress(TooFewLabelsError):
            error = Estimate(found.error, *found.interval) if (found := fit().pool_error) else None
    notes.add([] if counts.is_answered else [SampleNeeded()])
    return Status(
        target=target.name,
        labelled=counts.n_labelled,
        unlabelled=counts.n_open,
        skipped=len(counts.skipped),
        error=error,
        prevalence=prevalence,
        recall=recall,
        methods=methods_sentence(as_record(recall, Wording()), __version__) if recall else None,
        notes=list(notes),
        _source=table.path.name if table.path else "A frame",
        _row_offset=table.row_offset,
    )
