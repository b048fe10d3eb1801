"""The README of an exported folder, and what that folder reveals of the training rows."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import jinja2

from rankone import __version__
from rankone._core.messages import counted, list_of
from rankone._core.types import Record
from rankone._evaluation.predictions import Predictor
from rankone._features.columns.amounts import Amount
from rankone._features.columns.base import Column
from rankone._features.columns.category import Category
from rankone._features.columns.dated import Date, Time
from rankone._features.columns.number import Number
from rankone._features.columns.vector import Vector
from rankone._features.text.encoding import TextEncoding
from rankone._storage.export.examples import typed
from rankone._storage.export.outputs import steps_of

MOST_LISTED = 30
_HELD = {"text": "words", "vector": "vectors", "image": "images' vectors"}
_ORDERS = {"d": "day", "m": "month", "y": "year"}


def revelations(predictor: Predictor, n_rows_held: int) -> Iterator[str]:
    """Say what a reader of the folder can learn of the training rows."""
    kinds = {column.kind for column in predictor.columns}
    if n_rows_held:
        held = list_of(
            list(dict.fromkeys(_HELD.get(column.kind, "values") for column in predictor.columns)), quoted=False
        )
        yield (
            f"It holds up to {counted(n_rows_held, 'training row')} in encoded form. Their {held} can be read back, "
            "and the weights give away their labels. Share it only with people who may see those rows."
        )
    else:
        yield "It holds no training row as such. Its weights may still give away a row that is unlike all the others."
    if any(isinstance(column, Amount) and column.is_fitted for column in predictor.columns):
        yield "It has the mean, median and spread of each column of numbers or dates."
    if "category" in kinds:
        yield "It names every category, however rare, with its share of the rows."
    for encoding in predictor.encoder.encoding_.others if predictor.encoder else ():
        if isinstance(encoding, TextEncoding):
            words = encoding.bags[0]
            has_lone_words = len(words.idf) and words.idf.max() > words.rarest_idf - 1e-6
            yield (
                f"It lists {len(words.terms):,} words and pairs of neighbouring words, which is every one that is in "
                f"{'any' if has_lone_words else 'two or more'} of the texts that it was fitted with. Those may include "
                "unlabelled rows. Names, addresses and numbers in the text are among them."
            )


def readme_for(predictor: Predictor, settings: Record, **parts: Any) -> str:
    environment = jinja2.Environment(loader=jinja2.PackageLoader(str(__package__)), trim_blocks=True)
    environment.filters |= {"code": _code, "literal": _literal, "listed": _listed}
    inputs = {source["columns"][0]: source["name"] for source in settings["inputs"] if source["kind"] == "values"}
    columns = [
        {"name": column.name, "cells": _cells_of(column), "input": inputs.get(place), "type": _type_of(column)}
        for place, column in enumerate(predictor.columns)
    ]
    embeddings = predictor.encoder.encoding_.embeddings if predictor.encoder else []
    return environment.get_template("README.md.jinja").render(
        version=__version__,
        columns=columns,
        kinds={column.kind for column in predictor.columns},
        classes=settings["classes"],
        outputs=settings["outputs"],
        predictor=predictor,
        decider=getattr(steps_of(predictor.model)[-1], "decider_", None),
        embeddings=[re.split(r"[/\\]", model.name)[-1] if not model.revision else model.name for model in embeddings],
        **parts,
    )


def _type_of(column: Column) -> str:
    """Say what the graph takes for a column."""
    if isinstance(column, Number) and column.unit == "%":
        return "double: a share, so 0.12 for 12%"
    others = {"category": "string, spelled as above. A gap is empty", "date": "double: days since 1970-01-01"}
    return (others | {"time": "double: days"}).get(column.kind, "double")


def _cells_of(column: Column) -> str:
    """Say what a column's cells may be."""
    codes = f". These are gaps too: {_listed(list(filter(None, column.missing)))}" if any(column.missing) else ""
    match column:
        case Category():
            return f"One of {_listed([name for key, name in column.levels.items() if key])}{codes}"
        case Number() if column.is_fitted:
            unit = ". 12% is 0.12" if column.unit == "%" else ""
            return f"A number, such as {_code(typed(column, column.median))}{unit}{codes}"
        case Date():
            order = f", or with the {_ORDERS[column.order[0]]} first" if column.order else ""
            return f"A date, such as `'2024-03-01'`{order}{codes}"
        case Time():
            return f"A time or a duration, such as `'1:45:00'`{codes}"
        case Vector():
            return f"A list of {column.width} numbers"
    plain = {"text": "Text", "image": "An image file's path, or its bytes", "number": "A number, and never a gap"}
    return plain[column.kind]


def _literal(value: Any) -> str:
    """Spell a value as Python does, with nothing in it that could end a piece of code or a table's cell."""
    if isinstance(value, list) and len(value) > 1 and len(set(value)) == 1:
        return f"[{value[0]!r}] * {len(value)}"
    shown = repr(float(f"{value:.6g}") if isinstance(value, float) else value)
    return re.sub(r"[`|<]", lambda found: f"\\x{ord(found[0]):02x}", shown)


def _code(value: Any) -> str:
    return f"`{_literal(value)}`"


def _listed(values: Sequence[Any]) -> str:
    more = f" and {len(values) - MOST_LISTED:,} more" if len(values) > MOST_LISTED else ""
    return ", ".join(map(_code, values[:MOST_LISTED])) + more
