"""One batch of picks from a file or a folder, and the table of them that is handed out."""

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
        if random:
            campaign._draw(n)
        picks = campaign.picks(n)
        if campaign._search:
            campaign._search.record_offers(campaign.notes)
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
        write_table(with_row_numbers(picks._table.frame, picks.to_dict()["rows"]), out, picks._table)
    return picks


def with_row_numbers(cells: pd.DataFrame, rows: list[Record]) -> pd.DataFrame:
    """The chosen rows as they were typed, after their row numbers and any files."""
    entries = [{key: own[key] for key in ("row", "file", "row_in_file") if key in own} for own in rows]
    leading = pd.DataFrame(entries or {"row": []}, cells.index)
    while taken := [name for name in leading if name in cells]:
        leading = leading.rename(columns={name: f"source_{name}" for name in taken})
    return pd.concat([leading, cells], axis=1)
