"""The rows to label next: as a record, a screen and a table."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd
from rich.console import RenderableType

from rankone._report.picks import Pick
from rankone._report.record import Record
from rankone._report.text import amount, grid, plain
from rankone._tables.cells import as_shown
from rankone._tables.marks import Census
from rankone._tables.table import Table, counted


@dataclass(frozen=True)
class Listing:
    """Picks, and their `rows` as they were typed."""

    target: str
    id_column: str | None
    census: Census
    picks: list[Pick]
    rows: Table


def picks_record(listing: Listing) -> Record:
    picks, id_column = listing.picks, listing.id_column
    ids = [as_shown(cell) for cell in listing.rows.frame[id_column]] if id_column else [None] * len(picks)
    return {
        "target": listing.target,
        "id_column": id_column,
        "labelled": listing.census.n_labelled,
        "unlabelled": listing.census.n_open,
        "rows": [
            {
                "row": pick.row,
                "id": name,
                "score": pick.score,
                "variance_left": pick.variance_left,
                "prediction": pick.prediction,
                "unlike_labelled": pick.unlike is not None,
                "stands_out_in": pick.unlike,
                "random": pick.random,
            }
            | (pick.source or {})
            for pick, name in zip(picks, ids, strict=True)
        ],
    }


def picks_screen(record: Record) -> Iterator[RenderableType]:
    if not record["rows"]:
        yield plain(f"No row is left to label: {counted(record['labelled'], 'row')} already have {record['target']!r}.")
        return
    counts = f"{record['labelled']:,} labelled, {record['unlabelled']:,} to choose from"
    yield plain(f"Rows to label next for {record['target']!r} ({counts})", "bold")

    def finite(value: float) -> str:
        return amount(value) if math.isfinite(value) else "-"

    def remark(pick: Record) -> str:
        unlike = f"unlike any labelled row in {pick['stands_out_in']!r}" * pick["unlike_labelled"]
        return "; ".join(filter(None, ["random sample" * pick["random"], unlike]))

    def guess(pick: Record) -> object:
        value = pick["prediction"]
        return "-" if value is None else amount(value) if isinstance(value, float) else value

    shown = {"file": "file", "row_in_file": "row in file"} if "file" in record["rows"][0] else {}
    shown |= {"id": record["id_column"]} if record["id_column"] else {}
    named = list(shown.values())
    rows = [
        [
            pick["row"],
            *(pick[field] for field in shown),
            finite(pick["score"]),
            finite(pick["variance_left"]),
            guess(pick),
            remark(pick),
        ]
        for pick in record["rows"]
    ]
    left = [place for place, field in enumerate(shown, 1) if field != "row_in_file"]
    yield grid(["row", *named, "score", "variance left", "best guess", ""], rows, left=[*left, len(named) + 4])
    if any(math.isnan(pick["score"]) and not pick["random"] for pick in record["rows"]):
        yield plain("A row with no score is drawn at random.")


def picks_table(listing: Listing) -> pd.DataFrame:
    """The chosen rows as they were typed, after their row numbers and any files."""
    picks, cells = listing.picks, listing.rows.frame
    leading = pd.DataFrame([{"row": pick.row} | (pick.source or {}) for pick in picks] or {"row": []}, cells.index)
    while taken := [name for name in leading if name in cells]:
        leading = leading.rename(columns={name: f"source_{name}" for name in taken})
    return pd.concat([leading, cells], axis=1)
