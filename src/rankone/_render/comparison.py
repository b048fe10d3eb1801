"""A comparison of families, on one screen and in sentences."""

from collections.abc import Iterator

from rankone._messages import Wording, counted
from rankone._render.blocks import Block, Grid, Heading, amount, percent
from rankone._statistics.measures import MEASURES
from rankone._types import Record

FEW_GROUPS = 10


def comparison_screen(record: Record, wording: Wording) -> Iterator[Block]:
    size = f"{counted(record['rows'], 'row')}, {counted(len(record['columns']), 'column')}"
    yield Heading(f"Families compared for {record['target']!r}: {size}")
    yield from verdict(record, wording)
    header, *rows = standings(record)
    yield ""
    yield Grid(header, rows, left=(0, len(header) - 1))
    yield from footnotes(record)


def verdict(record: Record, wording: Wording) -> Iterator[str]:
    best, *others = [line for line in record["models"] if line["error"] is None]
    tied, score = [line["name"] for line in others if line["tied"]], _shown(record, best["score"])
    measure = MEASURES[record["measure"]]
    if record["baseline"]["tied"]:
        yield f"No family is clearly better than {_guess(record)}."
    lead = f"The {'highest' if measure.kind == 'rank' else 'lowest'} {measure.words} is {score}, from {best['name']}"
    if tied:
        yield f"{lead}, in a tie with {counted(len(tied), 'other')}."
        yield f"These rows cannot tell those apart. The simplest is {record['advised']}."
    else:
        yield f"{lead}, which is clearly ahead." if others else f"{lead}, the only family that was fitted."
    advised = next(line for line in record["models"] if line["name"] == record["advised"])
    yield wording.words("To fit it, {fit_call} with the same columns and {options:options}", options=advised["options"])


def standings(record: Record) -> list[list[str]]:
    """A line for each family and for guessing, under a row of headings."""

    def cells(name: str, line: Record) -> list[str]:
        if line.get("error"):
            return [name, "-", "-", "-", "not fitted"]
        low, high = (_shown(record, end, signed=True) for end in line["interval"])
        log_loss = "-" if line.get("log_loss") is None else f"{line['log_loss']:.3f}"
        behind = "" if line.get("rank") == 1 else f"{low} to {high}"
        standing = "best" if line.get("rank") == 1 else "tie" if line["tied"] else "worse"
        return [name, _shown(record, line["score"]), behind, log_loss, standing]

    rows = [
        ["Family", MEASURES[record["measure"]].words, "behind the best", "log-loss", "verdict"],
        *(cells(line["name"], line) for line in record["models"]),
        cells(_guess(record), record["baseline"]),
    ]
    return rows if record["classes"] else [[*row[:3], row[-1]] for row in rows]


def footnotes(record: Record) -> Iterator[str]:
    scheme = f"leaving one {record['group']!r} out" if record["group"] else "leave-one-out"
    yield f"Scores are by {scheme}, and allow for tuning."
    yield "The intervals are paired, and hold together at about 95%."
    if record["group"] and record["groups"] < FEW_GROUPS:
        yield f"With only {record['groups']} groups, they are too wide to tell much."
    for line in record["models"]:
        if line["error"]:
            yield f"{line['name']} was not fitted: {line['error']}"
        elif line["certificate"] and line["certificate"]["status"] != "optimal":
            yield f"The fit of {line['name']} is not proved optimal."


def _guess(record: Record) -> str:
    return f"always {record['baseline']['class']!r}" if record["classes"] else "always the mean"


def _shown(record: Record, value: float, *, signed: bool = False) -> str:
    kind = MEASURES[record["measure"]].kind
    return ("+" if signed and value > 0 else "") + (
        percent(value) if kind == "share" else f"{value:.3f}" if record["classes"] else amount(value)
    )
