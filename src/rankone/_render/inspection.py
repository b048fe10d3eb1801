"""How a table is read, and what a model needs, each on one screen."""

from collections.abc import Iterator

from rankone._messages import counted, list_of
from rankone._render.blocks import Block, Grid, Heading, amount
from rankone._types import Record

MOST_COLUMNS = 200
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs"}


def table_screen(record: Record) -> Iterator[Block]:
    columns, sep = record["columns"], record["separator"]
    n_used = sum(column["used"] for column in columns)
    yield Heading(
        f"{counted(record['rows'], 'row')}, {counted(len(columns), 'column')}, of which {n_used:,} would be used"
    )
    facts = [f"The names are in row {record['header_row']}" if record["header_row"] else "There is no header"]
    facts += [f"of the sheet {record['sheet']!r}"] if record["sheet"] else []
    yield " ".join(facts) + (f", between {_SEPARATORS.get(sep, repr(sep))}." if sep and record["header_row"] else ".")
    if record["target"]:
        yield f"{record['target']!r} has {counted(record['labelled'], 'label')}."
    rows = [
        (
            own["name"],
            own["kind"],
            f"{own['gaps']:,}",
            _values(own),
            " | ".join(text[:24] for text in own["examples"]),
            _use(own),
        )
        for own in columns[:MOST_COLUMNS]
    ]
    yield from ("", Grid(["Column", "kind", "gaps", "values", "examples", "used"], rows, left=(0, 1, 3, 4, 5)))
    yield from _more(columns)
    yield from (f"To be mended: {own['error']}" for own in columns if own["error"])


def model_screen(record: Record) -> Iterator[Block]:
    columns, target = record["columns"], f" for {record['target']!r}" if record["target"] else ""
    yield Heading(f"{record['model']}{target}, from {counted(len(columns), 'column')}")
    yield (
        f"It predicts the classes {list_of(record['classes'], 20)}." if record["classes"] else "It predicts an amount."
    )
    if embedding := record.get("embedding"):
        yield f"Its text needs the embeddings {embedding['name']!r}, whose hash starts {embedding['sha256'][:12]}."
    rows = [(own["name"], own["kind"], _values(own, named=True), _conventions(own)) for own in columns[:MOST_COLUMNS]]
    yield from ("", Grid(["Column", "kind", "in training", "read with"], rows, left=range(4)))
    yield from _more(columns)
    if any(own["kind"] not in ("category", "text") and own["low"] is None for own in columns):
        yield "Ranges are saved only by a TableEncoder, and not in format 1."


def _values(column: Record, *, named: bool = False) -> str:
    if column["categories"] is not None:
        return list_of(column["categories"], 8) if named else f"{len(column['categories']):,} distinct"
    ends = [amount(end) if isinstance(end, float) else end for end in (column["low"], column["high"])]
    return "" if column["low"] is None else " to ".join(ends)


def _use(column: Record) -> str:
    return (
        "yes" if column["used"] else column["reason"] if column["reason"] == "the target" else f"no: {column['reason']}"
    )


def _conventions(column: Record) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {value!r}" for name, value in column["reading"].items())


def _more(columns: list[Record]) -> Iterator[str]:
    if len(columns) > MOST_COLUMNS:
        yield f"...and {counted(len(columns) - MOST_COLUMNS, 'more column')}, which the JSON lists."
