"""What a screen is made of, and how that looks on a terminal and in a notebook. Users' text stays text in both."""

import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from html import escape
from typing import NamedTuple, Protocol

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from rankone._core.messages import Wording


class Heading(str):
    """A line that stands out."""


class Grid(NamedTuple):
    """A table whose columns are right-aligned, but for those in `left`."""

    header: Sequence[object]
    rows: Sequence[Sequence[object]]
    left: Collection[int] = (0,)


class Placed(Protocol):
    """Something in a result that is about one row of the table."""

    @property
    def row(self) -> int | None: ...

    @property
    def position(self) -> int | None: ...


Block = str | Grid
# The bars of a sparkline, from the lowest.
BARS = "▁▂▃▄▅▆▇█"
_TABLE = '<table style="margin: 1em 0">'


def printable(value: object) -> str:
    """Give text with its control characters spelled out."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", lambda match: ascii(match[0])[1:-1], str(value))


def print_blocks(blocks: Iterable[Block], console: Console) -> None:
    """Long cells wrap, and lose nothing."""
    for block in blocks:
        if isinstance(block, str):
            console.print(Text(printable(block), style="bold" if isinstance(block, Heading) else ""))
            continue
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for place, name in enumerate(block.header):
            table.add_column(Text(printable(name)), justify="left" if place in block.left else "right", overflow="fold")
        for row in block.rows:
            table.add_row(*(Text(printable(cell)) for cell in row))
        console.print(table)


def as_html(blocks: Iterable[Block]) -> str:
    """Give a fragment with no styles but alignment and spacing, so that it takes a notebook's own."""

    def element(tag: str, value: object, side: str = "left") -> str:
        return f'<{tag} style="text-align: {side}">{escape(printable(value))}</{tag}>'

    def row(tag: str, cells: Sequence[object], left: Collection[int]) -> str:
        return "".join(element(tag, cell, "left" if place in left else "right") for place, cell in enumerate(cells))

    def html(block: Block) -> str:
        if isinstance(block, str):
            return element("h4" if isinstance(block, Heading) else "p", block)
        body = "".join(f"<tr>{row('td', cells, block.left)}</tr>" for cells in block.rows)
        return f"{_TABLE}<thead><tr>{row('th', block.header, block.left)}</tr></thead><tbody>{body}</tbody></table>"

    # These classes keep a notebook from reading a dollar sign as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(html(block) for block in blocks if block)}</div>'


def row_number(item: Placed, wording: Wording) -> int | None:
    """Number a row as this reader knows it: as a spreadsheet does for the command, and by position for Python."""
    return item.row if wording.numbers_rows else item.position


def percent(share: float) -> str:
    """Show a share to one decimal place, or to two if it would otherwise seem to be none or all."""
    if math.isnan(share):
        return "-"
    is_near_an_end = 0 < min(share, 1 - share) < 0.001
    return f"{share:.2%}" if is_near_an_end else f"{share:.1%}"


def amount(value: float) -> str:
    """Show a number to four digits, or whole if it is in the thousands."""
    if math.isnan(value):
        return "-"
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}"


def amount_in(unit: str) -> Callable[[float], str]:
    """Give a function that shows an amount as its column has it: as 45%, $45 or 45 mg."""

    def shown(value: float) -> str:
        if not unit or math.isnan(value):
            return amount(value)
        if unit == "%":
            return f"{amount(100 * value)}%"
        return f"{unit}{amount(value)}" if unicodedata.category(unit[0]) == "Sc" else f"{amount(value)} {unit}"

    return shown


def amount_or_text(value: object) -> str:
    return amount(value) if isinstance(value, float) else str(value)
