"""A memory map streams in blocks: no step holds anything near its size."""

import tracemalloc

import numpy as np
import pytest
from sklearn.base import clone

from rankone import BasisRegression, GaussianClassifier, LogisticRegression

from twins import noisy_classes


@pytest.mark.parametrize(
    ("model", "dtype", "order"),
    [
        (LogisticRegression(), "float32", "F"),
        (LogisticRegression(1e-4, l1_ratio=1), "float64", "C"),
        (GaussianClassifier("full"), "int16", "C"),
        (BasisRegression(), "int16", "F"),
    ],
    ids=repr,
)
@pytest.mark.slow
def test_fit_and_predict_make_no_copy(model, dtype, order, tmp_path):
    X, y = noisy_classes(200_000, 60)
    np.save(tmp_path / "X.npy", (10 * X + 3).astype(dtype, order=order))
    X = np.load(tmp_path / "X.npy", mmap_mode="r")
    weights = np.arange(len(y)) % 50.0
    expected = clone(model).fit(np.array(X), y, weights)
    tracemalloc.start()
    found = clone(model).fit(X, y, weights)
    scores = getattr(found, "decision_function", found.predict)(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.size * 8 / 2
    np.testing.assert_allclose(scores, getattr(expected, "decision_function", expected.predict)(X), atol=2e-3)
