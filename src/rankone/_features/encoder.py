"""A data frame of a table's own columns, as the numbers that a model takes."""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from rankone._core import inputs
from rankone._core.messages import InputError, Note
from rankone._core.state import Fields, State, Stateful
from rankone._core.types import Array, Stored
from rankone._features.blocks import Unseen
from rankone._features.columns.base import Column
from rankone._features.columns.category import Category
from rankone._features.columns.choose import choose_columns, feature_names, read_columns
from rankone._features.columns.number import Number
from rankone._features.table_encoding import TableEncoding
from rankone._features.vector_columns import cells_named, vector_names, with_vector_file, with_vectors
from rankone._tables.cells import name_key
from rankone._tables.frames import table_of_frame
from rankone._tables.notes import AbsentText, UnseenCategories
from rankone._tables.options import ColumnChoices, ReadOptions
from rankone._tables.table import Table, find_columns, match_columns

_CONVENTIONS = ("decimal", "dates", "missing", "spellings", "years_from", "times")


class TableEncoder(TransformerMixin, Stateful, BaseEstimator):  # type: ignore[misc]
    """A transformer from a raw pandas or Polars frame to numbers, which reads each column as the command does.

    Numbers and dates are standardised, and a gap among them takes the median. Categories are one-hot
    encoded. Text becomes the TF-IDF of its words and character n-grams, and makes the result sparse.
    A column of vectors, or of the names of image files, becomes one block of features.
    Identifiers and constant columns are left out. Columns are matched by name, and `transform` needs only those
    that are used. An array's columns are named 0, 1 and so on.

    Parameters
    ----------
    drop : names of columns to leave out
    keep : names of columns to use, though they look like identifiers
    categorical : names of columns to read as categories, though they hold numbers
    text : names of columns to read as text, though they are short or repeat
    embed : a Hugging Face name or a folder, optional
        A model in ONNX form, whose sentence embeddings are added to the text; or a vision model for the images. They
        need the extras `text` and `images`.
    kinds : dict, optional
        Use exactly these columns, each as a "number", "date", "time", "category", "text", "vector" or "image".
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
    n_features_in_, feature_names_in_
        The number and the names of all the columns that `fit` was given, used or not.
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
    encoding_: TableEncoding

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

    def fit(self, X: Any, y: Any = None) -> Self:
        """Decide how to read each column, and which to use."""
        self._fit(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Stored:
        """Fit, and give the encoded rows."""
        return self._checked_output(self._fit(X))

    def _fit(self, X: Any) -> Stored:
        choices = ColumnChoices(self.drop, self.keep, self.categorical, self.text)
        table = with_vector_file(self._table(X, reset=True), None if self.kinds else self.embed)
        table = with_vectors(table, [*choices.named, *(self.kinds or ())])
        kinds = self.kinds and dict(zip(match_columns(table, self.kinds), self.kinds.values(), strict=True))
        names = list(kinds or feature_names(table, choices, ()))
        chosen = choose_columns(table, read_columns(table, choices, names, kinds=kinds))
        self.encoding_, encoded = TableEncoding.fitted(chosen.columns, chosen.parsed, self.embed)
        self.notes_ = chosen.notes + self.encoding_.notes(chosen.parsed)
        return encoded

    def adopt(self, encoding: TableEncoding) -> None:
        """Become fitted, as if to a table of only this encoding's columns.

        :meta private:
        """
        self.encoding_ = encoding
        self.n_features_in_ = len(encoding.columns)
        self.feature_names_in_ = np.array([column.name for column in encoding.columns], dtype=object)

    def transform(self, X: Any) -> Stored:
        """Encode the rows. A category that `fit` never saw counts as the average one, with a warning."""
        check_is_fitted(self, "encoding_")
        table, absent = with_empty_prose(self._table(X, reset=False), self.columns_)
        parsed = {}
        notes = absent
        for column, spelling in zip(self.columns_, spellings_in(table, self.columns_), strict=True):
            cells = cells_named(table.frame, spelling)
            adapted = column.adapted(cells, table.options)
            parsed[column.name] = adapted.read(cells)
            notes += adapted.doubts(cells, table.options)
        unseen = Unseen()
        encoded = self.encoding_.encode(parsed, unseen)
        for note in [*notes, *unseen_notes(unseen), *self.encoding_.notes(parsed)]:
            warnings.warn(note, stacklevel=2)
        return self._checked_output(encoded)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name the encoded columns. Any `input_features` must be the columns that `fit` was given."""
        check_is_fitted(self, "encoding_")
        inputs.feature_names(self, input_features)
        return np.array(self.encoding_.feature_names(), dtype=object)

    def source_columns(self) -> list[str]:
        """Name the table's column behind each encoded one that is not text."""
        return self.encoding_.plain.sources

    @property
    def columns_(self) -> list[Column]:
        return self.encoding_.columns

    @property
    def encoded_names_(self) -> list[str]:
        return self.encoding_.plain.names

    @property
    def fill_(self) -> Array:
        return self.encoding_.plain.fill

    @property
    def centre_(self) -> Array:
        return self.encoding_.plain.centre

    @property
    def scale_(self) -> Array:
        return self.encoding_.plain.scale

    @property
    def levels_(self) -> dict[str, dict[str, str]]:
        """For each column of categories, their names by their keys."""
        return {column.name: column.levels for column in self.columns_ if isinstance(column, Category)}

    @property
    def percentages(self) -> list[str]:
        """The columns that were typed as 12%, and read as 0.12."""
        return [column.name for column in self.columns_ if isinstance(column, Number) and column.unit == "%"]

    def _table(self, X: Any, *, reset: bool) -> Table:
        """Make a table of a frame or an array. With `reset`, record its columns."""
        inputs.refuse_dask(self, X)
        if not (isinstance(X, pd.DataFrame) or hasattr(X, "__arrow_c_stream__")):
            X = self._frame_of_array(X, reset=reset)
        elif reset:
            self._record_columns(X)
        return table_of_frame(X, ReadOptions(**{name: getattr(self, name) for name in _CONVENTIONS}))

    def _frame_of_array(self, X: Any, *, reset: bool) -> pd.DataFrame:
        # As objects, a list's numbers do not turn into text beside its words.
        dtype = object if isinstance(X, list) else None
        cells = check_array(X, dtype=dtype, ensure_all_finite=False, ensure_min_samples=1 + reset, estimator=self)
        validate_data(self, cells, reset=reset, skip_check_array=True)
        return pd.DataFrame(cells, columns=getattr(self, "feature_names_in_", None)).infer_objects()

    def _record_columns(self, frame: Any) -> None:
        if not hasattr(frame, "columns"):
            frame = pa.table(frame)
        names = list(frame.column_names if isinstance(frame, pa.Table | pa.RecordBatch) else frame.columns)
        self.n_features_in_ = len(names)
        self.__dict__.pop("feature_names_in_", None)
        if all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, dtype=object)

    def _checked_output(self, encoded: Stored) -> Stored:
        """Refuse to put text's features into a data frame, which would hold every one of their zeros."""
        chosen = getattr(self, "_sklearn_output_config", {}).get("transform", get_config()["transform_output"])
        if self.encoding_.is_sparse and chosen != "default":
            template = (
                "The text in {columns:columns} becomes a sparse array, which cannot be given as a {library} frame. "
                "Call `set_output(transform='default')` on the TableEncoder, or leave the text out with {drop=}."
            )
            raise InputError(template, columns=self.encoding_.prose_names, library=chosen)
        return encoded

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def _fitted_state(self) -> State:
        return self.encoding_.to_state()

    def _restore(self, fitted: Fields) -> None:
        self.encoding_ = TableEncoding.restored(fitted)


