"""The conversation behind `rankone label`."""

import math
from dataclasses import dataclass
from typing import Any

from rich.console import Console

from rankone._report.picks import Labelling, Pick
from rankone._report.text import amount, grid, plain
from rankone._tables import cells
from rankone._tables.editors.base import Editor, UnwritableError
from rankone._tables.marks import SKIPPED, marks_column
from rankone._tables.read import read_as_typed
from rankone._tables.table import counted, list_of
from rankone._tables.target import Target

COMMANDS = {"s": "skip", "u": "undo", "q": "quit", "skip": "skip", "undo": "undo", "quit": "quit"}
MOST_COLUMNS = 40


@dataclass(frozen=True)
class _Answer:
    """The text that went into a column of the picked row, and the row's label and mark before it."""

    pick: Pick
    column: str
    text: str
    before: tuple[Any, str]


class Interview:
    def __init__(self, pool: Labelling, editor: Editor, seed: int) -> None:
        self._pool, self._seed = pool, seed
        self._editor, self._cells = editor, read_as_typed(pool.table)
        self._console = Console()
        self._answers: list[_Answer] = []

    def run(self, count: int | None) -> None:
        self._say("Type a label, or s to skip, u to undo, q to quit. For a label that is one of those, type =s.")
        pick = None
        try:
            while count is None or self._n_labels() < count:
                pick = pick or next(iter(self._pool.picks(1, self._seed + len(self._answers))), None)
                if pick is None:
                    self._say("No row is left to label.")
                    break
                pick = self._ask(pick)
        except (EOFError, KeyboardInterrupt):
            self._say("")
        skipped = len(self._answers) - self._n_labels()
        self._say(f"Saved {counted(self._n_labels(), 'label')} and {counted(skipped, 'skip')} in {self._editor.path}.")

    def _ask(self, pick: Pick) -> Pick | None:
        """Take one answer. Returns the row to show next, if the answer decides that."""
        target = self._pool.target()
        self._show(pick, target)
        known = {} if target.is_numeric else {cells.category_key(name): str(name) for name in target.values.tolist()}
        choices = f" ({list_of(sorted(known.values()), 12)})" if known else ""
        while True:
            typed = input(plain(f"{target.name}{choices}> ").plain).strip()
            # A class called "s" wins over the command, which its full name or a colon still reaches.
            command = None if cells.category_key(typed) in known else COMMANDS.get(typed.casefold().removeprefix(":"))
            if command == "quit":
                raise EOFError
            if command == "undo" and self._answers:
                return self._undo()
            if command == "skip":
                self._record(pick, marks_column(self._pool.table), SKIPPED)
                return None
            if command == "undo":
                self._say("There is nothing to undo.")
            elif self._accept(pick, target, known, cells.tidy(typed.removeprefix("="))):
                return None

    def _accept(self, pick: Pick, target: Target, known: dict[str, str], text: str) -> bool:
        key = cells.category_key(text)
        if not key:
            self._say("That reads as no label. Type a label, or s to skip this row.")
            return False
        point, comma, _ = cells.read_number(text)
        mark = self._pool.table.options.decimal
        other_mark = mark is not None and key not in known and math.isnan(point) != math.isnan(comma)
        if (target.is_numeric or other_mark) and not abs(comma if mark == "," else point) < math.inf:
            example = "12,5" if mark == "," else "12.5"
            self._say(f"For {target.name!r}, type a number such as {example}.")
            return False
        try:
            self._record(pick, target.name, known.get(key, text))
        except UnwritableError as error:
            self._say(str(error))
            return False
        if known and key not in known:
            self._say(f"{text!r} is a new class. If that was a slip, type u.")
        return True

    def _record(self, pick: Pick, column: str, text: str) -> None:
        pool = self._pool
        answer = _Answer(pick, column, text, (pool.answers.iloc[pick.place], pool.marks[pick.place]))
        try:
            if column == pool.target_name:
                pool.answers.iloc[pick.place] = text
                # An answer that would make the column unreadable must not reach the file.
                pool.target()
            else:
                pool.marks[pick.place] = text
        except ValueError as error:
            self._restore(answer)
            raise UnwritableError(str(error)) from None
        try:
            self._save([*self._answers, answer])
        except UnwritableError:
            self._restore(answer)
            raise

    def _undo(self) -> Pick:
        *kept, last = self._answers
        self._save(kept)
        self._restore(last)
        self._say(f"Took back {last.text!r} for row {last.pick.row}.")
        return last.pick

    def _restore(self, answer: _Answer) -> None:
        self._pool.answers.iloc[answer.pick.place], self._pool.marks[answer.pick.place] = answer.before

    def _save(self, answers: list[_Answer]) -> None:
        self._editor.save({(answer.pick.row, answer.column): answer.text for answer in answers})
        self._answers = answers

    def _show(self, pick: Pick, target: Target) -> None:
        row, pool = self._cells.loc[[pick.row]].astype(object).iloc[0], self._pool
        status = [f"{len(target.values):,} labelled", f"{int(pool.open_rows(target).sum()):,} left"]
        status += [f"variance {amount(pick.variance_left)}"] * math.isfinite(pick.variance_left)
        status += ["random sample"] * pick.random
        self._say("")
        self._console.print(plain(f"Row {pick.row} ({', '.join(status)})", "bold"))
        names = [name for name in pool.table.places if name not in (target.name, marks_column(pool.table))]
        # Text that the model cannot use is often what the person needs to read.
        names.sort(key=lambda name: (name != pool.id_column, name in pool.features.encoder.kinds))
        shown = [(name, cells.as_shown(row[name])) for name in names[:MOST_COLUMNS]]
        self._console.print(grid(["column", "value"], shown, left=(0, 1)))
        if len(names) > MOST_COLUMNS:
            self._say(f"...and {counted(len(names) - MOST_COLUMNS, 'more column')}.")
        if pick.unlike:
            self._say(f"This row is unlike any labelled one in {pick.unlike!r}.")

    def _n_labels(self) -> int:
        return sum(answer.column == self._pool.target_name for answer in self._answers)

    def _say(self, text: str) -> None:
        self._console.print(plain(text), soft_wrap=True)
