"""The rows to label next, as a result."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rankone._core.messages import clipped
from rankone._core.result import HIDDEN, OPTIONAL, Result
from rankone._evaluation.statistics.intervals import Estimate
from rankone._picking.asking import Asking
from rankone._tables.cells import as_shown, tidy
from rankone._tables.table import Table

if TYPE_CHECKING:
    from rankone._aims.status import Recall

SHOWN_TEXT = 70


class Reason(StrEnum):
    """Why a row is asked for. The model's opinion is shown only for a row that it has chosen."""

    CHOSEN = "chosen"
    SAMPLE = "random sample"
    CHECK = "random check"
    SECOND = "second opinion"


@dataclass(frozen=True)
class Rating:
    """What the model says of a row that it has chosen. In a search, that is whether the row `seems_sought`."""

    score: float = np.nan
    variance_left: float = np.nan
    prediction: Any = None
    stands_out_in: str | None = None
    low: float = np.nan
    high: float = np.nan
    seems_sought: bool | None = None
    outcomes: dict[str, Estimate] | None = None


@dataclass(frozen=True)
class Pick:
    """A row to label, with its `score` by the strategy's measure, and the pool's mean `variance_left` after it.

    The `reason` is "chosen", "random sample", "random check" or "second opinion". Only a chosen row has a score.
    In a search for the best value, `low` and `high` are a 95% interval for its label; NaN while labels are too few.
    Its `setting` is then its cells. With several goals, `outcomes` has the same for each.
    If it has `text`, this is how that starts.
    """

    position: int = field(metadata=HIDDEN)
    row: int
    id: str | None
    score: float
    variance_left: float
    prediction: Any
    stands_out_in: str | None
    reason: str
    low: float | None = field(default=None, metadata=OPTIONAL)
    high: float | None = field(default=None, metadata=OPTIONAL)
    text: str | None = field(default=None, metadata=OPTIONAL)
    setting: dict[str, str] | None = field(default=None, metadata=OPTIONAL)
    outcomes: dict[str, Estimate] | None = field(default=None, metadata=OPTIONAL)
    file: str | None = field(default=None, metadata=OPTIONAL)
    row_in_file: int | None = field(default=None, metadata=OPTIONAL)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Picks(Result):
    """The `rows` to label next, best first.

    The `aim` is "maximize", "minimize", "goals", "find", "count", or None for a good model. A search for one class
    says how far it has got in `recall`. Rows that `are_new` were made up from a space, and added to the table.
    """

    target: str
    aim: str | None = field(metadata=OPTIONAL)
    id_column: str | None
    labelled: int
    unlabelled: int
    rows: list[Pick]
    recall: "Recall | None" = field(default=None, metadata=OPTIONAL)
    table: Table = field(metadata=HIDDEN)
    are_new: bool = field(default=False, metadata=HIDDEN)
    has_enough: bool = field(default=False, metadata=HIDDEN)


class Shown(NamedTuple):
    """The columns that the model uses, and those of them that are text."""

    used_names: list[str]
    prose_names: list[str]


def describe_pick(
    table: Table, number: int, position: int, reason: Reason, rating: Rating, shown: Shown, asking: Asking
) -> Pick:
    """Put together what is shown of the row with this `number`."""
    return Pick(
        position=position,
        row=number + table.row_offset,
        id=as_shown(table.cell(number, asking.id_column)) if asking.id_column else None,
        score=rating.score,
        variance_left=rating.variance_left,
        prediction=rating.prediction,
        stands_out_in=rating.stands_out_in,
        reason=reason.value,
        low=rating.low if asking.seeks_best else None,
        high=rating.high if asking.seeks_best else None,
        text=_start_of_text(table, number, shown.prose_names),
        setting=setting_of(table, number, shown.used_names) if asking.seeks_best else None,
        outcomes=rating.outcomes,
    )


def setting_of(table: Table, number: int, names: list[str]) -> dict[str, str]:
    """Give a row's cells in these columns, as far as the table has them."""
    return {name: as_shown(table.cell(number, name)) for name in names if name in table.places}


def _start_of_text(table: Table, number: int, names: list[str]) -> str | None:
    if not names:
        return None
    text = tidy(" ".join(as_shown(table.cell(number, name))[:200] for name in names))
    return clipped(text, SHOWN_TEXT)
