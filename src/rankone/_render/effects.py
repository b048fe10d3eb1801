"""The columns' importances and effect curves, on one screen."""

from collections.abc import Iterator

from rankone._messages import counted
from rankone._render.blocks import Block, Grid, amount, percent
from rankone._types import Record

SHOWN_COLUMNS = 12
# A column with less importance than this is not shown.
NEGLIGIBLE = 0.002
_BARS = "▁▂▃▄▅▆▇█"


def shown_effects(record: Record) -> list[Record]:
    return [effect for effect in record["effects"][:SHOWN_COLUMNS] if effect["importance"] >= NEGLIGIBLE]


def effects_blocks(record: Record) -> Iterator[Block]:
    classes, rows, shown = record["classes"], [], shown_effects(record)
    for effect in shown:
        curves = list(zip(*effect["predictions"], strict=True))
        # With more than two classes, the one that the column moves most.
        place = max(range(len(curves) == 2, len(curves)), key=lambda k: max(curves[k]) - min(curves[k]))
        curve, values = curves[place], [amount(own) if isinstance(own, float) else own for own in effect["values"]]
        low, high, as_number = min(curve), max(curve), percent if classes else amount
        if effect["is_ordered"]:
            shape = "".join(_BARS[round(7 * (own - low) / (high - low or 1))] for own in curve)
            words = f"{shape} from {values[0]} to {values[-1]}"
        else:
            words = f"least for {values[curve.index(low)][:24]!r}, most for {values[curve.index(high)][:24]!r}"
        whose = [classes[place]] if classes else []
        rows.append(
            [effect["column"], percent(effect["importance"]), *whose, f"{as_number(low)} to {as_number(high)}", words]
        )
    header = ["Column", "importance", *(["chance of"] if classes else []), "mean prediction", "effect"]
    if rows:
        yield Grid(header, rows, left=[0, len(header) - 1, *([2] if classes else [])])
    if hidden := len(record["effects"]) - len(shown):
        yield (
            f"...and {counted(hidden, 'lesser column')}, which the JSON lists."
            if rows
            else "No column moves the predictions."
        )
