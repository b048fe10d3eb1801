"""The three ways of `rankone label`: at the terminal, in a browser, or from a batch."""

from pathlib import Path
from typing import Any

from rankone._messages import Option, OptionError, naming
from rankone._workflow.campaign import Campaign
from rankone._workflow.desk import Desk, listed


def label(
    table: Path,
    target: str | None,
    *,
    count: int | None,
    batch: Path | None,
    classes: list[str] | None,
    double: float,
    web: bool,
    host: str | None,
    port: int | None,
    no_browser: bool,
    **options: Any,
) -> Any:
    """`options` are those of a Campaign."""
    modes = [name for name, value in {"web": web, "from": batch, "n": count}.items() if value]
    if len(modes) > 1:
        raise OptionError(modes[0], "{option} does not go with {other}.", other=Option(modes[1]))
    if not web and (
        strays := [name for name, value in {"host": host, "port": port, "no_browser": no_browser}.items() if value]
    ):
        raise OptionError(strays[0], "{option} goes with {web=}.")
    if classes and (options["kind"] == "amounts" or options["maximize"] or options["minimize"]):
        raise OptionError("classes", "{option} is for classes, and the other options are for amounts.")

    options["kind"] = "classes" if classes else options["kind"]

    def open_desk() -> Desk:
        campaign = Campaign(table, target, **options)
        with naming(table):
            return Desk(campaign, listed(classes), double)

    if batch:
        from rankone._workflow.batches import take_back

        return take_back(open_desk(), batch, options["annotator"] or batch.name)
    if web:
        from rankone._web.serve import serve

        return serve(open_desk, host or "127.0.0.1", port or 0, options["annotator"], opens_browser=not no_browser)
    from rankone._cli.prompt import Prompt

    return Prompt(open_desk()).run(count)
