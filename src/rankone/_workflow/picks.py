"""Which rows of an encoded pool to label next."""

import difflib
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from rankone._active.learner import ActiveLearner
from rankone._active.optimise import run_intervals
from rankone._active.strategies import Strategy
from rankone._families.base import Family
from rankone._families.settings import Settings
from rankone._messages import InputError, Option, OptionError, Wording
from rankone._render.blocks import Block
from rankone._render.picks import picks_screen
from rankone._tables.cells import CellError, as_shown, tidy
from rankone._tables.columns.base import Column
from rankone._tables.dataset import Features
from rankone._tables.encoder import TableEncoder, text_names
from rankone._tables.marks import LabelCounts
from rankone._tables.summaries import Numbers
from rankone._tables.table import Table, find_columns
from rankone._tables.target import Target
from rankone._types import Array
from rankone._warnings import RankWarning
from rankone._workflow.notes import NewTarget, Notes, warnings_into
from rankone._workflow.result import HIDDEN, OPTIONAL, Result

# A row is unlike the labelled ones if it is this much further from them than most of them are from each other.
UNUSUAL = 1.5
SHOWN_TEXT = 70


@dataclass(frozen=True)
class Pick:
    """A row to label, with its `score` by the strategy's measure, and the pool's mean `variance_left` after it.

    In a search for the best value, `low` and `high` are a 95% interval for its label; NaN while labels are too few.
    Its `setting` is then its cells. If it has `text`, this is how that starts.
    """

    position: int = field(metadata=HIDDEN)
    _number: int = field(metadata={"name": "row"}, repr=False)
    id: str | None
    score: float
    variance_left: float
    prediction: Any
    unlike_labelled: bool
    stands_out_in: str | None
    random: bool
    low: float | None = field(default=None, metadata=OPTIONAL)
    high: float | None = field(default=None, metadata=OPTIONAL)
    text: str | None = field(default=None, metadata=OPTIONAL)
    setting: dict[str, str] | None = field(default=None, metadata=OPTIONAL)
    file: str | None = field(default=None, metadata=OPTIONAL)
    row_in_file: int | None = field(default=None, metadata=OPTIONAL)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Picks(Result):
    """The `rows` to label next, best first. The `aim` is "maximize", "minimize", "find", or None for a good model.

    A search for one class says how far it has got in `recall`.
    """

    target: str
    aim: str | None = field(metadata=OPTIONAL)
    id_column: str | None
    labelled: int
    unlabelled: int
    rows: list[Pick]
    recall: Any = field(default=None, metadata=OPTIONAL)
    _table: Table = field(metadata=HIDDEN)

    def _screen(self, wording: Wording) -> Iterator[Block]:
        return picks_screen(self._shown(self.rows, wording))


@dataclass(frozen=True)
class Asking:
    """How rows are to be chosen, and the columns that are set aside for that."""

    target: str
    settings: Settings
    strategy: str | Strategy
    id_column: str | None
    cost_column: str | None

    @classmethod
    def of(
        cls,
        target: str,
        settings: Settings,
        *,
        strategy: str | Strategy = "auto",
        id: str | None = None,
        cost: str | None = None,
        maximize: bool = False,
        minimize: bool = False,
        find: Any = None,
    ) -> "Asking":
        """From the user's options. Unless they describe another model, the automatic one picks."""
        if maximize and minimize:
            raise OptionError("minimize", "{option} and {maximize=} contradict each other.")
        if find is not None:
            rivals = {"maximize": maximize, "minimize": minimize, "strategy": strategy != "auto"}
            if rival := next((name for name in rivals if rivals[name]), None):
                raise OptionError(rival, "{find=} chooses the rows, so it takes no {option}.")
            if settings.is_numeric:
                raise OptionError("find", "{option} is for classes, and the other options are for amounts.")
            settings = replace(settings, kind="classes")
        if aim := "maximize" if maximize else "minimize" if minimize else None:
            if strategy not in ("auto", aim):
                raise OptionError("strategy", "{aim} chooses the rows, so it takes no {option}.", aim=Option(aim))
            strategy = aim
        asking = cls(target, settings.or_auto(), strategy, id, cost)
        if asking.aim and settings.is_numeric is False:
            raise OptionError(asking.aim, "{option} is for amounts, and the other options are for classes.")
        return replace(asking, settings=replace(asking.settings, kind="amounts")) if asking.aim else asking

    @property
    def aim(self) -> str | None:
        return str(self.strategy) if self.strategy in ("maximize", "minimize") else None

    def in_table(self, table: Table, notes: Notes) -> "Asking":
        """The same, with its columns spelled as the table spells them. The target may be a new one."""
        if (target := find_columns(table.places, [self.target])[0]) is None:
            if close := difflib.get_close_matches(self.target, list(table.places)[:2000], n=1, cutoff=0.75):
                template = "there is no column {name!r} for {option}. Did you mean {close!r}? If not, add it, empty."
                raise OptionError("target", template, name=self.target, close=close[0])
            notes.add([NewTarget(self.target)])
        id_column = self.id_column and table.column(self.id_column, "id")
        cost_column = self.cost_column and table.column(self.cost_column, "cost")
        return replace(self, target=target or self.target, id_column=id_column, cost_column=cost_column)

    @property
    def reserved(self) -> list[str | None]:
        return [self.target, self.id_column, self.cost_column]


