"""The command `simulate`."""

from typing import Annotated, Any

import typer

from rankone._ui.cli import options
from rankone._ui.cli.options import Columns, Embedding, Experimenting, Finding, Guessing, Modelling, Printing, Reading
from rankone._ui.cli.shared import command


@command(Printing, Finding, Experimenting, Guessing, Modelling, Columns, Embedding, Reading)
def simulate(
    table: options.TablePath,
    target: options.TargetName = None,
    maximize: Annotated[bool, typer.Option("--maximize", help="Replay a hunt for the highest target.")] = False,
    minimize: Annotated[bool, typer.Option("--minimize", help="Replay a hunt for the lowest target.")] = False,
    count: options.Count = False,
    query: options.Query = None,
    seeds: Annotated[int, typer.Option(min=1, metavar="N", help="How many runs to make.")] = 5,
    batch: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Pick N rows at a time. Default: 1% to 10% of the budget.")
    ] = None,
    budget: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="The most labels in a run. Default: 200; 50 to optimise; all to find."),
    ] = None,
    start: Annotated[
        list[int] | None, typer.Option(metavar="ROW", help="A row whose label is known at the outset. May be repeated.")
    ] = None,
    strategy: options.StrategyName = "auto",
    id: options.IdColumn = None,
    cost: options.CostColumn = None,
    random_state: options.Seed = 0,
    report: options.Report = None,
    force: options.Force = False,
    **given: Any,
) -> Any:
    """Replay a labelled table beside random order, and say what would have been saved. The table is not changed."""
    from rankone._jobs.simulate.job import simulate_file

    aim: dict[str, Any] = {"maximize": maximize, "minimize": minimize, "count": count, "query": query}
    aim |= {"strategy": strategy, "id": id, "cost": cost}
    return simulate_file(
        table,
        target,
        seeds=seeds,
        batch=batch,
        budget=budget,
        start=start or [],
        random_state=random_state,
        report=report,
        force=force,
        **aim,
        **given,
    )
