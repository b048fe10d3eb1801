"""Small made-up data sets, and images of digits, each as X and y."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.datasets import load_digits
from sklearn.utils import check_random_state

from rankone._core.inputs import require_count, require_number
from rankone._core.types import Array
from rankone._models.gaussian.estimator import GaussianClassifier


def wave(X: ArrayLike) -> Array:
    """Evaluate the smooth function of one column, on [-1, 1], that `make_wave` measures.

    Parameters
    ----------
    X : one column

    Examples
    --------
    >>> from rankone.datasets import wave
    >>> wave([[0], [0.25]]).round(2)
    array([0.  , 0.88])
    """
    x = np.ravel(np.asarray(X, dtype=np.float64))
    return np.sin(2 * np.pi * x) * np.exp(-x / 2)


def make_wave(n_rows: int = 100, *, noise: float = 0.2, random_state: Any = None) -> tuple[Array, Array]:
    """Make one column, uniform on [-1, 1], and `wave` of it plus normal noise of this standard deviation.

    Parameters
    ----------
    n_rows : int, default=100
    noise : float, default=0.2
    random_state : int, RandomState or None

    Examples
    --------
    >>> from rankone.datasets import make_wave
    >>> X, y = make_wave(30, random_state=0)
    >>> X.shape, y.shape
    ((30, 1), (30,))
    """
    require_number("noise", noise, minimum=0, inclusive=True)
    random = check_random_state(random_state)
    X = random.uniform(-1, 1, (require_count("n_rows", n_rows, minimum=1), 1))
    return X, wave(X) + noise * random.standard_normal(len(X))


def make_logistic(
    n_rows: int, coef: ArrayLike, *, intercept: float = 0.0, random_state: Any = None
) -> tuple[Array, Array]:
    """Make columns uniform on [-1, 1], and labels 0 or 1 drawn from the logistic model with these weights.

    Parameters
    ----------
    n_rows : int
    coef : a weight for each column
    intercept : float, default=0.0
    random_state : int, RandomState or None

    Examples
    --------
    >>> from rankone.datasets import make_logistic
    >>> X, y = make_logistic(50, [3, -2, 0], random_state=0)
    >>> X.shape, y[:5]
    ((50, 3), array([1, 0, 0, 0, 1]))
    """
    weights = np.asarray(coef, dtype=np.float64)
    random = check_random_state(random_state)
    if weights.ndim != 1 or not weights.size or not np.isfinite(np.r_[weights, intercept]).all():
        raise ValueError(f"coef must hold one finite weight for each column; got {coef!r}.")
    X = random.uniform(-1, 1, (require_count("n_rows", n_rows, minimum=1), len(weights)))
    return X, (random.random_sample(len(X)) < expit(X @ weights + intercept)).astype(int)


def make_gaussians(
    n_rows: int = 100,
    means: ArrayLike = ((-1, -1), (1, 1)),
    covariances: ArrayLike | None = None,
    *,
    priors: ArrayLike | None = None,
    random_state: Any = None,
) -> tuple[Array, Array]:
    """Draw Gaussian classes 0, 1, ..., given as for `GaussianClassifier.from_parameters`; unit variances by default.

    Parameters
    ----------
    n_rows : int, default=100
    means : array of shape (n_classes, n_features)
    covariances : one matrix for all the classes, or one for each, optional
    priors : each class's share; equal by default
    random_state : int, RandomState or None

    Examples
    --------
    >>> from rankone.datasets import make_gaussians
    >>> X, y = make_gaussians(60, [(0, 0), (4, 0), (0, 4)], random_state=0)
    >>> X.shape, sorted(set(y.tolist()))
    ((60, 2), [0, 1, 2])
    """
    covariances = np.eye(np.shape(means)[-1]) if covariances is None else covariances
    X, y = GaussianClassifier.from_parameters(means, covariances, priors).sample(n_rows, random_state=random_state)
    return X, y


def load_binary_digits(digits: Sequence[int] | None = None) -> tuple[Array, Array]:
    """Load 8 x 8 images of these digits, or of all ten, as rows of 64 pixels: 1 where at least half is ink, else 0.

    They are the test set of Alpaydin and Kaynak's Optical Recognition of Handwritten Digits (UCI, CC BY 4.0),
    which scikit-learn bundles.

    Parameters
    ----------
    digits : some of 0 to 9, optional

    Examples
    --------
    >>> from rankone.datasets import load_binary_digits
    >>> X, y = load_binary_digits([3, 5])
    >>> X.shape
    (365, 64)
    """
    wanted = list(range(10) if digits is None else digits)
    if not wanted or not set(wanted) <= set(range(10)):
        raise ValueError(f"digits must be some of 0 to 9; got {digits!r}.")
    X, y = load_digits(return_X_y=True)
    kept = np.isin(y, wanted)
    return (X[kept] >= 8).astype(np.float64), y[kept]
