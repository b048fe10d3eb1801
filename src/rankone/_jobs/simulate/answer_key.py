"""A labelled table, parted into the cells that a replay may see and the labels that it must ask for."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from rankone._core import progress
from rankone._core.messages import InputError, Note, OptionError
from rankone._core.notes import Notes
from rankone._core.types import Array
from rankone._evaluation.study.leakage import leaking_columns
from rankone._features.columns.guess import guessed_columns
from rankone._features.vector_columns import FILE_COLUMN, entry_names, is_vector_file
from rankone._jobs.team.project import Project
from rankone._labelling.setup import COLUMN_LISTS, PLACE, READING, VECTOR_IDS
from rankone._labelling.snapshot import Snapshot
from rankone._tables.cells import blank
from rankone._tables.frames import with_folder
from rankone._tables.marks import marks_columns
from rankone._tables.options import ReadOptions
from rankone._tables.table import find_columns
from rankone._targets.base import Target
from rankone._targets.outcomes import FAILED, Outcomes

FEWEST_ROWS = 10
BY_CHANCE = 1e-4
# These choices are about a file or a team, and a replay has neither.
_NOT_REPLAYED = (*PLACE, *READING, "label_name", "guide", "double", "new_setup", "space", VECTOR_IDS)


class UnlabelledLeftOut(Note):
    count: int
    template = "Left out {count:#row} with no label. If the others were not chosen at random, they may be unlike those."


class LabelsGivenAway(Note):
    columns: list[str]
    template = (
        "The labels can be read off {columns:list}. If that is not known until the label is, "
        "this replay means nothing: leave it out with {drop=}."
    )


class FilledByLabel(Note):
    columns: list[str]
    template = (
        "Left out {columns:list}, which no row of some class has, as if it were filled in after the label. "
        "{keep=} overrules this."
    )


@contextmanager
def unannounced() -> Iterator[None]:
    """Keep the notes and stages of the work inside this `with` block from the observer."""
    token = progress.observer.set(progress.Observer())
    try:
        yield
    finally:
        progress.observer.reset(token)


@dataclass(frozen=True, eq=False)
class AnswerKey:
    """The labelled rows of a `snapshot`, numbered from 0. Their `cells` have an empty target, and no marks.

    With the `options`, a Campaign reads those cells as it would read the table.
    """

    snapshot: Snapshot
    cells: pd.DataFrame
    options: dict[str, Any]

    @classmethod
    def read(cls, table: Any, target: str | None, options: dict[str, Any], notes: Notes) -> Self:
        """Open a table, with any answers and choices that its journal holds, and change neither."""
        with progress.stage("Reading the table"), unannounced():
            project = Project(table, target, options, reads_only=True)
            snapshot = project.store.snapshot()
            _check_labels(snapshot.target)
            remarks = _filled_by_label(project, snapshot)
            leaking = [name for name in _leaking_columns(project, snapshot) if name not in remarks]
        of_labelling = set(map(str, project.aim(snapshot).notes()))
        notes.add(note for note in project.notes if str(note) not in of_labelling)
        n_unlabelled = int((~snapshot.target.labelled).sum())
        notes.add([UnlabelledLeftOut(n_unlabelled)] if n_unlabelled else [])
        notes.add([FilledByLabel(remarks)] if remarks else [])
        notes.add([LabelsGivenAway(leaking)] if leaking else [])
        cells = snapshot.table.frame[snapshot.target.labelled].drop(columns=marks_columns(snapshot.table))
        cells[snapshot.target.columns] = None
        if is_vector_file(snapshot.setup.keywords.get("embed")):
            cells[FILE_COLUMN] = project.latest_pool.features.table.frame[FILE_COLUMN]
        cells = with_folder(cells, snapshot.table)
        replay_options = _replay_options(project, options, list(cells.columns))
        replay_options["drop"] += remarks
        return cls(snapshot, cells.reset_index(drop=True), replay_options)

    @property
    def target(self) -> Target:
        return self.snapshot.target

    @property
    def labels(self) -> Array:
        return self.target.values

    @cached_property
    def answers(self) -> Array:
        """What a campaign is told. For an experiment, that has every result, or says that the run failed."""
        target = self.target
        if not isinstance(target, Outcomes):
            return self.labels
        rows = zip(target.amounts[target.labelled].tolist(), target.failed[target.labelled], strict=True)
        labels = [
            FAILED if has_failed else target.joined(dict(zip(target.columns, row, strict=True)))
            for row, has_failed in rows
        ]
        return np.array(labels, dtype=object)

    @property
    def positions(self) -> Array:
        """Each row's position in the whole table."""
        return np.flatnonzero(self.target.labelled)

    def rows_at(self, places: Any, *, are_numbers: bool) -> Array:
        """Find the rows at these positions in the whole table, or with these numbers in a spreadsheet."""
        known = self.snapshot.numbers[self.target.labelled] if are_numbers else self.positions
        wanted = list(dict.fromkeys(np.ravel(places).tolist()))
        rows = pd.Index(known).get_indexer(pd.Index(wanted))
        if (rows < 0).any():
            template = "{option} takes rows that have a label, and {place!r} is not one."
            template += " Rows are numbered as in a spreadsheet, where the names are row 1." * are_numbers
            raise OptionError("start", template, place=wanted[rows.argmin()])
        return rows


