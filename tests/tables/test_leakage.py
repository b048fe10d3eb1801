import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits, load_iris, load_wine

from rankone._evaluation.study.leakage import leaking_columns
from rankone._features.columns.plain import PlainEncoding
from rankone._features.columns.reading import read_column
from rankone._features.table_encoding import TableEncoding
from rankone._tables.options import ReadOptions
from rankone._targets.reading import read_target

RNG = np.random.default_rng(0)
CLASSES = np.sort(RNG.integers(0, 3, 300))
AMOUNTS = RNG.lognormal(size=300)
NOISE = RNG.normal(size=300)


def flagged(columns, y):
    frame = pd.DataFrame(columns).rename(columns=str)
    columns, parsed = zip(*(read_column(frame[name], ReadOptions()) for name in frame), strict=True)
    target = read_target(pd.Series(y, name="y"), ReadOptions(), "amounts" if y.dtype.kind == "f" else "classes")
    encoding = TableEncoding(list(columns), PlainEncoding(list(columns)), [])
    return leaking_columns(encoding, dict(zip(frame, parsed, strict=True)), target)


@pytest.mark.parametrize(
    ("column", "y"),
    [
        (CLASSES, CLASSES),
        (np.array(["a", "b", "c"], dtype=object)[CLASSES], CLASSES),
        (CLASSES + NOISE / 20, CLASSES),
        (CLASSES + 3 * RNG.integers(0, 5, 300), CLASSES),
        (np.r_[1 - CLASSES[:2], CLASSES[2:]], CLASSES),
        (np.where(CLASSES == 0, NOISE, np.nan), (CLASSES == 0).astype(int)),
        (pd.Series(pd.date_range("2024-01-01", periods=300)).where(CLASSES == 0), (CLASSES == 0).astype(int)),
        (np.log(AMOUNTS), AMOUNTS),
        (AMOUNTS.round(1), AMOUNTS),
    ],
)
def test_a_copy_or_a_consequence_of_the_target_is_flagged(column, y):
    assert flagged({"noise": NOISE, "leak": column}, y) == ["leak"]


@pytest.mark.parametrize("load", [load_breast_cancer, load_diabetes, load_digits, load_iris, load_wine])
def test_strong_honest_columns_are_not(load):
    X, y = load(return_X_y=True)
    assert flagged(X, y) == []


@pytest.mark.parametrize(("n_rows", "n_positive"), [(6, 3), (12, 6), (20, 10), (500, 1), (500, 3)])
def test_luck_is_not(n_rows, n_positive):
    X = np.random.default_rng(n_rows).normal(size=(n_rows, 500))
    y = (np.arange(n_rows) < n_positive).astype(int)
    assert flagged(np.c_[X, X > 0, X.round()], y) == []
