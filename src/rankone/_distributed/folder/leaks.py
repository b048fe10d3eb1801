"""What would flatter a fit to a folder: columns that come of the labels, and rows that predict their own twins."""

from dataclasses import replace
from functools import partial

import numpy as np

from rankone._core.messages import InputError
from rankone._distributed.folder.folder import Folder
from rankone._distributed.folder.labels import Labeller
from rankone._distributed.folder.pieces import Piece
from rankone._evaluation.study.dataset import Dataset
from rankone._evaluation.study.grouping import CopiesLeaveTogether, SubjectsLeaveTogether
from rankone._features.columns.choose import is_beyond_chance
from rankone._tables.cells import blank
from rankone._tables.counts import LabelCounts
from rankone._tables.table import Table

# Twins may flatter the loss by about this share before they matter.
MOST_FLATTERY = 0.01


def filled_only_with_labels(
    folder: Folder, names: list[str], labeller: Labeller, counts: LabelCounts, sample: Table
) -> list[str]:
    """List the columns that no unlabelled row has, if chance cannot explain that. The `sample` is of labelled rows."""
    suspects = [
        name
        for name in names
        if is_beyond_chance(int((~blank(sample.frame[name])).sum()), counts.n_labelled, counts.n_rows)
    ]
    if not suspects:
        return []
    filled = set(folder.reduce(partial(_filled_without_labels, suspects, labeller)))
    return [name for name in suspects if name not in filled]


def _filled_without_labels(names: list[str], labeller: Labeller, piece: Piece) -> list[str]:
    """List the columns in which some unlabelled row of a piece has a value."""
    unlabelled = np.setdiff1d(piece.numbers(), labeller.numbers(piece), assume_unique=True)
    if not len(unlabelled):
        return []
    frame = piece.frame(names, unlabelled)
    return [name for name in names if not blank(frame[name]).all()]


def without_groups(sample: Dataset) -> Dataset:
    """Let each row of a sample leave alone, as a folder's rows must. Refuse the folder if its twins would flatter it.

    A twin moves a row's score by about its leverage, which is the features over the rows. A sample has as many times
    fewer twins as it has more leverage, so what it shows holds for the whole folder.
    """
    if sample.groups is None:
        return sample
    n_rows, n_features = sample.features.X.shape
    twins_a_row = np.square(np.bincount(sample.groups)).sum() / n_rows - 1
    if twins_a_row * n_features / n_rows > MOST_FLATTERY:
        twins = "rows that share their {column!r}" if sample.subject else "copies of each other"
        template = (
            f"this folder has many {twins}. They would predict each other and flatter the scores. So large a folder "
            "cannot leave them out together. Keep one of each, or give {group=:''} to score each row alone."
        )
        raise InputError(template, column=sample.subject)
    notes = [note for note in sample.notes if not isinstance(note, CopiesLeaveTogether | SubjectsLeaveTogether)]
    return replace(sample, groups=None, subject=None, notes=notes)
