"""What every model of kernel least squares on blocks shares: its kernel, its priors, and its saved fit."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from rankone._core import inputs
from rankone._core.matrix.threads import blocks, parallel_map
from rankone._core.state import Fields, State, Stateful
from rankone._core.types import Array, Stored
from rankone._models.vectors.guessed import Guessed
from rankone._models.vectors.kernel import BlockKernel, Part, Rows, usual_shares
from rankone._models.vectors.names import Names

BLOCK_CELLS = 2_000_000


class BlockModel(Stateful, BaseEstimator):  # type: ignore[misc]
    """The fit is `beta_` on the training rows `rows_`, around what any names and guesses say.

    `parts` lists each block's kind, width and spread. By default the columns are one block, and standardised.
    `names` is the state of a `Names`, with its `trust`. `guessed` is that of a `Guessed`, with a weight in
    `guess_trusts` for each of its guesses.
    """

    parts: Sequence[Sequence[Any]] | None
    shares: Sequence[float] | None
    sharpness: float
    noise: float
    names: State | None = None
    trust: float = 0.0
    guessed: State | None
    guess_trusts: Sequence[float] | None

    _added_params = ("guessed", "guess_trusts")
    # A guess's trust, until labels say more.
    usual_guess_trust: float

    @property
    def named_prior(self) -> Names | None:
        return None if self.names is None else Names.restored(Fields(self.names, "names"))

    @property
    def guessed_prior(self) -> Guessed | None:
        return None if self.guessed is None else Guessed.restored(Fields(self.guessed, "guessed"))

    @property
    def trusts(self) -> Array:
        """The weight of each of its `priors`."""
        n_guesses = len(self.guessed_prior.maps) if self.guessed_prior else 0
        return np.r_[[self.trust] * bool(self.names), self.guess_trusts or [self.usual_guess_trust] * n_guesses]

    def with_trusts(self, trusts: list[float]) -> dict[str, Any]:
        """Give the settings that make these its `trusts`."""
        of_names = {"trust": trusts[0]} if self.names else {}
        of_guesses = tuple(trusts[len(of_names) :])
        return {**of_names, "guess_trusts": of_guesses} if of_guesses else of_names

    def priors(self, rows: Rows, classes: Array | None) -> Array:
        """Give what each source says of some rows before any label, as (sources, rows, outputs)."""
        priors = np.zeros((len(self.trusts), len(rows), 1 if classes is None else len(classes)))
        if source := self.named_prior or self.guessed_prior:
            known = [self.named_prior.prior(rows)] if self.named_prior else []
            known += list(self.guessed_prior.priors(rows)) if self.guessed_prior else []
            priors[:, :, [0] if classes is None else np.searchsorted(classes, source.classes)] = known
        return priors

    def prior(self, rows: Rows, classes: Array | None = None) -> Array:
        return np.tensordot(self.trusts, self.priors(rows, classes), 1)

    def kernel_for(self, n_features: int) -> BlockKernel:
        """Check the settings, and give their kernel for rows of this width."""
        inputs.require_number("noise", self.noise, minimum=0, inclusive=False)
        inputs.require_number("sharpness", self.sharpness, minimum=0, inclusive=False)
        parts = [Part(*part) for part in self.parts or [("plain", n_features, 2.0 * n_features)]]
        if sum(part.width for part in parts) != n_features:
            raise ValueError(f"The widths of the parts do not add up to the {n_features} columns of X.")
        return BlockKernel(parts, self.shares or usual_shares(parts), self.sharpness)

    def _by_blocks(self, X: Stored, task: Any) -> Array:
        """Call `task` with each block of some rows and their kernel against the training rows, and join the results."""
        kernel = self.kernel_for(self.n_features_in_)
        training = Rows.of(self.rows_, kernel.parts)

        def on_block(block: slice) -> Array:
            rows = Rows.of(X[block], kernel.parts)
            return task(rows, kernel(rows, training))

        size = max(256, BLOCK_CELLS // max(len(training), 500))
        return np.concatenate(parallel_map(on_block, blocks(X.shape[0], size)))

    def _fitted_state(self) -> State:
        return {"rows": self.rows_, "weights": self.weights_, "beta": self.beta_}

    def _restore(self, fitted: Fields) -> None:
        self.rows_ = fitted.take("rows", np.ndarray | sparse.csr_array)
        if self.rows_.shape[1:] != (self.n_features_in_,):
            raise fitted.error("rows", "does not fit the others")
        self.weights_ = fitted.array("weights", self.rows_.shape[0])
        self.beta_ = fitted.array("beta", self.rows_.shape[0], "classes")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
