"""An automatic model's two members: tuned and fitted, added to, and held out."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from rankone._core import progress
from rankone._core.matrix.threads import parallel_map
from rankone._core.types import Array
from rankone._models.auto.blend import Blend
from rankone._models.auto.evidence import tune_kernel
from rankone._models.auto.linear import fit_linear, is_affordable, tune_linear, widened
from rankone._models.auto.rows import Rows
from rankone._models.auto.solve import GaussianProcess
from rankone.kernels._mixture import Mixture, Scaling


@dataclass(frozen=True)
class Members:
    """The fitted Gaussian process and linear model, and how they are blended.

    `linear` is None if it would be too slow. It was fitted to the classes' codes, with the penalty `C`.

    For amounts, `noise_variance` is that of a measurement, and is infinite until the labels differ.
    """

    process: GaussianProcess
    linear: Any
    C: float
    blend: Blend
    noise_variance: float

    @classmethod
    def tuned(cls, given: Rows, scaling: Scaling | None = None, *, falls_back: bool = True, n_final: int = 0) -> Self:
        """Tune and fit both members, and their blend. Every choice that looks at the labels is made here.

        If the settings are for a fit to more rows, `n_final` is their number.
        """
        rows = given[given.costs > 0].merged()
        scaling = scaling or Scaling.of(rows.X, rows.weights)
        with progress.part(0.7):
            shape, noise = tune_kernel(rows, scaling)
        kernel = Mixture(tuple(scaling), tuple(shape))
        process = GaussianProcess.fit(kernel, noise, rows.X, rows.targets, rows.weights, n_final)
        linear = None
        C = np.nan
        outputs = None
        losses = None
        variance = np.inf
        curved = rows.targets
        variances = np.zeros(len(rows))
        if np.ptp(rows.y):
            if (pools := rows.pools()) is None:
                curved, variances = process.leave_each_out_roughly(rows.X, rows.targets, rows.weights / rows.counts)
            else:
                curved, variances, _ = hold_out(process, rows, pools, np.arange(len(rows)))
            if is_affordable(rows):
                C, outputs, losses = tune_linear(rows, scaling)
                linear = fit_linear(rows, scaling, C)
        blend = Blend.of(rows, curved, outputs, losses, falls_back=falls_back)
        if rows.class_factors is None and np.ptp(rows.y):
            squares = (curved[:, 0] - rows.y) ** 2 / (rows.counts / rows.weights + variances)
            variance = float(np.average(squares, weights=rows.counts))
        return cls(process, linear, C, blend, variance)

    @property
    def has_varied_labels(self) -> bool:
        return self.blend.offsets is not None or self.noise_variance < np.inf

    @property
    def scaling(self) -> Scaling:
        kernel: Any = self.process.factor.kernel
        return Scaling(*kernel.scaling)

    def outputs(self, X: Array, curved: Array | None = None) -> Array:
        """Predict (rows, 1) amounts or (rows, classes) logits.

        `curved` are the Gaussian process's, if they are at hand.
        """
        blend = self.blend
        linear = None
        if blend.linear_share:
            z = self.scaling.standardised(X)
            if blend.offsets is None:
                linear = self.linear.predict(z)[:, None]
            else:
                linear = widened(self.linear.decision_for(z), self.linear.classes_, len(blend.offsets))
        if curved is None and blend.curved_share:
            curved = self.process.predict(X)
        return blend(curved, linear)

    def refitted(self, given: Rows) -> Self:
        """Fit other rows with the same settings, only to predict. A member with no share is left as it is."""
        rows = given[given.costs > 0].merged()
        process, linear = self.process, self.linear
        if self.blend.curved_share:
            process = GaussianProcess.fit(process.factor.kernel, process.noise, rows.X, rows.targets, rows.weights)
        if self.blend.linear_share:
            linear = fit_linear(rows, self.scaling, self.C)
        return replace(self, process=process, linear=linear)

    def extended(self, rows: Rows, new: Array) -> Self:
        """Extend this fit to `rows` with the same settings. Only the `new` ones are not in it yet."""
        process = self.process
        for row, targets in zip(rows.X[new], rows[new].targets, strict=True):
            process = process.with_row(row, targets)
        return replace(self, process=process, linear=self.linear and fit_linear(rows, self.scaling, self.C))


def hold_out(process: GaussianProcess, rows: Rows, pools: Array | None, wanted: Array) -> tuple[Array, Array, Array]:
    """Give the held-out outputs, variances and bounds at the `wanted` rows.

    Each is predicted without one copy of itself, or, given `pools`, without its pool.
    """
    wanted_rows = rows[wanted]
    if pools is None:
        return process.leave_each_out(wanted_rows.X, wanted_rows.targets, wanted_rows.weights / wanted_rows.counts)
    batches = [np.flatnonzero(pools[wanted] == pool) for pool in np.unique(pools[wanted])]
    found = parallel_map(
        lambda part: process.leave_group_out(part.X, part.targets, part.weights), [wanted_rows[b] for b in batches]
    )
    order = np.argsort(np.concatenate(batches))
    outputs, variances, bounds = (np.concatenate(parts)[order] for parts in zip(*found, strict=True))
    return outputs, variances, bounds
