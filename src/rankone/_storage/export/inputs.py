"""A table's encoding as the first steps of a graph, with the settings by which predict.py feeds it."""

import math
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from rankone._core.graph import Graph, NotExportableError, Tensor, side_by_side
from rankone._core.graph_rows import GraphBlock, GraphRows
from rankone._core.types import Record
from rankone._features.blocks import Encoding
from rankone._features.columns.base import Column
from rankone._features.columns.category import Category
from rankone._features.columns.dated import Date, Time
from rankone._features.columns.number import Number
from rankone._features.columns.plain import PlainEncoding
from rankone._features.columns.vector import Vector, VectorEncoding
from rankone._features.images.encoding import ImageEncoding
from rankone._features.text.embedding.files import NETWORK
from rankone._features.text.embedding.network import loaded
from rankone._features.text.encoding import TextEncoding
from rankone._storage.export.runtime import cells, dates, texts, vectors
from rankone._tables.cells import category_key
from rankone._tables.cells.numbers import code_amounts, read_number

READERS: dict[str, Callable[..., Any]] = {
    "number": cells.read_numbers,
    "category": cells.read_categories,
    "date": dates.read_dates,
    "time": dates.read_times,
    "text": texts.read_texts,
    "vector": vectors.read_vectors,
    "image": vectors.read_images,
}
FEEDERS: dict[str, Callable[..., Any]] = {
    "values": cells.feed_values,
    "terms": texts.feed_terms,
    "embedding": texts.feed_embedding,
    "images": vectors.feed_images,
}


@dataclass
class Inputs:
    """Adds inputs for some `columns` to a graph. `sources` says how to feed each; other networks go in the `folder`."""

    graph: Graph
    columns: Sequence[Column]
    folder: Path
    sources: list[Record] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._places = {column.name: place for place, column in enumerate(self.columns)}
        for column in self.columns:
            if column.kind not in READERS:
                raise NotExportableError(f"the column {column.name!r}, of the kind {column.kind!r},")

    def unencoded(self) -> GraphRows:
        """Take columns of numbers as they are."""
        values = side_by_side([self._values(column, np.float64) for column in self.columns])
        return GraphRows.of(values, len(self.columns))

    def encoded(self, encodings: Sequence[Encoding]) -> GraphRows:
        blocks = []
        for encoding in encodings:
            match encoding:
                case PlainEncoding():
                    blocks += self._plain(encoding) if encoding.width else []
                case TextEncoding():
                    blocks += [*self._terms(encoding), *self._embedding(encoding)]
                case VectorEncoding():
                    blocks += self._vectors(encoding)
                case ImageEncoding():
                    blocks += self._images(encoding)
                case _:
                    raise NotExportableError(f"the features called {encoding.name!r}")
        return GraphRows(self.graph, blocks)

    def _add_source(self, kind: str, columns: Sequence[str], **settings: Any) -> None:
        self.sources.append({"kind": kind, "columns": [self._places[name] for name in columns], **settings})

    def _values(self, column: Column, dtype: Any, width: int = 1) -> Tensor:
        values = self.graph.input(column.name, dtype, width)
        self._add_source("values", [column.name], name=values.name, type=np.dtype(dtype).name)
        return values

    def _plain(self, encoding: PlainEncoding) -> list[GraphBlock]:
        raw = side_by_side([self._levels(c) if isinstance(c, Category) else self._amount(c) for c in encoding.columns])
        filled = raw.apply("IsNaN").choose(encoding.fill, raw)
        return [GraphBlock(encoding.width, (filled - encoding.centre) / encoding.scale)]

    def _amount(self, column: Column) -> Tensor:
        values = self._values(column, np.float64)
        for code in code_amounts(column.missing) if isinstance(column, Number) else ():
            values = values.apply("Equal", np.float64(code)).choose(np.nan, values)
        return values

    def _levels(self, column: Category) -> Tensor:
        """Mark each row's level, or give NaN for one that training lacked."""
        places = {key: place for place, key in enumerate(column.levels)}
        known = {}
        # For callers in other languages, the graph also knows the usual spellings.
        for name in [*column.levels.values(), *column.gaps, *column.missing]:
            for spelling in (name, name.lower(), name.upper(), name.capitalize(), name.title()):
                key = "" if spelling in column.missing else column.key(spelling)
                known[spelling] = places.get(key, -1)
        known |= places
        codes = self._values(column, object).apply(
            "LabelEncoder",
            domain="ai.onnx.ml",
            keys_strings=[spelling.encode(errors="replace") for spelling in known],
            values_int64s=list(known.values()),
            default_int64=-1,
        )
        marks = codes.apply("Equal", np.arange(len(places) - len(column.features), len(places))).real()
        return codes.apply("Equal", -1).choose(np.nan, marks)

    def _terms(self, encoding: TextEncoding) -> list[GraphBlock]:
        bags = []
        width = 0
        for bag in encoding.bags:
            idfs, rarity = np.unique(bag.idf, return_inverse=True)
            settings: Record = {"sizes": bag.sizes, "weight": bag.weight, "start": width, "rarest_idf": bag.rarest_idf}
            settings |= {"terms": "\n".join(bag.terms), "idfs": idfs.tolist(), "rarity": rarity.tolist()}
            bags.append({"columns": list(map(encoding.columns.index, bag.columns)), **settings})
            width += len(bag.terms)
        if not width:
            return []
        places = self.graph.input("term_places", np.int64, "terms")
        weights = self.graph.input("term_weights", np.float64, "terms")
        self._add_source("terms", encoding.columns, places=places.name, weights=weights.name, bags=bags)
        return [GraphBlock(width, weights, places)]

    def _embedding(self, encoding: TextEncoding) -> list[GraphBlock]:
        if encoding.embedding is None:
            return []
        files = encoding.embedding.local_files()
        network = loaded(files)
        copies = {name.removeprefix("weights:"): path for name, path in files.paths.items() if "weights:" in name}
        for name, path in {"model.onnx": files.paths[NETWORK], **copies}.items():
            (self.folder / "text" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, self.folder / "text" / name)
        (self.folder / "text/tokenizer.json").write_text(network.tokenizer_json, "utf-8")
        width = encoding.embedding.width
        values = self.graph.input("embedding", np.float64, width)
        self._add_source(
            "embedding",
            encoding.columns,
            name=values.name,
            width=width,
            network="text/model.onnx",
            tokenizer="text/tokenizer.json",
            output=network.output,
            prompt=files.settings.prompt,
            poolings=files.settings.poolings,
            unpooled=network.n_unpooled,
        )
        return [GraphBlock(width, values * math.sqrt(encoding.embedding_weight))]

    def _vectors(self, encoding: VectorEncoding) -> list[GraphBlock]:
        blocks = []
        for column, centre, scale in zip(encoding.columns, encoding.centres, encoding.scales, strict=True):
            centred = (self._values(column, np.float64, column.width) - centre) * scale
            blocks.append(GraphBlock(column.width, centred.apply("IsNaN").choose(0.0, centred)))
        return blocks

    def _images(self, encoding: ImageEncoding) -> list[GraphBlock]:
        network = encoding.model.embedder().network()
        sizing = _sizing(network.sizing, encoding.model.name)
        (self.folder / "images").mkdir()
        network.write_onnx(self.folder / "images/model.onnx", np.zeros((3, *sizing["crop"][::-1]), np.float32))
        width = encoding.model.width
        blocks = []
        for column in encoding.columns:
            values = self.graph.input(column.name, np.float64, width)
            self._add_source(
                "images", [column.name], name=values.name, width=width, network="images/model.onnx", **sizing
            )
            blocks.append(GraphBlock(width, values * math.sqrt(encoding.weight)))
        return blocks


