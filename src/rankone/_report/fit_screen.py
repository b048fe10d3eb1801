"""The one screen that `rankone fit` prints."""

from collections.abc import Iterator

from rich.console import RenderableType

from rankone._report.record import Record
from rankone._report.text import grid, percent, plain
from rankone._tables.table import counted

STRONGEST = 8
# With more classes than this, the confusion table gives way to each class's commonest mistake.
WIDEST_CONFUSION = 10


def fit_screen(record: Record) -> Iterator[RenderableType]:
    title = "Logistic regression" if len(record["classes"]) == 2 else "Softmax regression"
    size = f"{counted(record['rows'], 'row')}, {counted(len(record['columns']), 'column')}"
    yield plain(f"{title} for {record['target']!r}: {size}, {len(record['classes'])} classes", "bold")
    yield plain(_settings(record))
    if record["certificate"]:
        yield plain(certificate_in_words(record["certificate"]))
    for section in (_scores, _confusion, _coefficients):
        yield ""
        yield from section(record)


def _settings(record: Record) -> str:
    params, search = record["params"], record["search"]
    source = f"the best of {len(search['candidates'])} by leave-one-out" if search else "as given"
    return f"C = {params['C']:g}, {source}." + " Classes are weighted equally." * bool(params["class_weight"])


def certificate_in_words(certificate: Record) -> str:
    if certificate["status"] == "separated":
        return "No optimum exists: the classes are separated."
    verdict = "Proved optimal" if certificate["status"] == "optimal" else "Not proved optimal"
    return (
        f"{verdict}: the objective, {certificate['objective']:.6g}, is within {certificate['gap']:.1e} of its minimum."
    )


def _scores(record: Record) -> Iterator[RenderableType]:
    loo, search = record["loo"], record["search"]
    baseline = loo["baseline"]
    rows = [
        ("log-loss", f"{loo['mean_loss']:.4f}", f"{baseline['mean_loss']:.4f}"),
        ("error rate", percent(loo["error_rate"]), percent(baseline["error_rate"])),
    ]
    if "balanced_loss" in loo:
        rows.append(
            (
                "balanced error rate",
                percent(loo["balanced_error_rate"]),
                percent(1 - 1 / len(record["classes"])),
            )
        )
    scheme = f"Leave one {loo['group']!r} out" if loo["group"] else "Leave-one-out"
    yield grid([f"{scheme}, {loo['method']}", "this model", f"always {baseline['class']!r}"], rows)
    if loo["method"] != "exact":
        bound = loo["mean_loss_bound"]
        yield plain(
            "The table is too large for exact leave-one-out in seconds, so these are one-step values"
            + (f"; the loss is within {bound:.1e} of the exact one." if bound < float("inf") else ".")
        )
    if search and search["corrected_loss"] == search["corrected_loss"]:
        low, high = search["corrected_loss_interval"]
        loss = "balanced loss" if "balanced_loss" in loo else "loss"
        yield plain(
            f"Allowing for the search, expect {loss} of {search['corrected_loss']:.4g} (95%: {low:.3g} to {high:.3g})."
        )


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


def _coefficients(record: Record) -> Iterator[RenderableType]:
    strongest = record["coefficients"][:STRONGEST]
    rows = [
        (entry["column"], entry["class"], f"{entry['value']:+.4g}", f"{entry['per_sd']:+.2f}") for entry in strongest
    ]
    yield grid(["Strongest coefficients", "log-odds of", "per unit", "per std. dev."], rows, left=(0, 1))
