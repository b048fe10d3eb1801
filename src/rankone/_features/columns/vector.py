"""A column with a vector in each cell. Each is a block of its own."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from rankone._core.messages import InputError
from rankone._core.state import Fields, State
from rankone._core.types import Array, Stored
from rankone._features.blocks import Block, Encoding, Parsed, Unseen
from rankone._features.columns.base import Column
from rankone._features.columns.text import Distinct
from rankone._features.vector_columns import as_matrix, holds_vectors


@dataclass(frozen=True)
class Vector(Column):
    kind = "vector"
    is_ordered = False
    filling = "vector", "read as the average one"

    width: int = 0

    @classmethod
    def recognises(cls, cells: pd.Series) -> bool:
        return holds_vectors(cells)

    def adapted(self, cells: pd.Series, options: Any) -> Self:
        """Learn the vectors' length. No code stands for a gap in a vector."""
        if not holds_vectors(cells):
            raise InputError("column {name!r} does not hold lists of numbers, all of one length.", name=self.name)
        return replace(self, missing=[], width=self.width or as_matrix(cells).shape[1])

    def parse(self, cells: pd.Series) -> pd.Series:
        matrix = as_matrix(cells)
        if matrix.shape[1] != self.width:
            template = "the vectors in {name!r} have {count} entries, and the model's have {width}."
            raise InputError(template, name=self.name, count=matrix.shape[1], width=self.width)
        if len(infinite := np.flatnonzero(np.isinf(matrix).any(axis=1))):
            template = "{row:row}, column {column!r}: the vector has an entry that is infinite, or too large."
            raise InputError(template, row=cells.index[infinite[0]], column=self.name)
        return cells

    def numbers(self, parsed: pd.Series) -> Array:
        matrix = as_matrix(parsed)
        digests = np.einsum("ij,j->i", matrix, np.random.default_rng(0).random(matrix.shape[1]), casting="safe")
        # Only a vector with no entry at all is missing.
        partial = np.flatnonzero(np.isnan(digests))
        digests[partial] = np.where(np.isnan(matrix[partial]).all(axis=1), np.nan, np.nansum(matrix[partial], axis=1))
        return digests

    def summarise(self, parsed: pd.Series) -> Distinct:
        return Distinct.of(pd.Series(self.numbers(parsed)))

    def flaw(self, summary: Distinct) -> str | None:
        return summary.flaw

    def fitted(self, summary: Distinct) -> Self:
        return self

    @classmethod
    def encoding(cls) -> type[Encoding]:
        return VectorEncoding


@dataclass(frozen=True)
class VectorEncoding(Encoding):
    """Each column's vectors less their `centres`, times one of the `scales`. A missing entry becomes 0."""

    name = "vectors"

    columns: list[Vector]
    centres: list[Array]
    scales: list[float]
    weight: float

    @classmethod
    def fitted(cls, columns: list[Any], parsed: Parsed, weight: float, embed: str | None) -> tuple[Self, list[Stored]]:
        centres = []
        scales = []
        for column in columns:
            matrix = as_matrix(parsed[column.name])
            known = matrix[~np.isnan(column.numbers(parsed[column.name]))][:: len(matrix) // 5000 + 1]
            sample = np.ma.masked_invalid(known.astype(np.float64))
            centres.append(sample.mean(axis=0).filled(0.0).astype(np.float32))
            scales.append(float(np.sqrt(weight / (sample.var(axis=0).sum() or 1.0))))
        encoding = cls(columns, centres, scales, weight)
        return encoding, encoding.encode(parsed, Unseen())

    def encode(self, parsed: Parsed, unseen: Unseen) -> list[Stored]:
        arrays = []
        for column, centre, scale in zip(self.columns, self.centres, self.scales, strict=True):
            encoded = as_matrix(parsed[column.name]) - centre
            encoded *= np.float32(scale)
            encoded[np.isnan(encoded)] = 0
            arrays.append(encoded)
        return arrays

    @property
    def blocks(self) -> list[Block]:
        return [Block(f"vector {column.name}", column.width, self.weight, "vectors") for column in self.columns]

    def feature_names(self) -> Iterator[str]:
        return (f"{column.name}[{place}]" for column in self.columns for place in range(column.width))

    def to_state(self) -> State:
        scalings = [{"centre": centre, "scale": scale} for centre, scale in zip(self.centres, self.scales, strict=True)]
        return {"scalings": scalings, "weight": self.weight}

    @classmethod
    def restored(cls, columns: list[Any], state: Fields) -> Self:
        scalings = list(zip(columns, state.parts("scalings"), strict=True))
        centres = [scaling.array("centre", column.width) for column, scaling in scalings]
        return cls(
            columns, centres, [scaling.take("scale", float) for _, scaling in scalings], state.take("weight", float)
        )
