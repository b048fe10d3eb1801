"""A table's status, on one screen and in sentences."""

from collections.abc import Iterator

from rankone._render.blocks import Block, Heading
from rankone._render.recall import recall_caveats, recall_sparkline, stopping_statement
from rankone._types import Record


def counts_in_words(record: Record) -> str:
    skipped = f", {record['skipped']:,} skipped" if record["skipped"] else ""
    return f"{record['labelled']:,} labelled, {record['unlabelled']:,} unlabelled{skipped}"


def verdict(record: Record) -> Iterator[str]:
    if recall := record["recall"]:
        yield stopping_statement(recall)
        yield from recall_caveats(recall)


def status_screen(record: Record) -> Iterator[Block]:
    yield Heading(f"{record['target']!r}: {counts_in_words(record)}")
    yield from verdict(record)
    if (recall := record["recall"]) and recall["found"]:
        yield from ("", f"Found, over the {recall['read']:,} rows read: {recall_sparkline(recall['curve'])}")
        yield from ("", f"For a methods section: {record['methods']}")
