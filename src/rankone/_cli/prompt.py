"""The conversation behind `rankone label`."""

import os
import sys
import time

from rich.console import Console

from rankone._cli.terminal import in_words
from rankone._messages import Flags, counted, list_of, naming
from rankone._render.blocks import Grid, Heading, amount, print_blocks, printable
from rankone._render.picks import interval
from rankone._render.recall import recall_caveats, stopping_statement
from rankone._tables.cells import tidy
from rankone._tables.editors.base import UnwritableError
from rankone._tables.journal import Step
from rankone._workflow.answers import label_key
from rankone._workflow.desk import Desk, NewClassError, Task
from rankone._workflow.ledger import ConflictError
from rankone._workflow.picks import Pick
from rankone._workflow.result import as_record

COMMANDS = {own: word for word in ("skip", "undo", "quit") for own in (word, word[0])} | {"help": "help", "?": "help"}
HELP = "Type a label, or s to skip, u to undo, q to quit. For a label that is one of those, type =s."
MOST_COLUMNS = 40
# A file of more bytes than this is written every so many seconds, and not after each answer.
LARGE_FILE, SAVING_SECONDS = 2_000_000, 30


class Prompt:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._person = desk, desk.annotator
        self._holder = f"{self._person} at a terminal, {os.getpid()}"
        # This sitting's labels; None for a skip.
        self._answers: list[str | None] = []
        self._picks: dict[int, Pick] = {}
        self._had_classes = len(desk.classes()) > 1

    def run(self, count: int | None) -> None:
        desk, task, saved = self._desk, None, time.monotonic()
        with naming(desk.ledger.table.path):
            path = desk.file.editor.path
            _say(HELP)
            try:
                while count is None or self._n_labels < count:
                    if not (task := task or self._next()):
                        _say("No row is left to label.")
                        break
                    task = self._ask(task)
                    desk.ledger.defers = path.exists() and path.stat().st_size > LARGE_FILE
                    if time.monotonic() > saved + SAVING_SECONDS:
                        desk.ledger.save()
                        saved = time.monotonic()
            except (EOFError, KeyboardInterrupt):
                _say("")
            finally:
                desk.ledger.save()
                desk.leave(self._holder)
            if self._desk.search:
                recall = as_record(self._desk.search.recall(), Flags())
                _say(" ".join([stopping_statement(recall), *recall_caveats(recall)]))
        n_skips, place = len(self._answers) - self._n_labels, desk.ledger.journal.path if desk.ledger.trouble else path
        _say(f"Saved {counted(self._n_labels, 'label')} and {counted(n_skips, 'skip')} in {place}.")

    @property
    def _n_labels(self) -> int:
        return sum(label is not None for label in self._answers)

    def _next(self) -> Task | None:
        """Someone else may take a pick before this does."""
        while True:
            picks = self._desk.picks(1, len(self._answers))
            self._picks |= {pick.position: pick for pick in picks}
            if (task := self._desk.take(self._person, self._holder, [pick.position for pick in picks])) or not picks:
                return task

    def _ask(self, task: Task) -> Task | None:
        """Take one answer. Returns the row to show next, if the answer decides that."""
        self._show(task)
        desk, known, doubted = self._desk, self._desk.classes(), None
        seen = "" if task.is_second else desk.label_of(task.position)
        choices = f" ({list_of(list(known.values()), 12)})" if known else ""
        while True:
            typed = input(printable(f"{desk.ledger.target.name}{choices}> ")).strip()
            is_known = label_key(self._desk.ledger, typed) in known
            # A class called "s" wins over the command, which its full name or a colon still reaches.
            command = None if is_known else COMMANDS.get(typed.casefold().removeprefix(":"))
            label = None if command == "skip" else tidy(typed.removeprefix("="))
            label = doubted if doubted and not is_known and typed.casefold() in ("y", "yes") else label
            if command == "quit":
                raise EOFError
            if command == "help" or (doubted and not is_known and typed.casefold() in ("n", "no")):
                doubted = None
                _say(HELP)
                continue
            try:
                if command == "undo":
                    return self._undo()
                self._answer(task, label, seen, is_confirmed=label is not None and label == doubted)
            except NewClassError as error:
                doubted = label
                _say(f"{in_words(error)} To add it as a new class, type y. Or type another label.")
            except (UnwritableError, ConflictError) as error:
                _say(in_words(error))
            else:
                return None

    def _answer(self, task: Task, label: str | None, seen: str, *, is_confirmed: bool) -> None:
        step = Step("label", self._person)
        try:
            stands = self._desk.answer(step, self._holder, task.position, label, seen=seen, is_confirmed=is_confirmed)
        except NewClassError as error:
            # A script cannot be asked, so only what looks like a slip for an old class stops it.
            is_near = bool(vars(error)["nearest"])
            is_doubted = (
                is_near or len(self._desk.classes()) > 1 if sys.stdin.isatty() else is_near and self._had_classes
            )
            if is_doubted or self._desk.declared:
                raise
            if self._desk.classes():
                _say(f"{label!r} is a new class. If that was a slip, type u.")
            stands = self._desk.answer(step, self._holder, task.position, label, seen=seen, is_confirmed=True)
        if stands:
            self._answers.append(label)
        else:
            _say("Someone else has just labelled this row. Theirs stays, and yours is kept for review.")

    def _undo(self) -> Task:
        task, entry = self._desk.undo(self._person, self._holder)
        del self._answers[-1:]
        answer = "skipped" if entry.kind == "skip" else entry.value
        _say(f"Took back {answer!r} for row {self._desk.file.numbers[task.position]}.")
        return task

    def _show(self, task: Task) -> None:
        desk, pick, counts = self._desk, self._picks.get(task.position), self._desk.ledger.counts
        status = [f"{counts.n_labelled:,} labelled", f"{counts.n_open:,} left"]
        status += ["random sample"] if task.is_random else ["second opinion"] if task.is_second else []
        heading, cells = (
            Heading(f"Row {desk.file.numbers[task.position]} ({', '.join(status)})"),
            desk.cells(task.position),
        )
        print_blocks(["", heading, Grid(["column", "value"], cells[:MOST_COLUMNS], left=(0, 1))], Console())
        if len(cells) > MOST_COLUMNS:
            _say(f"...and {counted(len(cells) - MOST_COLUMNS, 'more column')}.")
        if self._desk.search:
            _say(stopping_statement(as_record(self._desk.search.recall(), Flags())))
        if pick and desk.seeks_best and pick.prediction is not None and not (task.is_random or task.is_second):
            ends = f" (95%: {words})" if (words := interval(vars(pick))) != "-" else ""
            _say(f"Predicted: {amount(pick.prediction)}{ends}.")
        if pick and pick.stands_out_in:
            _say(f"This row is unlike any labelled one in {pick.stands_out_in!r}.")


def _say(text: str) -> None:
    print(printable(text), flush=True)
