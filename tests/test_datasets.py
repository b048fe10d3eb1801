import numpy as np
import pytest

from rankone import GaussianClassifier, LogisticRegression, datasets


def test_generators_follow_their_models():
    X, y = datasets.make_logistic(20_000, [2, -1], intercept=0.5, random_state=0)
    model = LogisticRegression(np.inf).fit(X, y)
    np.testing.assert_allclose(np.r_[model.coef_[0], model.intercept_], [2, -1, 0.5], atol=0.1)
    X, y = datasets.make_gaussians(20_000, [(0, 0), (3, 1)], priors=[0.8, 0.2], random_state=0)
    np.testing.assert_allclose(GaussianClassifier().fit(X, y).means_, [(0, 0), (3, 1)], atol=0.06)
    assert y.mean() == pytest.approx(0.2, abs=0.01)
    X, y = datasets.make_wave(20_000, noise=0.3, random_state=0)
    assert np.std(y - datasets.wave(X)) == pytest.approx(0.3, abs=0.01)
    np.testing.assert_array_equal(X, datasets.make_wave(20_000, random_state=0)[0])


def test_binary_digits():
    X, y = datasets.load_binary_digits([3, 5])
    assert (X.shape, set(X.flat), set(y)) == ((365, 64), {0, 1}, {3, 5})
    assert len(datasets.load_binary_digits()[1]) == 1797
    with pytest.raises(ValueError, match="0 to 9"):
        datasets.load_binary_digits([10])
