"""The command `estimate`."""

from typing import Annotated, Any

import typer

from rankone._ui.cli import options
from rankone._ui.cli.options import Columns, Embedding, Guessing, Printing, Reading
from rankone._ui.cli.shared import command


@command(Printing, Guessing, Columns, Embedding, Reading)
def estimate(
    table: options.TablePath,
    target: options.TargetName = None,
    by: options.By = None,
    predictors: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Regress the labels, or the --outcome, on these columns.")
    ] = None,
    outcome: Annotated[str | None, typer.Option(metavar="COL", help="Regress this column on the labels.")] = None,
    group: Annotated[
        str | None, typer.Option(metavar="COL", help="Rows that share a value here are not independent.")
    ] = None,
    population: Annotated[
        bool, typer.Option("--population", help="Speak of what the rows were drawn from, and not of these very rows.")
    ] = False,
    all_random: Annotated[
        bool, typer.Option("--all-random", help="Vouch that you drew every labelled row at random yourself.")
    ] = False,
    width: Annotated[
        float | None, typer.Option(metavar="W", help="Say how many more labels would make every interval this narrow.")
    ] = None,
    positive: Annotated[
        str | None, typer.Option(metavar="CLASS", help="Of two classes, the one that the tables and odds are for.")
    ] = None,
    id: options.IdColumn = None,
    report: options.Report = None,
    force: options.Force = False,
    **given: Any,
) -> Any:
    """Estimate the whole table's shares, means and regressions from a random sample, and judge any guesses."""
    from rankone._jobs.estimate import estimate

    return estimate(
        table,
        target,
        by=by,
        predictors=predictors,
        outcome=outcome,
        group=group,
        population=population,
        all_random=all_random,
        width=width,
        positive=positive,
        id=id,
        report=report,
        force=force,
        **given,
    )
