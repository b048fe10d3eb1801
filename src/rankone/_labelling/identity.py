"""Give each row of a table its id in the journal: the one that it had before, or a new one."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd

from rankone._core.messages import InputError
from rankone._core.types import Array
from rankone._labelling.column_changes import COLUMNS_STEP, column_changes
from rankone._labelling.history import Act
from rankone._labelling.journal import Journal
from rankone._labelling.log import Log
from rankone._labelling.matching import Clues, Matcher
from rankone._labelling.sheet import Sheet
from rankone._labelling.sketch import Sketch, row_hashes
from rankone._tables.table import Table, find_columns


def keep_first_sketch(log: Log, table: Table, columns: list[str]) -> None:
    """Store the sketch of a table that the journal has only counted the rows of so far."""
    sketch = Sketch.of(table, columns).placed(log.journal.row_order(log.id), log.target.n_rows, Sketch(0, []))
    log.journal.set_sketch(log.id, sketch)


def follow_rows(log: Log, sheet: Sheet, columns: list[str], id_column: str | None, n_added: int = 0) -> Array:
    """Find the ids of a table that may have been edited, and record how it now is.

    If rankone has just put `n_added` rows at its end, the others are known to be where they were.
    """
    journal = log.journal
    order = journal.row_order(log.id)
    old = journal.sketch(log.id, log.target.n_rows)
    new = Sketch.of(sheet.table, columns, like=old)
    old_labels = np.full(old.n_rows, "", dtype=object)
    for row, state in log.states.items():
        old_labels[row] = _label_with_marks(state.filed, state.filed_marks)
    new_labels = np.full(new.n_rows, "", dtype=object)
    for position in np.flatnonzero(sheet.target.labelled | (sheet.marks > 0)):
        new_labels[position] = _label_with_marks(sheet.labels[position], sheet.marks[position])
    # If the table has as many rows as before, each is probably still where it was.
    n_in_place = len(order) if len(order) == new.n_rows else 0
    hints = order[:n_in_place], np.arange(n_in_place)
    clues = Clues(hints, old_labels, new_labels, id_column, sheet.table.computed)
    if n_added and new.n_rows == len(order) + n_added:
        ids = np.r_[order, np.full(n_added, -1)]
        likely_rows = {}
    else:
        match = Matcher(old, order, new, clues).match(order)
        ids = match.old_rows
        likely_rows = match.guesses

    # A likely row that has the very same label can come to no harm by being taken for the old one.
    for row, new_row in list(likely_rows.items()):
        state = log.state(row)
        if state.label and state.label == state.filed and old_labels[row] == new_labels[new_row] and ids[new_row] < 0:
            ids[new_row] = row
            del likely_rows[row]
    n_new = int((ids < 0).sum())
    ids[ids < 0] = old.n_rows + np.arange(n_new)
    sketch = new.placed(ids, old.n_rows + n_new, old)
    if not np.array_equal(ids, order) or not sketch.has_same_cells(old):
        journal.set_sketch(log.id, sketch)
        journal.set_row_order(log.id, ids, sketch.n_rows)
        guesses = [(row, Act.GUESS, str(ids[new_row])) for row, new_row in likely_rows.items() if row in log.states]
        journal.record(log.id, "rows", guesses)
        is_seen = old_labels != ""
        is_seen[ids[(ids < old.n_rows) & (new_labels != "")]] = True
        if is_seen.any() and (changes := list(column_changes(old, sketch, is_seen))):
            journal.record(log.id, COLUMNS_STEP, note=json.dumps(changes))
    if n_new:
        journal.record(log.id, "rows added")
    return ids


def _label_with_marks(label: str, marks: int) -> str:
    """Join a row's label and marks into one text to compare. It is empty if the row has neither."""
    return f"{label}\0{marks}" if label or marks else ""


