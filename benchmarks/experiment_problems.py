"""Experiments with known results. The peer's Python reads this too, so it needs only NumPy and pandas."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

BATCH = 5
GRIDS = {
    "arylation_yield_cost.csv": {"yield": "max", "cost": "min"},
    "redoxmers.csv.gz": {"abs_lam_diff": "min", "ered": "min", "gsol": "min"},
    "lnp3.csv.gz": {"drug_loading": "max", "encap_efficiency": "max", "particle_diameter": "min"},
}
N_RUNS = {"hartmann": 60, "coating": 40, **dict.fromkeys(GRIDS, 40)}

HARTMANN_NAMES = [f"x{k}" for k in range(6)]
_HEIGHTS = np.array([1.0, 1.2, 3.0, 3.2])
_RATES = np.array(
    [[10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14], [3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14]]
)
_CENTRES = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)

PARTS = ["resin", "pigment", "filler"]
SOLVENTS = {"water": (0.7, 60), "ethanol": (1.0, 85), "toluene": (0.85, 105)}
COATING_NOISE = 2.0


def grid(name):
    return pd.read_csv(Path(os.environ["RANKONE_DATA"], "experiments", name))


def hartmann(runs):
    points = runs[HARTMANN_NAMES].to_numpy(float)
    return np.exp(-(np.square(points[:, None] - _CENTRES) * _RATES).sum(axis=2)) @ _HEIGHTS


def coating(runs):
    """A made-up gloss, of at most 100, from three parts that add up to 100, a solvent and a heat."""
    resin, pigment, _ = runs[PARTS].to_numpy(float).T / 100
    height, best_heat = np.array([SOLVENTS[name] for name in runs["solvent"]]).T
    blend = np.exp(-6 * (resin - 0.55) ** 2 - 14 * (pigment - 0.15) ** 2 - 8 * (resin - 0.55) * (pigment - 0.15))
    return 100 * height * blend * np.exp(-(((runs["heat"].to_numpy(float) - best_heat) / 35) ** 2))


def measured(name, runs, random):
    """The results that an optimiser is told."""
    return hartmann(runs) if name == "hartmann" else coating(runs) + random.normal(0, COATING_NOISE, len(runs))
