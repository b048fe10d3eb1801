"""Bring one target of a journal of format 1 into the present format.

Format 1 named a row by a hash of its cells, so this takes the table, and happens when the target is first opened.
"""

import hashlib
import json
import time
from collections import Counter, defaultdict
from typing import Any

import numpy as np
import pandas as pd

from rankone._core.types import Array
from rankone._labelling.history import Act
from rankone._labelling.journal import Journal
from rankone._labelling.leases import SITTING_SECONDS, Lease
from rankone._labelling.log import Log
from rankone._labelling.sheet import Sheet
from rankone._tables.cells import MISSING_NUMBER, cell_text, distinct, tidy
from rankone._tables.cells.numbers import plain_numbers
from rankone._tables.marks import COLUMN, RANDOM, SKIPPED, mark_text, read_marks
from rankone._tables.table import Table, find_columns

Fields = dict[str, Any]


def migrate(journal: Journal, target_id: int, name: str, sheet: Sheet) -> None:
    """Record everything that format 1 knew of the target `name`. The table's rows get their positions as ids."""
    old = journal.take_format_1(name)
    target_record = old["targets"][0]
    n_present = len(sheet.table.frame)
    ids, guesses = _row_ids(sheet.table, target_record, old["cells"] + old["leases"])
    journal.set_row_order(target_id, np.arange(n_present), max([n_present, *(row + 1 for row in ids.values())]))
    if target_record["id_column"]:
        journal.update_target(target_id, setup=json.dumps({"id": target_record["id_column"]}))
    names = {ids[cell["content"]]: cell["row_id"] or "" for cell in old["cells"]}
    journal.set_shown(target_id, [(row, None, text) for row, text in names.items() if row >= n_present])
    journal.record(target_id, "rows", [(row, Act.GUESS, str(guess)) for row, guess in guesses.items()])

    replay = _Replay(Log(journal, target_id), sheet, name, ids)
    replay.labels_typed_in(old["cells"])
    replay.steps(old["steps"], old["cells"])
    replay.marks_and_sample(target_record["drawn_from"])
    replay.batches(old["leases"])


