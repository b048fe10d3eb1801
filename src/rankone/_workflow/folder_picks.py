"""Which rows of a folder to label next."""

from dataclasses import replace
from functools import partial

import numpy as np

from rankone import _progress
from rankone._messages import InputError
from rankone._tables.columns.base import Column
from rankone._tables.columns.choose import feature_names, parse_all, read_column
from rankone._tables.dataset import encode_features
from rankone._tables.folder.folder import Folder
from rankone._tables.folder.labels import Labeller, draw_labelled
from rankone._tables.folder.pieces import Piece
from rankone._tables.folder.selection import Select, Selection
from rankone._tables.options import ColumnChoices
from rankone._tables.table import Table
from rankone._tables.target import read_target
from rankone._types import Array
from rankone._workflow.cluster import Keep
from rankone._workflow.notes import LabelsSampled, Notes
from rankone._workflow.picks import Asking, EncodedPool, Picks, checked_costs, choose, learner_for, usual_cost


def pick_from_folder(
    folder: Folder, keep: Keep, asking: Asking, choices: ColumnChoices, count: int, seed: int
) -> Picks:
    """If many rows are labelled, a sample of those stands for them, and the rest are left out of the pool."""
    header, notes, rows = folder.header, Notes(), Selection(folder)
    asking = asking.in_table(header, notes)
    with _progress.stage("Reading the folder"):
        folder.require(names := feature_names(header, choices, asking.reserved))
        drawn, n_labelled = draw_labelled(folder, asking.target, asking.settings.is_numeric)
        own = [name for name in (asking.target, asking.cost_column) if name and name in header.places]
        sample = folder.take(np.union1d(drawn, folder.drawn_numbers()), [*names, *own])
        answers = sample.cells(asking.target).astype(object).where(sample.frame.index.isin(drawn))
        target = read_target(answers, header.options, asking.settings.is_numeric, is_firm=asking.settings.is_firm)
        if not (family := asking.settings.family(is_numeric=target.is_numeric)).ranks_partitions:
            raise InputError("{model=:{name}} cannot rank the rows of a folder.", name=family.name)
        labeller, labelled = Labeller.of(target, answers), sample.frame.index.to_numpy()[target.labelled]
        counts, features = labeller.counts(folder), encode_features(sample, choices, asking.reserved, rows.measure)
    notes.add(header.notes + target.notes + features.notes)
    if n_labelled > folder.sample_size:
        notes.add([LabelsSampled(len(labelled), n_labelled)])
        rows = Selection(folder, partial(_open_or_among, labeller, labelled))

    def look_up(places: Array) -> tuple[Table, Array, Array]:
        table, encoder = folder.take(numbers := rows.numbers_at(places)), features.encoder
        return table, table.positions(numbers), encoder._encode(parse_all(encoder.columns_, table.frame))[0]

    with _progress.stage("Choosing rows"):
        priced = None
        if name := asking.cost_column:
            column, parsed = read_column(sample.frame[name], header.options, "number")
            usual = usual_cost(name, Selection(folder).measure([column], {name: parsed})[name])
            priced = partial(_costs, rows.select, column, usual)
        X, costs = keep(rows.encoded(features.encoder, priced, np.float64))
        told, skipped, waiting, pending = map(
            rows.places_of, (labelled, counts.skipped, counts.waiting, counts.pending)
        )
        pool = EncodedPool(told, skipped, waiting, pending, look_up)
        learner = learner_for(family, X, costs, asking)
        picks = choose(learner, pool, target, features, asking, counts, count, seed, notes)
    sources = ((pick, *folder.locate(pick._number)) for pick in picks.rows)
    return replace(picks, rows=[replace(pick, file=file, row_in_file=row) for pick, file, row in sources])


def _open_or_among(labeller: Labeller, kept: Array, piece: Piece) -> Array:
    return np.setdiff1d(piece.numbers(), np.setdiff1d(labeller.numbers(piece), kept), assume_unique=True)


def _costs(select: Select, column: Column, usual: float, piece: Piece) -> tuple[Array, Array]:
    return (numbers := select(piece)), checked_costs(column, piece.frame([column.name], numbers)[column.name], usual)
