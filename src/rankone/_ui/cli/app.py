"""The `rankone` command."""

import atexit
import gc
import os
from collections import Counter
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from rankone import __version__
from rankone._ui.cli import commands, review_commands
from rankone._ui.cli.estimate import estimate
from rankone._ui.cli.export import export
from rankone._ui.cli.simulate import simulate


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a flag that takes one value and is given twice. The last would otherwise win in silence."""
        given: list[Any] = self.make_parser(ctx).parse_args(list(args))[2]
        for flag, count in Counter(given).items():
            if count > 1 and not flag.multiple and not getattr(flag, "is_flag", False):
                raise typer.BadParameter("it takes one value, and is given more than once.", ctx, flag)
        return super().parse_args(ctx, args)


app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
_COMMANDS = "inspect fit predict next_rows label classes status review design audit compare"
for name in _COMMANDS.split():
    app.command(name.removesuffix("_rows"), cls=Command, no_args_is_help=True)(getattr(commands, name))
for name in ("merge", "screen", "prisma"):
    app.command(name, cls=Command, no_args_is_help=True)(getattr(review_commands, name))
for job in (estimate, simulate, export):
    app.command(cls=Command, no_args_is_help=True)(job)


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
    # It would also search them again and again while they are imported.
    gc.set_threshold(100_000)
    # Arrow's allocator would reserve a gigabyte at once, which counts against a cluster's limit on address space.
    os.environ.setdefault("MIMALLOC_ARENA_RESERVE", "64MiB")
