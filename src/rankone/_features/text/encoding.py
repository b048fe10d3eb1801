"""All of a table's text, as a block of terms and any block of embeddings."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np
from scipy import sparse

from rankone._core.state import Fields, State
from rankone._core.types import Array, Stored
from rankone._features.blocks import Block, Encoding, Parsed, Unseen
from rankone._features.text.bags import Bag, Counts
from rankone._features.text.embedding import Embedding

# Texts with more characters than this, on average, have words enough to need little help from their spelling.
LONG_TEXT = 300
# Each part's weight, beside 1 for the words of all the columns. Letters also have the sizes of their n-grams.
SHORT_LETTERS = ([2, 4], 1.0)
LONG_LETTERS = ([4, 4], 0.3)
SHORTER_COLUMN = 0.25
EMBEDDING = 4.0

# The names of the blocks.
TERMS = "terms"
VECTORS = "embedding"


@dataclass(frozen=True)
class TextEncoding(Encoding):
    """The `bags` side by side, then any `embedding`. The first bag has the words of all the columns."""

    name = "text"
    is_sparse = True

    bags: list[Bag]
    embedding: Embedding | None
    embedding_weight: float

    @classmethod
    def fitted(cls, columns: list[Any], parsed: Parsed, weight: float, embed: str | None) -> tuple[Self, list[Stored]]:
        embedding = Embedding.named(embed) if embed else None
        bags = _planned_bags({column.name: parsed[column.name] for column in columns})
        unit = weight / (sum(bag.weight for bag in bags) + (EMBEDDING if embedding else 0))
        bags = [replace(bag, weight=unit * bag.weight) for bag in bags]
        pairs = [bag.fitted(counts) for bag, counts in _counted(bags, parsed)]
        encoding = cls([bag for bag, _ in pairs], embedding, unit * EMBEDDING if embedding else 0.0)
        return encoding, [*(rows for _, rows in pairs), *encoding._embedded(parsed)]

    def encode(self, parsed: Parsed, unseen: Unseen) -> list[Stored]:
        return [*(bag.rows(counts) for bag, counts in _counted(self.bags, parsed)), *self._embedded(parsed)]

    def _embedded(self, parsed: Parsed) -> Iterator[Stored]:
        if self.embedding:
            vectors = self.embedding(_joined(parsed, self.columns))
            yield sparse.csr_array(vectors * np.float32(np.sqrt(self.embedding_weight)))

    @property
    def columns(self) -> list[str]:
        return self.bags[0].columns

    @property
    def blocks(self) -> list[Block]:
        terms = Block(TERMS, sum(len(bag.terms) for bag in self.bags), sum(bag.weight for bag in self.bags), TERMS)
        if self.embedding is None:
            return [terms]
        return [terms, Block(VECTORS, self.embedding.width, self.embedding_weight, "vectors")]

    @property
    def embedding_used(self) -> Embedding | None:
        return self.embedding

    def with_embedding_from(self, name: str) -> Self:
        return replace(self, embedding=self.embedding and self.embedding.moved_to(name))

    def feature_names(self) -> Iterator[str]:
        for bag in self.bags:
            prefix = f"{'+'.join(bag.columns)}{' has letters' if bag.sizes else ' has'}"
            yield from (f"{prefix} {term!r}" for term in bag.terms)
        yield from (f"embedding[{place}]" for place in range(self.embedding.width if self.embedding else 0))

    def word_effects(self, weights: Array) -> Array:
        """Work out what each word or pair adds to the score of a text that has no other, with its letters.

        `weights` is (scores, terms), and the result is (scores, words).
        """
        words, letters = self.bags[:2]
        count = len(words.terms)
        alone = Counts(words.terms, sparse.eye_array(len(words.terms), dtype=np.float32).tocsr())
        return (
            np.sqrt(words.weight) * weights[:, :count]
            + weights[:, count : count + len(letters.terms)] @ letters.rows(letters.counted(alone)).T
        )

    def to_state(self) -> State:
        return {
            "bags": [bag.to_state() for bag in self.bags],
            "embedding": self.embedding and self.embedding.to_state(),
            "embedding_weight": self.embedding_weight,
        }

    @classmethod
    def restored(cls, columns: list[Any], state: Fields) -> Self:
        saved = state.part("embedding")
        embedding = saved and Embedding.restored(saved)
        return cls(list(map(Bag.restored, state.parts("bags"))), embedding, state.take("embedding_weight", float))


def _planned_bags(texts: Parsed) -> list[Bag]:
    """Choose the bags for these columns, unfitted."""
    names = list(texts)
    lengths = {name: cells.str.len().sum() / len(cells) for name, cells in texts.items()}
    sizes, weight = LONG_LETTERS if sum(lengths.values()) > LONG_TEXT else SHORT_LETTERS
    longest = max(names, key=lengths.__getitem__)
    # A title says more, word for word, than the text under it.
    shorter = [Bag([name], None, SHORTER_COLUMN) for name in names if name != longest]
    return [Bag(names, None, 1.0), Bag(names, sizes, weight), *shorter]


def _counted(bags: list[Bag], parsed: Parsed) -> Iterator[tuple[Bag, Counts]]:
    """Pair each bag with its terms' counts. Bags of the same columns share one count of their words."""
    words = cache(lambda *columns: Counts.of_words(_joined(parsed, list(columns))))
    return ((bag, bag.counted(words(*bag.columns))) for bag in bags)


def _joined(parsed: Parsed, columns: list[str]) -> list[str]:
    return ["\n".join(filter(None, texts)) for texts in zip(*(parsed[name].tolist() for name in columns), strict=True)]
