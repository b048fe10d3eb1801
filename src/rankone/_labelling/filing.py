"""Write the answers that wait in the journal to the table's file.

The slow part, making the new file, holds up no answer. The file is replaced while the journal is held, and the same
transaction records that it was, so no process ever takes one of these writes for a person's edit.
"""

from contextlib import ExitStack
from pathlib import Path

from rankone._core.files import locked
from rankone._core.messages import InputError, Note
from rankone._core.notes import Notes
from rankone._labelling.history import Act
from rankone._labelling.paths import journal_path
from rankone._labelling.setup import READING, Setup
from rankone._labelling.sync import Sync
from rankone._labelling.table_file import TRIES, Reading
from rankone._tables.formats.editor import ChangedError, UnwritableError
from rankone._tables.marks import mark_text

Cell = tuple[int, str]


class AnswersWaiting(Note):
    path: Path
    cause: object
    is_transient = True
    template = (
        "{path} cannot be changed now: {cause}. The answers are safe in its journal, and go in as soon as they can."
    )


def file_answers(sync: Sync, notes: Notes) -> Note | None:
    """Write the waiting answers to the file. If some cannot be written now, return a note that says why."""
    with sync.lock:
        if sync.reading is None or not sync.journal.is_on_disk or len(sync.snapshot().unfiled) == 0:
            return None
        file = sync.reading.file
    try:
        if owner := file.owner_file():
            return AnswersWaiting(file.path, f"a spreadsheet has it open (if none has, remove {owner.name})")
        with locked(file.path):
            for _ in range(TRIES):
                if _Filing(sync, notes).attempt():
                    return None
    except OSError as error:
        return AnswersWaiting(file.path, error.strerror or error)
    except InputError as error:
        return AnswersWaiting(file.path, str(error).removeprefix(f"{file.path}: ").rstrip("."))
    return AnswersWaiting(file.path, "another program keeps changing it")


class _Filing:
    """One attempt to write what waits, to the file as it now is."""

    def __init__(self, sync: Sync, notes: Notes) -> None:
        self._sync = sync
        self._notes = notes
        # For each cell that is to change: its text, and the entry that will say so.
        self._texts: dict[Cell, str] = {}
        self._entries: dict[Cell, tuple[int, Act, str]] = {}
        self._back_as_read: set[Cell] = set()

    def attempt(self) -> bool:
        """Write the waiting cells. Return True when there is no more to do now, and False to be tried again."""
        with self._sync.lock:
            self._sync.refresh()
            if self._sync.unreadable:
                return True
            reading = self._sync.reading
            self._collect()
        if reading is None or not self._texts:
            return True
        # With every cell back as it was read, the file has its first bytes again.
        changes = {
            cell: text for cell, text in (reading.written | self._texts).items() if cell not in self._back_as_read
        }
        self._notes.add(reading.editor.notes)
        try:
            with ExitStack() as held:
                reading.write(changes, lambda: self._hold_journal(held, reading))
                self._sync.journal.record(self._sync.log.id, "save", dict.fromkeys(self._entries.values()))
                self._sync.journal.update_target(self._sync.log.id, digest=reading.digest)
        except ChangedError:
            reading.distrust_times()
            return False
        except UnwritableError:
            if not self._set_aside_refused(reading):
                raise
            return False
        if reading.editor.path != reading.file.path:
            go_on_with_copy(self._sync, reading)
        return True

    def _collect(self) -> None:
        """Gather the cells whose label or marks differ from what the file holds."""
        snapshot = self._sync.snapshot()
        sheet = self._sync.view.sheet
        for position in snapshot.unfiled.tolist():
            row = int(snapshot.ids[position])
            number = int(snapshot.numbers[position])
            state = snapshot.state(row)
            if state.label != state.filed:
                new, filed, as_read = map(snapshot.target.spread, (state.label, state.filed, sheet.labels[position]))
                for name in [name for name in new if new[name] != filed[name]] or [sheet.name]:
                    text = snapshot.target.for_file(new[name] or "")
                    self._add((number, name), text, (row, Act.SAVED, state.label), new[name] == as_read[name])
            if state.marks != state.filed_marks:
                is_as_read = state.marks == sheet.marks[position]
                text = mark_text(state.marks)
                self._add((number, sheet.marks_column), text, (row, Act.SAVED_MARK, text), is_as_read)

    def _add(self, cell: Cell, text: str, entry: tuple[int, Act, str], is_as_read: bool) -> None:
        self._texts[cell] = text
        self._entries[cell] = entry
        if is_as_read:
            self._back_as_read.add(cell)

    def _hold_journal(self, held: ExitStack, reading: Reading) -> None:
        """Take the lock and begin a transaction, just before the file is replaced. Both last until `held` closes."""
        held.enter_context(self._sync.lock)
        if self._sync.reading is not reading:
            raise ChangedError("another program has changed the file.")
        held.enter_context(self._sync.transaction())

    def _set_aside_refused(self, reading: Reading) -> bool:
        """Record the answers that their cells cannot hold, as under a merge, so that they hold up no other.

        Return whether there were any.
        """
        refusals = []
        for cell, text in self._texts.items():
            try:
                reading.editor.check({cell: text})
            except UnwritableError as error:
                refusals.append((self._entries[cell], str(error)))
        with self._sync.lock, self._sync.transaction():
            log = self._sync.log
            for (row, act, text), cause in refusals:
                entry = (row, Act.REFUSAL, log.state(row).filed) if act == Act.SAVED else (row, act, text)
                log.journal.record(log.id, "file", [entry], note=cause)
        return bool(refusals)


def go_on_with_copy(sync: Sync, reading: Reading, n_added: int = 0) -> None:
    """Make the copy that has just been written the table. The journal follows it."""
    copy = reading.file.copied_by(reading.editor)
    with sync.lock:
        sync.journal.rename(journal_path(copy.path))
        dropped = [name for name in READING if getattr(copy.options, name) != getattr(reading.file.options, name)]
        setup = Setup({name: value for name, value in sync.setup.keywords.items() if name not in dropped})
        sync.journal.update_target(sync.log.id, setup=setup.to_json())
        sync.take_in(copy.read(), n_added)
