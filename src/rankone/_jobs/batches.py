"""Take back a batch of rows that was sent out, and labelled elsewhere."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from rankone._core.messages import InputError, Note, naming
from rankone._core.result import Result
from rankone._jobs.tables.photo_names import SHARED_NAME, renamed_batch
from rankone._jobs.team.project import Project
from rankone._labelling.history import ANSWERS, Entry, person_key
from rankone._labelling.leases import Seat
from rankone._labelling.rules import Answer, completed
from rankone._labelling.snapshot import Snapshot
from rankone._labelling.spelling import COMMON_CLASS, NewClassError, Speller, likely_meant
from rankone._tables.cells import as_shown, blank, cell_text
from rankone._tables.formats.editor import UnwritableError
from rankone._tables.marks import SKIPPED, marks_column, read_marks
from rankone._tables.options import ReadOptions
from rankone._tables.read import open_table
from rankone._tables.table import Table, find_columns
from rankone._targets.amounts import Amounts, are_same_amount
from rankone._targets.multilabel import Multilabel

# A batch is a file of its own. Only what says how the cells are meant carries over from the table.
_SHARED_READING = ("dates", "missing", "spellings", "years_from", "times")
_SKIP_WORDS = ("skip", "skipped")
# With fewer labels than this, a class may well be still to come.
_MANY_LABELS = 30


class OtherCellsLeft(Note):
    names: list[str]
    is_transient = True
    template = "Only labels are taken from a batch. What was typed under {names:list} is not in the table."


@dataclass(frozen=True)
class Untaken:
    """A `batch_row` whose `label` is not in the table. For a conflict, `row` is the table's, which has another."""

    batch_row: int
    row: int | None
    label: str
    reason: str


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ReturnedBatch(Result):
    """So many answers were `taken`, so many were `already` there, and so many rows were `unanswered`.

    So many `seconded` a first reading. The `conflicts` are kept for review. The `refused` labels are only in the batch.
    """

    taken: int
    seconded: int
    already: int
    unanswered: int
    conflicts: list[Untaken]
    refused: list[Untaken]


def take_back(project: Project, path: Path, person: str) -> ReturnedBatch:
    """Record a batch's answers as one step. None replaces a label. All its rows are free again, answered or not."""
    store = project.store
    with naming(project.path):
        store.begin()
    snapshot = store.snapshot()
    target = snapshot.target.name
    with naming(path):
        reading = {name: getattr(snapshot.table.options, name) for name in _SHARED_READING}
        batch = open_table(path, ReadOptions(all_rows=True, **reading), [target])
        for name in snapshot.target.columns:
            batch.column(name, "target")
        cells = snapshot.target.label_at(batch, np.arange(len(batch.frame)))
        renamed = renamed_batch(batch, snapshot.table)
        ids = store.find_rows(renamed.batch, _numbers_sent(batch, snapshot.table))
        rows = np.where(batch.frame.index.isin(renamed.doubtful), -1, ids).tolist()
    marks = read_marks(batch.cells(marks_column(batch, target)))
    found = [row for row in rows if row >= 0]
    labels = [cell_text(cell) if snapshot.key(cell) else "" for cell in cells]
    sorter = _Sorter(snapshot, _speller_with(store.speller(snapshot), labels), store.history(found), person, labels)
    factors = project.pool(snapshot).used_names if snapshot.goals else ()
    for number, row, label, mark in zip(batch.frame.index.tolist(), rows, labels, marks, strict=True):
        if label and number in renamed.doubtful:
            sorter.refuse(number, label, SHARED_NAME)
        elif label and (change := _changed_factor(batch, number, snapshot, row, factors)):
            sorter.refuse(number, label, change)
        else:
            sorter.add(number, row, label, is_skipped=bool(mark & SKIPPED))
    project.notes.add([*renamed.notes, *_notes_on_other_cells(batch, rows, snapshot)])
    seat = Seat(person, str(path.resolve()), is_batch=True)
    with naming(project.path):
        store.answer(seat, sorter.answers, note=f"From {path.name}", may_be_new=True)
        store.release(seat, found)
    return sorter.merge(project)


def _changed_factor(batch: Table, number: int, snapshot: Snapshot, row: int, factors: Sequence[str]) -> str | None:
    """Say so if a batch's run has another setting than the table's. Its results are then not that row's."""
    position = snapshot.layout.position_of(row)
    if position is None:
        return None
    for name, in_batch in zip(factors, find_columns(batch.places, factors), strict=True):
        planned = as_shown(snapshot.table.cell(int(snapshot.numbers[position]), name))
        made = as_shown(batch.cell(number, in_batch)) if in_batch else planned
        if not are_same_amount(made, planned):
            return f"Its {name} is {made!r}, but {planned!r} in the table. Put the setting that was run in both."
    return None


def _notes_on_other_cells(batch: Table, rows: list[int], snapshot: Snapshot) -> list[Note]:
    """Name the columns in which a batch has cells that the table lacks."""
    positions = snapshot.layout.positions_of(rows)
    is_found = positions >= 0
    own = {*snapshot.target.columns, marks_column(batch, snapshot.target.name)}
    names = [name for name in batch.frame.columns if name in snapshot.table.frame.columns and name not in own]
    filled = []
    for name in names:
        is_lacking = np.asarray(blank(snapshot.table.frame[name].iloc[positions[is_found]]))
        if not np.all(blank(batch.frame[name][is_found][is_lacking])):
            filled.append(name)
    return [OtherCellsLeft(filled)] if filled else []


