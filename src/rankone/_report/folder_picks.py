"""Which rows of a folder to label next."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from rankone._report.families import Settings, implied_numeric
from rankone._report.folder_study import Keep
from rankone._report.picks import Pick, PlacedRows, checked_costs, choose, usual_cost
from rankone._tables import kinds
from rankone._tables.dataset import ColumnChoices, encode_features, feature_columns
from rankone._tables.folder.folder import Folder
from rankone._tables.folder.labels import Labeller, draw_labelled
from rankone._tables.folder.parser import Parser
from rankone._tables.folder.pieces import Piece
from rankone._tables.folder.rows import Rows, Select
from rankone._tables.summaries import Numbers
from rankone._tables.table import find_columns
from rankone._tables.target import read_target
from rankone._types import Array


class FolderPool:
    """A folder's rows as a pool. If many are labelled, a sample of those stands for them, and the rest are left out."""

    def __init__(
        self,
        folder: Folder,
        target: str,
        choices: ColumnChoices,
        *,
        settings: Settings,
        strategy: str,
        id_column: str | None,
        cost_column: str | None,
    ) -> None:
        self._folder, self._settings, self._strategy, header = folder, settings, strategy, folder.header
        self.target_name: str = find_columns(header.places, [target])[0] or target
        self.id_column = id_column and header.column(id_column, "--id")
        self._cost_column = cost_column and header.column(cost_column, "--cost")
        own = [name for name in (self.target_name, self._cost_column) if name in header.places]
        reserved = [*own, *filter(None, [self.id_column])]
        names = feature_columns(header, choices, reserved)
        folder.require(names)
        self._drawn, n_labelled = draw_labelled(folder, self.target_name, implied_numeric(settings))
        table = folder.take(np.union1d(self._drawn, folder.drawn_numbers()), [*names, *own])
        self._sample = table.frame
        empty = pd.Series(None, index=table.frame.index, name=self.target_name, dtype=object)
        answers = table.frame.get(self.target_name, empty).astype(object).where(table.frame.index.isin(self._drawn))
        self._target = read_target(answers, header.options.decimal, implied_numeric(settings))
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
        if name := self._cost_column:
            summary = Rows(folder).measure({name: kinds.NUMBER}, self._sample)[name]
            assert isinstance(summary, Numbers)
            parser = Parser.of({name: kinds.NUMBER}, folder.header.options, self._sample)
            costs = partial(_costs, rows.select, parser, name, usual_cost(name, summary))
        X, costs = keep(rows.encoded(features.encoder, self._sample, costs, np.float64))
        told, skipped, waiting = map(rows.places_of, (labelled, self.census.skipped, self.census.waiting))
        pool = PlacedRows(X, costs, told, skipped, waiting, partial(self._look_up, rows))
        picks = choose(pool, self._target, features, self._settings, self._strategy, count, seed)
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