def encoder_for(encoding: TableEncoding, options: ReadOptions, embed: str | None) -> TableEncoder:
    """Wrap a fitted encoding in a transformer, which would use the same columns if it were fitted again."""
    # A file's decimal mark says nothing of the next one's.
    conventions = {name: getattr(options, name) for name in _CONVENTIONS if name != "decimal"}
    encoder = TableEncoder(kinds={column.name: column.kind for column in encoding.columns}, embed=embed, **conventions)
    encoder.adopt(encoding)
    return encoder


def spellings_in(table: Table, columns: Sequence[Column]) -> list[str]:
    """Give the table's own spelling of each column that a model needs. A vector is there if its entries are."""
    with_vector_names = replace(table, places=table.places | dict.fromkeys(vector_names(table.places), -1))
    return match_columns(with_vector_names, [column.name for column in columns])


def with_empty_prose(table: Table, columns: Sequence[Column]) -> tuple[Table, list[Note]]:
    """Add an empty column for any prose that a model needs and the table lacks, unless it lacks every column."""
    present = [*table.places, *vector_names(table.places)]
    lacking = [column for column in columns if find_columns(present, [column.name])[0] is None]
    absent = [column.name for column in lacking if column.is_prose]
    if not absent or len(lacking) == len(columns):
        return table, []
    places = table.places | {name: max(table.places.values()) + count for count, name in enumerate(absent, 1)}
    return replace(table, frame=table.frame.assign(**dict.fromkeys(absent)), places=places), [AbsentText(absent)]


def unseen_notes(unseen: Unseen) -> list[Note]:
    by_column: dict[str, dict[str, int]] = defaultdict(dict)
    for (name, spelling), count in unseen.items():
        by_column[name][spelling] = count
    return [
        UnseenCategories(name, sum(counts.values()), sorted(filter(None, counts), key=name_key))
        for name, counts in by_column.items()
    ]
