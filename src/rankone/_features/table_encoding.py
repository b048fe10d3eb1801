"""All the columns that a model uses, as named blocks of features side by side."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from rankone._core.messages import InputError, OptionError
from rankone._core.state import Fields, State
from rankone._core.types import Array, Stored
from rankone._features.blocks import Block, Encoding, Parsed, Unseen
from rankone._features.columns import KINDS
from rankone._features.columns.base import Column
from rankone._features.columns.plain import PlainEncoding
from rankone._features.columns.reading import parse_all
from rankone._features.text.embedding import Embedding


@dataclass(frozen=True)
class TableEncoding:
    """The `plain` block always comes first, though it may be empty. Then come the blocks of the `others`."""

    columns: list[Column]
    plain: PlainEncoding
    others: list[Encoding]

    @classmethod
    def fitted(cls, columns: list[Column], parsed: Parsed, embed: str | None) -> tuple[Self, Stored]:
        """Learn to encode these columns. Return the encoding, and these rows' features."""
        groups = _by_encoding(columns)
        plain, arrays = PlainEncoding.fitted(groups.pop(PlainEncoding, []), parsed, 1.0, embed)
        others = []
        for kind, members in groups.items():
            # It weighs as much as all the plain columns together.
            encoding, more = kind.fitted(members, parsed, plain.blocks[0].weight, embed)
            others.append(encoding)
            arrays += more
        whole = cls(columns, plain, others)
        if embed and whole.embedding is None:
            raise OptionError("embed", "{option} needs a column of text, and none is used. Name one with {text=}.")
        X = whole._joined(arrays)
        if not X.shape[1]:
            names = [column.name for column in columns]
            raise InputError("no words are shared by the rows of {columns:columns}.", columns=names)
        return whole, X

    @classmethod
    def restored(cls, state: Fields) -> Self:
        columns = [KINDS[saved.choice("kind", *KINDS)].restored(saved) for saved in state.parts("columns")]
        groups = _by_encoding(columns)
        plain = PlainEncoding.restored(groups.pop(PlainEncoding, []), state)
        others = [kind.restored(members, state.part(kind.name, optional=False)) for kind, members in groups.items()]
        return cls(columns, plain, others)

    def to_state(self) -> State:
        columns = [column.to_state() for column in self.columns]
        return {"columns": columns} | {encoding.name: encoding.to_state() for encoding in self.others}

    @property
    def is_plain(self) -> bool:
        """Whether the plain block is all that there is."""
        return not self.others

    @property
    def is_sparse(self) -> bool:
        return any(encoding.is_sparse for encoding in self.others)

    @property
    def prose_names(self) -> list[str]:
        """The columns that are shown as reading matter."""
        return [column.name for column in self.columns if column.is_prose]

    @property
    def embedding(self) -> Embedding | None:
        """The embedding model that it needs, if any."""
        return next(filter(None, (encoding.embedding_used for encoding in self.others)), None)

    def with_embedding(self, embedding: Embedding) -> Self:
        return replace(self, others=[encoding.with_embedding(embedding) for encoding in self.others])

    @cached_property
    def blocks(self) -> list[Block]:
        return [block for encoding in (self.plain, *self.others) for block in encoding.blocks]

    def span(self, name: str) -> slice:
        """Find the features of the block with this name."""
        start = 0
        for block in self.blocks:
            if block.name == name:
                return slice(start, start + block.width)
            start += block.width
        raise KeyError(name)

    def feature_names(self) -> list[str]:
        return [name for encoding in (self.plain, *self.others) for name in encoding.feature_names()]

    def encode(self, parsed: Parsed, unseen: Unseen | None = None) -> Stored:
        """Encode some parsed rows. Count the categories that training lacked in any `unseen`."""
        unseen = Unseen() if unseen is None else unseen
        encodings = (self.plain, *self.others)
        return self._joined([array for encoding in encodings for array in encoding.encode(parsed, unseen)])

    def encode_cells(self, frame: pd.DataFrame) -> Stored:
        """Encode more rows of the table that it was fitted to, from their cells as typed."""
        return self.encode(parse_all(self.columns, frame))

    def encode_prose(self, text: str) -> Stored:
        """Encode one row that has this text in each column of prose, and zeros for all its other features."""
        parsed = dict.fromkeys(self.prose_names, pd.Series([text]))
        of_prose = {column.encoding() for column in self.columns if column.is_prose}
        arrays = []
        for encoding in (self.plain, *self.others):
            if type(encoding) in of_prose:
                arrays += encoding.encode(parsed, Unseen())
            else:
                arrays += [np.zeros((1, block.width)) for block in encoding.blocks]
        return self._joined(arrays)

    def plain_part(self, X: Stored) -> Array:
        """Take the plain block of some encoded rows, as a dense array."""
        if self.is_plain:
            return X
        part = X[:, : self.plain.width]
        return part.toarray().astype(np.float64) if self.is_sparse else part

    def _joined(self, arrays: list[Stored]) -> Stored:
        if self.is_sparse:
            return sparse.hstack([sparse.csr_array(array, dtype=np.float32) for array in arrays], format="csr")
        return arrays[0] if self.is_plain else np.hstack(arrays)


def _by_encoding(columns: list[Column]) -> dict[type[Encoding], list[Column]]:
    groups: dict[type[Encoding], list[Column]] = {}
    for column in columns:
        groups.setdefault(column.encoding(), []).append(column)
    return groups
