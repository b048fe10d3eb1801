"""Which rows to label next, and the list of strategies that choose them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rankone._registry import Registry

if TYPE_CHECKING:
    from rankone._active.strategies import Strategy

STRATEGIES: Registry[type[Strategy]] = Registry(
    {
        "auto": "auto.Auto",
        "variance": "strategies.Variance",
        "variance_reduction": "strategies.VarianceReduction",
        "margin": "strategies.Margin",
        "random": "strategies.Random",
        "maximize": "optimise.Maximize",
        "minimize": "optimise.Minimize",
    },
    __name__,
)
