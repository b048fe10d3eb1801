"""The commands of a systematic review: merge, screen and prisma."""

from pathlib import Path
from typing import Annotated, Any

import typer

from rankone._ui.cli import options
from rankone._ui.cli.options import Embedding, Guessing, Printing, Reading, Serving, Team
from rankone._ui.cli.shared import command


@command(Printing, Reading)
def merge(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="FILE...", help="Exports: RIS, MEDLINE, BibTeX, CSV and others.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="The review. If it exists, only what is new is added.")
    ] = None,
    restore: Annotated[
        list[int] | None, typer.Option(metavar="ENTRY", help="Put back a record that was removed. May be repeated.")
    ] = None,
    same: Annotated[tuple[str, str] | None, typer.Option(metavar="ID ID", help="These rows are one paper.")] = None,
    different: Annotated[tuple[str, str] | None, typer.Option(metavar="ID ID", help="These rows are two.")] = None,
    force: options.Force = False,
    **given: Any,
) -> Any:
    """Join the exports of several databases into one review, without duplicates."""
    from rankone._jobs.merge import merge

    return merge(files or [], out=out, restore=restore or (), same=same, different=different, force=force, **given)


@command(Serving, Team, Guessing, Embedding, Reading)
def screen(
    table: options.TablePath,
    full_text: Annotated[
        bool, typer.Option("--full-text", help="The second stage: the records that passed the first.")
    ] = False,
    reasons: Annotated[
        str | None, typer.Option(metavar="A,B", help="Reasons to exclude, or a file with one on each line.")
    ] = None,
    query: Annotated[
        str | None, typer.Option(metavar="WORDS", help="What to look for, until decisions say more.")
    ] = None,
    recall: Annotated[
        float | None, typer.Option(metavar="SHARE", help="The share of relevant records that is enough. Default: 0.95.")
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Start the random check now.")] = False,
    n: Annotated[int | None, typer.Option("-n", min=1, metavar="N", help="Stop after this many decisions.")] = None,
    new_setup: Annotated[bool, typer.Option("--new-setup", help="Forget the choices that are saved.")] = False,
    **given: Any,
) -> Any:
    """Include or exclude a review's records, likeliest first, here or in a browser."""
    from rankone._jobs.references.stages import stage_options
    from rankone._ui.cli.label import label

    choices: dict[str, Any] = {
        "reasons": reasons,
        "query": query,
        "recall": recall,
        "check": check,
        "new_setup": new_setup,
    }
    target, keywords = stage_options(table, full_text=full_text, **choices, **given)
    return label(table, target, n=n, batch=None, **keywords)


@command(Printing, Reading)
def prisma(
    table: options.TablePath,
    svg: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the flow diagram here.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="Write the included records here, as RIS or a table.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="COL", help="The first stage's column, if it is not 'included'.")
    ] = None,
    force: options.Force = False,
    **given: Any,
) -> Any:
    """Count a review's records as PRISMA 2020 asks, and describe its methods. It does not change the table."""
    from rankone._jobs.prisma import prisma

    return prisma(table, target, svg=svg, out=out, force=force, **given)
