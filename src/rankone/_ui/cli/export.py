"""The command `export`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from rankone._ui.cli import options
from rankone._ui.cli.options import Printing
from rankone._ui.cli.shared import command


@command(Printing)
def export(
    model: options.ModelPath,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Write model.onnx, predict.py and a README here.")],
    threshold: options.Threshold = None,
    coverage: options.Coverage = None,
    embed: Annotated[str | None, typer.Option(metavar="MODEL", help="Where to get the model's embeddings.")] = None,
    force: options.Force = False,
) -> Any:
    """Write a model as a folder that runs without rankone, and check it against the model."""
    from rankone._jobs.export import export

    return export(model, out, threshold=threshold, coverage=coverage, embed=embed, force=force)
