"""Write a table with a saved model's predictions beside its own cells."""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from rankone._core import progress
from rankone._core.files import digest_of, replacing
from rankone._core.messages import OptionError, naming
from rankone._core.notes import Notes
from rankone._core.outputs import check_replaceable, checked_output
from rankone._core.types import Array
from rankone._distributed.cluster import is_folder, opened_folder
from rankone._evaluation.predictions import Predictor
from rankone._evaluation.study.notes import ThresholdUsed
from rankone._features.columns.reading import parse_all
from rankone._features.encoder import with_empty_prose
from rankone._features.vector_columns import FILE_COLUMN, is_vector_file, vector_names, with_vector_file
from rankone._jobs.tables.earlier_tables import are_predictions
from rankone._jobs.tables.opening import follow_any_moves, opened
from rankone._jobs.tables.options import Options
from rankone._jobs.tables.photos import with_unlisted_images
from rankone._labelling.paths import has_journal
from rankone._models.multilabel.estimator import MultilabelClassifier
from rankone._storage import load
from rankone._tables.formats.delimited import csv_text
from rankone._tables.image_folder import IMAGE_COLUMN, TABLE_NAME, is_image_folder
from rankone._tables.options import ReadOptions
from rankone._tables.read import open_table, path_of
from rankone._tables.table import Table
from rankone._tables.write import check_writable, table_bytes


def predict(
    model: Path,
    path: Path,
    out: Path | BinaryIO,
    *,
    threshold: float | None,
    coverage: float | None,
    embed: str | None,
    force: bool,
    scheduler: str | None,
    **options: Any,
) -> None:
    """Write a table with a saved model's predictions, to a file, or to a stream as CSV."""
    reading = ReadOptions(**{name: value for name, value in options.items() if value is not None})
    notes = Notes()
    file = out if isinstance(out, Path) else None
    is_of_images = is_image_folder(path)
    path = path_of(path) or path
    if checked_output(file, path, model, reading.labels, may_be_folder=path.is_dir()) and file:
        check_writable(file)
    check_threshold(threshold)
    fitted = load(model, embed=None if is_vector_file(embed) else embed)
    with naming(model):
        predictor = predictor_for(fitted, threshold, coverage, notes)

    needs_file = predictor.encoder and is_vector_file(predictor.encoder.embed)
    if is_vector_file(embed) and not needs_file:
        raise OptionError("embed", "{option} names a file of vectors, and this model was not fitted with one.")

    def check_out(table: Table) -> None:
        check_replaceable(file, partial(are_predictions, table), "an untouched table of predictions", force=force)

    if is_folder(path, scheduler):
        with opened_folder(path, reading, scheduler) as (folder, _), progress.stage("Predicting"):
            from rankone._distributed.folder.predictions import write_predictions

            check_out(folder.header)
            notes.add(write_predictions(predictor, folder, out))
        return
    follow_any_moves(path, notes)
    with naming(path), progress.stage("Predicting"):
        table = open_table(path, reading, [column.name for column in predictor.columns])
        table = _with_the_models_name(with_unlisted_images(table) if is_of_images else table, predictor)
        check_out(table)
        embed, vector_rows = _tied_vectors(path, fitted, reading, embed) if needs_file else (embed, None)
        if needs_file and not embed and FILE_COLUMN not in vector_names(table.places):
            raise OptionError("embed", "the model needs a vector for each row. Name their .npy file with {option}.")
        whole, absent = with_empty_prose(with_vector_file(table, embed, vector_rows), predictor.columns)
        columns = predictor.settled(whole)
        parsed = parse_all(columns, whole.frame)
        added, gaps = predictor(parsed)
        notes.add(predictor.encoding_notes(parsed))
        for name in whole.places.keys() - table.places:
            del gaps.n_missing[name]
        notes.add(table.notes + absent + predictor.guesses(columns, whole) + predictor.notes(gaps))
    with progress.stage("Writing the predictions"):
        frame = pd.concat([table.frame, added], axis=1)
        content = table_bytes(frame, file.suffix, table) if file else csv_text(frame).encode(errors="backslashreplace")
    with replacing(out) if isinstance(out, Path) else nullcontext(out) as stream:
        stream.write(content)


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not 0 <= threshold <= 1:
        raise OptionError("threshold", "{option} must be a probability, from 0 to 1; got {value:g}.", value=threshold)


def predictor_for(model: Any, threshold: float | None, coverage: float | None, notes: Notes) -> Predictor:
    """Check a threshold and a coverage against a model, and note which threshold is used."""
    has_labels = hasattr(model, "steps") and isinstance(model[-1], MultilabelClassifier)
    if threshold is not None and not has_labels:
        if not hasattr(model, "predict_proba") or len(model.classes_) != 2:
            raise OptionError("threshold", "{option} needs a model with probabilities for two classes.")
        notes.add([ThresholdUsed(model.classes_.tolist()[getattr(model, "positive", 1)], threshold)])
    elif (saved := getattr(model, "threshold", None)) is not None:
        notes.add([ThresholdUsed(model.classes_.tolist()[model.positive], saved)])
    return Predictor(model, threshold, coverage)


def _tied_vectors(path: Path, model: Any, reading: ReadOptions, embed: str | None) -> tuple[str | None, Array | None]:
    """Give the file of vectors, and each row's place in it if the table's journal has tied that file to its rows."""
    if not has_journal(path):
        return embed, None
    saved = opened(path, model.target, replace(Options.of({}), reading=reading), None, Notes()).given.columns
    is_tied = saved.vector_rows is not None and (
        embed is None or (Path(embed).is_file() and digest_of(Path(embed)) == digest_of(Path(str(saved.embed))))
    )
    return (saved.embed, saved.vector_rows) if is_tied else (embed, None)


def _with_the_models_name(table: Table, predictor: Predictor) -> Table:
    """Give the column of a folder's images the name that the model has for its only one."""
    names = [column.name for column in predictor.columns if column.kind == "image"]
    if len(names) != 1 or names[0] in table.places or not (table.path and table.path.name == TABLE_NAME):
        return table
    places = {names[0] if name == IMAGE_COLUMN else name: place for name, place in table.places.items()}
    return replace(table, frame=table.frame.rename(columns={IMAGE_COLUMN: names[0]}), places=places)
