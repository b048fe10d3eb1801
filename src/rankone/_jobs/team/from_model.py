"""What the model of the labels so far says of its own table: the labels that it doubts, and its predictions."""

from typing import NamedTuple

import pandas as pd

from rankone._evaluation.predictions import Predictor
from rankone._evaluation.study.dataset import TooFewLabelsError
from rankone._features.columns.reading import parse_all
from rankone._jobs.team.project import Project
from rankone._labelling.snapshot import Snapshot
from rankone._tables.write import table_bytes


class Doubt(NamedTuple):
    """The label that the other rows suggest for a row, and why."""

    suggested: str
    reason: str


def doubts(project: Project, snapshot: Snapshot) -> dict[int, Doubt]:
    """List the labels that the other rows contradict, by their rows' ids.

    The random sample is left out, since mending only the labels that the model dislikes would flatter it.
    """
    try:
        suspects = project.fit(snapshot).audit().rows
    except TooFewLabelsError:
        return {}
    is_sampled = snapshot.by_id(snapshot.is_sampled)
    by_row = {int(project.store.first_order[suspect.position]): suspect for suspect in suspects}
    return {
        row: Doubt(str(suspect.predicted), suspect.reason)
        for row, suspect in by_row.items()
        if suspect.contradicted and not is_sampled[row]
    }


def predictions(project: Project, snapshot: Snapshot) -> bytes:
    """Give the table with its predictions, as CSV."""
    table = snapshot.table
    predictor = Predictor(project.fit(snapshot).model, None)
    added = predictor(parse_all(predictor.settled(table), table.frame))[0]
    return table_bytes(pd.concat([table.frame, added], axis=1), ".csv", table)
