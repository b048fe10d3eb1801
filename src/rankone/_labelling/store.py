"""The one owner of a target's labels. Python, the page, the terminal and batches all use its verbs.

Rows are named by their ids. Whatever a verb records is on disk, all of it or none, when the verb returns.
"""

import time
import weakref
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rankone._core.messages import InputError
from rankone._core.types import Array
from rankone._labelling import class_rules, rules
from rankone._labelling.adding import Rows, add_rows
from rankone._labelling.classes import EDIT_STEP, KEY_STEP, ClassEdit
from rankone._labelling.experiment import check_goals
from rankone._labelling.filing import file_answers
from rankone._labelling.history import Act, Entry
from rankone._labelling.journal import abandon_leases
from rankone._labelling.leases import BATCH_SECONDS, SITTING_SECONDS, Lease, Seat
from rankone._labelling.log import UNDOABLE
from rankone._labelling.reader import StoreReader
from rankone._labelling.rules import Answer, Receipt
from rankone._labelling.sample import SampleCancelled, Weighting
from rankone._labelling.setup import Setup
from rankone._labelling.snapshot import Snapshot
from rankone._labelling.space_file import with_current_space
from rankone._tables.cells import cell_text
from rankone._tables.formats.editor import UnwritableError


class ManyToUndoError(InputError):
    """A person's last step was about more rows than they may have meant to take back: `count` of them."""

    count: int


class Undone(NamedTuple):
    """The `kind` of step that was taken back, and its entries. Rows in `kept` have stayed, as another's decision."""

    kind: str
    entries: list[Entry]
    kept: list[int]


