"""What turns some of a table's columns into features. Each kind of column names the `Encoding` that takes it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import pandas as pd

from rankone._core.messages import Note
from rankone._core.state import Fields, State
from rankone._core.types import Stored

if TYPE_CHECKING:
    from rankone._features.images.model import ImageModel
    from rankone._features.text.embedding import Embedding

# Each column's parsed cells, by its name.
Parsed = Mapping[str, pd.Series]
# How many rows hold each category that training lacked, by its column and spelling.
Unseen = Counter[tuple[str, str]]


class Block(NamedTuple):
    """A run of `width` features. A row's squared length in them is about `weight`.

    Its `kind` is "plain", "terms" for TF-IDF, or "vectors" for features that mean something only together.
    """

    name: str
    width: int
    weight: float
    kind: str = "plain"


class Encoding(ABC):
    """Encodes all the columns that name it, together, as one or more blocks.

    Its state is saved in a model file under its `name`. One that `is_sparse` makes the whole table sparse, and so
    suits only the families that take text.
    """

    name: ClassVar[str]
    is_sparse: ClassVar[bool] = False

    @classmethod
    @abstractmethod
    def fitted(cls, columns: list[Any], parsed: Parsed, weight: float, embed: str | None) -> tuple[Self, list[Stored]]:
        """Learn to encode these columns. Return the encoding, and what `encode` would give for these rows.

        A row's squared length should be about `weight`. `embed` names the user's embedding model, if there is one.
        """

    @classmethod
    @abstractmethod
    def restored(cls, columns: list[Any], state: Fields) -> Self:
        """Build the encoding whose `to_state` this is."""

    @abstractmethod
    def to_state(self) -> State:
        """Give all that it has learned, beyond what its columns hold."""

    @property
    @abstractmethod
    def blocks(self) -> list[Block]:
        """Its blocks, in the order of its features."""

    @abstractmethod
    def encode(self, parsed: Parsed, unseen: Unseen) -> list[Stored]:
        """Encode some rows, as arrays that go side by side. Count the values that training lacked in `unseen`."""

    def feature_names(self) -> Iterable[str]:
        return (f"{block.name}[{place}]" for block in self.blocks for place in range(block.width))

    def notes(self, parsed: Parsed) -> list[Note]:
        """List what was found wrong with these rows as they were encoded."""
        return []

    @property
    def n_waiting(self) -> int:
        """How many rows have zeros for now, since their features are being worked out in the background."""
        return 0

    @property
    def embedding_used(self) -> Embedding | ImageModel | None:
        """The embedding model that it needs, if any."""
        return None

    def with_embedding_from(self, name: str) -> Self:
        """Give the same encoding, with its `embedding_used` from this folder or this name on Hugging Face."""
        return self
