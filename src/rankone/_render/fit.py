"""A fit, on one screen and in sentences."""

import math
from collections.abc import Iterator

from rankone._families import family_named
from rankone._families.base import LOG_LOSS, Family
from rankone._messages import Wording, counted
from rankone._render.blocks import Block, Grid, Heading, amount, percent
from rankone._render.effects import effects_blocks
from rankone._render.estimates import population, unknown_rows_in_words, with_interval
from rankone._render.terms import strongest_terms, terms_blocks
from rankone._render.words import words_blocks
from rankone._statistics.measures import FEWEST_UNITS, MEASURES
from rankone._types import Record

STRONGEST = 8
NO_GAIN, GOOD_RANKING = 0.95, 0.75
# With more classes than this, the confusion table gives way to each class's commonest mistake.
WIDEST_CONFUSION = 10


def fit_screen(record: Record, wording: Wording) -> Iterator[Block]:
    size = f"{counted(record['rows'], 'row')}, {counted(len(record['columns']), 'column')}"
    classes = f", {len(record['classes'])} classes" if record["classes"] else ""
    yield Heading(f"{title(record)} for {record['target']!r}: {size}{classes}")
    yield settings_in_words(record)
    if record["certificate"]:
        yield certificate_in_words(record)
    if margin := record["margin"]:
        yield f"{counted(margin['support_vectors'], 'support vector')}; the margin is {amount(margin['width'])}."
    yield from threshold_in_words(record)
    if record["pool_error"]:
        yield from ("", whole_table_in_words(record))
        if rates := whole_table_rows(record):
            yield Grid(rates[0], rates[1 : 2 * WIDEST_CONFUSION])
    header, *rows = score_rows(record, brief=True)
    yield from ("", Grid(header, rows))
    yield from caveats(record, wording)
    if record["classes"] and not (record["pool_error"] and record["unlabelled_rows"]):
        yield from ("", _confusion(record))
    if strongest_terms(record):
        yield from ("", *terms_blocks(record))
    elif strongest := [entry for entry in record["coefficients"][:STRONGEST] if entry["value"]]:
        yield from ("", _coefficients(record, strongest))
    if record["words"]:
        yield from ("", *words_blocks(record))
    if record["effects"]:
        yield from ("", *effects_blocks(record))


def threshold_in_words(record: Record) -> Iterator[str]:
    if own := record["threshold"]:
        goal = (
            f"to catch {100 * own['recall']:g}% of them"
            if own["recall"]
            else f"since a miss costs {own['miss_cost']:g} false alarms"
        )
        yield f"It predicts {own['class']!r} where the probability is above {max(own['value'], 0):.3g}, {goal}."


def whole_table_in_words(record: Record) -> str:
    pool, name = record["pool_error"], "error rate" if record["classes"] else "RMS error"
    figures = (own if record["classes"] else math.sqrt(own) for own in (pool["error"], *pool["interval"]))
    error = with_interval(
        dict(zip(("estimate", "low", "high"), figures, strict=True)), percent if record["classes"] else amount, "95%: "
    )
    lack = " So few rows give no interval." if math.isnan(pool["interval"][0]) else ""
    are_classes = bool(record["classes"])
    found = (
        f"{population(pool, are_classes=are_classes)}, from {counted(pool['n_rows'], 'random row')}: {name} {error}."
    )
    return f"{found}{lack} {unknown_rows_in_words(pool['n_unknown'], are_classes=are_classes)}".rstrip()


def whole_table_rows(record: Record) -> list[list[str]]:
    """Each class's rates in the random sample, under a row of headings."""
    if not (pool := record["pool_error"]) or not record["classes"]:
        return []
    rows = [[name, with_interval(own), with_interval(pool["recall"][name])] for name, own in pool["precision"].items()]
    return [["Class", "precision (95%)", "recall (95%)"], *rows]


def verdict(record: Record) -> Iterator[str]:
    """The result in a few sentences, for a reader who knows no statistics."""
    if record["pool_error"] and record["unlabelled_rows"]:
        yield whole_table_in_words(record)
    else:
        yield from _against_guessing(record)
        if record["unlabelled_rows"]:
            yield "That is on rows like the labelled ones. If rankone chose those, they are the hard ones."
    yield from threshold_in_words(record)
    if record["certificate"] and record["certificate"]["status"] != "optimal":
        yield certificate_in_words(record)


