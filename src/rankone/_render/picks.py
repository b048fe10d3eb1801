"""The rows to label next, on one screen."""

import math
from collections.abc import Iterator

from rankone._messages import Wording, counted
from rankone._render.blocks import Block, Grid, Heading, amount
from rankone._render.recall import outlook, stopping_statement
from rankone._types import Record

LONGEST_SETTING = 100


def interval(pick: Record) -> str:
    return f"{amount(pick['low'])} to {amount(pick['high'])}" if math.isfinite(pick["low"]) else "-"


def setting_in_words(setting: Record) -> str:
    """Empty if it is too long to take in."""
    words = ", ".join(f"{name} {cell}" for name, cell in setting.items())
    return words if len(words) <= LONGEST_SETTING else ""


def picks_screen(record: Record, wording: Wording) -> Iterator[Block]:
    if recall := record.get("recall"):
        yield from _likeliest(record, recall, wording)
        return
    if not record["rows"] and record["unlabelled"]:
        yield f"No row is free: the {record['unlabelled']:,} that are left are with other people, or marked as pending."
        return
    if not record["rows"]:
        yield f"No row is left to label: {counted(record['labelled'], 'row')} already have {record['target']!r}."
        return
    counts = f"{record['labelled']:,} labelled, {record['unlabelled']:,} to choose from"
    aim = record.get("aim") if record.get("aim") != "count" else None
    yield Heading(f"Rows to label next {f'to {aim}' if aim else 'for'} {record['target']!r} ({counts})")

    def finite(value: float) -> str:
        return amount(value) if math.isfinite(value) else "-"

    def remark(pick: Record) -> str:
        remarks = {
            pick["reason"]: pick["reason"] != "chosen",
            f"unlike any labelled row in {pick['stands_out_in']!r}": pick["unlike_labelled"],
        }
        return "; ".join(words for words, holds in remarks.items() if holds)

    def guess(pick: Record) -> object:
        value = pick["prediction"]
        return "-" if value is None else amount(value) if isinstance(value, float) else value

    shown = {"file": "file", "row_in_file": "row in file"} if "file" in record["rows"][0] else {}
    shown |= {"id": record["id_column"]} if record["id_column"] else {}
    named = list(shown.values())

    def cells(pick: Record) -> list[object]:
        if aim:
            figures = [guess(pick), interval(pick)]
        else:
            figures = [finite(pick["score"]), finite(pick["variance_left"]), guess(pick)]
        words = "; ".join(filter(None, [setting_in_words(pick.get("setting") or {}), remark(pick)]))
        return [pick["row"], *(pick[field] for field in shown), *figures, words or pick.get("text", "")]

    rows = list(map(cells, record["rows"]))
    left = [place for place, field in enumerate(shown, 1) if field != "row_in_file"]
    measures = ("prediction", "95% interval") if aim else ("score", "variance left", "best guess")
    yield Grid(["row", *named, *measures, ""], rows, left=[*left, len(named) + len(measures) + 1])
    chosen = [pick for pick in record["rows"] if pick["reason"] == "chosen"]
    if aim and chosen and not math.isfinite(chosen[0]["low"]):
        yield "The results so far are too few, or too alike, for an interval."
    elif aim and chosen:
        yield "An interval is for one run, if the model is right. The order also rewards uncertainty."
    elif any(math.isnan(pick["score"]) for pick in chosen):
        yield "A row with no score is drawn at random."


def _likeliest(record: Record, recall: Record, wording: Wording) -> Iterator[Block]:
    if picks := record["rows"]:
        is_ranked = any(math.isfinite(pick["score"]) for pick in picks)
        title = f"Rows likeliest to be {recall['class']!r}" if is_ranked else f"Rows to read for {recall['class']!r}"
        yield Heading(f"{title} ({recall['read']:,} read, {recall['unread']:,} unread)")
        named = [record["id_column"]] if record["id_column"] else []
        rows = [
            [
                pick["row"],
                *[pick["id"]] * len(named),
                amount(pick["score"]),
                "" if pick["reason"] == "chosen" else pick["reason"],
                pick.get("text", ""),
            ]
            for pick in picks
        ]
        yield Grid(["row", *named, "score", "", ""], rows, left=[*[1] * len(named), len(named) + 2, len(named) + 3])
    yield stopping_statement(recall)
    yield from outlook(recall, wording)
