"""What the model of the labels so far says of its own table: the labels that it doubts, and its predictions."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from rankone._core.types import Array
from rankone._evaluation.predictions import Predictor
from rankone._evaluation.study.dataset import TooFewLabelsError
from rankone._evaluation.study.multilabel import LabelsStudy
from rankone._evaluation.study.run import Study
from rankone._evaluation.table_pipeline import TablePipeline
from rankone._features.columns.reading import parse_all
from rankone._features.vector_columns import with_vector_file
from rankone._jobs.team.project import Project
from rankone._labelling.history import Act
from rankone._labelling.snapshot import Snapshot
from rankone._tables.write import table_bytes

# A label is doubted if the model gives another class this chance, and has seen so many rows of the label's own.
FIRM_CHANCE = 0.9
FEWEST_OF_A_CLASS = 10


class Doubt(NamedTuple):
    """The label that the other rows suggest for a row, and why."""

    suggested: str
    reason: str


def doubts(project: Project, snapshot: Snapshot) -> dict[int, Doubt]:
    """List the labels that the other rows firmly contradict and that nobody has reviewed, by their rows' ids.

    Picked rows are close calls, so the model mildly contradicts many that are right. The random sample is left out,
    since mending only the labels that the model dislikes would flatter it.
    """
    try:
        fit = project.fit(snapshot)
    except TooFewLabelsError:
        return {}
    eligible = set(snapshot.ids[fit.study.data.target.labelled][_is_firm(fit.study)]) - set(
        snapshot.ids[snapshot.is_sampled]
    )
    eligible -= set(snapshot.ids[snapshot.disputed])
    suspects = [suspect for suspect in fit.audit().rows if suspect.contradicted]
    by_row = {int(project.store.first_order[suspect.position]): suspect for suspect in suspects}
    histories = project.store.history(eligible & by_row.keys())
    return {
        row: Doubt(str(suspect.predicted), suspect.reason)
        for row, suspect in by_row.items()
        if row in histories and not any(entry.act == Act.REVIEW for entry in histories[row])
    }


def _is_firm(study: Study | LabelsStudy) -> Array:
    """Say of which labelled rows the model is sure enough to doubt a person."""
    if isinstance(study, LabelsStudy):
        is_common = np.nansum(study.has, axis=0) >= FEWEST_OF_A_CLASS
        # Any one label is unlikely in most rows, so it takes far more to doubt one that a person gave.
        is_sure = np.where(study.has == 1, study.chances <= (1 - FIRM_CHANCE) ** 2 / 2, study.chances >= FIRM_CHANCE)
        return (is_sure & is_common).any(axis=1)
    held = study.held
    if held.proba is None:
        return np.ones(len(held.y), dtype=bool)
    return (held.proba.max(axis=1) >= FIRM_CHANCE) & (study.data.class_sizes[held.y] >= FEWEST_OF_A_CLASS)


def best_model(project: Project, snapshot: Snapshot) -> TablePipeline:
    """Give the scored model, or with too few labels for that, one of the classes' names or the guesses."""
    try:
        return project.fit(snapshot).model
    except TooFewLabelsError:
        if (model := project.model(snapshot)) is None:
            raise
        return model


def predictions(project: Project, snapshot: Snapshot) -> bytes:
    """Give the table with its predictions, as CSV."""
    table = snapshot.table
    choices = snapshot.column_choices
    whole = with_vector_file(table, choices.embed, choices.vector_rows)
    predictor = Predictor(best_model(project, snapshot), None)
    added = predictor(parse_all(predictor.settled(whole), whole.frame))[0]
    return table_bytes(pd.concat([table.frame, added], axis=1), ".csv", table)
