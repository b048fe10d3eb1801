"""The rows to label next: as a record, a screen and a table."""

import math
from collections.abc import Iterator

import pandas as pd
from rich.console import RenderableType

from rankone._report.picks import Labelling, Pick
from rankone._report.record import Record
from rankone._report.text import amount, grid, plain
from rankone._tables.cells import as_shown
from rankone._tables.table import counted


def picks_record(pool: Labelling, picks: list[Pick], cells: pd.DataFrame) -> Record:
    target = pool.target()
    ids = [as_shown(cell) for cell in cells[pool.id_column]] if pool.id_column else [None] * len(picks)
    return {
        "target": target.name,
        "id_column": pool.id_column,
        "labelled": len(target.values),
        "unlabelled": int(pool.open_rows(target).sum()),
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

    named = [record["id_column"]] if record["id_column"] else []
    rows = [
        [
            pick["row"],
            *[pick["id"]] * len(named),
            finite(pick["score"]),
            finite(pick["variance_left"]),
            guess(pick),
            remark(pick),
        ]
        for pick in record["rows"]
    ]
    yield grid(
        ["row", *named, "score", "variance left", "best guess", ""], rows, left=[1] * len(named) + [len(named) + 4]
    )


def picks_table(picks: list[Pick], cells: pd.DataFrame) -> pd.DataFrame:
    """The chosen rows as they were typed, after their row numbers."""
    name = "row"
    while name in cells:
        name = f"source_{name}"
    return pd.concat([pd.Series([pick.row for pick in picks], index=cells.index, name=name), cells], axis=1)