def find_batch_rows(log: Log, batch: Table, numbers: list[str], id_column: str | None) -> Array:
    """Find the id of each row of a batch, or −1 if it is in doubt. `numbers` are what its column of row numbers holds.

    The rows that have been sent out are tried first, even those that have left the table since.
    """
    old = log.journal.sketch(log.id, log.target.n_rows)
    batch = _with_names_of(old, batch, id_column)
    new = Sketch.of(batch, list(batch.frame.columns), like=old)
    sends = [
        (entry.row, entry.value)
        for entries in log.entries_by_row.values()
        for entry in entries
        if entry.act == Act.SEND
    ]
    sent = pd.DataFrame(sends, columns=["id", "number"]).astype({"id": np.intp, "number": object})
    returned = pd.DataFrame({"number": pd.Series(numbers, dtype=object), "position": np.arange(len(numbers))})
    same_number = sent.merge(returned)
    hinted_ids = same_number["id"].to_numpy()
    hinted_positions = same_number["position"].to_numpy()
    clues = Clues(
        hints=(hinted_ids, hinted_positions),
        old_labels=np.full(old.n_rows, "", object),
        new_labels=np.full(new.n_rows, "", object),
        id_column=id_column,
        is_extract=True,
    )
    order = log.journal.row_order(log.id)
    whole_row_hashes = row_hashes([column.values for column in old.columns])
    sent_rows = np.unique(sent["id"].to_numpy())
    all_rows = np.r_[order, np.setdiff1d(np.arange(old.n_rows), order)]

    found = np.full(new.n_rows, -1)
    for candidates in (sent_rows, all_rows):
        matcher = Matcher(old, order, new, clues)
        ids = matcher.match(candidates).old_rows
        old_hashes, new_hashes = matcher.hashes
        for position in np.flatnonzero((found < 0) & np.isin(ids, candidates) & ~np.isin(ids, found)):
            row = ids[position]
            sent_as = hinted_ids[hinted_positions == position]
            # Without some of its columns, a row may pass for several.
            alike = candidates[old_hashes[candidates] == old_hashes[row]]
            is_only = (whole_row_hashes[alike] == whole_row_hashes[row]).all()
            is_unchanged = old_hashes[row] == new_hashes[position]
            if row in sent_as or (is_only and (is_unchanged or len(sent_as) == 0)):
                found[position] = row
    return found


def _with_names_of(sketch: Sketch, batch: Table, id_column: str | None) -> Table:
    """Keep a batch's columns that the sketch has, spelled as they are there."""
    names = [name for column in sketch.columns for name in column.names]
    spellings = dict(zip(names, find_columns(batch.places, names), strict=True))
    kept = {spelling: name for name, spelling in spellings.items() if spelling is not None}
    if not kept or (id_column not in kept.values() and len(kept) < len(names) / 2):
        lacking = [name for name in names if spellings[name] is None]
        raise InputError("this is not a batch of that table: it lacks {columns:columns}.", columns=lacking)
    return replace(batch, frame=batch.frame[list(kept)].rename(columns=kept))


def follow_renames(journal: Journal, renamed: Table, id_column: str, name: str) -> None:
    """Give each known row the cell under `name` that its id has in `renamed`, so that the change is no news."""
    with journal.transaction():
        for target in journal.targets():
            sketch = journal.sketch(target.id, target.n_rows)
            places = {column.names: place for place, column in enumerate(sketch.columns)}
            if (id_column,) not in places or (name,) not in places:
                continue
            ids = Sketch.of(renamed, [id_column], like=sketch).columns[0]
            new = Sketch.of(renamed, [name], like=sketch).columns[0]
            positions = pd.Series(np.arange(len(ids.values)), ids.values).groupby(level=0).first()
            found = positions.reindex(sketch.columns[places[id_column,]].values).fillna(-1).to_numpy(np.intp)
            column = sketch.columns[places[name,]]
            values = np.where(found >= 0, new.values[found], column.values)
            minhashes = column.minhashes
            if minhashes is not None and new.minhashes is not None:
                minhashes = np.where(found[:, None] >= 0, new.minhashes[found], minhashes)
            sketch.columns[places[name,]] = replace(column, values=values, minhashes=minhashes)
            journal.set_sketch(target.id, sketch)
