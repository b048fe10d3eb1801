"""Which rows of a folder to label next."""

from dataclasses import replace
from functools import partial

import numpy as np

from rankone._report.families import implied_numeric
from rankone._report.folder_study import Keep
from rankone._report.picks import Asking, Pick, PlacedRows, checked_costs, choose, usual_cost
from rankone._tables import kinds
from rankone._tables.dataset import ColumnChoices, encode_features, feature_columns
from rankone._tables.folder.folder import Folder
from rankone._tables.folder.labels import Labeller, draw_labelled
from rankone._tables.folder.parser import Parser
from rankone._tables.folder.pieces import Piece
from rankone._tables.folder.rows import Rows, Select
from rankone._tables.summaries import Numbers
from rankone._tables.target import read_target
from rankone._types import Array


class FolderPool:
    """A folder's rows as a pool. If many are labelled, a sample of those stands for them, and the rest are left out."""

    def __init__(self, folder: Folder, choices: ColumnChoices, asking: Asking) -> None:
        self._folder, header = folder, folder.header
        self.asking = asking = asking.in_table(header)
        reserved, numeric = asking.reserved(header), implied_numeric(asking.settings)
        own = [name for name in (asking.target, asking.cost_column) if name in header.places]
        names = feature_columns(header, choices, reserved)
        folder.require(names)
        drawn, n_labelled = draw_labelled(folder, asking.target, numeric)
        table = folder.take(np.union1d(drawn, folder.drawn_numbers()), [*names, *own])
        self._sample = table.frame
        answers = asking.answers(table).where(table.frame.index.isin(drawn))
        self._target = read_target(answers, header.options.decimal, numeric)
        self._labeller = Labeller.of(self._target, answers, header.options)
        self.census = self._labeller.census(folder)
        every = np.ones(len(table.frame), dtype=bool)
        self._features = encode_features(table, every, choices, reserved, Rows(folder).measure)
        self._is_whole = n_labelled <= folder.sample_size
        sampled = (
            f"The model that chooses is fitted to {len(self._target.values):,} of the {n_labelled:,} labelled rows."
        )
        self.notes = header.notes + self._target.notes + self._features.notes + [sampled] * (not self._is_whole)

    def picks(self, count: int, seed: int | None, keep: Keep) -> list[Pick]:
        folder, features, labelled = self._folder, self._features, self._sample.index.to_numpy()[self._target.labelled]
        rows = Rows(folder) if self._is_whole else Rows(folder, partial(_open_or_among, self._labeller, labelled))
        costs = None
        if name := self.asking.cost_column:
            summary = Rows(folder).measure({name: kinds.NUMBER}, self._sample)[name]
            assert isinstance(summary, Numbers)
            parser = Parser.of({name: kinds.NUMBER}, folder.header.options, self._sample)
            costs = partial(_costs, rows.select, parser, name, usual_cost(name, summary))
        X, costs = keep(rows.encoded(features.encoder, self._sample, costs, np.float64))
        told, skipped, waiting = map(rows.places_of, (labelled, self.census.skipped, self.census.waiting))
        pool = PlacedRows(X, costs, told, skipped, waiting, partial(self._look_up, rows))
        picks = choose(pool, self._target, features, self.asking, count, seed)
        return [
            replace(pick, source=dict(zip(("file", "row_in_file"), folder.locate(pick.row), strict=True)))
            for pick in picks
        ]

    def _look_up(self, rows: Rows, places: Array) -> tuple[Array, Array]:
        numbers, encoder = rows.numbers_at(places), self._features.encoder
        parser = Parser.of(encoder.kinds, self._folder.header.options, self._sample)
        return numbers, encoder.transform(parser(self._folder.take(numbers, list(encoder.kinds)).frame))


def _open_or_among(labeller: Labeller, kept: Array, piece: Piece) -> Array:
    return np.setdiff1d(piece.numbers(), np.setdiff1d(labeller.numbers(piece), kept), assume_unique=True)


def _costs(select: Select, parser: Parser, name: str, usual: float, piece: Piece) -> tuple[Array, Array]:
    column = parser.column(piece.frame([name], numbers := select(piece))[name])
    return numbers, np.nan_to_num(checked_costs(column, None), nan=usual)
