"""What became of a batch that was taken back."""

from collections.abc import Iterator

from rankone._messages import counted
from rankone._render.blocks import Block, Grid, Heading
from rankone._types import Record


def batch_screen(record: Record) -> Iterator[Block]:
    rest = {"already in the table": record["already"], "unanswered or skipped": record["unanswered"]}
    yield Heading(
        f"Took {counted(record['taken'], 'label')}"
        + "".join(f"; {count:,} {words}" for words, count in rest.items() if count)
        + "."
    )
    endings = {
        "conflicts": ("conflict", "The table's labels stay, and these are kept. Settle them with `rankone review`."),
        "refused": (
            "refused label",
            "Mend these in the batch, or name a new class with --classes, and take it back again.",
        ),
    }
    for name, (noun, advice) in endings.items():
        if record[name]:
            rows = [(own["batch_row"], own["row"] or "-", own["label"], own["reason"]) for own in record[name]]
            yield from (
                "",
                f"{counted(len(rows), noun)}:",
                Grid(["batch row", "table row", "label", ""], rows, left=(2, 3)),
                advice,
            )