class _Replay:
    """Records what format 1 knew of one target, as steps of the present format. `ids` has each row hash's id."""

    def __init__(self, log: Log, sheet: Sheet, name: str, ids: dict[str, int]) -> None:
        self._log = log
        self._sheet = sheet
        self._name = name
        self._ids = ids
        self._drawn: set[int] = set()

    def _record(self, kind: str, entries: list[tuple[int, Act, str]], **about: Any) -> int:
        """Record a step and return its id. A step that would do nothing is left out, and gives 0."""
        if not entries and "undoes" not in about:
            return 0
        step = self._log.journal.record(self._log.id, kind, entries, **about)
        self._log.catch_up()
        return step

    def labels_typed_in(self, cells: list[Fields]) -> None:
        """Record the labels that the journal has nothing on. They count as read before the others."""
        answered = [self._ids[cell["content"]] for cell in cells if cell["name"] == self._name]
        rows = self._sheet.in_reading_order(np.setdiff1d(np.flatnonzero(self._sheet.target.labelled), answered))
        self._record("file", [(row, Act.EDIT, self._sheet.labels[row]) for row in rows])

    def steps(self, steps: list[Fields], cells: list[Fields]) -> None:
        """Record each old step, and then which of its cells had reached the file."""
        by_step = defaultdict(list)
        for cell in cells:
            by_step[cell["step"]].append(cell)
        undoing = [cell for step in steps if step["kind"] == "undo" for cell in by_step[step["id"]]]
        taken_back = {(cell["content"], cell["name"]) for cell in undoing}
        for step in steps:
            changes = [cell for cell in by_step[step["id"]] if cell["state"] in ("waiting", "saved")]
            # A step was flagged even if its undo was refused.
            is_undone = step["undone"] and all((cell["content"], cell["name"]) in taken_back for cell in changes)
            if step["kind"] not in ("undo", "pick"):
                self._step(step, by_step[step["id"]], is_undone=is_undone)
            saved = [cell for cell in changes if cell["state"] == "saved"]
            self._record("save", [self._as_saved(cell) for cell in saved], at=step["at"])

    def _as_saved(self, cell: Fields) -> tuple[int, Act, str]:
        """Make the entry that says that this label or mark is in the file."""
        act = Act.SAVED if cell["name"] == self._name else Act.SAVED_MARK
        return self._ids[cell["content"]], act, cell["value"]

    def _step(self, step: Fields, cells: list[Fields], *, is_undone: bool) -> None:
        """Record one old step, after any labels that had been typed into its rows before it."""
        typed = []
        entries = []
        for cell in cells:
            row = self._ids[cell["content"]]
            if step["kind"] == "skip":
                entries.append((row, Act.SKIP, ""))
            elif step["kind"] == "draw":
                entries.append((row, Act.DRAW, ""))
                self._drawn.add(row)
            elif cell["name"] == self._name:
                if not self._sheet.target.are_same(cell["previous"], self._log.state(row).label):
                    typed.append((row, Act.EDIT, cell["previous"]))
                entries.append((row, _act_of(step, cell), cell["value"]))
        self._record("file", typed, at=step["at"])
        step_id = self._record(step["kind"], entries, person=step["annotator"], note=step["note"], at=step["at"])
        if is_undone and step_id:
            self._record("undo", [], person=step["annotator"], undoes=step_id, at=step["at"])

    def marks_and_sample(self, drawn_from: int | None) -> None:
        """Take in the one column of marks that all targets shared. Only the first target keeps writing to it."""
        table = self._sheet.table
        marks = read_marks(table.cells(find_columns(table.places, [COLUMN])[0] or COLUMN))
        is_first = not self._log.target.marks_column.startswith(f"{COLUMN}_")
        if not is_first:
            skipped_here = [row for row, state in self._log.states.items() if state.skip and row < len(marks)]
            marks[np.setdiff1d(np.arange(len(marks)), skipped_here)] &= RANDOM
        rows = [row for row in range(len(marks)) if marks[row] or row in self._log.states]
        self._record("file", [(row, Act.MARK, mark_text(marks[row])) for row in rows])
        if not is_first:
            self._record("save", [(row, Act.SAVED_MARK, "") for row in rows])
        if drawn_from is not None:
            self._sample(rows, drawn_from, n_present=len(marks))

    def _sample(self, rows: list[int], drawn_from: int, n_present: int) -> None:
        """Record the random sample that the marks of these rows tell of."""
        # Skipping a row of the sample took its mark away.
        marks = {row: self._log.state(row).marks for row in rows}
        members = [row for row in rows if marks[row] & RANDOM or (row in self._drawn and marks[row] & SKIPPED)]
        n_rows = self._log.target.n_rows if drawn_from >= n_present else drawn_from
        # If rows have been added, and not at the end, nobody can tell which rows the sample speaks for.
        if max(members, default=n_rows) >= n_rows:
            step = self._log.journal.record(self._log.id, "cancel", [(row, Act.UNDRAW, "") for row in members])
            self._log.journal.add_sample(step, 0.0, 0, 0)
        else:
            step = self._log.journal.record(self._log.id, "draw")
            self._log.journal.add_sample(step, min(1.0, len(members) / drawn_from), n_rows, 0, np.array(members))

    def batches(self, leases: list[Fields]) -> None:
        """Keep the leases of batches. They are the ones that last longer than a sitting."""
        now = time.time()
        out = [lease for lease in leases if lease["until"] > now + SITTING_SECONDS]
        self._record("send", [(self._ids[lease["content"]], Act.SEND, str(lease["row"])) for lease in out])
        kept = [Lease(self._ids[lease["content"]], lease["holder"], "", now, lease["until"], True) for lease in out]
        self._log.journal.grant(self._log.id, kept)


