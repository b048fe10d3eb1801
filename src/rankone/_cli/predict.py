"""rankone predict"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from rankone._cli import options


def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model file, from `rankone fit --out`.")],
    table: options.TableOrFolder,
    *,
    out: Annotated[
        Path | None,
        typer.Option(metavar="TABLE", help="Write here, and not to stdout. A folder may go to a new folder."),
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option(metavar="P", help="With two classes, predict the second when its probability is above this."),
    ] = None,
    reading: options.Reading,
    scheduler: options.Scheduler = None,
) -> None:
    """Print the table with a prediction, and each class's probability, added to every row."""
    from rankone._cli import terminal
    from rankone._cli.cluster import is_folder

    with terminal.running() as notes:
        terminal.check_output(out, table, model, reading.labels, may_be_folder=table.is_dir())
        if threshold is not None and not 0 <= threshold <= 1:
            raise ValueError(f"--threshold must be a probability, from 0 to 1; got {threshold:g}.")
        from rankone._cli.folders import predict_folder
        from rankone._storage import load
        from rankone._tables.predictions import Predictor, predicted_table
        from rankone._tables.read import naming
        from rankone._tables.table import ReadOptions
        from rankone._tables.write import csv_text, write_table

        fitted = load(model)
        if threshold is not None:
            if not hasattr(fitted, "predict_proba") or len(fitted.classes_) != 2:
                raise ValueError(f"{model}: --threshold needs a model with probabilities for two classes.")
            notes.add([f"Predicting {fitted.classes_.tolist()[1]!r} where its probability is above {threshold:g}."])
        with naming(model):
            predictor = Predictor(fitted, threshold)
        if is_folder(table, scheduler):
            notes.add(predict_folder(predictor, table, reading, out, scheduler))
            return
        with naming(table):
            result = predicted_table(predictor, table, ReadOptions(**vars(reading)))
        notes.add(result.notes)
        if out is None:
            sys.stdout.write(csv_text(result.frame))
        else:
            write_table(result.frame, out, result)
