"""The one screen that `rankone fit` prints."""

import math
from collections.abc import Callable, Iterator

from rich.console import RenderableType

from rankone._report.record import Record
from rankone._report.text import amount, grid, percent, plain
from rankone._tables.table import counted

STRONGEST = 8
NO_GAIN = 0.95
# With more classes than this, the confusion table gives way to each class's commonest mistake.
WIDEST_CONFUSION = 10
GAUSSIAN_TITLES = {"lda": "Linear discriminant", "qda": "Quadratic discriminant", "naive-bayes": "Gaussian naive Bayes"}


def fit_screen(record: Record) -> Iterator[RenderableType]:
    size = f"{counted(record['rows'], 'row')}, {counted(len(record['columns']), 'column')}"
    classes = f", {len(record['classes'])} classes" if record["classes"] else ""
    yield plain(f"{title(record)} for {record['target']!r}: {size}{classes}", "bold")
    yield plain(settings_in_words(record))
    if record["certificate"]:
        yield plain(certificate_in_words(record["certificate"]))
    if margin := record["margin"]:
        yield plain(f"{counted(margin['support_vectors'], 'support vector')}; the margin is {amount(margin['width'])}.")
    for section, wanted in ((_scores, True), (_confusion, record["classes"]), (_coefficients, _strongest(record))):
        if wanted:
            yield ""
            yield from section(record)


def verdict(record: Record) -> Iterator[str]:
    """The result in a few sentences, for a reader who knows no statistics."""
    loo, baseline = record["loo"], record["loo"]["baseline"]
    if not record["classes"]:
        ours, guessed = loo["rmse"], baseline["rmse"]
        yield f"On rows that it has not seen, the model typically misses by {amount(ours)}."
        yield f"Always guessing the mean misses by {amount(guessed)}."
    else:
        balanced, guess = "balanced_loss" in loo, repr(baseline["class"])
        ours = loo["balanced_error_rate" if balanced else "error_rate"]
        guessed = 1 - 1 / len(record["classes"]) if balanced else baseline["error_rate"]
        weighing = ", with the classes weighted equally" * balanced
        yield f"On rows that it has not seen, the model is wrong {percent(ours)} of the time{weighing}."
        yield f"Always guessing {guess} is wrong {percent(guessed)} of the time."
    if ours > NO_GAIN * guessed:
        yield "The model does little or no better than that."
    if record["certificate"] and record["certificate"]["status"] != "optimal":
        yield certificate_in_words(record["certificate"])


def title(record: Record) -> str:
    if record["model"] == "logistic":
        return "Logistic regression" if len(record["classes"]) == 2 else "Softmax regression"
    if record["model"] == "svm":
        return f"SVM with the {record['params']['kernel']} kernel"
    if record["model"] in GAUSSIAN_TITLES:
        return GAUSSIAN_TITLES[record["model"]]
    match record["params"]["basis"]:
        case {"kind": "polynomial", "degree": degree}:
            return f"Polynomial regression of degree {degree}"
        case {"kind": "radial", "centers": centers}:
            return f"Regression on {centers} radial functions"
    return "Linear regression"


def settings_in_words(record: Record) -> str:
    params, search = record["params"], record["search"]
    settings = ", ".join(
        f"{name} = {params[name]:g}" for name in ("C", "gamma", "alpha") if isinstance(params.get(name), float)
    )
    if "shrinkage" in params:
        settings = f"shrinkage = {params['shrinkage']}"
    source = f"the best of {len(search['candidates'])} by leave-one-out" if search else "as given"
    if search and search["rows"] < record["rows"]:
        source += f" on a sample of {search['rows']:,} rows"
    if params.get("l1_ratio"):
        used = {entry["column"] for entry in record["coefficients"] if entry["value"]}
        every = {entry["column"] for entry in record["coefficients"]}
        source += f". L1 keeps {len(used)} of {counted(len(every), 'column')}"
    return f"{settings}, {source}." + " Classes are weighted equally." * bool(params.get("class_weight"))


def certificate_in_words(certificate: Record) -> str:
    if certificate["status"] == "separated":
        return "No optimum exists: the classes are separated."
    verdict = "Proved optimal" if certificate["status"] == "optimal" else "Not proved optimal"
    return (
        f"{verdict}: the objective, {certificate['objective']:.6g}, is within {certificate['gap']:.1e} of its minimum."
    )


