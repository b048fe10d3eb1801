"""A memory map streams in blocks: no step holds anything near its size."""

import tracemalloc

import numpy as np
import pytest
from sklearn.base import clone

from rankone import BasisRegression, GaussianClassifier, LogisticRegression

from twins import noisy_classes


@pytest.fixture(scope="module", params=[("float64", "C"), ("float32", "F"), ("int16", "C")], ids=str)
def mapped(request, tmp_path_factory):
    X, y = noisy_classes(200_000, 60)
    path, (dtype, order) = tmp_path_factory.mktemp("maps") / "X.npy", request.param
    np.save(path, (10 * X + 3).astype(dtype, order=order))
    return np.load(path, mmap_mode="r"), y


@pytest.mark.parametrize(
    "model",
    [LogisticRegression(), LogisticRegression(1e-3, l1_ratio=1), GaussianClassifier("full"), BasisRegression()],
    ids=repr,
)
def test_fit_and_predict_make_no_copy(mapped, model):
    X, y = mapped
    weights = np.arange(len(y)) % 50.0
    expected = clone(model).fit(np.array(X), y, weights)
    tracemalloc.start()
    found = clone(model).fit(X, y, weights)
    scores = getattr(found, "decision_function", found.predict)(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.size * 8 / 2
    np.testing.assert_allclose(scores, getattr(expected, "decision_function", expected.predict)(X), atol=2e-3)
