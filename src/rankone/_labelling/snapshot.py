"""A table and its labelling at one moment. It never changes, so any thread may work from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rankone._core.random_keys import random_keys
from rankone._core.types import Array
from rankone._labelling.classes import ClassBook
from rankone._labelling.history import RowState, person_key
from rankone._labelling.late_labels import steps_added, steps_first_typed
from rankone._labelling.layout import Layout
from rankone._labelling.log import Record
from rankone._labelling.sample import SampleOutgrown, Standing
from rankone._labelling.screening import FIRST_STAGE, SECOND_STAGE, goes_on
from rankone._labelling.setup import COLUMN_CHOICES, Setup
from rankone._labelling.swaying import swaying_columns
from rankone._labelling.vector_file import rows_in_file
from rankone._models.settings import Settings
from rankone._tables.counts import LabelCounts
from rankone._tables.marks import DRAWN, DUPLICATE_OF, PENDING, RECORD_ID, SKIPPED, is_marks_column
from rankone._tables.options import ColumnChoices
from rankone._tables.table import Table, find_columns
from rankone._targets.base import Target
from rankone._targets.goals import Goal

# Sets apart the keys that choose the rows to be labelled twice. It is part of the journal's format.
_DOUBLE_STREAM = 2**30


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A table and its labelling at one moment. The `table` has every answer, even one that still waits for the file.

    Arrays here follow the table's rows, and a *position* is a place among those. The store's verbs take a row's *id*
    instead, which outlasts a sort: `layout` turns one into the other.
    """

    table: Table
    target: Target
    layout: Layout
    record: Record
    setup: Setup
    settings: Settings

    @property
    def ids(self) -> Array:
        return self.layout.ids

    @cached_property
    def numbers(self) -> Array:
        """The table's own index: a spreadsheet's numbers for a file, and positions for a frame."""
        return self.table.frame.index.to_numpy()

    @property
    def id_column(self) -> str | None:
        name = self.setup.keywords.get("id")
        return find_columns(self.table.places, [name])[0] if name else None

    @cached_property
    def goals(self) -> list[Goal]:
        """What is wanted of an experiment: first of the target's own columns, and then of those known beforehand."""
        return self.setup.goals_for(self.target.name)

    @property
    def left_out_targets(self) -> list[str]:
        """The other targets that a model must not use. The labelled rows would have them, and the rest would not."""
        wanted = [name for names in self.setup.subset(("keep", "categorical", "text")).values() for name in names]
        return [name for name in self.layout.unfinished_targets if name not in find_columns(self.table.places, wanted)]

    @property
    def column_choices(self) -> ColumnChoices:
        text_is_enough = self.setup.find is not None or self.setup.is_screening
        vector_rows = rows_in_file(self.setup, self.ids)
        choices = ColumnChoices(
            **self.setup.subset(COLUMN_CHOICES), text_is_enough=text_is_enough, vector_rows=vector_rows
        )
        goals = filter(None, find_columns(self.table.places, [goal.name for goal in self.goals]))
        return choices.without(
            *self.left_out_targets, *self._bookkeeping, *(name for name in goals if name != self.target.name)
        )

    @cached_property
    def descriptions(self) -> dict[str, str]:
        """Each class that has been declared, added or described, with its description. A review's are no help."""
        if self.setup.is_screening:
            return {}
        book = ClassBook.after(self.setup.classes, self.record.class_steps, self.key)
        described = {self.key(name): str(name) for name in self.target.classes if book.descriptions.get(self.key(name))}
        return {name: book.descriptions.get(key, "") for key, name in (described | book.listed).items()}

    @property
    def _bookkeeping(self) -> list[str]:
        """The columns of a review that say nothing of a record itself."""
        names = [RECORD_ID, DUPLICATE_OF, "source"] if DUPLICATE_OF in self.table.places else []
        names += [FIRST_STAGE, SECOND_STAGE] if self.setup.is_screening else []
        return [name for name in names if name in self.table.places and name != self.target.name]

    def state(self, row_id: int) -> RowState:
        return self.record.states.get(row_id) or RowState()

    def label(self, position: int) -> str:
        return self.state(int(self.ids[position])).label

    def key(self, label: Any) -> str:
        """Reduce a label to what all its spellings share. It is empty for one that would be read as no label."""
        return self.target.key(label)

    def is_sought(self, label: Any) -> bool:
        """Say whether a search counts a row with this label as found."""
        if self.setup.is_screening:
            return goes_on(label)
        return self.key(label) == self.key(self.setup.find)

    def has_same_labels(self, other: "Snapshot") -> bool:
        """Say whether a model would be fitted and measured alike in the two."""
        has_same_setup = self.setup == other.setup and self.descriptions == other.descriptions
        if self.unasked or other.unasked:
            # The same answer, given again, settles a late label.
            return self.record.last_step == other.record.last_step and self.table is other.table and has_same_setup
        return self.table is other.table and self.record.sample is other.record.sample and has_same_setup

    def by_id(self, values: Array) -> Array:
        """Spread an array over all the rows that were ever seen. Those that are gone get 0."""
        spread = np.zeros(len(self.record.summary), dtype=values.dtype)
        spread[self.ids] = values
        return spread

    def _summary(self, name: str) -> Array:
        """Give one field of the record's summary, in the order of the table's rows."""
        return self.record.summary[name][self.ids]

    @cached_property
    def _marks(self) -> Array:
        return self._summary("marks")

    @cached_property
    def is_skipped(self) -> Array:
        return (self._marks & SKIPPED > 0) & ~self.target.labelled

    @cached_property
    def is_open(self) -> Array:
        """Which rows are neither labelled nor skipped."""
        return ~self.target.labelled & ~self.is_skipped

    @cached_property
    def is_pending(self) -> Array:
        """Which open rows a user has marked as on their way."""
        return (self._marks & PENDING > 0) & self.is_open

    @cached_property
    def labelled_at(self) -> Array:
        """The moment at which each row was first labelled."""
        return self._summary("labelled_at")

    @cached_property
    def unasked(self) -> dict[str, Array]:
        """For each label that came late, by its key: the rows that were answered before it, and may have it."""
        target = self.target
        if target.predicted_as != "labels":
            return {}
        answered_at = self._summary("asked_at")
        since = steps_added(self.record.class_steps, self.key)
        if not self.setup.classes:
            typed = steps_first_typed(target.indicators(target.classes), answered_at[target.labelled])
            since = {self.key(name): int(step) for name, step in zip(target.classes, typed, strict=True)} | since
        current = set(map(self.key, [*self.descriptions, *target.classes]))
        masks = {key: target.labelled & (answered_at < step) for key, step in since.items() if step and key in current}
        return {key: is_earlier for key, is_earlier in masks.items() if is_earlier.any()}

    @property
    def is_incomplete(self) -> Array:
        """Which rows were answered before some label came."""
        return np.any([np.zeros(len(self.ids), dtype=bool), *self.unasked.values()], axis=0)

    @cached_property
    def is_sampled(self) -> Array:
        """Which rows are in the random sample."""
        is_member = np.zeros(len(self.record.summary), dtype=bool)
        is_member[self.record.sample.members] = True
        return is_member[self.ids]

    @cached_property
    def sample_waiting(self) -> Array:
        """The positions of the random sample's open rows, in the order in which to ask for them."""
        positions = self.layout.positions_of(self.record.sample.members)
        positions = positions[positions >= 0]
        return positions[self.is_open[positions] & (self._marks[positions] & DRAWN > 0)]

    @cached_property
    def sample_standing(self) -> Standing | None:
        """The part of the random sample that results rest on, if enough of any draw is labelled."""
        if not self.record.sample.draws:
            return None
        is_waiting = np.zeros(len(self.ids), dtype=bool)
        is_waiting[self.sample_waiting] = True
        is_present = self.by_id(np.ones(len(self.ids), dtype=bool))
        return self.record.sample.standing(is_present, self.by_id(self.target.labelled), self.by_id(is_waiting))

    @cached_property
    def is_covered(self) -> Array:
        """Which rows the random sample's results speak for."""
        standing = self.sample_standing
        return self.ids < standing.draw.n_rows if standing else np.ones(len(self.ids), dtype=bool)

    @cached_property
    def counts(self) -> LabelCounts:
        standing = self.sample_standing
        is_drawn = standing.is_drawn[self.ids] if standing else self.is_sampled
        is_answered = is_drawn & self.target.labelled
        n_unknown = standing.n_unknown if standing else 0
        if standing and self.record.sample.is_weighted(standing.draw):
            # Whatever goes by these counts takes every drawn row to stand for as many as any other.
            is_even = self.record.sample.is_even(self.ids, standing.draw)
            n_unknown -= int((is_drawn & ~is_answered & ~is_even).sum())
            is_answered &= is_even
        counts = LabelCounts(
            n_rows=len(self.ids),
            n_labelled=len(self.target.values),
            skipped=self.numbers[self.is_skipped],
            answered=self.numbers[is_answered],
            waiting=self.numbers[self.sample_waiting],
            pending=self.numbers[self.is_pending],
            n_unknown=n_unknown,
            is_usable=standing is not None and bool(is_answered.any()),
            drawn_from=int(self.is_covered.sum()),
        )
        n_added = int((~self.is_covered).sum())
        if n_added and counts.n_open:
            return replace(counts, notes=(SampleOutgrown(counts.n_rows - n_added, n_added),))
        return counts

    @cached_property
    def is_owed_second(self) -> Array:
        """Which rows are to be read by two people, and have been by one."""
        if not self.setup.double:
            return np.zeros(len(self.ids), dtype=bool)
        return self._wants_second_reader[self.ids] & ~self.is_open & self.is_in_stage

    @cached_property
    def is_in_stage(self) -> Array:
        """Which rows are to be labelled: all; or for a review's full texts, one copy of each that has passed."""
        first_stage = self.setup.keywords.get("full_text")
        if first_stage is None:
            return np.ones(len(self.ids), dtype=bool)
        cells = self.table.cells(first_stage)
        passed = np.flatnonzero(cells.isin(list(filter(goes_on, cells.dropna().unique()))))
        is_passed = np.zeros(len(self.ids), dtype=bool)
        is_passed[self.layout.originals[passed]] = True
        return is_passed

    @cached_property
    def _wants_second_reader(self) -> Array:
        """By id, the rows with one reader that are in the share `double`. Lasting random keys choose those."""
        is_wanted = self.record.summary["reader"] >= 0
        is_wanted[is_wanted] = np.exp(-random_keys(np.flatnonzero(is_wanted) + _DOUBLE_STREAM, 0)) <= self.setup.double
        return is_wanted

    def is_due_for(self, person: str) -> Array:
        """Say which rows this person owes a second reading. Their labels must stay hidden from that person."""
        if not self.setup.double:
            return self.is_owed_second
        return self.is_owed_second & (self._summary("reader") != self.record.people.get(person_key(person), -1))

    def seen_by(self, person: str) -> "Snapshot":
        """Give the table as this person may know it: the rows that they owe a second reading have no answer.

        Anything that is worked out from the labels could give one away, so all that they are shown comes from this.
        """
        if not self.setup.double:
            return self
        key = person_key(person)
        if key not in self._views:
            # That also holds while the table has lost the answer or its row, since either may come back.
            is_secret = self._wants_second_reader & (self.record.summary["reader"] != self.record.people.get(key, -1))
            if self.setup.find is not None:
                originals = self.layout.originals
                is_secret[self.ids[np.isin(originals, originals[is_secret[self.ids]]) & ~self.is_open]] = True
            self._views[key] = _without_answers(self, np.flatnonzero(is_secret)) if is_secret.any() else None
        return self._views[key] or self

    @cached_property
    def _views(self) -> "dict[str, Snapshot | None]":
        return {}

    @cached_property
    def is_hidden(self) -> Array:
        """Which rows have an answer that this snapshot leaves out."""
        return np.zeros(len(self.ids), dtype=bool)

    @cached_property
    def _contested(self) -> list[tuple[int, RowState]]:
        """The position and state of each row that has other people's opinions, or a lost answer."""
        positions = np.flatnonzero(self._summary("is_contested")).tolist()
        return [(position, self.state(int(self.ids[position]))) for position in positions]

    @cached_property
    def disputed(self) -> list[int]:
        """The positions of the rows on which someone's answer differs from the label, and no review has settled it."""
        return [
            position
            for position, state in self._contested
            if any(not self._is_upheld(state, opinion.value) for opinion in state.opinions)
        ]

    def _is_upheld(self, state: RowState, answer: str) -> bool:
        """Say whether an answer agrees with the row's label, or with its lost answer if it has no label."""
        label = state.lost.value if state.lost and not state.label else state.label
        # Of the first stage of a review, only what is decided counts, and not why.
        if self.setup.is_screening and self.setup.find is not None and label:
            return goes_on(answer) == goes_on(label)
        return self.target.are_same(answer, label)

    @cached_property
    def missing(self) -> list[int]:
        """The positions of the rows whose answers the file has dropped."""
        return [
            position
            for position, state in self._contested
            if state.lost and not self.target.are_same(state.lost.value, state.label)
        ]

    @cached_property
    def homeless(self) -> list[int]:
        """The ids of the rows that have an answer, and that are not in the table."""
        has_answer = self.record.summary["has_answer"] | self.record.summary["is_contested"]
        has_answer[self.ids] = False
        return [row_id for row_id in np.flatnonzero(has_answer).tolist() if not self.state(row_id).is_dismissed]

    @cached_property
    def unfiled(self) -> Array:
        """The positions of the rows whose label or marks have yet to reach the file."""
        return np.flatnonzero(self._summary("is_unfiled")) if self.table.path else np.empty(0, dtype=np.intp)

    @cached_property
    def n_waiting(self) -> int:
        """How many answers have yet to reach the file."""
        states = map(self.state, self.ids[self.unfiled].tolist())
        return sum(state.answer is not None and state.label != state.filed for state in states)

    @cached_property
    def swaying_columns(self) -> list[str]:
        return swaying_columns(self.layout.table, self.target, self.setup)

    def summaries(self, positions: Array | Sequence[int]) -> list[str]:
        """Put the start of each of these rows on one line."""
        return [self.layout.summary(int(position), self.swaying_columns) for position in positions]

    def shown_cells(self, position: int) -> dict[str, str]:
        """Give a row's cells as text, without its label or any marks."""
        table = self.layout.table
        hidden = [*self.layout.hidden_columns(table), *self.layout.vector_entries]
        if self.setup.is_screening:
            # The other stage's decision would sway this one.
            hidden += [FIRST_STAGE, SECOND_STAGE, DUPLICATE_OF]
        unshown = set(hidden)
        return self.layout.cells_at(position, (name for name in table.places if name not in unshown))


def _without_answers(whole: Snapshot, ids: Array) -> Snapshot:
    """Copy a snapshot, with these rows neither labelled nor skipped. They are still owed their second reading."""
    target = whole.target
    is_hidden = np.isin(whole.ids, ids)
    columns = [*target.columns, *(name for name in whole.table.places if is_marks_column(name))]
    emptied: Any = {(number, name): None for number in whole.numbers[is_hidden] for name in columns}
    table = whole.table.with_cells(emptied)
    target = replace(target, labelled=target.labelled & ~is_hidden, values=target.values[~is_hidden[target.labelled]])
    summary = whole.record.summary.copy()
    summary["marks"][ids] &= DRAWN
    for name in ("is_decided", "has_answer", "is_contested", "labelled_at"):
        summary[name][ids] = 0
    states = whole.record.states | dict.fromkeys(ids.tolist(), RowState())
    blind = replace(whole, table=table, target=target, record=replace(whole.record, summary=summary, states=states))
    vars(blind).update(is_hidden=is_hidden, is_owed_second=whole.is_owed_second)
    return blind
