"""Run BayBE's defaults on a problem, in a Python of its own. It prints each seed's runs and seconds as JSON."""

import json
import sys
import time
import warnings

import experiment_problems as problems
import numpy as np
import pandas as pd
from baybe import Campaign, active_settings
from baybe.constraints import ContinuousLinearConstraint
from baybe.objectives import ParetoObjective
from baybe.parameters import CategoricalParameter, NumericalContinuousParameter, NumericalDiscreteParameter
from baybe.searchspace import SearchSpace
from baybe.targets import NumericalTarget


def campaign_for(name):
    if name == "hartmann":
        factors = [NumericalContinuousParameter(factor, (0, 1)) for factor in problems.HARTMANN_NAMES]
        return Campaign(SearchSpace.from_product(factors), NumericalTarget("y").to_objective())
    if name == "coating":
        factors = [NumericalContinuousParameter(part, (0, 100)) for part in problems.PARTS]
        factors += [
            NumericalContinuousParameter("heat", (40, 120)),
            CategoricalParameter("solvent", list(problems.SOLVENTS)),
        ]
        mixture = ContinuousLinearConstraint(problems.PARTS, "=", [1.0] * 3, 100.0)
        return Campaign(SearchSpace.from_product(factors, [mixture]), NumericalTarget("y").to_objective())
    goals = problems.GRIDS[name]
    factors = [
        (NumericalDiscreteParameter if cells.dtype.kind in "if" else CategoricalParameter)(factor, sorted(set(cells)))
        for factor, cells in problems.grid(name).drop(columns=list(goals)).items()
    ]
    targets = [NumericalTarget(goal, minimize=wish == "min") for goal, wish in goals.items()]
    return Campaign(SearchSpace.from_product(factors), ParetoObjective(targets))


def replay(name, seed, n_runs):
    active_settings.random_seed = seed
    campaign, random, done, seconds = campaign_for(name), np.random.default_rng(seed), [], []
    for _ in range(n_runs // problems.BATCH):
        start = time.perf_counter()
        runs = campaign.recommend(problems.BATCH)
        seconds.append(time.perf_counter() - start)
        if name in problems.GRIDS:
            runs = runs.merge(problems.grid(name).astype(runs.dtypes.to_dict()))
        else:
            runs["y"] = problems.measured(name, runs, random)
        campaign.add_measurements(runs)
        done.append(runs)
    return {"runs": pd.concat(done).to_dict("list"), "seconds": seconds}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for seed in sys.argv[3:]:
        print(json.dumps(replay(sys.argv[1], int(seed), int(sys.argv[2]))), flush=True)