@dataclass(frozen=True)
class EncodedPool:
    """The places of some rows in a learner's pool. `look_up` gives some places' table, positions and X."""

    labelled: Array
    skipped: Array
    waiting: Array
    pending: Array
    look_up: Callable[[Array], tuple[Table, Array, Array]]


def learner_for(family: Family, X: Any, costs: Any, asking: Asking) -> ActiveLearner:
    estimator = family.build_for_picks(asking.settings.options, X)
    if asking.settings.options.get("balanced"):
        estimator.set_params(class_weight="balanced")
    return ActiveLearner(estimator, X, strategy=asking.strategy, costs=costs)


def choose(
    learner: ActiveLearner,
    pool: EncodedPool,
    target: Target,
    features: Features,
    asking: Asking,
    counts: LabelCounts,
    count: int,
    seed: int,
    notes: Notes,
) -> Picks:
    """First any rows of the random sample that still need a label, then the strategy's choices."""
    learner._restart(seed)
    learner.skip(np.r_[pool.skipped, pool.waiting])
    learner.tell(pool.labelled, target.values)
    learner.mark_pending(np.setdiff1d(pool.pending, pool.waiting))
    sampled, warned = np.setdiff1d(pool.waiting, pool.pending)[:count], Notes()
    with warnings_into(warned, features.encoder.encoded_names_):
        # With few labels, an undetermined model is the reason to label more.
        warnings.simplefilter("ignore", RankWarning)
        places, model = np.r_[sampled, learner.ask(count - len(sampled))], learner.estimator_
    notes.add(warned)
    scores, left = (
        np.r_[np.full(len(sampled), np.nan), own].tolist() for own in (learner.scores_, learner.variance_left_)
    )
    table, positions, X = pool.look_up(places)
    predictions = model.predict(X).tolist() if model is not None and len(places) else [None] * len(places)
    unlike = _standouts(features.encoder, features.encoder._plain(X), features.plain[target.labelled])
    rows = [
        replace(pick, variance_left=variance, prediction=guess, unlike_labelled=bool(column), stands_out_in=column)
        for pick, variance, guess, column in zip(
            plain_picks(table, positions, scores, len(sampled), features, asking),
            left,
            predictions,
            unlike,
            strict=True,
        )
    ]
    if asking.aim:
        ends = run_intervals(model, X, len(target.values)).tolist()
        rows = [replace(pick, low=low, high=high) for pick, (low, high) in zip(rows, ends, strict=True)]
    return Picks(
        target=asking.target,
        aim=asking.aim,
        id_column=asking.id_column,
        labelled=counts.n_labelled,
        unlabelled=counts.n_open,
        rows=rows,
        notes=list(notes),
        _table=table,
        _row_offset=table.row_offset,
    )


def setting_of(table: Table, number: int, features: Features) -> dict[str, str]:
    """A row's cells in the columns that the model uses."""
    return {
        own.name: as_shown(table.cell(number, own.name))
        for own in features.encoder.columns_
        if own.name in table.places
    }


def plain_picks(
    table: Table, positions: Array, scores: Any, n_random: int, features: Features, asking: Asking
) -> Iterator[Pick]:
    """The `table` holds just these rows, of which the first are from the random sample."""
    texts = text_names(features.encoder.columns_)
    for place, number in enumerate(table.frame.index.tolist()):
        name = asking.id_column and as_shown(table.cell(number, asking.id_column))
        text = tidy(" ".join(as_shown(table.cell(number, own))[:200] for own in texts))
        shown = (text if len(text) <= SHOWN_TEXT else f"{text[: SHOWN_TEXT - 1]}…") if texts else None
        setting = setting_of(table, number, features) if asking.aim in ("maximize", "minimize") else None
        facts = name, float(scores[place]), np.nan, None, False, None, place < n_random
        yield Pick(int(positions[place]), number + table.row_offset, *facts, text=shown, setting=setting)


def _standouts(encoder: TableEncoder, rows: Array, labelled: Array) -> list[str | None]:
    if len(labelled) < 3 or not labelled.size:
        return [None] * len(rows)
    probes = labelled[:: len(labelled) // 200 + 1]
    usual = np.quantile([np.partition(cdist([probe], labelled)[0], 1)[1] for probe in probes], 0.9)
    is_level = np.array([not column.is_ordered for column in encoder.columns_ for _ in column.features])
    unseen = is_level & (np.ptp(labelled, axis=0) == 0)

    def standout(row: Array) -> str | None:
        gaps = np.abs(row - labelled[cdist([row], labelled).argmin()])
        if np.linalg.norm(gaps) > max(UNUSUAL * usual, 1.0):
            # If labelled rows share its categories, what is new is a number, whichever row is nearest.
            if len(alike := labelled[(labelled[:, is_level] == row[is_level]).all(axis=1)]):
                gaps = np.abs(row - alike[cdist([row], alike).argmin()])
            return encoder.source_columns()[int(gaps.argmax())]
        return encoder.source_columns()[int((gaps * unseen).argmax())] if (gaps * unseen).any() else None

    return [standout(row) for row in rows]


def checked_costs(column: Column, cells: pd.Series, usual: float = np.nan) -> Array:
    """An empty cell has the `usual` cost."""
    if (bad := (costs := column.read(cells).to_numpy()) <= 0).any():
        raise CellError(cells, int(bad.argmax()), "is not a cost above zero.")
    return np.nan_to_num(costs, nan=usual)


def usual_cost(name: str, summary: Numbers) -> float:
    if not summary.n_filled:
        raise InputError("column {column!r} holds no costs.", column=name)
    return summary.median
