"""Which rows of a folder to label next."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rankone._core import progress
from rankone._core.messages import InputError
from rankone._core.notes import Notes
from rankone._core.types import Array, Stored
from rankone._distributed.cluster import Keep
from rankone._distributed.folder.folder import Folder
from rankone._distributed.folder.labels import Labeller, draw_labelled
from rankone._distributed.folder.pieces import Piece
from rankone._distributed.folder.selection import Select, Selection
from rankone._evaluation.study.dataset import Features, encode_features
from rankone._evaluation.study.notes import LabelsSampled
from rankone._features.columns.base import Column
from rankone._features.columns.choose import feature_names
from rankone._features.columns.reading import read_column
from rankone._models.base.family import Family
from rankone._picking.asking import Asking
from rankone._picking.costs import checked_costs, usual_cost
from rankone._picking.informative import InformativeRanker
from rankone._picking.picks import Picks, Rating, Reason, Shown, describe_pick
from rankone._picking.ranker import Known
from rankone._tables.options import ColumnChoices
from rankone._targets.reading import read_target


class _FolderRanker(InformativeRanker):
    """A ranker of a folder's rows.

    Its pool is the selected `rows`, on Dask. `features` are a sample's, of which some rows are `labelled`.
    """

    def __init__(
        self, family: Family, features: Features, X: Any, costs: Any, asking: Asking, rows: Selection, labelled: Array
    ) -> None:
        super().__init__(family, features, X, costs, asking)
        self._rows = rows
        self._labelled = labelled

    def _encoded(self, positions: Array) -> Stored:
        table = self._rows.folder.take(self._rows.numbers_at(positions))
        return self._features.encoding.encode_cells(table.frame)

    def _labelled_plain(self, known: Known) -> Array:
        return self._features.plain[self._labelled]


def pick_from_folder(
    folder: Folder, keep: Keep, asking: Asking, choices: ColumnChoices, count: int, seed: int, notes: Notes
) -> Picks:
    """Choose rows. If many are labelled, a sample of those stands for them, and the rest are left out of the pool."""
    header = folder.header
    rows = Selection(folder)
    with progress.stage("Reading the folder"):
        names = feature_names(header, choices, asking.reserved)
        folder.require(names)
        drawn, n_labelled = draw_labelled(folder, asking.target, asking.settings.target_kind)
        other_names = [name for name in (asking.target, asking.cost_column) if name and name in header.places]
        sample = folder.take(np.union1d(drawn, folder.drawn_numbers()), [*names, *other_names])
        answers = sample.cells(asking.target).astype(object).where(sample.frame.index.isin(drawn))
        target = read_target(answers, header.options, asking.settings.target_kind, is_firm=asking.settings.is_firm)
        family = asking.settings.family(target.predicted_as)
        if not family.picking.ranks_partitions:
            raise InputError("{model=:{name}} cannot rank the rows of a folder.", name=family.name)
        labeller = Labeller.of(target, answers)
        labelled = sample.frame.index.to_numpy()[target.labelled]
        counts = labeller.counts(folder)
        features = encode_features(sample, choices, asking.reserved, rows.measure)
    notes.add(header.notes + target.notes + features.notes)
    if n_labelled > folder.sample_size:
        notes.add([LabelsSampled(len(labelled), n_labelled)])
        rows = Selection(folder, partial(_open_or_among, labeller, labelled))

    with progress.stage("Choosing rows"):
        read_costs = None
        if name := asking.cost_column:
            column, parsed = read_column(sample.frame[name], header.options, "number")
            usual = usual_cost(name, Selection(folder).measure([column], {name: parsed})[name])
            read_costs = partial(_costs, rows.select, column, usual)
        X, costs = keep(rows.encoded(features.encoder, read_costs, np.float64))
        labelled_places = rows.places_of(labelled)
        skipped = rows.places_of(counts.skipped)
        unanswered_sample = rows.places_of(counts.waiting)
        pending = rows.places_of(counts.pending)
        ranker = _FolderRanker(family, features, X, costs, asking, rows, target.labelled)
        known = Known(labelled_places, target.values, np.r_[skipped, unanswered_sample], pending)
        sampled = np.setdiff1d(unanswered_sample, pending)[:count].tolist()
        ratings = dict.fromkeys(sampled, Rating())
        ratings |= ranker.rank(known, count - len(sampled), seed, notes)
    numbers = rows.numbers_at(np.array(list(ratings), dtype=np.intp))
    table = folder.take(numbers)
    shown = Shown([column.name for column in features.encoding.columns], features.encoding.prose_names)
    picks = []
    for (place, rating), number in zip(ratings.items(), numbers.tolist(), strict=True):
        reason = Reason.SAMPLE if place in sampled else Reason.CHOSEN
        pick = describe_pick(table, number, int(table.positions(np.array(number))), reason, rating, shown, asking)
        file, row_in_file = folder.locate(pick.row)
        picks.append(replace(pick, file=file, row_in_file=row_in_file))
    return Picks(
        target=asking.target,
        aim=str(asking.strategy) if asking.seeks_best else None,
        id_column=asking.id_column,
        labelled=counts.n_labelled,
        unlabelled=counts.n_open,
        rows=picks,
        notes=list(notes),
        table=table,
        row_offset=table.row_offset,
    )


def _open_or_among(labeller: Labeller, kept: Array, piece: Piece) -> Array:
    """Select a piece's unlabelled rows, and those of its labelled ones that are `kept`."""
    return np.setdiff1d(piece.numbers(), np.setdiff1d(labeller.numbers(piece), kept), assume_unique=True)


def _costs(select: Select, column: Column, usual: float, piece: Piece) -> tuple[Array, Array]:
    """Give the numbers of a piece's selected rows, and their costs."""
    numbers = select(piece)
    return numbers, checked_costs(column, piece.frame([column.name], numbers)[column.name], usual)