def column_settings(column: Column, *, fills_gaps: bool) -> Record:
    """Give what predict.py needs to read a column's cells."""
    settings: Record = {"name": column.name, "kind": column.kind, "missing": column.missing, "entries": []}
    match column:
        case Number():
            size = math.hypot(column.mean, column.deviation) if column.is_fitted else 1.0
            is_plain = not any(column.missing) and column.decimal != "," and column.unit != "%"
            settings |= {"decimal": column.decimal, "unit": column.unit, "size": size}
            settings |= {"is_plain": is_plain, "fills_gaps": fills_gaps}
        case Category():
            numbered = {category_key(read_number(key).point): key for key in column.levels}
            settings |= {"levels": column.levels, "numbered": numbered, "gaps": sorted(column.gaps)}
            settings |= {"apart": column.apart, "exact": column.exact}
        case Date():
            settings |= {"order": column.order, "first_year": column.century_start}
            settings |= {"placeholders": column.placeholder_days}
        case Time():
            settings |= {"two_parts": column.two_parts}
        case Vector():
            settings |= {"width": column.width, "entries": [f"{column.name}[{k}]" for k in range(column.width)]}
    return settings


def _sizing(config: Record, model: str) -> Record:
    """Say how an image model's pictures are resized, cropped and scaled. Sizes are a width and a height."""
    size = config.get("size") or {}
    crop = config.get("crop_size") if config.get("do_center_crop") else size
    if not config.get("do_resize") or config.get("crop_pct") or not (crop and crop.get("width")):
        raise NotExportableError(f"the way in which {model} sizes its pictures")
    is_normalised = config.get("do_normalize")
    return {
        "size": [size["width"], size["height"]] if size.get("width") else None,
        "shortest": size.get("shortest_edge"),
        "crop": [crop["width"], crop["height"]],
        "resample": config["resample"],
        "rescale": config["rescale_factor"] if config.get("do_rescale") else 1.0,
        "mean": config["image_mean"] if is_normalised else 0.0,
        "deviation": config["image_std"] if is_normalised else 1.0,
    }
