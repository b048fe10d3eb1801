"""Run an exported folder beside `rankone predict`."""

import ast
import csv
import importlib.util
import io
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


def module_in(folder):
    """Import a folder's predict.py by its path."""
    spec = importlib.util.spec_from_file_location("predict", Path(folder, "predict.py"))
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def packages_needed(folder):
    nodes = list(ast.walk(ast.parse(Path(folder, "predict.py").read_text("utf-8"))))
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    return {name.partition(".")[0] for name in names} - sys.stdlib_module_names


def assert_same(rankone, table, *flags, model="m.rankone", folder="out", tolerance=1e-6):
    """Export a saved model, and check that it gives for a table's cells what `rankone predict` does. Give those."""
    rankone("export", model, "--out", folder, *flags)
    table.to_csv("new.csv", index=False)
    with Path("new.csv").open(encoding="utf-8", newline="") as lines:
        rows = list(csv.DictReader(lines))
    ours = pd.read_csv(io.StringIO(rankone("predict", model, "new.csv", *flags).stdout), dtype=str, na_filter=False)
    ours = ours.iloc[:, len(table.columns) :]
    found = module_in(folder).predict(rows)
    assert list(found[0]) == list(ours)
    for name, cells in ours.items():
        values = [row[name] for row in found]
        if any(isinstance(value, float) for value in values):
            expected = cells.replace("", "nan").astype(float).tolist()
            assert np.array(values, float) == pytest.approx(expected, abs=tolerance, rel=tolerance, nan_ok=True)
        else:
            assert ["" if value is None else str(value) for value in values] == cells.tolist()
    return found
