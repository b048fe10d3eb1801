"""All of a table's text as one sparse block."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from rankone._core.state import Fields, State
from rankone._core.types import Array, Stored
from rankone._features.text.bags import Bag, Counts
from rankone._features.text.embedding import Embedding

# Texts with more characters than this, on average, have words enough to need little help from their spelling.
LONG_TEXT = 300
# Beside the words of all the columns, which weigh 1.
SHORT_LETTERS = ([2, 4], 1.0)
LONG_LETTERS = ([4, 4], 0.3)
OWN_WORDS = 0.25
EMBEDDING = 4.0

Parsed = Mapping[str, pd.Series]


@dataclass(frozen=True)
class TextEncoding:
    """The `bags` side by side, then any `embedding`. The first bag has the words of all the columns."""

    bags: list[Bag]
    embedding: Embedding | None
    embedding_weight: float

    @classmethod
    def fitted(cls, parsed: Parsed, embed: str | None, weight: float) -> tuple[Self, list[Stored]]:
        """Fit an encoding whose rows have the squared length `weight`. Return it, and the blocks of these rows."""
        embedding = Embedding.named(embed) if embed else None
        lengths = {name: cells.str.len().sum() / len(cells) for name, cells in parsed.items()}
        plans = [
            (list(parsed), None, 1.0),
            (list(parsed), *(LONG_LETTERS if sum(lengths.values()) > LONG_TEXT else SHORT_LETTERS)),
        ]
        # A title says more, word for word, than the text under it.
        plans += [([name], None, OWN_WORDS) for name in parsed if name != max(lengths, key=lengths.__getitem__)]
        unit = weight / (sum(share for _, _, share in plans) + (EMBEDDING if embedding else 0))
        bags = [Bag(columns, sizes, unit * share) for columns, sizes, share in plans]
        pairs = [bag.fitted(found) for bag, found in _counted(bags, parsed)]
        encoding = cls([bag for bag, _ in pairs], embedding, unit * EMBEDDING if embedding else 0.0)
        return encoding, [*(rows for _, rows in pairs), *encoding._embedded(parsed)]

    def blocks(self, parsed: Parsed) -> list[Stored]:
        return [*(bag.rows(found) for bag, found in _counted(self.bags, parsed)), *self._embedded(parsed)]

    def _embedded(self, parsed: Parsed) -> Iterator[Stored]:
        if self.embedding:
            vectors = self.embedding(_joined(parsed, self.columns))
            yield sparse.csr_array(vectors * np.float32(np.sqrt(self.embedding_weight)))

    @property
    def columns(self) -> list[str]:
        return self.bags[0].columns

    @property
    def n_terms(self) -> int:
        return sum(len(bag.terms) for bag in self.bags)

    def names(self) -> Iterator[str]:
        for bag in self.bags:
            prefix = f"{'+'.join(bag.columns)}{' has letters' if bag.sizes else ' has'}"
            yield from (f"{prefix} {term!r}" for term in bag.terms)
        yield from (f"embedding[{place}]" for place in range(self.embedding.width if self.embedding else 0))

    def word_effects(self, weights: Array) -> Array:
        """Work out what each of the first bag's terms adds to a text that has no other, from weights (scores,
        features).
        """
        words, letters = self.bags[:2]
        count = len(words.terms)
        alone = Counts(words.terms, sparse.eye_array(len(words.terms), dtype=np.float32).tocsr())
        return (
            np.sqrt(words.weight) * weights[:, :count]
            + weights[:, count : count + len(letters.terms)] @ letters.rows(letters.counted(alone)).T
        )

    def to_state(self) -> State:
        embedding = self.embedding and {name: getattr(self.embedding, name) for name in ("name", "sha256", "width")}
        return {
            "bags": [bag.to_state() for bag in self.bags],
            "embedding": embedding,
            "embedding_weight": self.embedding_weight,
        }

    @classmethod
    def restored(cls, state: Fields) -> Self:
        saved = state.part("embedding")
        embedding = saved and Embedding(saved.take("name", str), saved.take("sha256", str), saved.take("width", int))
        return cls(list(map(Bag.restored, state.parts("bags"))), embedding, state.take("embedding_weight", float))


def _counted(bags: list[Bag], parsed: Parsed) -> Iterator[tuple[Bag, Counts]]:
    words = cache(lambda *columns: Counts.of_words(_joined(parsed, list(columns))))
    return ((bag, bag.counted(words(*bag.columns))) for bag in bags)


def _joined(parsed: Parsed, columns: list[str]) -> list[str]:
    return ["\n".join(filter(None, texts)) for texts in zip(*(parsed[name].tolist() for name in columns), strict=True)]
