"""A study's suspect rows, and the columns behind each."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rankone._core.messages import list_of
from rankone._core.result import HIDDEN, Result
from rankone._core.types import Array
from rankone._evaluation.audit import audit_rows
from rankone._evaluation.study.run import Study
from rankone._evaluation.study.words import word_effects
from rankone._models.base.family import LOG_LOSS
from rankone._tables.cells import as_shown

if TYPE_CHECKING:
    from rankone._jobs.fit_result import FitResult

NAMED_COLUMNS = 2
NAMED_WORDS = 4


@dataclass(frozen=True)
class Suspect:
    """A row, with what `rankone.audit` finds in it."""

    position: int = field(metadata=HIDDEN)
    row: int
    id: str | None
    label: Any
    predicted: Any
    probability: float
    loss: float
    influence: float
    contradicted: bool
    influential: bool
    reason: str


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AuditResult(Result):
    """Of the rows that were `audited`, how many are `contradicted` or `influential`, and the `rows` to check.

    If every label were true, and the model's probabilities too, about `expected` would be contradicted.
    """

    target: str
    family: str = field(metadata={"name": "model"})
    params: dict[str, Any]
    id_column: str | None
    audited: int
    contradicted: int
    expected: float | None
    influential: int
    rows: list[Suspect]
    fit: "FitResult" = field(metadata=HIDDEN)
    every_row: pd.DataFrame = field(metadata=HIDDEN)
    n_asked: int | None = field(metadata=HIDDEN)


def audited(study: Study) -> pd.DataFrame:
    """List every labelled row, worst first, with its spreadsheet number, and indexed by its place among them."""
    data = study.data
    rows = audit_rows(study.estimator, study.loo, data.features.X, data.target.values, data.weights)
    return rows.assign(row=data.row_numbers[rows.index] + data.table.row_offset)


def expected_contradictions(study: Study) -> float | None:
    if study.held.proba is None or study.is_balanced:
        return None
    return float((1 - study.held.proba.max(axis=1)).sum())


def suspects(study: Study, rows: pd.DataFrame, most: int | None, id_column: str | None) -> list[Suspect]:
    """List the rows that stand out, or else the `most` worst, whether they do or not."""
    flagged = rows[rows["contradicted"] | rows["influential"]] if most is None else rows[:most]
    table = study.data.table
    numbers = study.data.row_numbers[flagged.index]
    ids = [as_shown(cell) for cell in table.frame[id_column][numbers]] if id_column else [None] * len(numbers)
    parts = zip(flagged["reason"], _words(study, flagged), _evidence(study, flagged), strict=True)
    reasons = [" ".join(filter(None, sentences)) or "Nothing stands out." for sentences in parts]
    entries: list[Any] = flagged.assign(reason=reasons).to_dict("records")
    named = zip(table.positions(numbers).tolist(), ids, entries, strict=True)
    return [Suspect(position, entry.pop("row"), name, **entry) for position, name, entry in named]


def _evidence(study: Study, flagged: pd.DataFrame) -> Iterator[str]:
    """Name, for each row, the columns that argue most against its label, or else the one that is extreme."""
    X = study.data.features.plain[flagged.index]
    sources = study.data.features.encoder.source_columns()
    if not sources:
        yield from [""] * len(X)
        return
    names, starts = np.unique(sources, return_index=True)
    names = names[np.argsort(starts)]
    starts = np.sort(starts)
    effects = np.add.reduceat(_effects(study, flagged, X), starts, axis=1)
    orders = np.argsort(-effects, axis=1, kind="stable")[:, :NAMED_COLUMNS]
    for row, row_effects, order, reason in zip(X, effects, orders, flagged["reason"], strict=True):
        if strongest := names[order[row_effects[order] > max(row_effects[order[0]] / 2, 0)]].tolist():
            yield f"The label is most at odds with {' and '.join(map(repr, strongest))}."
        elif reason and abs(row[column := int(np.abs(row).argmax())]) > 3:
            yield f"Its {sources[column]!r} is {abs(row[column]):.1f} standard deviations from the mean."
        else:
            yield ""


def _effects(study: Study, flagged: pd.DataFrame, X: Array) -> Array:
    """Work out what each encoded column adds to a contradicted row's log-odds against its label; 0 where that is not
    known.
    """
    terms = study.family.explanation.terms(study.estimator) if study.family.loss == LOG_LOSS else None
    if terms is None or terms.basis:
        return np.zeros_like(X)
    weights = np.vstack([0 * terms.weights, terms.weights]) if len(terms.weights) == 1 else terms.weights
    (said, given, is_known) = _sides(study, flagged)
    weights = weights[:, : X.shape[1]]
    # What sets the row apart from the rest of its class.
    means = pd.DataFrame(study.data.features.plain).groupby(study.held.y).mean().to_numpy()
    return (weights[said] - weights[given]) * (X - means[given]) * is_known[:, None]


def _words(study: Study, flagged: pd.DataFrame) -> Iterator[str]:
    """Name, for each contradicted row, the words of its text that argue most against its label."""
    if not len(flagged) or (found := word_effects(study)) is None:
        yield from [""] * len(flagged)
        return
    words, effects, rows = found
    for row, said, given, is_known in zip(rows[flagged.index.to_numpy()], *_sides(study, flagged), strict=True):
        pulls = (effects[said, row.indices] - effects[given, row.indices]) * row.data * is_known
        strongest = [words[row.indices[place]] for place in np.argsort(-pulls)[:NAMED_WORDS] if pulls[place] > 0]
        yield f"Words against the label: {list_of(strongest)}." if strongest else ""


def _sides(study: Study, flagged: pd.DataFrame) -> tuple[Array, Array, Array]:
    """Give the class that the other rows say, the row's own, and whether they disagree.

    For amounts, 1 is the higher.
    """
    said, given = (flagged[key].to_numpy() for key in ("predicted", "label"))
    is_known = (flagged["contradicted"] & np.isfinite(flagged["loss"])).to_numpy()
    if study.family.is_numeric:
        return (said > given).astype(int), (said <= given).astype(int), is_known
    return np.searchsorted(study.estimator.classes_, said), np.searchsorted(study.estimator.classes_, given), is_known