def _act_of(step: Fields, cell: Fields) -> Act:
    """Say which kind of answer an old cell was."""
    if cell["state"] == "second":
        return Act.SECOND
    if cell["state"] == "conflict":
        return Act.ANSWER
    if step["kind"] == "review":
        return Act.REVIEW
    return Act.CHANGE if cell["previous"] else Act.ANSWER


def _row_ids(table: Table, target_record: Fields, records: list[Fields]) -> tuple[dict[str, int], dict[int, int]]:
    """Give each hash an id: its row's position, or a higher number if no row has it. Also guess rows for the latter.

    The id column is believed if most rows are also found by their cells. Otherwise the table may be another export.
    """
    columns = json.loads(target_record["columns"])
    contents = _content_hashes(table, columns) if set(columns) <= set(table.places) else []
    by_content = {content: position for position, content in enumerate(contents)}
    names = list(map(cell_text, table.cells(target_record["id_column"] or "").tolist()))
    counts = Counter(names)
    by_name = {name: position for position, name in enumerate(names) if name and counts[name] == 1}
    wanted = {record["content"]: record["row_id"] for record in records}
    believes_names = sum(content in by_content for content in wanted) >= len(wanted) / 2

    ids = {}
    guesses = {}
    n_rows = len(table.frame)
    for content, name in wanted.items():
        if content in by_content:
            ids[content] = by_content[content]
        elif name in by_name and believes_names:
            ids[content] = by_name[name]
        else:
            ids[content] = n_rows
            if name in by_name:
                guesses[n_rows] = by_name[name]
            n_rows += 1
    return ids, guesses


def _content_hashes(table: Table, columns: list[str]) -> list[str]:
    """Hash each row as format 1 did, and add its place among any identical rows."""
    parts = [_comparable(table.frame[name], table.options.decimal) for name in columns]
    number_columns = [numbers for numbers, _ in parts] or [np.zeros(len(table.frame))]
    numbers = np.column_stack(number_columns).astype("<f8", order="C")
    texts = [
        [f"{place}\x1e{cell}\x1f" if cell else "" for cell in cells]
        for place, (_, cells) in enumerate(parts)
        if cells is not None
    ]
    words = map("".join, zip(*texts, strict=True)) if texts else [""] * len(numbers)
    contents = []
    copies = Counter[str]()
    for row, text in zip(numbers, words, strict=True):
        digest = hashlib.blake2b(row.tobytes() + text.encode(errors="replace"), digest_size=12).hexdigest()
        contents.append(f"{digest}-{copies[digest]}")
        copies[digest] += 1
    return contents


def _comparable(cells: pd.Series, decimal: str | None) -> tuple[Array, list[str] | None]:
    """Read each cell as a number of about 14 digits, or else as 0 and its tidied text. A gap is NaN."""
    texts = None
    numbers = plain_numbers(cells, decimal)
    if numbers is None:
        codes, values = distinct(cells)
        words = pd.Series([*(tidy(value).removesuffix(" 00:00:00") for value in values), ""], dtype=object)
        short = words[words.str.len() < 30]
        amounts = pd.to_numeric(short.str.replace(",", ".") if decimal == "," else short, errors="coerce")
        amounts = amounts.reindex(words.index)
        is_text = (amounts.isna() & ~words.str.casefold().isin(MISSING_NUMBER)).to_numpy()
        numbers = np.where(is_text, 0.0, amounts)[codes]
        texts = np.where(is_text, words, "")[codes].tolist()
    fractions, powers = np.frexp(numbers)
    # Adding 0.0 turns −0.0 into 0.0, whose bytes differ.
    rounded = np.ldexp(np.round(fractions * 2.0**46), powers - 46) + 0.0
    return np.where(np.isnan(numbers), np.nan, rounded), texts