class Store(StoreReader):
    """The verbs that change a target's labels."""

    def begin(self) -> None:
        """Put the journal on disk now, with the setup, if the folder can be written to."""
        with self._writing(must_last=False):
            pass

    def keep_setup(self) -> None:
        """Save the setup, if it has something new."""
        if self._sync.has_new_setup:
            self.begin()

    def follow_space_file(self, check: Callable[[Snapshot], object]) -> None:
        """Save the space anew, if its file has been edited and the `check` raises nothing for it."""
        with self._sync.lock:
            snapshot = self.snapshot()
            saved = snapshot.setup.to_json()
            edited = with_current_space(Setup(), saved, self.path, self._notes)
            if edited.keywords:
                setup = edited.over(saved)
                check_goals(setup, snapshot.target.name)
                check(replace(snapshot, setup=setup))
                self._sync.settle(**edited.keywords)
                self._notes.add(edited.notes_on_changes(saved))
            self.begin()

    def lease(self, seat: Seat, rows: Sequence[int], *, over: Collection[int] = ()) -> list[int]:
        """Keep these rows for a seat, and return those that it got. It may take the rows in `over` from others."""
        if len(rows) == 0:
            return []
        with self._writing(must_last=False) as snapshot:
            is_wanted = snapshot.by_id(snapshot.is_open | snapshot.is_due_for(seat.person))
            held = self._held_from(seat) - set(over)
            granted = [row for row in rows if is_wanted[row] and row not in held]
            self._grant(seat, granted, snapshot)
        return granted

    def release(self, seat: Seat, rows: Sequence[int] | None = None) -> None:
        """Give back all of a seat's rows; or these rows, whoever has them."""
        with self._sync.lock:
            if any(lease.holder == seat.holder if rows is None else lease.row in rows for lease in self.leases()):
                with self._sync.transaction():
                    holder = seat.holder if rows is None else None
                    self._sync.journal.release(self._sync.log.id, holder=holder, rows=rows or ())

    def release_with(self, owner: object, seat: Seat) -> None:
        """When `owner` goes, leave the seat's rows to whatever the same person does next."""
        if self._sync.journal.path is not None:
            weakref.finalize(owner, abandon_leases, self._sync.journal.path, seat.holder)

    def answer(
        self, seat: Seat, answers: Sequence[Answer], *, note: str = "", settles: bool = False, may_be_new: bool = False
    ) -> Receipt:
        """Record labels, and skips where the label is None. If one is refused, none is recorded.

        An answer replaces another person's only if it has `seen` that one; otherwise it is kept for review. If it
        `settles`, it also ends any disagreement. A class that is not known yet is refused, unless it `may_be_new`.
        """
        if not answers:
            return Receipt([], [])
        with self._writing(must_last=True) as snapshot:
            speller = self.speller(snapshot)
            cells = [None if label is None else speller.spell(label, may_be_new=may_be_new) for _, label, _ in answers]
            self._check(
                snapshot, {answer.row: cell for answer, cell in zip(answers, cells, strict=True) if cell is not None}
            )
            spelled = [
                answer._replace(label=None if cell is None else cell_text(cell))
                for answer, cell in zip(answers, cells, strict=True)
            ]
            entries = rules.entries_for(snapshot, seat, spelled, settles=settles)
            kind = "review" if settles else "label" if any(cell is not None for cell in cells) else "skip"
            self._record(seat, kind, entries, note=note)
            rows = [answer.row for answer in answers]
            self._sync.journal.release(self._sync.log.id, rows=rows)
            self._remember(rows, snapshot)
            return rules.receipt_for(self._sync.snapshot(), entries)

    def add_rows(self, rows: Rows) -> list[int]:
        """Add rows at the end of the table, and return their ids. The file must be free to be written now."""
        self.begin()
        self.save()
        return add_rows(self._sync, rows, self._notes) if rows else []

    def skip(self, seat: Seat, rows: Sequence[int], *, note: str = "") -> Receipt:
        """Record that a person cannot label these rows."""
        return self.answer(seat, [Answer(row, None) for row in rows], note=note)

    def clear(self, seat: Seat, row: int, seen: str) -> None:
        """Take a row's label or skip off, if its label is still the one `seen`."""
        with self._writing(must_last=True) as snapshot:
            rules.check_clearable(snapshot, row, seen)
            self._record(seat, "clear", [(row, Act.CLEAR, "")])

    def undo(
        self, seat: Seat, *, most: int | None = None, kinds: Collection[str] = UNDOABLE, expected: int | None = None
    ) -> Undone | None:
        """Take back a person's last step of these `kinds`, from any sitting, unless it has more than `most` rows.

        Return None if there is none, or it is not the `expected` one. What others have answered on its rows stays.
        """
        self.snapshot()
        if self.last_step(seat.person, kinds) is None:
            return None
        with self._writing(must_last=True):
            last = self.last_step(seat.person, kinds)
            if last is None or expected not in (None, last[0].id):
                return None
            step, entries = last
            if most is not None and len(entries) > most:
                raise ManyToUndoError("Your last step was about {count:#row}.", count=len(entries))
            log = self._sync.log
            self._record(seat, "undo", [], undoes=step.id)
            kept = [entry.row for entry in entries if rules.is_kept(log.state(entry.row), entry)]
            return Undone(step.kind, entries, kept)

    def edit_classes(self, seat: Seat, edit: ClassEdit) -> ClassEdit:
        """Change a class, in every row and answer that has it. Return the edit, as the table spells its names."""
        with self._writing(must_last=True) as snapshot:
            edit = class_rules.checked(snapshot, self.speller(snapshot), edit)
            entries = self._renames(snapshot, edit.name, edit.text) if edit.verb in ("rename", "merge") else []
            self._record(seat, EDIT_STEP, entries, note=edit.to_json())
            return edit

    def undo_class_edit(self, seat: Seat, expected: int | None = None) -> ClassEdit | None:
        """Take back anyone's latest change to the classes. Return None if there is none, or not the `expected` one."""
        with self._writing(must_last=True) as snapshot:
            step = class_rules.last_edit(snapshot)
            if step is None or expected not in (None, step.id):
                return None
            edit = ClassEdit.of(step)
            self._record(seat, "undo", [], undoes=step.id)
            if edit.verb == "rename":
                # The answers that were given since, under the new name, go back too.
                self._record(seat, "rename back", self._renames(self._sync.snapshot(), edit.text, edit.name))
            return edit

    def _renames(self, snapshot: Snapshot, old: str, new: str) -> list[rules.NewEntry]:
        """List the entries that rename a class, if the file can hold the name. A search for that class follows it."""
        labels = {row: state.label for row, state in snapshot.record.states.items()}
        now = {label: snapshot.target.renamed(label, old, new) for label in set(labels.values())}
        self._check(snapshot, {row: now[label] for row, label in labels.items() if now[label] != label})
        setup = snapshot.setup
        if setup.find is not None and not setup.is_screening and snapshot.key(setup.find) == snapshot.key(old):
            self._sync.journal.update_target(self._sync.log.id, setup=Setup({**setup.keywords, "find": new}).to_json())
        return class_rules.renames(snapshot, self.history(snapshot.record.states), old, new)

    def give_keys(self) -> None:
        """Record a key for each class that should have one, so that it has the same one for everyone from now on."""
        latest = self.latest
        if class_rules.keys_to_give(latest, self.speller(latest)):
            with self._writing(must_last=False) as snapshot:
                for edit in class_rules.keys_to_give(snapshot, self.speller(snapshot)):
                    self._record(Seat("", ""), KEY_STEP, [], note=edit.to_json())

    def restore(self, seat: Seat, rows: Collection[int] | None = None, *, takes_guesses: bool = False) -> list[int]:
        """Put back the answers that the file has dropped, for all rows or these. Return the rows that got one.

        If it `takes_guesses`, an answer whose row was not found goes to the row that is most like it.
        """
        with self._writing(must_last=True) as snapshot:
            entries = rules.restorations(snapshot, rows, takes_guesses=takes_guesses)
            if entries:
                self._record(seat, "restore", entries)
        return [row for row, act, _ in entries if act in (Act.RESTORE, Act.ANSWER)]

    def dismiss(self, seat: Seat, rows: Collection[int]) -> None:
        """Leave these rows as the table has them, and stop listing their answers."""
        if rows:
            with self._writing(must_last=True):
                self._record(seat, "dismiss", [(row, Act.DISMISS, "") for row in rows])

    def draw(self, seat: Seat, count: int, seed: int, weights: Array | None = None) -> int:
        """Enlarge the random sample until `count` of its rows are free to ask for. Return how many it gained.

        Any `weights`, which are by id, hold for this draw and all later ones.
        """
        with self._writing(must_last=True) as snapshot:
            sample = rules.seeded(snapshot.record.sample, seed)
            if weights is not None:
                weights = weights.astype(np.float16)
                sample = sample.weighted(Weighting(sample.latest.chance, weights))
            out = self._out_for(seat)
            free = np.setdiff1d(snapshot.ids[snapshot.is_open & ~snapshot.is_pending], list(out))
            draw = sample.enlarged(len(snapshot.record.summary), free, count)
            entries = rules.marks_for_draw(snapshot, sample, draw)
            if entries or (draw != sample.latest and draw.chance > 0):
                step = self._record(seat, "draw", entries, catches_up=False)
                self._sync.journal.add_sample(step, *draw, sample.seed)
                if weights is not None:
                    self._sync.journal.add_weights(step, sample.latest.chance, weights)
        return int((snapshot.layout.positions_of([row for row, _, _ in entries]) >= 0).sum())

    def cancel_draw(self, seat: Seat) -> SampleCancelled:
        """Give up the open rows of the sample's latest draw. Its end is cut off, and any before that are skipped."""
        with self._writing(must_last=False) as snapshot:
            sample = snapshot.record.sample
            is_open = snapshot.by_id(snapshot.is_open)
            is_labelled = snapshot.by_id(snapshot.target.labelled)
            draw = sample.cancelled(is_open, is_labelled) if sample.draws else None
            if draw is None:
                return SampleCancelled(0, 0, 0)
            kept = sample.members_at(draw)
            dropped = np.setdiff1d(sample.members, kept)
            earlier = sample.members_at(sample.draws[-2]) if len(sample.draws) > 1 else []
            skipped = np.setdiff1d(kept[is_open[kept]], earlier)
            if len(skipped):
                self._record(seat, "skip", [(row, Act.SKIP, "") for row in skipped], catches_up=False)
                self._sync.journal.release(self._sync.log.id, rows=skipped.tolist())
            step = self._record(seat, "cancel", [(row, Act.UNDRAW, "") for row in dropped], catches_up=False)
            self._sync.journal.add_sample(step, *draw, sample.seed)
        return SampleCancelled(int(is_open[dropped].sum()), int(is_labelled[dropped].sum()), len(skipped))

    def draw_checks(self, seat: Seat, count: int, seed: int, passing_over: Collection[int] = ()) -> list[int]:
        """Draw rows for a search's check from those that are open, and that nobody has or is about to get."""
        with self._writing(must_last=False) as snapshot:
            is_in_pool = rules.check_pool(snapshot, [*self._out_for(seat), *passing_over])
            draws = list(snapshot.record.checks.next_draws(is_in_pool, count, seed))
            if draws:
                step = self._record(seat, "check", [], catches_up=False)
                for draw in draws:
                    self._sync.journal.add_check(step, *draw)
        return [draw[0] for draw in draws]

    def start_check(self, seat: Seat) -> None:
        """Have a search draw its rows at random from now until its next find."""
        with self._writing(must_last=False):
            self._record(seat, "start check", [])

    def save(self) -> None:
        """Write the answers that wait to the file. If it cannot be written now, `trouble` says why."""
        if not self._sync.reads_only:
            self._unwritable = file_answers(self._sync, self._notes)

    @contextmanager
    def _writing(self, *, must_last: bool) -> Iterator[Snapshot]:
        sync = self._sync
        with sync.lock:
            self.snapshot()
            sync.make_lasting(must=must_last)
            with sync.transaction():
                sync.keep_setup()
                yield sync.snapshot()
                self._label_copies()
            sync.follow_saved_setup()
        if not self.defers:
            self.save()

    def _record(
        self, seat: Seat, kind: str, entries: list[tuple[int, Act, str]], *, catches_up: bool = True, **about: Any
    ) -> int:
        step = self._sync.journal.record(self._sync.log.id, kind, entries, person=seat.person, **about)
        if catches_up:
            self._sync.log.catch_up()
        return step

    def _label_copies(self) -> None:
        if self._sync.setup.find is None:
            return
        self._sync.log.catch_up()
        snapshot = self._sync.snapshot()
        relabelled = self._sync.view.relabelled
        if entries := list(rules.copied_labels(snapshot, relabelled)):
            self._sync.journal.record(self._sync.log.id, "copy", entries)
        relabelled.clear()

    def _held_from(self, seat: Seat) -> set[int]:
        now = time.time()
        return {lease.row for lease in self.leases() if lease.keeps_out(seat, now)}

    def _out_for(self, seat: Seat) -> set[int]:
        now = time.time()
        return {lease.row for lease in self.leases() if lease.is_out_for(seat, now)}

    def _grant(self, seat: Seat, rows: list[int], snapshot: Snapshot) -> None:
        now = time.time()
        until = now + (BATCH_SECONDS if seat.is_batch else SITTING_SECONDS)
        leases = [Lease(row, seat.holder, seat.person, now, until, seat.is_batch) for row in rows]
        self._sync.journal.grant(self._sync.log.id, leases)
        self._remember(rows, snapshot)
        if seat.is_batch and rows:
            numbers = snapshot.numbers[snapshot.layout.positions_of(rows)]
            sends = [(row, Act.SEND, str(number)) for row, number in zip(rows, numbers, strict=True)]
            self._record(seat, "send", sends, note=Path(seat.holder).name)

    def _remember(self, rows: list[int], snapshot: Snapshot) -> None:
        positions = snapshot.layout.positions_of(rows)
        positions = positions[positions >= 0]
        if self.path is not None and len(positions):
            about = (
                snapshot.ids[positions].tolist(),
                snapshot.numbers[positions].tolist(),
                snapshot.summaries(positions),
            )
            self._sync.journal.set_shown(self._sync.log.id, zip(*about, strict=True))

    def _check(self, snapshot: Snapshot, cells: dict[int, Any]) -> None:
        """Refuse labels that would make the column unreadable, or that the file cannot hold."""
        view = self._sync.view
        reading = self._sync.reading
        positions = snapshot.layout.positions_of(list(cells)).tolist()
        placed = {position: cell for position, cell in zip(positions, cells.values(), strict=True) if position >= 0}
        target = snapshot.target
        parts = {part for text in set(map(cell_text, placed.values())) for part in target.parts(text)}
        are_usual = parts <= set(self.speller(snapshot).used.values())
        if not are_usual:
            try:
                view.with_labels(placed)
            except InputError as error:
                raise UnwritableError("{cause}", cause=error) from None
        if reading is None:
            view.typed.update({cell_text(cell): cell for cell in placed.values()})
        elif not (are_usual and self.defers):
            numbers = snapshot.numbers[list(placed)].tolist()
            rows = zip(numbers, map(target.spread, placed.values()), strict=True)
            texts = {(number, name): cell for number, row in rows for name, cell in row.items() if cell is not None}
            reading.editor.check({cell: target.for_file(text) for cell, text in texts.items()})
