"""Predict with model.onnx, which is beside this file. README.md lists the columns that it takes.

In Python, call `predict(rows)`. As a command, it reads a JSON object from each line, and prints one for each.
"""

import json
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import onnxruntime

from rankone._tables.cells.label_sets import joined
from rankone._tables.table import find_columns

FOLDER = Path(__file__).resolve().parent
# For each kind of column, what reads its cells. For each kind of input, what turns those into arrays.
READERS: dict[str, Callable[..., Any]] = {}
FEEDERS: dict[str, Callable[..., Any]] = {}


def predict(rows: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Give a dict of predictions for each dict of raw cells. A cell that cannot be read raises ValueError."""
    rows = list(rows)
    if not all(isinstance(row, Mapping) for row in rows):
        raise TypeError("predict takes a list of dicts, one for each row.")
    if not rows:
        return []
    session, settings = load()
    values = read_columns(rows, settings["columns"])
    predictions = []
    for start in range(0, len(rows), settings["batch"]):
        batch = [column[start : start + settings["batch"]] for column in values]
        arrays: dict[str, Any] = {}
        for source in settings["inputs"]:
            arrays |= FEEDERS[source["kind"]](source, *[batch[place] for place in source["columns"]])
        outputs = [array.tolist() for array in session.run(settings["outputs"], arrays)]
        for row in zip(*outputs, strict=True):
            predictions.append(as_cells(dict(zip(settings["outputs"], row, strict=True)), settings["classes"]))
    return predictions


@cache
def network(file: str) -> Any:
    onnxruntime.disable_telemetry_events()
    return onnxruntime.InferenceSession(str(FOLDER / file), providers=["CPUExecutionProvider"])


@cache
def load() -> tuple[Any, dict[str, Any]]:
    """Open the model. The names of its columns and classes, and any words, are data inside it."""
    session = network("model.onnx")
    return session, json.loads(session.get_modelmeta().custom_metadata_map["settings"])


def read_columns(rows: list[Mapping[str, Any]], columns: list[dict[str, Any]]) -> list[list[Any]]:
    """Read the cells of each column that the model needs.

    Text may be absent from every row, unless the rows have other keys, one of which may be its name misspelled.
    """
    present = dict.fromkeys(name for row in rows for name in row)
    names = find_columns(present, [column["name"] for column in columns])
    may_lack_text = any(names) and present.keys() <= set(names)
    values = []
    for column, name in zip(columns, names, strict=True):
        if name is None and column["entries"] and column["entries"][0] in present:
            cells: list[Any] = [[row.get(entry) for entry in column["entries"]] for row in rows]
        elif name is None and not (column["kind"] == "text" and may_lack_text):
            raise ValueError(f"The model needs the column {column['name']!r}. For an empty cell, give None.")
        else:
            cells = [row.get(name) for row in rows]
        values.append(READERS[column["kind"]](cells, column))
    return values


def as_cells(outputs: dict[str, Any], classes: list[str]) -> dict[str, Any]:
    """Turn one row of the graph's outputs into the columns that `rankone predict` adds."""
    cells: dict[str, Any] = {name: outputs[name] for name in ("prediction", "low", "high") if name in outputs}
    if "labels" in outputs:
        cells["prediction"] = joined([name for name, given in zip(classes, outputs["labels"], strict=True) if given])
    if "possible" in outputs:
        likeliest_first = sorted(range(len(classes)), key=lambda place: -outputs["log_odds"][place])
        cells["possible"] = "|".join(classes[place] for place in likeliest_first if outputs["possible"][place])
    for name, probability in zip(classes, outputs.get("probabilities", ()), strict=False):
        cells[f"p_{name}"] = probability
    # A row with no vector or image has nothing to go on.
    return dict.fromkeys(cells) if outputs.get("blank") else cells


def main() -> None:
    try:
        predictions = predict(json.loads(line) for line in sys.stdin.buffer if line.strip())
    except json.JSONDecodeError as error:
        sys.exit(f"This line is not JSON: {error.doc.strip()[:80]!r}")
    except (ValueError, TypeError) as error:
        sys.exit(str(error))
    sys.stdout.writelines(json.dumps(row) + "\n" for row in predictions)
