"""A table's images, as a block of vectors for each column."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from rankone._core.messages import Note
from rankone._core.state import Fields, State
from rankone._core.types import Stored
from rankone._features.blocks import Block, Encoding, Parsed, Unseen
from rankone._features.columns.image import Image
from rankone._features.images.model import DEFAULT_MODEL, ImageModel


class UnusableImages(Note):
    problem: str
    files: list[str]
    template = "These images cannot be used, since they are {problem}: {files:list}."


@dataclass(frozen=True)
class ImageEncoding(Encoding):
    """Each image's vector has the squared length `weight`. One that cannot be used has zeros."""

    name = "images"

    columns: list[Image]
    model: ImageModel
    weight: float

    @classmethod
    def fitted(cls, columns: list[Any], parsed: Parsed, weight: float, embed: str | None) -> tuple[Self, list[Stored]]:
        encoding = cls(columns, ImageModel.named(embed or DEFAULT_MODEL), weight)
        return encoding, encoding.encode(parsed, Unseen())

    def encode(self, parsed: Parsed, unseen: Unseen) -> list[Stored]:
        embed = self.model.embedder()
        return [embed(parsed[column.name].tolist()) * np.float32(np.sqrt(self.weight)) for column in self.columns]

    def notes(self, parsed: Parsed) -> list[Note]:
        embedder = self.model.embedder()
        files = defaultdict(list)
        for column in self.columns:
            for path, problem in embedder.problems(parsed[column.name].dropna()).items():
                files[problem].append(_as_named(Path(path), column.folder))
        return [UnusableImages(problem, names) for problem, names in files.items()]

    @property
    def n_waiting(self) -> int:
        return self.model.embedder().n_waiting

    @property
    def blocks(self) -> list[Block]:
        return [Block(f"image {column.name}", self.model.width, self.weight, "vectors") for column in self.columns]

    @property
    def embedding_used(self) -> ImageModel:
        return self.model

    def with_embedding_from(self, name: str) -> Self:
        return replace(self, model=self.model.moved_to(name))

    def to_state(self) -> State:
        return {"model": self.model.to_state(), "weight": self.weight}

    @classmethod
    def restored(cls, columns: list[Any], state: Fields) -> Self:
        return cls(columns, ImageModel.restored(state.part("model", optional=False)), state.take("weight", float))


def _as_named(path: Path, folder: str) -> str:
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