def _against_guessing(record: Record) -> Iterator[str]:
    loo, baseline = record["loo"], record["loo"]["baseline"]
    if not record["classes"]:
        ours, guessed = loo["rmse"], baseline["rmse"]
        yield f"On rows that it has not seen, the model typically misses by {amount(ours)}."
        yield f"Always guessing the mean misses by {amount(guessed)}."
    else:
        balanced, guess = "balanced_loss" in loo, repr(baseline["class"])
        ours = loo["balanced_error_rate" if balanced else "error_rate"]
        guessed = 1 - 1 / len(record["classes"]) if balanced else baseline["error_rate"]
        weighing = ", with the classes weighted equally" if balanced else ""
        yield f"On rows that it has not seen, the model is wrong {percent(ours)} of the time{weighing}."
        yield f"Always guessing {guess} is wrong {percent(guessed)} of the time."
    if ours > NO_GAIN * guessed and loo.get("auc", 0) > GOOD_RANKING:
        yield f"That says little where a class is rare. The model ranks the rows well: its AUC is {loo['auc']:.2f}."
    elif ours > NO_GAIN * guessed:
        yield "The model does little or no better than that."


def _family(record: Record) -> Family:
    return family_named(record["model"], is_numeric=not record["classes"])


def title(record: Record) -> str:
    return _family(record).title(record["params"], len(record["classes"] or ()))


def decision_name(record: Record) -> str:
    """What a classifier's coefficients add to."""
    return "log-odds" if _family(record).loss == LOG_LOSS else "score"


def settings_in_words(record: Record) -> str:
    params, search = record["params"], record["search"]
    settings = _family(record).settings_in_words(params) or "Its settings"
    judge = "cross-validation" if record["loo"]["method"].endswith("-fold") else "leave-one-out"
    judge = f"one-step {judge}" if search and search["one_step"] and judge == "leave-one-out" else judge
    source = f"the best of {len(search['candidates'])} by {judge}" if search else "as given"
    if record["loo"]["method"] == "nested":
        source = "tuned on the labels"
    if search and search["measure"] != _family(record).measure.name:
        source += f", for {MEASURES[search['measure']].words}"
    if search and search["rows"] < record["rows"]:
        source += f" on a sample of {search['rows']:,} rows"
    if params.get("l1_ratio"):
        used = {entry["column"] for entry in record["coefficients"] if entry["value"]}
        every = {entry["column"] for entry in record["coefficients"]}
        source += f". L1 keeps {len(used)} of {counted(len(every), 'column')}"
    return f"{settings}, {source}." + (" Classes are weighted equally." if params.get("class_weight") else "")


def certificate_in_words(record: Record) -> str:
    certificate, landmarks = record["certificate"], record["landmarks"]
    if certificate["status"] == "separated":
        return "No optimum exists: the classes are separated."
    verdict = "Proved optimal" if certificate["status"] == "optimal" else "Not proved optimal"
    verdict += f" among the functions of {counted(landmarks, 'landmark row')}" if landmarks else ""
    return (
        f"{verdict}: the objective, {certificate['objective']:.6g}, is within {certificate['gap']:.1e} of its minimum."
    )


def score_rows(record: Record, *, brief: bool = False) -> list[tuple[str, str, str]]:
    """Each measure, or if `brief` the usual ones, for the model and for the baseline, under a row of headings."""
    loo, baseline = record["loo"], record["loo"]["baseline"]
    scheme = (f"Leave one {loo['group']!r} out" if loo["group"] else "Leave-one-out") + f", {loo['method']}"
    scheme = f"Cross-validation, {loo['method']}" if loo["method"].endswith("-fold") else scheme
    if not record["classes"]:
        return [
            (scheme, "this model", "always the mean"),
            ("root mean squared error", amount(loo["rmse"]), amount(baseline["rmse"])),
            ("mean absolute error", amount(loo["mae"]), amount(baseline["mae"])),
            ("variance explained", percent(loo["r2"]), percent(0)),
        ]
    rows = [
        (scheme, "this model", f"always {baseline['class']!r}"),
        ("log-loss", f"{loo['mean_loss']:.4f}", f"{baseline['mean_loss']:.4f}"),
        ("error rate", percent(loo["error_rate"]), percent(baseline["error_rate"])),
    ]
    if _family(record).loss != LOG_LOSS:
        del rows[1]
    if "balanced_loss" in loo:
        chance = 1 - 1 / len(record["classes"])
        rows.append(("balanced error rate", percent(loo["balanced_error_rate"]), percent(chance)))
    whose = "" if loo["positive"] is None else f" for {loo['positive']!r}"
    names = {"auc": "AUC", "average_precision": f"average precision{whose}", "brier": "Brier score"}
    wanted = ("auc", record["search"] and record["search"]["measure"]) if brief else names
    return rows + [
        (words, f"{loo[key]:.4f}", f"{baseline[key]:.4f}")
        for key, words in names.items()
        if key in wanted and loo[key] == loo[key]
    ]


