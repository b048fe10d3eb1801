"""The `rankone` command. Subcommands import their heavy dependencies when they run, so help is quick."""

import atexit
import gc
from collections.abc import Callable
from typing import Annotated

import typer

from rankone import __version__
from rankone._cli.audit import audit
from rankone._cli.compare import compare
from rankone._cli.fit import fit
from rankone._cli.label import label
from rankone._cli.next import next_rows
from rankone._cli.predict import predict
from rankone._cli.shared import with_option_groups

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
COMMANDS: dict[str, Callable[..., None]] = {
    "fit": fit,
    "predict": predict,
    "next": next_rows,
    "label": label,
    "audit": audit,
    "compare": compare,
}
for name, command in COMMANDS.items():
    app.command(name, no_args_is_help=True)(with_option_groups(command))


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"rankone {__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Certified models and exact leave-one-out scores, for tables whose labels are expensive."""
    # On its way out, Python would spend half a second searching the imported libraries for garbage.
    atexit.register(gc.freeze)