def score_rows(record: Record) -> list[tuple[str, str, str]]:
    """Each measure, for the model and for the baseline, under a row of headings."""
    loo, baseline = record["loo"], record["loo"]["baseline"]
    scheme = (f"Leave one {loo['group']!r} out" if loo["group"] else "Leave-one-out") + f", {loo['method']}"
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
    if record["model"] == "svm":
        del rows[1]
    if "balanced_loss" in loo:
        chance = 1 - 1 / len(record["classes"])
        rows.append(("balanced error rate", percent(loo["balanced_error_rate"]), percent(chance)))
    return rows


def caveats(record: Record) -> Iterator[str]:
    loo, search, pool = record["loo"], record["search"], record["pool_error"]
    if loo["method"] != "exact":
        yield "The table is too large for exact leave-one-out in seconds, so these are one-step values" + (
            f"; the loss is within {loo['mean_loss_bound']:.1e} of the exact one."
            if loo["mean_loss_bound"] < math.inf
            else "."
        )

    def shown(loss: float, as_number: Callable[[float], str]) -> str:
        return as_number(loss) if record["classes"] else amount(math.sqrt(loss))

    def estimate(name: str, value: float, interval: list[float], as_number: Callable[[float], str]) -> str:
        middle, low, high = (shown(loss, as_number) for loss in (value, *interval))
        return f"{name if record['classes'] else 'RMS error'} {middle} (95%: {low} to {high})"

    if search and search["rows"] == record["rows"] and not math.isnan(search["corrected_loss"]):
        name, as_number = ("error rate", percent) if record["model"] == "svm" else ("loss", amount)
        name = "balanced " * ("balanced_loss" in loo) + name
        expected = estimate(name, search["corrected_loss"], search["corrected_loss_interval"], as_number)
        yield f"Allowing for the search, expect {expected}."
    if pool:
        expected = estimate("error rate", pool["error"], pool["interval"], percent)
        yield f"Whole table, from {counted(pool['n_rows'], 'random row')}: {expected}."
    elif record["unlabelled_random_rows"]:
        rest = counted(record["unlabelled_random_rows"], "row")
        yield f"For the whole table's error, label the rest of the random sample: {rest}."
    elif record["unlabelled_rows"]:
        yield "If rankone chose these rows, they are the hard ones, and this is not the whole table's error."
        yield "For that, label a sample from `rankone next --random`."


def _scores(record: Record) -> Iterator[RenderableType]:
    header, *rows = score_rows(record)
    yield grid(header, rows)
    yield from map(plain, caveats(record))


def _confusion(record: Record) -> Iterator[RenderableType]:
    loo, classes = record["loo"], record["classes"]
    rows = list(
        zip(
            classes,
            loo["confusion"],
            map(percent, loo["precision"]),
            map(percent, loo["recall"]),
            strict=True,
        )
    )
    if len(classes) <= WIDEST_CONFUSION:
        yield grid(
            ["True \\ predicted", *classes, "precision", "recall"],
            [(name, *counts, *rates) for name, counts, *rates in rows],
        )
        return

    def mistaken_for(place: int) -> str:
        count, other = max((count, other) for other, count in enumerate(loo["confusion"][place]) if other != place)
        return f"{classes[other]} ({count})" if count else ""

    worst = sorted(range(len(classes)), key=lambda place: loo["recall"][place])[:20]
    yield grid(
        ["Class, worst first", "rows", "precision", "recall", "most often taken for"],
        [(classes[place], sum(rows[place][1]), *rows[place][2:], mistaken_for(place)) for place in worst],
    )


def _strongest(record: Record) -> list[Record]:
    return [entry for entry in record["coefficients"][:STRONGEST] if entry["value"]]


def _coefficients(record: Record) -> Iterator[RenderableType]:
    strongest = _strongest(record)
    if not record["classes"]:
        amounts = [(entry["column"], f"{entry['value']:+.4g}", f"{entry['per_sd']:+.3g}") for entry in strongest]
        yield grid(["Strongest coefficients", "per unit", "per std. dev."], amounts)
        return
    rows = [
        (entry["column"], entry["class"], f"{entry['value']:+.4g}", f"{entry['per_sd']:+.2f}") for entry in strongest
    ]
    yield grid(
        [
            "Strongest coefficients",
            "score of" if record["model"] == "svm" else "log-odds of",
            "per unit",
            "per std. dev.",
        ],
        rows,
        left=(0, 1),
    )
