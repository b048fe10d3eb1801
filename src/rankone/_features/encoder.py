"""A data frame of a table's own columns, as the numbers that a model takes."""

from __future__ import annotations

import warnings
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from rankone._core.inputs import refuse_dask
from rankone._core.messages import InputError, Note, OptionError
from rankone._core.state import Fields, State, Stateful
from rankone._core.types import Array, Stored
from rankone._features.columns import KINDS
from rankone._features.columns.base import Column
from rankone._features.columns.choose import choose_columns, feature_names, read_columns
from rankone._features.text.encoding import TextEncoding
from rankone._tables.cells import name_key
from rankone._tables.frames import table_of_frame
from rankone._tables.notes import AbsentText, UnseenCategories
from rankone._tables.options import ColumnChoices, ReadOptions
from rankone._tables.table import MAX_CELLS, MAX_COLUMNS, Table, find_columns, match_columns

# How many rows hold each category that training lacked, by its column and spelling.
Unseen = Counter[tuple[str, str]]
_CONVENTIONS = ("decimal", "dates", "missing", "spellings", "years_from", "times")


class TableEncoder(TransformerMixin, Stateful, BaseEstimator):  # type: ignore[misc]
    """A transformer from a raw pandas or Polars frame to numbers, which reads each column as the command does.

    Numbers and dates are standardised, and a gap among them takes the median. Categories are one-hot
    encoded. Text becomes the TF-IDF of its words and character n-grams, and makes the result sparse.
    Identifiers and constant columns are left out. Columns are matched by name.

    Parameters
    ----------
    drop : names of columns to leave out
    keep : names of columns to use, though they look like identifiers
    categorical : names of columns to read as categories, though they hold numbers
    text : names of columns to read as text, though they are short or repeat
    embed : a Hugging Face name or a folder, optional
        A model in ONNX form, whose sentence embeddings are added to the text. It needs the extra `text`.
    kinds : dict, optional
        Use exactly these columns, each as a "number", "date", "time", "category" or "text".
    decimal : "." or ",", optional
        The decimal mark, if text such as 1,234 leaves it open.
    dates : "dmy", "mdy" or "ymd", optional
        The order of day and month, if text such as 01/02/2024 leaves it open.
    missing : codes for a gap, such as -999 or "age=0"
        A word replaces the usual ones among categories, so with "" only an empty cell is missing.
    spellings : "merge" or "keep", optional
        For categories that differ only by case or padding. By default a rare spelling joins its common twin.
    years_from : int, optional
        The first of the hundred years into which two-digit ones fall.
    times : "h:mm" or "m:ss", optional

    Attributes
    ----------
    columns_ : list
        How each column that is used is read and encoded.
    notes_ : list of Note
        What `fit` left out and filled in.
    encoded_names_, fill_, centre_, scale_
        Each encoded column is `(value − centre_) / scale_`, with `fill_` for a value that is not known.
        Those of text come after these, and `get_feature_names_out` names them too.

    Examples
    --------
    >>> import pandas as pd
    >>> from rankone import TableEncoder
    >>> table = pd.DataFrame({"price": ["$1.50", "$2.25", None] * 2, "size": ["S", "M", "L"] * 2})
    >>> TableEncoder().fit(table).get_feature_names_out().tolist()
    ['price', 'size=L', 'size=M', 'size=S']
    """

    _added_params = ("text", "embed")
    _text: TextEncoding | None = None

    def __init__(
        self,
        *,
        drop: Sequence[str] = (),
        keep: Sequence[str] = (),
        categorical: Sequence[str] = (),
        text: Sequence[str] = (),
        embed: str | None = None,
        kinds: Mapping[str, str] | None = None,
        decimal: str | None = None,
        dates: str | None = None,
        missing: Sequence[str] = (),
        spellings: str | None = None,
        years_from: int | None = None,
        times: str | None = None,
    ) -> None:
        self.drop = drop
        self.keep = keep
        self.categorical = categorical
        self.text = text
        self.embed = embed
        self.kinds = kinds
        self.decimal = decimal
        self.dates = dates
        self.missing = missing
        self.spellings = spellings
        self.years_from = years_from
        self.times = times

    @classmethod
    def _for(cls, columns: list[Column], options: ReadOptions, embed: str | None) -> Self:
        """Make an unfitted encoder of exactly these columns."""
        conventions = {name: getattr(options, name) for name in _CONVENTIONS if name != "decimal"}
        return cls(kinds={column.name: column.kind for column in columns}, embed=embed, **conventions)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Decide how to read each column, and which to use."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Stored:
        """Fit, and give the encoded rows."""
        table = self._table(X)
        kinds = self.kinds and dict(zip(match_columns(table, self.kinds), self.kinds.values(), strict=True))
        choices = ColumnChoices(self.drop, self.keep, self.categorical, self.text)
        names = list(kinds or feature_names(table, choices, ()))
        chosen = choose_columns(table, read_columns(table, choices, names, kinds=kinds))
        self.notes_ = chosen.notes
        return self._fit(chosen.columns, chosen.parsed)

    def _fit(self, columns: list[Column], parsed: Mapping[str, pd.Series]) -> Stored:
        plain = self._adopt(columns, len(parsed[columns[0].name]))._encode_plain(parsed)[0]
        self._text = None
        if not (texts := {name: parsed[name] for name in text_names(columns)}):
            if self.embed:
                raise OptionError("embed", "{option} needs a column of text, and none is used. Name one with {text=}.")
            return plain
        # The text weighs as much as all the other columns together.
        self._text, blocks = TextEncoding.fitted(texts, self.embed, max(1, len(columns) - len(texts)))
        if not (X := _beside(plain, blocks)).shape[1]:
            raise InputError("no words are shared by the rows of {columns:columns}.", columns=list(texts))
        return X

    def transform(self, X: Any) -> Stored:
        """Encode the rows. A category that `fit` never saw counts as the average one, with a warning."""
        check_is_fitted(self)
        table, absent = with_empty_text(self._table(X), self.columns_)
        parsed = {
            column.name: column.adapted(table.frame[spelling], table.options).read(table.frame[spelling])
            for column, spelling in zip(self.columns_, match_columns(table, self.feature_names_in_), strict=True)
        }
        encoded, unseen = self._encode(parsed)
        for note in [*absent, *unseen_notes(unseen)]:
            warnings.warn(note, stacklevel=2)
        return encoded

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        return np.array([*self.encoded_names_, *(self._text.names() if self._text else ())], dtype=object)

    def source_columns(self) -> list[str]:
        """Name the table's column behind each encoded one that is not text."""
        return [column.name for column in self.columns_ for _ in column.features]

    @property
    def levels_(self) -> dict[str, dict[str, str]]:
        """For each column of categories, their names by their keys."""
        return {column.name: column.levels for column in self.columns_ if hasattr(column, "levels")}

    @property
    def percentages(self) -> list[str]:
        """The columns that were typed as 12%, and read as 0.12."""
        return [column.name for column in self.columns_ if getattr(column, "unit", "") == "%"]

    def _table(self, X: Any) -> Table:
        refuse_dask(self, X)
        return table_of_frame(X, ReadOptions(**{name: getattr(self, name) for name in _CONVENTIONS}))

    def _adopt(self, columns: list[Column], n_rows: int) -> Self:
        features = [feature for column in columns for feature in column.features]
        if len(features) > MAX_COLUMNS or len(features) * n_rows > MAX_CELLS:
            widest = max(columns, key=lambda column: len(column.features))
            raise InputError(
                f"the table encodes to {n_rows:,} rows by {len(features):,} columns; the limits are {MAX_COLUMNS:,} "
                f"columns and {MAX_CELLS:,} cells. {{column!r}} alone takes {len(widest.features):,}: {{drop=}} it.",
                column=widest.name,
            )
        self.columns_, self.encoded_names_ = columns, [feature.name for feature in features]
        numbers = np.array([feature[1:] for feature in features], dtype=float).reshape(-1, 3)
        self.fill_, self.centre_, self.scale_ = numbers.T.copy()
        self.feature_names_in_ = np.array([column.name for column in columns], dtype=object)
        return self

    def _encode(self, parsed: Mapping[str, pd.Series]) -> tuple[Stored, Unseen]:
        plain, unseen = self._encode_plain(parsed)
        return _beside(plain, self._text.blocks(parsed)) if self._text else plain, unseen

    def _of_text(self, parsed: Mapping[str, pd.Series]) -> Stored:
        """Encode one row of text, with zeros for every other column."""
        assert self._text is not None
        return _beside(np.zeros((1, len(self.fill_))), self._text.blocks(parsed))

    def _plain(self, X: Stored) -> Array:
        """Take the part of some encoded rows that is not text."""
        return X[:, : len(self.fill_)].toarray().astype(np.float64) if self._text else X

    def _encode_plain(self, parsed: Mapping[str, pd.Series]) -> tuple[Array, Unseen]:
        n_rows = len(parsed[self.columns_[0].name])
        encoded = np.empty((n_rows, len(self.fill_)), order="F")
        start = 0
        unseen = Unseen()
        for column in self.columns_:
            block = column.encode(parsed[column.name], unseen)
            span = slice(start, start := start + block.shape[1])
            # A column at a time, while it is in the cache.
            standardised = np.subtract(block, self.centre_[span], out=encoded[:, span])
            if (gaps := np.isnan(standardised)).any():
                np.copyto(standardised, self.fill_[span] - self.centre_[span], where=gaps)
            standardised /= self.scale_[span]
        return encoded, unseen

    def _fitted_state(self) -> State:
        text = {"text": self._text.to_state()} if self._text else {}
        return {"columns": [column.to_state() for column in self.columns_], **text}

    def _restore(self, fitted: Fields) -> None:
        self._adopt([KINDS[saved.choice("kind", *KINDS)].restored(saved) for saved in fitted.parts("columns")], 0)
        if text_names(self.columns_):
            self._text = TextEncoding.restored(fitted.part("text", optional=False))


def text_names(columns: Sequence[Column]) -> list[str]:
    return [column.name for column in columns if column.kind == "text"]


def with_empty_text(table: Table, columns: Sequence[Column]) -> tuple[Table, list[Note]]:
    """Add an empty column for any text that a model needs and the table lacks, unless it lacks every column."""
    lacking = [column for column in columns if find_columns(table.places, [column.name])[0] is None]
    if not (absent := text_names(lacking)) or len(lacking) == len(columns):
        return table, []
    places = table.places | {name: max(table.places.values()) + count for count, name in enumerate(absent, 1)}
    return replace(table, frame=table.frame.assign(**dict.fromkeys(absent)), places=places), [AbsentText(absent)]


def _beside(plain: Array, blocks: list[Stored]) -> Stored:
    return sparse.hstack([sparse.csr_array(plain, dtype=np.float32), *blocks], format="csr")


def unseen_notes(unseen: Unseen) -> list[Note]:
    by_column: dict[str, dict[str, int]] = defaultdict(dict)
    for (name, spelling), count in unseen.items():
        by_column[name][spelling] = count
    return [
        UnseenCategories(name, sum(counts.values()), sorted(filter(None, counts), key=name_key))
        for name, counts in by_column.items()
    ]