def _speller_with(speller: Speller, labels: list[str]) -> Speller:
    """Give the speller for a batch. Its labels may be the first to show that the target is an amount."""
    target = speller.target
    if speller.is_settled or speller.declared or target.predicted_as != "classes":
        return speller
    together = pd.Series([*map(str, target.values), *filter(None, labels)], dtype=object, name=target.name)
    if Multilabel.recognises(together, target.options):
        raise InputError("the batch has several labels a row. To take them so, give {kind=:multilabel}.")
    if not Amounts.recognises(together, target.options):
        return speller
    return replace(speller, target=Amounts.read(together[:0], target.options))


def _numbers_sent(batch: Table, table: Table) -> list[str]:
    """Read the column that `next` put in front, under the first such name that the table itself lacks."""
    name = "row"
    while name in table.places:
        name = f"source_{name}"
    return list(map(cell_text, batch.cells(name).tolist()))


class _Sorter:
    """Decides which of a batch's answers are to be recorded, and afterwards says what became of each."""

    def __init__(
        self, snapshot: Snapshot, speller: Speller, history: dict[int, list[Entry]], person: str, labels: list[str]
    ) -> None:
        self._counts = Counter(snapshot.key(part) for label in labels for part in speller.parts(label))
        self._before = snapshot
        # If every class has come up several times, a new one is far more likely to be a slip.
        n_labels = sum(speller.target.class_counts.values())
        self._has_every_class = speller.are_all_common and n_labels >= _MANY_LABELS
        self._speller = speller
        self._history = history
        self._person = person_key(person)
        self.answers: list[Answer] = []
        self._labels: list[tuple[int, int, str]] = []
        self._refused: list[Untaken] = []
        self._n_unanswered = 0

    def add(self, number: int, row: int, label: str, *, is_skipped: bool) -> None:
        position = self._before.layout.position_of(row)
        key = self._before.key(label)
        says_skip = key in _SKIP_WORDS and key not in self._speller.classes
        if says_skip or not label:
            self._n_unanswered += 1
            if (is_skipped or says_skip) and position is not None and self._before.is_open[position]:
                self.answers.append(Answer(row, None))
        elif row < 0:
            self.refuse(number, label, "It is not certain which row of the table this is. Give it that row's cells.")
        else:
            self._add_label(number, row, position, label)

    def refuse(self, number: int, label: str, reason: str) -> None:
        self._refused.append(Untaken(number, None, label, reason))

    def _add_label(self, number: int, row: int, position: int | None, label: str) -> None:
        try:
            spelled = self._speller.target.of_parts([self._spelled(part) for part in self._speller.parts(label)])
        except (NewClassError, UnwritableError) as error:
            table_row = None if position is None else int(self._before.numbers[position])
            self._refused.append(Untaken(number, table_row, label, str(error)))
            return
        answer = completed(self._before.seen_by(self._person), Answer(row, spelled))
        self._labels.append((number, row, answer.label))
        if not self._was_taken_before(row, answer.label):
            self.answers.append(answer)

    def _spelled(self, label: str) -> str:
        """Spell a label. With nobody to confirm it, a new class is taken unless it looks like a slip."""
        try:
            spelled = str(self._speller.spell(label, may_be_new=False))
            if not self._has_every_class or self._before.key(spelled) in self._speller.classes:
                return spelled
        except NewClassError as error:
            if self._speller.is_closed or error.nearest:
                raise
        if self._has_every_class:
            template = "{label!r} is no class so far. If it is a new one, add it with `rankone classes --add`."
            raise NewClassError(template, label=label, nearest=None)
        key = self._before.key(label)
        usual = [other for other, count in self._counts.items() if count >= COMMON_CLASS]
        is_lone_word = self._counts[key] == 1 and key.isalpha()
        if is_lone_word and (meant := likely_meant(key, usual)):
            raise NewClassError("{label!r} looks like a slip for {nearest!r}.", label=label, nearest=meant)
        return str(self._speller.spell(label, may_be_new=True))

    def _was_taken_before(self, row: int, label: str) -> bool:
        """Say whether this is a batch that has come back twice. It must not open again what a review has settled."""
        given = [
            entry.value
            for entry in self._history[row]
            if entry.act in ANSWERS and person_key(entry.person) == self._person
        ]
        return bool(self._before.state(row).label) and label in given

    def merge(self, project: Project) -> ReturnedBatch:
        after = project.store.snapshot()
        conflicts = []
        n_taken = n_second = n_already = 0
        was_due = self._before.by_id(self._before.is_due_for(self._person))
        for number, row, label in self._labels:
            position = after.layout.position_of(row)
            standing = after.state(row).label
            if position is None:
                conflicts.append(Untaken(number, None, label, "Its row is not in the table now."))
            elif was_due[row] and position not in after.disputed:
                n_second += 1
            elif not after.target.are_same(label, standing):
                conflicts.append(Untaken(number, int(after.numbers[position]), label, f"The table has {standing!r}."))
            elif after.target.are_same(self._before.state(row).label, label):
                n_already += 1
            else:
                n_taken += 1
        project.notes.add(filter(None, [project.store.trouble]))
        return ReturnedBatch(
            taken=n_taken,
            seconded=n_second,
            already=n_already,
            unanswered=self._n_unanswered,
            conflicts=conflicts,
            refused=self._refused,
            notes=list(project.notes),
            row_offset=0,
        )
