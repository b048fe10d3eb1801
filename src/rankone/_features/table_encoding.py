"""All the columns that a model uses, as named blocks of features side by side."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from rankone._core.messages import InputError, Note, OptionError
from rankone._core.state import Fields, State
from rankone._core.types import Array, Stored
from rankone._features.blocks import Block, Encoding, Parsed, Unseen
from rankone._features.columns import KINDS
from rankone._features.columns.base import Column
from rankone._features.columns.plain import PlainEncoding
from rankone._features.columns.reading import parse_all
from rankone._features.vector_columns import is_vector_file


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
            encoding, more = kind.fitted(members, parsed, plain.blocks[0].weight, _model_for(kind, groups, embed))
            others.append(encoding)
            arrays += more
        whole = cls(columns, plain, others)
        if embed and not is_vector_file(embed) and not whole.embeddings:
            template = "{option} needs a column of text or of images, and none is used. Name one of text with {text=}."
            raise OptionError("embed", template)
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
    def has_vectors(self) -> bool:
        return any(block.kind == "vectors" for block in self.blocks)

    @property
    def has_only_vectors(self) -> bool:
        return self.has_vectors and not self.is_sparse and not self.plain.width

    @property
    def embeddings(self) -> list[Any]:
        """The embedding models that it needs."""
        return [encoding.embedding_used for encoding in self.others if encoding.embedding_used]

    @property
    def image_model(self) -> str | None:
        """The name of the model that embeds its images, if it has any."""
        models = (encoding.embedding_used for encoding in self.others if encoding.name == "images")
        return next((model.name for model in models if model), None)

    @property
    def n_waiting(self) -> int:
        return sum(encoding.n_waiting for encoding in self.others)

    def notes(self, parsed: Parsed) -> list[Note]:
        return [note for encoding in self.others for note in encoding.notes(parsed)]

    def with_embedding_from(self, name: str) -> Self:
        """Take the embedding model from this folder, or this name on Hugging Face."""
        kinds = [type(encoding) for encoding in self.others if encoding.embedding_used]
        others = [
            encoding.with_embedding_from(name) if _model_for(type(encoding), kinds, name) else encoding
            for encoding in self.others
        ]
        return replace(self, others=others)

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

    def encode_prose(self, *texts: str) -> Stored:
        """Encode a row for each text, which has it in every column of prose, and zeros for all its other features."""
        parsed = dict.fromkeys(self.prose_names, pd.Series(texts, dtype=object))
        of_prose = {column.encoding() for column in self.columns if column.is_prose}
        arrays = []
        for encoding in (self.plain, *self.others):
            if type(encoding) in of_prose:
                arrays += encoding.encode(parsed, Unseen())
            else:
                arrays += [np.zeros((len(texts), block.width)) for block in encoding.blocks]
        return self._joined(arrays)

    def is_blank(self, X: Stored) -> Array:
        """Say which rows of a table that has only vectors or images have none."""
        if not self.has_only_vectors:
            return np.zeros(X.shape[0], dtype=bool)
        return ~X.any(axis=1)

    def lacks_vector(self, X: Stored) -> Array:
        """Say which rows have zeros for all their vectors and images, if the table has any."""
        spans = [self.span(block.name) for block in self.blocks if block.kind == "vectors"]
        has_some = sum(np.asarray((X[:, span] != 0).sum(axis=1)).ravel() for span in spans)
        return np.asarray(has_some) == 0 if spans else np.zeros(X.shape[0], dtype=bool)

    def plain_part(self, X: Stored) -> Array:
        """Take the plain block of some encoded rows, as a dense array."""
        if self.is_plain:
            return X
        part = X[:, : self.plain.width]
        return (part.toarray() if self.is_sparse else part).astype(np.float64)

    def _joined(self, arrays: list[Stored]) -> Stored:
        if self.is_sparse:
            return sparse.hstack([sparse.csr_array(array, dtype=np.float32) for array in arrays], format="csr")
        filled = [array for array in arrays if array.shape[1]] or arrays
        # Vectors come in single precision, and are by far the largest thing in memory.
        return filled[0] if len(filled) == 1 else np.hstack(filled, dtype=np.float32 if self.has_vectors else None)


def _by_encoding(columns: list[Column]) -> dict[type[Encoding], list[Column]]:
    groups: dict[type[Encoding], list[Column]] = {}
    for column in columns:
        groups.setdefault(column.encoding(), []).append(column)
    return groups


def _model_for(kind: type[Encoding], kinds: Iterable[type[Encoding]], embed: str | None) -> str | None:
    """Give the user's embedding model, unless it is meant for another of these `kinds`: for text, or for images."""
    if embed is None or is_vector_file(embed):
        return None
    if kind.name in ("text", "images") and {"text", "images"} <= {other.name for other in kinds}:
        from rankone._features.images.model import is_for_images

        return embed if is_for_images(embed) == (kind.name == "images") else None
    return embed
