"""The conversation behind `rankone label`."""

from rich.console import Console

from rankone._cli.terminal import Flags, in_words
from rankone._messages import counted, list_of, naming
from rankone._render.blocks import Grid, Heading, amount, print_blocks, printable
from rankone._render.picks import interval
from rankone._render.recall import recall_caveats, stopping_statement
from rankone._tables import cells
from rankone._tables.editors.base import UnwritableError
from rankone._tables.marks import marks_column
from rankone._workflow.campaign import Campaign
from rankone._workflow.ledger import ConflictError
from rankone._workflow.picks import Picks
from rankone._workflow.result import as_record

COMMANDS = {"s": "skip", "u": "undo", "q": "quit", "skip": "skip", "undo": "undo", "quit": "quit"}
MOST_COLUMNS = 40


class Prompt:
    def __init__(self, campaign: Campaign) -> None:
        self._campaign = campaign
        # Each row that was shown, and its label; None for a skip.
        self._answers: list[tuple[Picks, str | None]] = []

    def run(self, count: int | None) -> None:
        campaign, shown = self._campaign, None
        with naming(campaign._ledger.table.path):
            path = campaign._ledger.editor.path
            _say("Type a label, or s to skip, u to undo, q to quit. For a label that is one of those, type =s.")
            try:
                while count is None or self._n_labels < count:
                    if not (shown := shown or campaign._picks(1, campaign._seed + len(self._answers))).rows:
                        _say("No row is left to label.")
                        break
                    shown = self._ask(shown)
            except (EOFError, KeyboardInterrupt):
                _say("")
            if campaign._search:
                recall = as_record(campaign._search.recall(), Flags())
                for sentence in (stopping_statement(recall), *recall_caveats(recall)):
                    _say(sentence)
        n_skips = len(self._answers) - self._n_labels
        _say(f"Saved {counted(self._n_labels, 'label')} and {counted(n_skips, 'skip')} in {path}.")

    @property
    def _n_labels(self) -> int:
        return sum(label is not None for _, label in self._answers)

    def _ask(self, shown: Picks) -> Picks | None:
        """Take one answer. Returns the row to show next, if the answer decides that."""
        self._show(shown)
        campaign, known, row = self._campaign, self._campaign._classes(), shown.rows[0].position
        choices = f" ({list_of(sorted(known.values()), 12)})" if known else ""
        while True:
            typed = input(printable(f"{shown.target}{choices}> ")).strip()
            # A class called "s" wins over the command, which its full name or a colon still reaches.
            command = None if campaign._key(typed) in known else COMMANDS.get(typed.casefold().removeprefix(":"))
            if command == "quit":
                raise EOFError
            if command == "undo" and self._answers:
                last, label = self._answers.pop()
                try:
                    campaign.undo()
                except ConflictError as error:
                    _say(in_words(error))
                    continue
                _say(f"Took back {label or 'skipped'!r} for row {last.rows[0]._number}.")
                return last
            if command == "undo":
                _say("There is nothing to undo.")
                continue
            label = None if command == "skip" else cells.tidy(typed.removeprefix("="))
            try:
                campaign.skip(row) if label is None else campaign.tell(row, label)
            except UnwritableError as error:
                _say(in_words(error))
                continue
            except ConflictError as error:
                _say(in_words(error))
                return None
            if label and known and campaign._key(label) not in known:
                _say(f"{label!r} is a new class. If that was a slip, type u.")
            self._answers.append((shown, label))
            return None

    def _show(self, shown: Picks) -> None:
        pick, table, used = shown.rows[0], shown._table, self._campaign._features.encoder.source_columns()
        status = [f"{shown.labelled:,} labelled", f"{shown.unlabelled:,} left"]
        status += ["random sample"] if pick.random else []
        names = [name for name in table.places if name not in (shown.target, marks_column(table))]
        # Text, and what the model cannot use, are often what the person needs to read.
        names.sort(key=lambda name: (name != shown.id_column, name in used))
        values = [(name, cells.as_shown(table.frame[name].iloc[0])) for name in names[:MOST_COLUMNS]]
        heading = Heading(f"Row {pick._number} ({', '.join(status)})")
        print_blocks(["", heading, Grid(["column", "value"], values, left=(0, 1))], Console())
        if len(names) > MOST_COLUMNS:
            _say(f"...and {counted(len(names) - MOST_COLUMNS, 'more column')}.")
        if shown.aim and not shown.recall and pick.prediction is not None and not pick.random:
            ends = f" (95%: {words})" if (words := interval(vars(pick))) != "-" else ""
            _say(f"Predicted: {amount(pick.prediction)}{ends}.")
        if shown.recall:
            _say(stopping_statement(as_record(shown.recall, Flags())))
        if pick.stands_out_in:
            _say(f"This row is unlike any labelled one in {pick.stands_out_in!r}.")


def _say(text: str) -> None:
    print(printable(text), flush=True)
