"""The conversation behind `rankone label`."""

import os
import sys
import time

from rich.console import Console

from rankone._core.messages import Flags, counted, list_of, naming
from rankone._jobs.team.offering import Offer, offer_again, offer_one
from rankone._jobs.team.project import Project
from rankone._jobs.team.showing import DISPUTED, HOMELESS, cells_to_read, undo_in_words
from rankone._labelling.classes import ClassEdit
from rankone._labelling.concerns import losses
from rankone._labelling.leases import Seat
from rankone._labelling.rules import Answer, Receipt
from rankone._labelling.spelling import NewClassError, Speller
from rankone._labelling.store import ManyToUndoError, Undone
from rankone._labelling.typed import UnclearAmountError, as_meant
from rankone._picking.picks import Reason
from rankone._tables.cells import tidy
from rankone._tables.formats.editor import UnwritableError
from rankone._targets.outcomes import says_failed
from rankone._ui.cli.terminal import in_words
from rankone._ui.views.blocks import Grid, Heading, amount, print_blocks, printable
from rankone._ui.views.estimates import NARROW_ENOUGH
from rankone._ui.views.experiment import outcomes_in_words
from rankone._ui.views.picks import interval
from rankone._ui.views.recall import open_work, outlook, stopping_statement

COMMANDS = {typed: word for word in ("skip", "undo", "quit") for typed in (word, word[0])} | {
    "help": "help",
    "?": "help",
}
HELP = "Type a label, or s to skip, u to undo, q to quit. For a label that is one of those, type =s."
LABELS_HELP = "Put ; between several labels. If none applies, type none."
RUNS_HELP = "Type the result, or s to skip, u to undo, q to quit. For a run that gave no result, type failed."
RESULTS_HELP = "For a result that is missing, press Enter."
NO_RUN_LEFT = "No run is waiting for a result. `rankone next` adds more."
SEARCH_HELP = "To start the random check now, type check."
GUIDE_HELP = "For what the classes mean, type ?."
MOST_COLUMNS = 40
# A file of more bytes than this is written every so many seconds, and not after each answer.
LARGE_FILE = 2_000_000
SAVING_SECONDS = 30