def _check_labels(target: Target) -> None:
    if len(target.values) < FEWEST_ROWS:
        template = "a replay takes at least {fewest} labelled rows, and {name!r} has {count}."
        raise InputError(template, fewest=FEWEST_ROWS, name=target.name, count=len(target.values))
    if (target.values == target.values[0]).all():
        raise InputError("every label in {name!r} is the same, so there is nothing to replay.", name=target.name)


def _leaking_columns(project: Project, snapshot: Snapshot) -> list[str]:
    if snapshot.goals and np.isnan(snapshot.target.values).any():
        return []
    features = project.latest_pool.features
    parsed = {name: cells[snapshot.target.labelled] for name, cells in features.parsed.items()}
    return leaking_columns(features.encoding, parsed, snapshot.target)


def _filled_by_label(project: Project, snapshot: Snapshot) -> list[str]:
    """List the columns that are empty in every row of some class, where chance would have filled many.

    So are a reason for exclusion and a later stage's decision. Neither is known while the labelling goes on.
    """
    target = snapshot.target
    features = project.latest_pool.features
    named = [name for names in snapshot.setup.subset(("keep", "categorical", "text")).values() for name in names]
    kept = find_columns(snapshot.table.places, named)
    if not target.classes:
        return []
    codes = pd.factorize(target.values)[0]
    sizes = np.bincount(codes)
    found = []
    for name in features.parsed.keys() & snapshot.table.places.keys() - set(kept):
        is_filled = ~blank(snapshot.table.frame[name][target.labelled])
        has_none = np.bincount(codes, is_filled) == 0
        chance = (1 - is_filled.mean()) ** sizes[has_none].max(initial=0) * len(sizes)
        if has_none.any() and chance < BY_CHANCE:
            found.append(name)
    return sorted(found) if len(found) < len(features.parsed) else []


def _replay_options(project: Project, given: dict[str, Any], columns: list[str]) -> dict[str, Any]:
    """Gather the choices that were given, saved, or made on reading the table."""
    snapshot = project.store.snapshot()
    pool = project.latest_pool
    options = {name: value for name, value in {**given, **snapshot.setup.keywords}.items() if name not in _NOT_REPLAYED}
    reading = vars(snapshot.table.options.for_another_file())
    options |= {name: reading[name] for name in READING if reading[name] != getattr(ReadOptions(), name)}
    options["kind"] = snapshot.setup.kind or snapshot.target.predicted_as
    # Once the rows are shuffled, a column that only numbers them could pass for a measurement.
    spoken_for = {*pool.features.parsed, *pool.asking.reserved, *(goal.name for goal in snapshot.goals)}
    spoken_for.update(name for choice in COLUMN_LISTS if choice != "drop" for name in options.get(choice) or ())
    spoken_for.update(entry for name in pool.features.parsed for entry in entry_names(name, columns))
    options["drop"] = [name for name in columns if name not in spoken_for]
    options["drop"] = [
        name for name in options["drop"] if name not in guessed_columns(snapshot.table, snapshot.setup.guesses)
    ]
    if snapshot.setup.descriptors:
        described = snapshot.setup.descriptors.items()
        options["descriptors"] = {name: pd.DataFrame(levels).T.add_prefix("x") for name, levels in described}
    if is_vector_file(options.get("embed")):
        del options["embed"]
    if snapshot.descriptions and snapshot.setup.classes:
        options["classes"] = dict.fromkeys(snapshot.target.classes, "") | snapshot.descriptions
    return options
