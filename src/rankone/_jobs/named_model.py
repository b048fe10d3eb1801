"""The result of `fit` before the labels are enough for one."""

from dataclasses import dataclass, field
from typing import Any

from rankone._core.result import HIDDEN, Result
from rankone._evaluation.table_pipeline import TablePipeline


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NamedModel(Result):
    """A `model` that rests on the names of its `classes`, and on so few labelled rows that it has no score."""

    model: TablePipeline = field(metadata=HIDDEN)
    target: str
    n_rows: int = field(metadata={"name": "rows"})
    classes: list[Any]
