"""A study's suspect rows, and the columns behind each."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rankone._core.messages import list_of
from rankone._core.result import HIDDEN, Result
from rankone._core.types import Array
from rankone._evaluation.audit import audit_rows, rarity_allowances, would_be_contradicted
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
    """Audit every labelled row. The worst comes first, and the index is a row's place among the labelled ones."""
    data = study.data
    rows = audit_rows(study.estimator, study.loo, data.features.X, data.target.values, data.weights)
    return rows.assign(row=data.row_numbers[rows.index] + data.table.row_offset)


def expected_contradictions(study: Study) -> float | None:
    """Count the labels that would be contradicted by chance, if they and the probabilities were all right."""
    if study.held.proba is None or study.is_balanced:
        return None
    chances = study.held.proba
    allowances = rarity_allowances(study.held.class_masses)
    return float(chances[would_be_contradicted(np.log(chances.clip(1e-300)), allowances)].sum())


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
    plain = study.data.features.encoding.plain
    if not plain.width:
        yield from [""] * len(X)
        return
    starts = np.cumsum([0, *(len(column.features) for column in plain.columns[:-1])])
    by_column = np.add.reduceat(_effects(study, flagged, X), starts, axis=1)
    for row, effects, reason in zip(X, by_column, flagged["reason"], strict=True):
        strongest = np.argsort(-effects, kind="stable")[:NAMED_COLUMNS]
        least = max(effects.max() / 2, 0)
        names = [plain.columns[place].name for place in strongest if effects[place] > least]
        extreme = int(np.abs(row).argmax())
        if names:
            yield f"The label is most at odds with {' and '.join(map(repr, names))}."
        elif reason and abs(row[extreme]) > 3:
            yield f"Its {plain.sources[extreme]!r} is {abs(row[extreme]):.1f} standard deviations from the mean."
        else:
            yield ""


def _effects(study: Study, flagged: pd.DataFrame, X: Array) -> Array:
    """Work out what each plain feature adds to a contradicted row's log-odds against its label; 0 if not known."""
    terms = study.family.explanation.terms(study.estimator) if study.family.loss == LOG_LOSS else None
    if terms is None or terms.basis:
        return np.zeros_like(X)
    weights = terms.weights[:, : X.shape[1]]
    if len(weights) == 1:
        weights = np.vstack([np.zeros_like(weights), weights])
    predicted, given, is_contradicted = _sides(study, flagged)
    # What sets the row apart from the rest of its class.
    means = pd.DataFrame(study.data.features.plain).groupby(study.held.y).mean().to_numpy()
    return (weights[predicted] - weights[given]) * (X - means[given]) * is_contradicted[:, None]


def _words(study: Study, flagged: pd.DataFrame) -> Iterator[str]:
    """Name, for each contradicted row, the words of its text that argue most against its label."""
    found = word_effects(study) if len(flagged) else None
    if found is None:
        yield from [""] * len(flagged)
        return
    rows = found.rows[flagged.index.to_numpy()]
    # A word such as "a", or one that most rows have, tells a reader nothing.
    n_rows = np.bincount(found.rows.indices, minlength=len(found.words))
    is_short = np.array([word.isascii() and sum(map(str.isalnum, word)) < 3 for word in found.words.tolist()])
    is_telling = ~is_short & (n_rows <= found.rows.shape[0] / 2)
    for row, predicted, given, is_contradicted in zip(rows, *_sides(study, flagged), strict=True):
        effects = found.effects[:, row.indices]
        pulls = (effects[predicted] - effects[given]) * row.data * is_contradicted * is_telling[row.indices]
        strongest = [found.words[row.indices[place]] for place in np.argsort(-pulls)[:NAMED_WORDS] if pulls[place] > 0]
        yield f"Words against the label: {list_of(strongest)}." if strongest else ""


def _sides(study: Study, flagged: pd.DataFrame) -> tuple[Array, Array, Array]:
    """Give the codes of each row's predicted class and of its label, and whether the row is contradicted.

    Of two amounts, the higher has the code 1 and the lower 0.
    """
    predicted = flagged["predicted"].to_numpy()
    given = flagged["label"].to_numpy()
    is_contradicted = (flagged["contradicted"] & np.isfinite(flagged["loss"])).to_numpy()
    if not study.classes:
        return (predicted > given).astype(int), (predicted <= given).astype(int), is_contradicted
    classes = study.estimator.classes_
    return np.searchsorted(classes, predicted), np.searchsorted(classes, given), is_contradicted
