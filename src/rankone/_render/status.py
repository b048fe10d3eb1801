"""A table's status, on one screen and in sentences."""

from collections.abc import Iterator

from rankone._messages import Wording, counted
from rankone._render.blocks import Block, Grid, Heading, amount, percent
from rankone._render.estimates import unknown_rows_in_words, with_interval
from rankone._render.picks import setting_in_words
from rankone._render.recall import open_work, outlook, recall_sparkline, stopping_statement
from rankone._types import Record

SHOWN_CLASSES = 20
SPOKEN_CLASSES = 3


def counts_in_words(record: Record) -> str:
    skipped = f", {record['skipped']:,} skipped" if record["skipped"] else ""
    waiting = f" ({record['waiting']:,} waiting to be written to the file)" if record["waiting"] else ""
    return f"{record['labelled']:,} labelled{waiting}, {record['unlabelled']:,} unlabelled{skipped}"


def verdict(record: Record, wording: Wording) -> Iterator[str]:
    if record["missing"]:
        yield wording.words(
            "Not in the table, but safe in its journal: {count:#answer}. See {review_call}.", count=record["missing"]
        )
    if recall := record["recall"]:
        yield stopping_statement(recall)
        yield from outlook(recall, wording)
    else:
        yield from open_work(record, wording)
    yield from _best_run(record)
    yield from _whole_table(record)
    yield from _agreement(record["agreement"])


def _best_run(record: Record) -> Iterator[str]:
    if best := record["best"]:
        name = f" ({best['id']})" if best["id"] else ""
        setting = f": {words}" if (words := setting_in_words(best["setting"])) else ""
        yield f"The best run so far is row {best['row']}{name}, with {amount(best['value'])}{setting}."
        if best["chance_any"] is not None:
            yield (
                f"If the model is right, the chance of beating it is {_chance(best['chance_next'])} with the likeliest "
                f"single run, and {_chance(best['chance_any'])} with all the runs that are left."
            )


def _whole_table(record: Record) -> Iterator[str]:
    if not record["drawn_from"]:
        return
    where = "the whole table" if record["covers_table"] else f"the {record['drawn_from']:,} rows that were sampled from"
    n_unknown = record["sample_unknown"]
    if record["mean"] and n_unknown:
        where = f"rows like the {'sampled ones that have a label' if record['unlabelled'] else 'labelled ones'}"
    if record["aim"] == "count":
        yield from _shares_in_words(record, where)
    elif record["error"] and record["measure"] == "rmse":
        yield f"On {where}, the model typically misses by {with_interval(record['error'], amount, '95%: ')}."
    elif record["error"]:
        yield f"On {where}, the model is wrong {with_interval(record['error'], lead='95%: ')} of the time."
    elif not record["covers_table"] and record["prevalence"]:
        yield f"The shares are of {where}."
    if record["mean"]:
        yield f"The mean of {record['target']!r} on {where} is {with_interval(record['mean'], amount, '95%: ')}."
    if not (record["unlabelled"] or n_unknown or record["error"]):
        return
    basis = f"This rests on {counted(record['sampled'], 'random row' if record['unlabelled'] else 'row')}."
    yield f"{basis} {unknown_rows_in_words(n_unknown, are_classes=not record['mean'])}".rstrip()


def _shares_in_words(record: Record, where: str) -> Iterator[str]:
    shares = sorted((record["prevalence"] or {}).items(), key=lambda pair: -pair[1]["estimate"])
    for name, share in shares[:SPOKEN_CLASSES]:
        yield f"Of {where}, {with_interval(share, lead='95%: ')} is {name!r}."


def _agreement(agreement: Record | None) -> Iterator[str]:
    if agreement:
        kappa = "" if agreement["kappa"] is None else f" (Cohen's kappa {agreement['kappa']:.2f})"
        words = f"agree on {percent(agreement['share'])}{kappa}"
        if agreement["difference"] is not None:
            words = f"differ by {amount(agreement['difference'])} on average"
        yield f"Two people labelled {counted(agreement['rows'], 'row')}, blind, and {words}."


def _chance(share: float) -> str:
    return "under 1%" if share < 0.01 else "over 99%" if share > 0.99 else f"about {share:.0%}"


def class_rows(record: Record) -> list[list[str]]:
    """List the classes under a row of headings, the commonest first. Any model's rates follow the shares."""
    shares = sorted(record["prevalence"].items(), key=lambda pair: -pair[1]["estimate"])
    is_exact = not record["unlabelled"] and not record["sample_unknown"]
    rows = [
        ["Class", "share" if is_exact else "share (95%)"],
        *([name, with_interval(share)] for name, share in shares),
    ]
    if record["classes"] and record["aim"] != "count":
        rows[0] += ["precision (95%)", "recall (95%)"]
        for row in rows[1:]:
            row += [with_interval(record["classes"].get(row[0], {}).get(key)) for key in ("precision", "recall")]
    return rows


def more_labels(record: Record) -> Iterator[str]:
    is_count = record["aim"] == "count"
    curve = record["learning_curve"]
    if curve and len(curve["labels"]) > 1 and not is_count:
        as_number = amount if record["measure"] == "rmse" else percent
        steps = ", ".join(
            f"{as_number(error)} with {size:,} labels"
            for size, error in zip(curve["labels"], curve["error"], strict=True)
        )
        yield f"The {'RMS ' if record['measure'] == 'rmse' else ''}error on the {curve['scored_on']}: {steps}."
        if curve["scored_on"] != "random sample" and record["unlabelled"]:
            yield "If rankone chose those rows, they are the hard ones, and the whole table's error is lower."
    names = {
        "error": "the error's interval",
        "totals": "the mean's interval" if record["mean"] else "the shares' intervals",
    }
    for key, count in (record["labels_to_halve"] or {}).items():
        if count and not (is_count and key == "error"):
            yield f"About {counted(count, 'more random label')} would halve {names[key]}."


def status_screen(record: Record, wording: Wording) -> Iterator[Block]:
    yield Heading(f"{record['target']!r}: {counts_in_words(record)}")
    yield from verdict(record, wording)
    if record["prevalence"]:
        header, *rows = class_rows(record)
        yield from ("", Grid(header, rows[:SHOWN_CLASSES]))
        if len(rows) > SHOWN_CLASSES:
            yield f"...and {counted(len(rows) - SHOWN_CLASSES, 'rarer class')}, which the report and the JSON list."
    if sentences := list(more_labels(record)):
        yield from ("", *sentences)
    if (recall := record["recall"]) and recall["found"]:
        yield from ("", f"Found, over the {recall['read']:,} rows read: {recall_sparkline(recall['curve'])}")
        yield from ("", f"For a methods section: {record['methods']}")
