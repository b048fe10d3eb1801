"""Dask: against our own fit in memory, against dask-ml, and on more data than the workers can hold."""

import json
import tempfile
from functools import partial
from itertools import starmap
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from logistic import ACCURACY, correlated, objective

from rankone import LogisticRegression
from rankone._distributed.arrays.source import DaskSource

from harness import COMMAND, as_a_process, check, check_ratio, quickest_accurate, race

WORKER_BYTES = 800e6
# dask-ml's default, ADMM, is several times slower than either of these.
TOLERANCES = (10, 1, 0.1, 1e-2, 1e-3, 1e-4)
LIBRARY = """
import dask.dataframe, distributed, rankone
with distributed.Client(sys.argv[2]):
    rows = dask.dataframe.read_parquet(sys.argv[1])
    print(rankone.LogisticRegression().fit(rows.drop(columns="y"), rows["y"]).certificate_.status)
"""


def two_workers(memory_limit):
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    return LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=memory_limit, silence_logs=50, **addresses)


def passes_of(job):
    reduce, count = DaskSource.reduce, []
    DaskSource.reduce = lambda *args: count.append(1) or reduce(*args)
    try:
        job()
    finally:
        DaskSource.reduce = reduce
    return len(count)


def dask_ml(solver, X, y, tol):
    from dask_ml import linear_model

    return linear_model.LogisticRegression(solver=solver, tol=tol, max_iter=300).fit(X, y)


def on_both_schedulers(X, y, n_blocks):
    """The rows as Dask arrays in memory: here, and then on two workers."""
    yield "threads", [da.from_array(array, (len(y) // n_blocks, *array.shape[1:]), name=False) for array in (X, y)]
    with two_workers(6e9) as cluster, Client(cluster) as client:
        workers = list(client.scheduler_info()["workers"])

        def scattered(place, block):
            return da.from_delayed(client.scatter(block, workers[place % 2], hash=False), block.shape, block.dtype)

        arrays = [da.concatenate(list(starmap(scattered, enumerate(np.split(array, n_blocks))))) for array in (X, y)]
        yield "2 worker processes", client.persist([array.map_blocks(np.copy) for array in arrays])


def race_dask_ml(solvers, arrays, X, y, goal):
    model = (ours := partial(LogisticRegression().fit, *arrays))()
    assert model.certificate_.status == "optimal" and objective(model, X, y) <= goal
    peers = {f"dask-ml's {solver}": partial(dask_ml, solver, *arrays) for solver in solvers}
    race(ours, *quickest_accurate(peers, lambda peer: objective(peer, X, y) <= goal, TOLERANCES, 120), 5)


def cluster_tall():
    X, y = correlated(5_000_000, 50)
    goal = (in_memory := partial(LogisticRegression().fit, X, y))().certificate_.objective * (1 + ACCURACY)
    for name, arrays in on_both_schedulers(X, y, 10):
        print(f"5,000,000 x 50 on {name}")
        check("passes", passes_of(ours := partial(LogisticRegression().fit, *arrays)), most=12)
        check_ratio("over our time in memory", ours, in_memory, most=2)
        race_dask_ml(["newton"], arrays, X, y, goal)


def cluster_peer():
    X, y = correlated(1_000_000, 50)
    goal = LogisticRegression().fit(X, y).certificate_.objective * (1 + ACCURACY)
    for name, arrays in on_both_schedulers(X, y, 4):
        print(f"1,000,000 x 50 on {name}")
        race_dask_ml(["newton", "lbfgs"], arrays, X, y, goal)


def client_run(script, *args):
    seconds, peak, output = as_a_process(*args, script=script)
    return output, f"{seconds:.0f} s, client {1000 * peak:.0f} MB"


def cluster_beyond_memory(n_files=80, n_rows=100_000, width=50):
    rng = np.random.default_rng(0)
    weights = rng.normal(size=width) * 2 / np.sqrt(width)
    with tempfile.TemporaryDirectory() as scratch, two_workers(WORKER_BYTES) as cluster:
        folder, model, remote = (
            Path(scratch, "rows"),
            Path(scratch, "model"),
            ("--scheduler", cluster.scheduler_address),
        )
        folder.mkdir()
        for place in range(n_files):
            X = rng.normal(size=(n_rows, width))
            rows = pd.DataFrame(X).add_prefix("x").assign(y=(X @ weights + rng.logistic(size=n_rows) > 0) * 1)
            rows.to_parquet(folder / f"{place}.parquet", use_dictionary=False)
        size = 8 * n_files * n_rows * width
        print(f"{n_files * n_rows:,} x {width} in Parquet is {size / (2 * WORKER_BYTES):.1f} times the workers' memory")
        status, cost = client_run(LIBRARY, folder, cluster.scheduler_address)
        print(f"    LogisticRegression.fit: {status.strip()}, {cost}; target 500 MB", flush=True)
        output, cost = client_run(COMMAND, "fit", folder, "--target", "y", "--json", "--out", model, *remote)
        record = json.loads(output)
        bound = f"leave-one-out loss within {record['loo']['mean_loss_bound']:.0e}"
        print(f"    rankone fit: {record['certificate']['status']}, {bound}, {cost}", flush=True)
        cost = client_run(COMMAND, "predict", model, folder, "--out", Path(scratch, "predicted"), *remote)[1]
        print(f"    rankone predict: {cost}", flush=True)


JOBS = [cluster_tall, cluster_peer, cluster_beyond_memory]
