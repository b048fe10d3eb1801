"""Experiments from spaces and grids, beside BayBE and a fixed Gaussian process; and whether what is said holds."""

import json
import os
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import experiment_problems as problems
import numpy as np
import pandas as pd
from intervals import surface
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from threadpoolctl import threadpool_limits

import rankone
from rankone._models.process.front import hypervolume

from harness import check, in_parallel, public_file

SEEDS = range(20)
PEER_SEEDS = range(4)
SPACES = {
    "hartmann": dict.fromkeys(problems.HARTMANN_NAMES, (0, 1)),
    "coating": {
        **dict.fromkeys(problems.PARTS, (0, 100)),
        "heat": (40, 120),
        "solvent": list(problems.SOLVENTS),
        "mixture": {"of": problems.PARTS, "total": 100},
    },
}


def ours(name, seed, n_runs=None, goals=None):
    """The runs that a campaign makes, with their results, and the seconds that each batch took to choose."""
    random, seconds = np.random.default_rng(seed), []
    if name in SPACES:
        campaign = rankone.Campaign(None, "y", maximize=True, space=SPACES[name], random_state=seed)
    else:
        table = problems.grid(name).sample(frac=1, random_state=seed, ignore_index=True)
        settings = table.drop(columns=list(problems.GRIDS[name]))
        campaign = rankone.Campaign(settings, goals=goals or problems.GRIDS[name], random_state=seed)
    for _ in range((n_runs or problems.N_RUNS[name]) // problems.BATCH):
        start = time.perf_counter()
        rows = campaign.ask(problems.BATCH)
        seconds.append(time.perf_counter() - start)
        campaign.tell(
            rows, problems.measured(name, campaign.table.loc[rows], random) if name in SPACES else table.loc[rows]
        )
    return (campaign.table if name in SPACES else table.loc[campaign.labels.index]), seconds


def baybe(name, seeds, n_runs=None):
    """The same by its own code, in an environment of its own."""
    command = [
        Path(os.environ["PYTHON_FOR_BAYBE"]).absolute(),
        Path(__file__).with_name("baybe_peer.py").absolute(),
        name,
    ]
    arguments = map(str, [n_runs or problems.N_RUNS[name], *seeds])
    said = subprocess.run([*command, *arguments], capture_output=True, check=True, cwd=tempfile.gettempdir())
    return [(pd.DataFrame(found["runs"]), found["seconds"]) for found in map(json.loads, said.stdout.splitlines())]


def merit(name, runs):
    """The best true result; or on a grid, the share of the whole grid's hypervolume, from its worst results."""
    if name in SPACES:
        return getattr(problems, name)(runs).max()
    signs = pd.Series(problems.GRIDS[name]).map({"max": 1, "min": -1})
    every, made = ((table[signs.index] * signs).to_numpy() for table in (problems.grid(name), runs))
    found, whole = (hypervolume((merits - every.min(axis=0)) / np.ptp(every, axis=0)) for merits in (made, every))
    return found / whole


def our_merit(job):
    with threadpool_limits(1):
        return merit(job[0], ours(*job)[0])


def experiments_against_baybe():
    leads = []
    for name in [*SPACES, *(problems.GRIDS if public_file("experiments") else ())]:
        own = in_parallel(our_merit, [(name, seed) for seed in SEEDS])
        peer = np.array([merit(name, runs) for runs, _ in baybe(name, PEER_SEEDS)])
        words = " and ".join(f"{x.mean():.3f} ± {x.std(ddof=1) / len(x) ** 0.5:.3f}" for x in (own, peer))
        check(
            f"{name}, ours and BayBE's: {words}; the lead",
            own.mean() - peer.mean(),
            **{"least": 0} if name in SPACES else {},
        )
        leads += [own.mean() - peer.mean()] * (name not in SPACES)
    if leads:
        check("the mean lead on the grids", np.mean(leads), least=0)


def experiments_speed():
    for name in [*SPACES, *(problems.GRIDS if public_file("experiments") else ())]:
        peer, own = (np.median(seconds[1:]) for seconds in (baybe(name, [0], 30)[0][1], ours(name, 0, 30)[1]))
        check(f"{name}, a batch of 5: BayBE's {peer:.2f} s over our {own:.3f} s", peer / own, least=10)


def top_rows(job):
    """How many of the best 5% are among 50 runs: ours, and those of a fixed Matérn process at mean plus one error."""
    name, goal, seed = job
    table, wish = problems.grid(name), problems.GRIDS[name][goal]
    sign = 1 if wish == "max" else -1
    y = sign * table[goal].to_numpy()
    X = pd.get_dummies(table.drop(columns=list(problems.GRIDS[name]))).to_numpy(float)
    X = (X - X.min(axis=0)) / np.ptp(X, axis=0)
    found = []
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        found.append(sign * ours(name, seed, 50, {goal: wish})[0][goal].to_numpy())
        for length in (1.0, 2.0):
            rows = np.random.default_rng(seed).choice(len(y), problems.BATCH, replace=False)
            model = GaussianProcessRegressor(
                kernels.Matern(length, nu=2.5), alpha=0.01, optimizer=None, normalize_y=True
            )
            while len(rows) < 50:
                bounds = np.add(*model.fit(X[rows], y[rows]).predict(X, return_std=True))
                bounds[rows] = -np.inf
                rows = np.r_[rows, np.argsort(-bounds)[: problems.BATCH]]
            found.append(y[rows])
    return [(results >= np.quantile(y, 0.95)).sum() for results in found]


def best_early_yield(seed):
    with threadpool_limits(1):
        return ours("arylation_yield_cost.csv", seed, 20, {"yield": "max"})[0]["yield"].max()


def experiments_one_goal():
    if not public_file("experiments"):
        return
    print("Of the best 5%, in 50 runs: ours, and a fixed Matérn process with the lengths 1 and 2")
    means = []
    for name, goal in ((name, goal) for name, goals in problems.GRIDS.items() for goal in goals):
        means.append(in_parallel(top_rows, [(name, goal, seed) for seed in SEEDS]).mean(axis=0))
        print(f"    {name}, {goal}:", *means[-1].round(1))
    own, *peers = np.mean(means, axis=0)
    check(f"ours, {own:.1f}, over the better peer's mean", own / max(peers), least=1)
    check("the best yield of 20 arylations", in_parallel(best_early_yield, SEEDS).mean(), least=88.4)


def claims_held(job):
    """After 15 and 30 runs: whether the gain that was left is within the most that was said; and the intervals."""
    kind, seed = job
    random, gains, intervals = np.random.default_rng(seed), [], []
    if kind in SPACES:
        campaign = rankone.Campaign(None, "y", maximize=True, space=SPACES[kind], random_state=seed)
        best = {"hartmann": 3.3224, "coating": 100.0}[kind]
    else:
        table, y = surface(kind, seed)
        campaign, best = rankone.Campaign(table, "y", maximize=True, random_state=seed), y.max()
    with threadpool_limits(1):
        for batch in range(1, 7):
            rows = campaign.ask(5)
            results = problems.measured(kind, campaign.table.loc[rows], random) if kind in SPACES else y[rows]
            campaign.tell(rows, results)
            if batch % 3 == 0:
                goal = campaign.status().goals["y"]
                gains.append(best - goal.best <= goal.most_gain + 1e-9)
            if batch > 1 and kind not in SPACES:
                intervals += [pick.low <= y[pick.position] <= pick.high for pick in campaign.picks(5).rows]
    return np.mean(gains), np.mean(intervals) if intervals else np.nan


def experiments_claims():
    print("The share of 80 statements of the most that is left to gain that held, and of the picks' 95% intervals")
    for kind in ("peaks", "hill", "plane", "waves", *SPACES):
        print(
            f"    {kind}:", *in_parallel(claims_held, [(kind, seed) for seed in range(100, 140)]).mean(axis=0).round(3)
        )


JOBS = [experiments_against_baybe, experiments_speed, experiments_one_goal, experiments_claims]