def caveats(record: Record, wording: Wording) -> Iterator[str]:
    loo, search, pool = record["loo"], record["search"], record["pool_error"]
    if loo["method"] == "nested":
        yield "These scores allow for the tuning: each row was predicted with settings that never saw its label."
    elif loo["method"].endswith("-fold"):
        yield f"Leave-one-out would take too long here, so these come from {loo['method']} cross-validation."
    elif loo["method"] != "exact":
        yield "The table is too large for exact leave-one-out in seconds, so these are one-step values" + (
            f"; the loss is within {loo['mean_loss_bound']:.1e} of the exact one."
            if loo["mean_loss_bound"] < loo["mean_loss"]
            else "."
        )

    if count := len(loo["refitted_rows"]):
        yield f"The settings and the encoding are held fixed, but for {counted(count, 'outlying row')}, refitted."
    elif loo["method"] != "nested":
        yield f"As each {'group' if loo['group'] else 'row'} is left out, the settings and the encoding are held fixed."
    if search and search["rows"] == record["rows"] and not (pool and record["unlabelled_rows"]):
        yield _expectation(record)
    if pool:
        yield from (
            ["These are the labelled rows, which may be harder than the rest."] if record["unlabelled_rows"] else ()
        )
    elif record["unlabelled_random_rows"]:
        rest = counted(record["unlabelled_random_rows"], "row")
        yield f"For the whole table's error, label the rest of the random sample: {rest}."
    elif record["unlabelled_rows"]:
        yield "If rankone chose these rows, they are the hard ones, and this is not the whole table's error."
        yield wording.words("For that, label a sample from {sample_call}.")


def _expectation(record: Record) -> str:
    search, measure = record["search"], MEASURES[record["search"]["measure"]]
    if math.isnan(search["corrected_loss"]):
        noun = "groups" if record["loo"]["group"] else "rows"
        return (
            f"With under {FEWEST_UNITS} {noun}, a search can flatter these scores far, and no interval can be trusted."
        )
    name = ("balanced " if "balanced_loss" in record["loo"] else "") + (
        "loss" if measure.name == "log_loss" else measure.words
    )
    low, high = sorted(map(measure.shown, search["corrected_loss_interval"]))
    expected = {"estimate": measure.shown(search["corrected_loss"]), "low": low, "high": high}
    figures = with_interval(expected, percent if measure.kind == "share" else amount, "95%: ")
    return f"Allowing for the tuning, expect {name} {figures}."


def _confusion(record: Record) -> Grid:
    loo, classes = record["loo"], record["classes"]
    rates = [
        (percent(precision), percent(recall)) for precision, recall in zip(loo["precision"], loo["recall"], strict=True)
    ]
    if len(classes) <= WIDEST_CONFUSION:
        rows = [(name, *map(amount, loo["confusion"][place]), *rates[place]) for place, name in enumerate(classes)]
        return Grid(["True \\ predicted", *classes, "precision", "recall"], rows)

    def mistaken_for(place: int) -> str:
        count, other = max((count, other) for other, count in enumerate(loo["confusion"][place]) if other != place)
        return f"{classes[other]} ({amount(count)})" if count else ""

    worst = sorted(range(len(classes)), key=lambda place: loo["recall"][place])[:20]
    rows = [
        (classes[place], amount(sum(loo["confusion"][place])), *rates[place], mistaken_for(place)) for place in worst
    ]
    return Grid(["Class, worst first", "rows", "precision", "recall", "most often taken for"], rows)


def _coefficients(record: Record, entries: list[Record]) -> Grid:
    if not record["classes"]:
        amounts = [(entry["column"], f"{entry['value']:+.4g}", f"{entry['per_sd']:+.3g}") for entry in entries]
        return Grid(["Strongest coefficients", "per unit", "per std. dev."], amounts)
    rows = [(entry["column"], entry["class"], f"{entry['value']:+.4g}", f"{entry['per_sd']:+.2f}") for entry in entries]
    return Grid(["Strongest coefficients", f"{decision_name(record)} of", "per unit", "per std. dev."], rows, (0, 1))
