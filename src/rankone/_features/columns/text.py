"""A column of prose. All of a table's are encoded together, in `_features.text`."""

import re
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from rankone._core.types import Array
from rankone._features.blocks import Encoding
from rankone._features.columns.base import Column
from rankone._features.columns.category import MOST_LEVELS
from rankone._tables.cells import FEW_CATEGORIES, is_named_as_identifier, known_text

# Chinese and Japanese, whose every character is taken as a word; then Thai, Lao, Burmese and Khmer.
IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_UNSPACED = re.compile(f"[{IDEOGRAPHS}]|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]{{2}}")
_WORD = re.compile(r"(?<!\S)\W{0,2}([^\W\d])\S*")
_PROSE_NAME = re.compile(r"(?i)title|headline|subject|abstract|text")
# The mean words in a cell of sentences, and in one of phrases.
SENTENCE = 6
PHRASE = 2.5


class Distinct(NamedTuple):
    """The summary of a column that needs nothing but to vary."""

    n_rows: int
    n_filled: int
    n_distinct: int

    @classmethod
    def of(cls, values: pd.Series) -> "Distinct":
        return cls(len(values), int(values.count()), values.nunique(dropna=False))

    @property
    def flaw(self) -> str | None:
        if not self.n_filled:
            return "empty"
        return "constant" if self.n_distinct < 2 else None


@dataclass(frozen=True)
class Text(Column):
    kind = "text"
    is_ordered = False
    filling = "text", "read as empty"
    is_prose = True

    @classmethod
    def recognises(cls, cells: pd.Series) -> bool:
        """Look for sentences that are more than a few set answers, or phrases that seldom repeat and are not names."""
        if cells.dtype.kind != "O":
            return False
        counts = cells.value_counts()
        if len(counts) < 3:
            return False
        texts = [text for text in counts.index[:: len(counts) // 200 + 1] if isinstance(text, str)]
        initials = [initial for text in texts for initial in _WORD.findall(text[:500])]
        unspaced = sum(len(_UNSPACED.findall(text[:500])) for text in texts)
        n_words = max(len(initials), unspaced / 2) / max(len(texts), 1)
        seldom_repeat = len(counts) > min(counts.sum() / 2, MOST_LEVELS)
        if n_words >= SENTENCE:
            return seldom_repeat or len(counts) > FEW_CATEGORIES
        is_capitalised = sum(map(str.isupper, initials)) > 2 / 3 * len(initials)
        are_names = is_capitalised and not _PROSE_NAME.search(str(cells.name))
        are_many = seldom_repeat and (len(counts) > FEW_CATEGORIES or len(counts) == counts.sum() > 5)
        return n_words >= PHRASE and are_many and not are_names and not is_named_as_identifier(str(cells.name))

    def parse(self, cells: pd.Series) -> pd.Series:
        known = [None if pd.isna(cell) else known_text(cell) for cell in cells.tolist()]
        return pd.Series(known, cells.index, object, cells.name)

    def numbers(self, parsed: pd.Series) -> Array:
        codes = pd.factorize(parsed)[0]
        return np.where(codes < 0, np.nan, codes)

    def summarise(self, parsed: pd.Series) -> Distinct:
        return Distinct.of(parsed)

    def flaw(self, summary: Distinct) -> str | None:
        return summary.flaw

    def fitted(self, summary: Distinct) -> Self:
        return self

    @classmethod
    def encoding(cls) -> type[Encoding]:
        # It needs scikit-learn, which `inspect` must not wait for.
        from rankone._features.text.encoding import TextEncoding

        return TextEncoding
