"""One batch of picks from a file or a folder, and the table of them that is handed out."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from rankone._messages import InputError
from rankone._tables.table import Table, find_columns
from rankone._tables.write import check_writable, write_table
from rankone._types import Record
from rankone._workflow.campaign import Campaign
from rankone._workflow.cluster import FOLDER_TEXT, is_folder, opened_folder
from rankone._workflow.earlier_tables import are_picks
from rankone._workflow.leases import BATCH_SECONDS, grant, held_rows
from rankone._workflow.notes import BatchNotKept, RowsHeld
from rankone._workflow.options import Options, named_target
from rankone._workflow.outputs import check_replaceable, checked_output
from rankone._workflow.picks import Asking, Picks


def next_rows(
    path: Path,
    target: str | None,
    *,
    n: int,
    random: bool,
    out: Path | None,
    force: bool,
    scheduler: str | None,
    **options: Any,
) -> Picks:
    """With `random`, they are a sample that is marked in the table. `options` are those of a Campaign."""
    if out := checked_output(out, path, options.get("labels")):
        check_writable(out)

    def check_out(table: Table, name: str) -> None:
        check_replaceable(out, partial(are_picks, table, name), "an unanswered list of picks", force=force)

    if not is_folder(path, scheduler):
        campaign = Campaign(path, target, **options)
        check_out(campaign._ledger.table, campaign._asking.target)
        ledger = campaign._ledger
        # A batch that is written again, unanswered, gives up its rows first.
        if out and out.exists() and ledger.journal.path.exists():
            ledger.journal.release(holder=str(out.resolve()))
        held = held_rows(ledger)
        if random:
            campaign._draw(n)
        picks = campaign.picks(n) if out is None else _sent_out(campaign, n, out)
        if count := int((held & ~ledger.target.labelled).sum()):
            campaign.notes.add([RowsHeld(count)])
        if campaign._search:
            campaign._search.record_offers(campaign._annotator, campaign.notes)
        picks = replace(picks, notes=list(campaign.notes))
    elif random:
        raise InputError("{random=} marks its sample in the table, and a folder is only read.", source=path)
    elif options.pop("find") is not None or options.pop("query") or options.pop("recall") != 0.95:
        raise InputError("{find=} marks its picks in the table, and a folder is only read.", source=path)
    else:
        choosing = {name: options.pop(name) for name in ("strategy", "id", "cost", "maximize", "minimize")}
        seed = options.pop("seed")
        given = Options.of(options).refusing_text(FOLDER_TEXT)
        with opened_folder(path, given.reading, scheduler) as (folder, keep):
            from rankone._workflow.folder_picks import pick_from_folder

            asking = Asking.of(named_target(folder.header, target), given.settings, **choosing)
            check_out(folder.header, find_columns(folder.header.places, [asking.target])[0] or asking.target)
            picks = pick_from_folder(folder, keep, asking, given.columns, n, seed)
        if out is not None:
            _write(picks, out)
    return picks


def _write(picks: Picks, out: Path) -> None:
    cells = picks._table.frame
    # The answers need a column, even if the table has none yet.
    cells = cells if picks.target in cells else cells.assign(**{picks.target: None})
    write_table(with_row_numbers(cells, picks.to_dict()["rows"]), out, picks._table)


def _sent_out(campaign: Campaign, count: int, out: Path) -> Picks:
    """Write a batch, and lease its rows to that file, so that no other batch or person is given them."""
    ledger = campaign._ledger
    assert ledger.file is not None
    if not os.access(ledger.journal.path.parent, os.W_OK):
        campaign.notes.add([BatchNotKept()])
        _write(picks := campaign.picks(count), out)
        return picks
    while True:
        picks = campaign.picks(count)
        with ledger.journal.transaction():
            # Someone may have taken one of them in the meantime.
            if not held_rows(ledger)[[pick.position for pick in picks.rows]].any():
                ledger.journal.set_facts(ledger.file.columns, ledger.file.id_column)
                for pick in picks.rows:
                    grant(ledger, pick.position, str(out.resolve()), BATCH_SECONDS)
                _write(picks, out)
                return picks


def with_row_numbers(cells: pd.DataFrame, rows: list[Record]) -> pd.DataFrame:
    """The chosen rows as they were typed, after their row numbers and any files."""
    entries = [{key: own[key] for key in ("row", "file", "row_in_file") if key in own} for own in rows]
    leading = pd.DataFrame(entries or {"row": []}, cells.index)
    while taken := [name for name in leading if name in cells]:
        leading = leading.rename(columns={name: f"source_{name}" for name in taken})
    return pd.concat([leading, cells], axis=1)
