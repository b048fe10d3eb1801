"""Which rows to label next, and the list of strategies that choose them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rankone._core.registry import Registry

if TYPE_CHECKING:
    from rankone._picking.strategies.standard import Strategy

STRATEGIES: Registry[type[Strategy]] = Registry(
    {
        "auto": "auto.Auto",
        "variance": "standard.Variance",
        "variance_reduction": "standard.VarianceReduction",
        "margin": "standard.Margin",
        "random": "standard.Random",
        "maximize": "optimise.Maximize",
        "minimize": "optimise.Minimize",
    },
    __name__,
)
