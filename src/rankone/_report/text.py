"""Users' text, made safe for a terminal."""

import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.table import Table
from rich.text import Text


def plain(value: object, style: str = "") -> Text:
    """Text that is never read as markup, with control characters spelled out."""
    escaped = re.sub(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", lambda match: ascii(match[0])[1:-1], str(value))
    return Text(escaped, style=style)


def grid(header: Sequence[object], rows: Iterable[Sequence[object]], *, left: Iterable[int] = (0,)) -> Table:
    """A table whose columns are right-aligned, but for those in `left`. Long cells wrap, and lose nothing."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    left = set(left)
    for place, name in enumerate(header):
        table.add_column(plain(name), justify="left" if place in left else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    return table


def percent(share: float) -> str:
    return "-" if share != share else f"{share:.2%}" if 0 < min(share, 1 - share) < 0.001 else f"{share:.1%}"


def amount(value: float) -> str:
    return "-" if value != value else f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}"
