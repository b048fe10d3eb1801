"""Turn text into weighted terms, and into an embedding."""

import math
from collections import Counter
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from rankone._features.text.bags import TOKEN, folded
from rankone._features.text.embedding.network import INPUTS, pooled, tokenizer_from
from rankone._storage.export.runtime.cells import with_gaps
from rankone._storage.export.runtime.main import FOLDER, network
from rankone._tables.cells import known_text


def read_texts(cells: list[Any], column: dict[str, Any]) -> list[str | None]:
    return [None if cell is None else known_text(cell) for cell in with_gaps(cells, column)]


def feed_terms(source: dict[str, Any], *columns: list[str | None]) -> dict[str, Any]:
    """List each row's known terms, by their places in the vocabulary, with their weights. Zeros fill up the rows."""
    rows = []
    for texts in zip(*columns, strict=True):
        weights: dict[int, float] = {}
        for bag in source["bags"]:
            words = TOKEN.findall(folded("\n".join(filter(None, (texts[place] for place in bag["columns"])))))
            terms = letter_runs(words, *bag["sizes"]) if bag["sizes"] else [*words, *map(" ".join, pairwise(words))]
            weights |= tf_idf(Counter(terms), bag)
        rows.append(weights)
    places = np.zeros((len(rows), max(1, *map(len, rows))), np.int64)
    values = np.zeros(places.shape)
    for row, weights in enumerate(rows):
        places[row, : len(weights)] = list(weights)
        values[row, : len(weights)] = list(weights.values())
    return {source["places"]: places, source["weights"]: values}


def letter_runs(words: list[str], shortest: int, longest: int) -> list[str]:
    """List the runs of letters in each word, with a space at either end of it. A short word is one run."""
    runs = []
    for word in words:
        padded = f" {word} "
        for size in range(min(shortest, len(padded)), min(longest, len(padded)) + 1):
            runs += [padded[start : start + size] for start in range(len(padded) - size + 1)]
    return runs


def tf_idf(counts: Counter[str], bag: dict[str, Any]) -> dict[int, float]:
    """Weigh the known terms. An unknown one only counts towards the text's length."""
    if "places" not in bag:
        bag["places"] = {term: place for place, term in enumerate(bag["terms"].split("\n"))}
    weights = {}
    squares = 0.0
    for term, count in counts.items():
        place = bag["places"].get(term)
        weight = (1 + math.log(count)) * (bag["rarest_idf"] if place is None else bag["idfs"][bag["rarity"][place]])
        squares += weight * weight
        if place is not None:
            weights[bag["start"] + place] = weight
    scale = math.sqrt(bag["weight"] / (squares or 1.0))
    return {place: scale * weight for place, weight in weights.items()}


@cache
def tokenizer(file: str) -> Any:
    return tokenizer_from((FOLDER / file).read_text("utf-8"))


def feed_embedding(source: dict[str, Any], *columns: list[str | None]) -> dict[str, Any]:
    """Give a vector of length 1 for each row's text, or zeros if it has none."""
    session = network(source["network"])
    vectors = np.zeros((len(columns[0]), source["width"]))
    for row, texts in enumerate(zip(*columns, strict=True)):
        if not any(texts):
            continue
        text = (source["prompt"] + "\n".join(filter(None, texts))).encode(errors="replace").decode()
        tokens = tokenizer(source["tokenizer"]).encode(text).ids
        ids = np.array([tokens or [0]], np.int64)
        given = dict(zip(INPUTS, (ids, np.full_like(ids, bool(tokens)), 0 * ids), strict=True))
        [[states]] = session.run([source["output"]], {need.name: given[need.name] for need in session.get_inputs()})
        vector = pooled(states[: len(tokens)], source["poolings"], source["unpooled"]) if states.ndim > 1 else states
        vectors[row] = vector[: source["width"]]
    return {source["name"]: vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)}
