"""Bags of terms, counted by scikit-learn's vectoriser and weighted by sublinear TF-IDF."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from rankone._core.matrix.threads import blocks, parallel_map
from rankone._core.state import Fields, State
from rankone._core.types import Array, Stored
from rankone._features.columns.text import IDEOGRAPHS

# Signs that carry meaning, and emoji. Python's \w lacks the vowel marks of many scripts, so a word is what is left.
_SIGNS = "!?$%£¥€\u2600-\u27bf\U0001f300-\U0001faff"
_MARKS = "\\s\x00-/:-@\\[-`{-\xbf\u0964\u0965\u060c\u061f\u2000-\u2bff\u3000-\u303f\ufe0f\ufeff"
_LETTERS = f"[^{_MARKS}{IDEOGRAPHS}{_SIGNS}]+"
TOKEN = re.compile(f"{_LETTERS}(?:'{_LETTERS})?|[{IDEOGRAPHS}{_SIGNS}]")
# Among more texts than this, a term that only one of them has is not kept.
FEW_TEXTS = 1000
BLOCK_ROWS = 5000


@dataclass(frozen=True)
class Counts:
    """How often each of the `terms` is in each text."""

    terms: Array
    counts: Stored

    @classmethod
    def of_words(cls, texts: Sequence[str]) -> Self:
        """Count words, and pairs of neighbouring words."""
        return cls._of(texts, preprocessor=folded, tokenizer=TOKEN.findall, token_pattern=None, ngram_range=(1, 2))

    def of_letters(self, sizes: Sequence[int]) -> Self:
        """Count the character n-grams inside these words. Each distinct word is cut up once."""
        words = np.flatnonzero([" " not in term for term in self.terms])
        grams = self._of(self.terms[words], analyzer="char_wb", lowercase=False, ngram_range=tuple(sizes))

        def visit(rows: slice) -> Stored:
            return (self.counts[rows][:, words] @ grams.counts).sorted_indices()

        return type(self)(grams.terms, sparse.vstack(parallel_map(visit, blocks(self.counts.shape[0], BLOCK_ROWS))))

    @classmethod
    def _of(cls, texts: Sequence[str] | Array, **options: object) -> Self:
        vectoriser = CountVectorizer(dtype=np.float32, **options)
        # It refuses to count no terms at all.
        if not any(map(vectoriser.build_analyzer(), texts)):
            return cls(np.empty(0, dtype=object), sparse.csr_array((len(texts), 0), dtype=np.float32))
        counts = sparse.csr_array(vectoriser.fit_transform(texts))
        counts.sort_indices()
        terms = np.empty(counts.shape[1], dtype=object)
        terms[list(vectoriser.vocabulary_.values())] = list(vectoriser.vocabulary_)
        return cls(terms, counts)


@dataclass(frozen=True)
class Bag:
    """The words of some `columns`, or their character n-grams of these `sizes`. A row's squared length is `weight`.

    A term that is not among the `terms` counts towards that length, as the rarest do. So a new text is encoded as
    a held-out one was.
    """

    columns: list[str]
    sizes: list[int] | None
    weight: float
    terms: Array = ()
    idf: Array = None
    rarest_idf: float = 1.0

    def counted(self, words: Counts) -> Counts:
        return words.of_letters(self.sizes) if self.sizes else words

    def fitted(self, counted_terms: Counts) -> tuple[Self, Stored]:
        """Learn the vocabulary of these texts. Return the fitted bag, and their rows."""
        n_texts = counted_terms.counts.shape[0]
        n_holding = sum(
            np.bincount(run, minlength=len(counted_terms.terms)) for run in _runs(counted_terms.counts.indices)
        )
        idf = 1 + np.log((1 + n_texts) / (1 + n_holding))
        kept = n_holding >= (2 if n_texts > FEW_TEXTS else 1)
        bag = replace(
            self, terms=counted_terms.terms[kept], idf=idf[kept], rarest_idf=float(1 + np.log((1 + n_texts) / 2))
        )
        return bag, bag.weighted(counted_terms.counts, np.where(kept, np.cumsum(kept) - 1, -1))

    def rows(self, counted_terms: Counts) -> Stored:
        return self.weighted(
            counted_terms.counts, np.array([self._places.get(term, -1) for term in counted_terms.terms], dtype=int)
        )

    def weighted(self, counts: Stored, places: Array) -> Stored:
        """Weight the counts by TF-IDF.

        `places` gives each counted term's place among ours, or −1. Both are in alphabetical order.
        """
        idf = np.r_[self.idf, self.rarest_idf].astype(np.float32)[places]
        places = places.astype(np.int32)

        def visit(rows: slice) -> Stored:
            row_counts = counts[rows]
            values = (1 + np.log(row_counts.data)) * idf[row_counts.indices]
            columns = places[row_counts.indices]
            row_counts.data = np.square(values, dtype=np.float64)
            lengths = np.sqrt(row_counts.sum(axis=1) / self.weight).astype(np.float32)
            values *= (columns >= 0) / np.repeat(lengths, np.diff(row_counts.indptr))
            ends = np.r_[0, np.cumsum(columns >= 0)][row_counts.indptr].astype(np.int32)
            return sparse.csr_array(
                (values[columns >= 0], columns[columns >= 0], ends), (len(lengths), len(self.terms))
            )

        return sparse.vstack(parallel_map(visit, blocks(counts.shape[0], BLOCK_ROWS)))

    @cached_property
    def _places(self) -> dict[str, int]:
        return {term: place for place, term in enumerate(self.terms)}

    def to_state(self) -> State:
        # No term holds a line break.
        terms = "\n".join(self.terms)
        return {name: getattr(self, name) for name in self.__dataclass_fields__} | {"terms": terms}

    @classmethod
    def restored(cls, state: Fields) -> Self:
        columns = state.take("columns", list)
        sizes = state.take("sizes", list, optional=True)
        lines = state.take("terms", str)
        terms = np.array(lines.split("\n") if lines else [], dtype=object)
        idf = state.array("idf", len(terms))
        return cls(columns, sizes, state.take("weight", float), terms, idf, state.take("rarest_idf", float))


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'")


def _runs(indices: Array) -> Iterator[Array]:
    """Cut the indices into runs, since NumPy would copy them all to count them."""
    return (indices[run] for run in blocks(len(indices), 2**22))