class Prompt:
    def __init__(self, project: Project, person: str) -> None:
        self._project = project
        self._store = project.store
        self._seat = Seat(person, f"{person} at a terminal, {os.getpid()}")
        # This sitting's labels; None for a skip.
        self._answers: list[str | None] = []
        self._had_classes = len(self._speller.classes) > 1
        self._is_search = self._store.latest.setup.find is not None

    def run(self, count: int | None) -> None:
        store = self._store
        with naming(self._project.path):
            self._help()
            try:
                self._ask_for(count)
            except (EOFError, KeyboardInterrupt):
                _say("")
            finally:
                store.save()
                store.release(self._seat)
            self._tell_troubles()
            progress = self._project.aim(store.snapshot().seen_by(self._seat.person)).progress
        if recall := progress.recall:
            _say(" ".join([stopping_statement(recall), *outlook(recall, Flags())]))
        elif owed := list(open_work(progress, Flags())):
            _say(" ".join(owed))
        noun = "result" if store.latest.goals else "label"
        saved = f"{counted(self._n_labels, noun)} and {counted(len(self._answers) - self._n_labels, 'skip')}"
        _say(f"Saved {saved} in {store.journal_path if store.trouble else store.path}.")

    def _ask_for(self, count: int | None) -> None:
        store = self._store
        offer = None
        saved_at = time.monotonic()
        while count is None or self._n_labels < count:
            offer = offer or offer_one(self._project, self._seat, turn=len(self._answers))
            if offer is None and self._project.aim().has_enough(self._project.latest_pool):
                _say(NARROW_ENOUGH)
                return
            if offer is None:
                is_out = self._project.aim().is_wanted.any()
                none_left = NO_RUN_LEFT if store.latest.setup.space else "No row is left to label."
                _say("The rows that are left are with other people." if is_out else none_left)
                self._project.notes.add(self._project.batches_out())
                return
            offer = self._ask(offer)
            store.defers = store.path is not None and store.path.exists() and store.path.stat().st_size > LARGE_FILE
            if time.monotonic() > saved_at + SAVING_SECONDS:
                store.save()
                saved_at = time.monotonic()
            self._tell_troubles()

    @property
    def _n_labels(self) -> int:
        return sum(label is not None for label in self._answers)

    @property
    def _speller(self) -> Speller:
        return self._store.speller(self._store.latest)

    def _help(self) -> None:
        has_guide = self._store.latest.setup.guide or any(self._speller.book.descriptions.values())
        are_several = self._store.latest.target.predicted_as == "labels"
        applies: dict[str, object] = {LABELS_HELP: are_several}
        applies |= {RESULTS_HELP: len(self._store.latest.target.columns) > 1}
        applies |= {SEARCH_HELP: self._is_search, GUIDE_HELP: has_guide}
        basics = RUNS_HELP if self._store.latest.goals else HELP
        _say(" ".join([basics, *(words for words, is_wanted in applies.items() if is_wanted)]))

    def _guide(self) -> None:
        speller = self._speller
        for line in self._store.latest.setup.guide.splitlines():
            _say(line.expandtabs())
        for key, name in speller.classes.items():
            if description := speller.book.descriptions.get(key):
                _say(f"{name}: {description}")

    def _tell_troubles(self) -> None:
        self._project.notes.add([*filter(None, [self._store.trouble]), *losses(self._store.latest)])

    def _ask(self, offer: Offer) -> Offer | None:
        """Take one answer. Return the row to show next, if the answer decides that."""
        snapshot = self._store.latest
        position = snapshot.layout.position_of(offer.row)
        if position is None:
            return None
        self._show(offer, position)
        known = self._speller.classes
        choices = f" ({list_of(list(known.values()), 12)})" if known else ""
        commands = COMMANDS | ({"check": "check"} if self._is_search else {})
        doubted = None
        while True:
            typed = input(printable(f"{snapshot.target.name}{choices}> ")).strip()
            if len(snapshot.target.columns) > 1 and typed.casefold().removeprefix(":") not in commands:
                typed = _with_other_results(typed, snapshot.target.columns)
            is_known = snapshot.key(typed) in known
            # A class called "s" wins over the command, which its full name or a colon still reaches.
            command = None if is_known else commands.get(typed.casefold().removeprefix(":"))
            reply = typed.casefold() if doubted and not is_known else None
            label = doubted if reply in ("y", "yes") else tidy(typed.removeprefix("="))
            if command == "quit":
                raise EOFError
            if command == "help" or reply in ("n", "no"):
                doubted = None
                self._help()
                if command == "help":
                    self._guide()
            elif command == "check":
                self._project.start_check(self._seat)
                _say("After this row, the rest are drawn at random, until one is found.")
            elif command == "undo":
                if undone := self._undo():
                    return offer_again(self._project, self._seat, undone.entries[0].row)
            else:
                try:
                    self._answer(offer, None if command == "skip" else label, is_confirmed=label == doubted)
                    return None
                except NewClassError as error:
                    doubted = label
                    _say(f"{in_words(error)} To add it as a new class, type y. Or type another label.")
                except (UnwritableError, UnclearAmountError) as error:
                    _say(in_words(error))

    def _answer(self, offer: Offer, label: str | None, *, is_confirmed: bool) -> None:
        label = label and as_meant(self._speller, label)
        try:
            receipt = self._record(offer, label, may_be_new=is_confirmed)
        except NewClassError as error:
            if self._needs_confirming(error):
                raise
            if self._speller.classes:
                _say(f"{label!r} is a new class. If that was a slip, type u.")
            receipt = self._record(offer, label, may_be_new=True)
        self._answers.append(label)
        if receipt.disputed or receipt.homeless:
            _say(DISPUTED if receipt.disputed else HOMELESS)

    def _record(self, offer: Offer, label: str | None, *, may_be_new: bool) -> Receipt:
        speller = self._speller
        if may_be_new and label and speller.target.predicted_as == "labels":
            new = {speller.target.key(part): part for part in speller.parts(label)}
            for key in new.keys() - speller.classes.keys():
                self._store.edit_classes(self._seat, ClassEdit("add", new[key]))
        return self._store.answer(self._seat, [Answer(offer.row, label)], may_be_new=may_be_new)

    def _needs_confirming(self, error: NewClassError) -> bool:
        if self._speller.declared:
            return True
        if sys.stdin.isatty():
            return error.nearest is not None or len(self._speller.classes) > 1
        # A script cannot be asked, so only what looks like a slip for an old class stops it.
        return error.nearest is not None and self._had_classes

    def _undo(self) -> Undone | None:
        """Take back the person's last step. If that was about many rows, ask first."""
        try:
            undone = self._store.undo(self._seat, most=1)
        except ManyToUndoError as error:
            if input(f"{in_words(error)} To take back all of them, type y> ").strip().casefold() not in ("y", "yes"):
                _say("Nothing was taken back.")
                return None
            undone = self._store.undo(self._seat, most=error.count)
        if undone is None:
            _say("There is nothing to undo.")
            return None
        del self._answers[-1:]
        _say(undo_in_words(undone, self._store.latest))
        return undone

    def _show(self, offer: Offer, position: int) -> None:
        aim = self._project.aim(self._store.latest)
        snapshot = aim.snapshot
        progress = aim.progress
        rating = offer.rating
        facts = [f"{progress.labelled:,} {'done' if snapshot.goals else 'labelled'}", f"{progress.unlabelled:,} left"]
        if offer.reason != Reason.CHOSEN:
            facts.append(offer.reason)
        heading = Heading(f"Row {snapshot.numbers[position]} ({', '.join(facts)})")
        cells = cells_to_read(self._project, snapshot, position)
        print_blocks(["", heading, Grid(["column", "value"], cells[:MOST_COLUMNS], left=(0, 1))], Console())
        if len(cells) > MOST_COLUMNS:
            _say(f"...and {counted(len(cells) - MOST_COLUMNS, 'more column')}.")
        if recall := self._project.aim(snapshot.seen_by(self._seat.person)).progress.recall:
            _say(" ".join([stopping_statement(recall), *outlook(recall, Flags(), is_brief=True)]))
        if rating.outcomes:
            _say(f"Predicted: {outcomes_in_words(rating.outcomes, snapshot.target)}.")
        elif self._project.latest_pool.asking.seeks_best and rating.prediction is not None:
            ends = interval(rating.low, rating.high)
            _say(f"Predicted: {amount(rating.prediction)}{'' if ends == '-' else f' (95%: {ends})'}.")
        if rating.stands_out_in:
            _say(f"This row is unlike any labelled one in {rating.stands_out_in!r}.")


def _with_other_results(first: str, names: list[str]) -> str:
    """Ask for a run's other results, unless it has failed. Give them all as one label."""
    if says_failed(first):
        return first
    cells = [first, *(input(printable(f"{name}> ")).strip() for name in names[1:])]
    return "; ".join(f"{name}={cell}" for name, cell in zip(names, cells, strict=True) if cell)


def _say(text: str) -> None:
    print(printable(text), flush=True)
