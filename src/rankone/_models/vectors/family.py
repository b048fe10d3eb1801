"""The family for tables with vectors, and for text whose classes have names."""

import copy
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse

from rankone._core.messages import InputError, plural
from rankone._core.types import Array, Stored
from rankone._models.base.explanation import Explanation
from rankone._models.base.family import LOG_LOSS, SQUARED_ERROR, Candidate, Family
from rankone._models.base.limits import Limits, Options
from rankone._models.base.picking import LANDMARKS, Linearisation, Picking
from rankone._models.vectors.estimator import Process, VectorClassifier, VectorRegressor
from rankone._models.vectors.kernel import Rows
from rankone._models.vectors.scorer import Tuner, VectorScorer

# Its time grows as the cube of the labelled rows, and its memory as their square.
MOST_ROWS = 6000
_BLOCK_WORDS = {"vectors": "vectors", "terms": "words", "plain": "other columns"}


class VectorPicking(Picking):
    has_process = True

    def __init__(self) -> None:
        self._tuner = Tuner()
        self._process: tuple[Any, Process] | None = None

    def linearise(self, estimator: Any, pool: Array, spreads: Array | None) -> Linearisation:
        """Make features whose products are nearly the kernel's, from its values against some of the pool's rows."""
        kernel = estimator.kernel_for(pool.shape[1])
        landmarks = Rows.of(pool[np.random.default_rng(0).permutation(pool.shape[0])[:LANDMARKS]], kernel.parts)
        sizes, axes = np.linalg.eigh(kernel(landmarks, landmarks))
        root = axes[:, sizes > 1e-8] / np.sqrt(sizes[sizes > 1e-8])
        return Linearisation(estimator.noise, False, lambda X: kernel(Rows.of(X, kernel.parts), landmarks) @ root)

    def refit(self, estimator: Any, numbers: Array, X: Any, y: Array) -> Any:
        return self._tuner.tuned(estimator, X, y).fit(X, y)

    def rows(self, pool: Any) -> Stored:
        return pool if issparse(pool) else np.asarray(pool)

    def process(self, fitted: Any) -> Process:
        if self._process is None or self._process[0] is not fitted:
            self._process = fitted, Process(fitted)
        return self._process[1]


class VectorExplanation(Explanation):
    def params(self, fitted: Any) -> dict[str, Any]:
        kernel = fitted.kernel_for(fitted.n_features_in_)
        shares = dict.fromkeys((part.kind for part in kernel.parts), 0.0)
        for part, share in zip(kernel.parts, kernel.shares, strict=True):
            shares[part.kind] += share
        params = {"shares": shares, "sharpness": fitted.sharpness, "noise": fitted.noise}
        return params | dict(fitted.with_trusts(fitted.trusts.tolist()))

    def depends_on_scale(self, estimator: Any) -> bool:
        """Say no if it has guesses, which it reads from their columns at the scale that those have now."""
        return estimator.guessed is None

    def word_weights(self, fitted: Any) -> Array:
        """Give the weights of the linear model that is nearest to it, up to a factor."""
        weights = (fitted.rows_.T @ fitted.beta_).T
        return weights[1:] - weights[:1] if len(weights) == 2 else weights


class VectorLimits(Limits):
    most_searched_rows = 600

    def seconds(self, options: Options, n_rows: int, width: int, n_classes: int) -> float:
        return n_rows**3 / 2e10

    def refuses_text(self, options: Options, n_rows: int, n_classes: int) -> None:
        return None

    def check(self, options: Options, width: int, class_sizes: Array) -> None:
        refuse_many_rows(int(class_sizes.sum()))


def refuse_many_rows(n_rows: int) -> None:
    if n_rows > MOST_ROWS:
        template = "{model=:vectors} takes at most {most:,} labelled rows, and there are {count:,}. Leave it out."
        raise InputError(template, most=MOST_ROWS, count=n_rows)


class VectorFamily(Family):
    """It knows a table's blocks, its classes' names and its guesses only in the copy that `for_table` makes."""

    name = "vectors"
    scorer = VectorScorer
    tuned = ("shares", "sharpness", "noise", "trust", "guess_trusts")
    picking = VectorPicking
    explanation = VectorExplanation()
    limits = VectorLimits()
    table_params: Options = MappingProxyType({})

    def for_table(self, params: Options) -> Self:
        family = copy.copy(self)
        family.table_params = params
        return family

    def build(self, options: Options) -> Any:
        return self.estimator(**self.table_params)

    def fit(self, estimator: Any, X: Array, y: Array, groups: Array | None, weights: Array | None) -> None:
        refuse_many_rows(len(y))
        estimator.fit(X, y, weights, groups=groups)

    def candidates(self) -> list[Candidate]:
        return [Candidate("vectors", {}, 4, stands_in=True)]

    def title(self, params: Options, n_classes: int) -> str:
        return "Kernel least squares"

    def settings_in_words(self, params: Options) -> str:
        shares = params["shares"]
        words = [f"{_BLOCK_WORDS[kind]} {share:.0%}" for kind, share in shares.items()] if len(shares) > 1 else []
        words += [f"{name} = {params[name]:g}" for name in ("sharpness", "noise")]
        if "trust" in params:
            words.append(f"trust in the names = {params['trust']:g}")
        if trusts := params.get("guess_trusts"):
            words.append(
                f"trust in the {plural('guess', len(trusts))} = {' and '.join(f'{trust:g}' for trust in trusts)}"
            )
        return ", ".join(words)


class VectorAmounts(VectorFamily):
    estimator = VectorRegressor
    loss = SQUARED_ERROR
    predicts_variance = True


class VectorClasses(VectorFamily):
    estimator = VectorClassifier
    loss = LOG_LOSS
    counterpart = VectorAmounts()
    options = ("balanced",)


VECTORS = VectorClasses()
