"""rankone predict"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from rankone._cli import options


def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model file, from `rankone fit --out`.")],
    table: options.TablePath,
    *,
    out: Annotated[Path | None, typer.Option(metavar="TABLE", help="Write here, and not to stdout.")] = None,
    threshold: Annotated[
        float | None,
        typer.Option(metavar="P", help="With two classes, predict the second when its probability is above this."),
    ] = None,
    reading: options.Reading,
) -> None:
    """Print the table with a prediction, and each class's probability, added to every row."""
    from rankone._cli import terminal

    with terminal.running() as notes:
        terminal.check_output(out, table, model, reading.labels)
        if threshold is not None and not 0 <= threshold <= 1:
            raise ValueError(f"--threshold must be a probability, from 0 to 1; got {threshold:g}.")
        from rankone._storage import load
        from rankone._tables.predictions import predicted_table
        from rankone._tables.read import naming
        from rankone._tables.table import ReadOptions
        from rankone._tables.write import csv_text, write_table

        fitted = load(model)
        if threshold is not None:
            if not hasattr(fitted, "predict_proba") or len(fitted.classes_) != 2:
                raise ValueError(f"{model}: --threshold needs a model with probabilities for two classes.")
            notes.add([f"Predicting {fitted.classes_.tolist()[1]!r} where its probability is above {threshold:g}."])
        with naming(table):
            result = predicted_table(fitted, table, ReadOptions(**vars(reading)), threshold)
        notes.add(result.notes)
        if out is None:
            sys.stdout.write(csv_text(result.frame))
        else:
            write_table(result.frame, out, result)
