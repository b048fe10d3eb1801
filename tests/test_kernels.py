import numpy as np
import pytest
from scipy.spatial.distance import cdist

from rankone.kernels import RBF, Delta, FeatureMap, Function, Linear, Polynomial

X, Z = np.split(np.random.default_rng(0).normal(size=(12, 3)), [7])
DOTS = X @ Z.T


@pytest.mark.parametrize(
    ("kernel", "gram"),
    [
        (Linear(), DOTS),
        (Polynomial(2), DOTS**2),
        (Polynomial(3, 0.5, 2), (DOTS / 2 + 2) ** 3),
        (Linear() + 3 * Polynomial(2), DOTS + 3 * DOTS**2),
        (Linear() * FeatureMap(np.sin), DOTS * (np.sin(X) @ np.sin(Z).T)),
    ],
)
def test_the_kernel_and_its_feature_map_agree(kernel, gram):
    np.testing.assert_allclose(kernel(X, Z), gram)
    np.testing.assert_allclose(kernel.feature_map(X) @ kernel.feature_map(Z).T, gram)
    assert kernel.is_positive_semidefinite(X)


def test_the_quadratic_kernel_in_the_plane():
    np.testing.assert_allclose(Polynomial(2).feature_map([[2, 3]]), [[4, 6 * np.sqrt(2), 9]])
    assert Polynomial(2).cost([[2, 3]]) == {"direct": (3, 1), "feature_map": (11, 2)}


@pytest.mark.parametrize("n_rows", [20, 400])
@pytest.mark.parametrize(("offset", "spread"), [(0, 1), (1e9, 1), (0, 8), (0, 1e7)])
def test_rbf_blocks_are_accurate(n_rows, offset, spread):
    rng = np.random.default_rng(0)
    rows = offset + rng.normal(size=(n_rows, 3)) + spread * rng.integers(-3, 4, (n_rows, 1))
    np.testing.assert_allclose(RBF(0.7)(rows), np.exp(-0.7 * cdist(rows, rows, "sqeuclidean")), rtol=1e-11, atol=1e-99)


def test_what_is_no_kernel():
    np.testing.assert_array_equal(Delta()(X, X[[2]])[:, 0], np.arange(7) == 2)
    assert not Function(lambda X, Z: -X @ Z.T).is_positive_semidefinite(X)
    assert not Polynomial(3, 1, -1).is_positive_semidefinite(X)
    with pytest.raises(ValueError, match="no finite feature map"):
        (RBF() + Linear()).feature_map(X)
    with pytest.raises(ValueError, match="above 0"):
        -1 * Linear()


def test_delta_has_a_feature_map_on_a_finite_set():
    rows = np.array([[1, 0.0], [2, 5], [1, -0.0], [3, 5]])
    features = Delta().feature_map(rows)
    assert features.shape == (4, 3) and (features @ features.T == Delta()(rows)).all()
    assert Delta().feature_map(rows[3:], inputs=rows).tolist() == [[0, 0, 1]]
    with pytest.raises(ValueError, match="Row 1 of X is not among the inputs"):
        Delta().feature_map([[2, 5], [9, 9]], inputs=rows)
