"""Dask: against our own fit in memory, against dask-ml, and on more data than the workers can hold."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
from dask_ml import linear_model
from distributed import Client, LocalCluster
from logistic import ACCURACY, correlated, objective

from rankone import LogisticRegression
from rankone._matrix.dask_source import DaskSource

from harness import best_time, loosest_that_counts, report

WORKER_BYTES = 800e6
# The client runs alone in a process, which reports its own peak.
CLIENT = """
import atexit, re, sys
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1], file=sys.stderr))
"""
COMMAND = CLIENT + "from rankone._cli.app import app; app()"
LIBRARY = (
    CLIENT
    + """
import dask.dataframe, distributed, rankone
with distributed.Client(sys.argv[2]):
    rows = dask.dataframe.read_parquet(sys.argv[1])
    print(rankone.LogisticRegression().fit(rows.drop(columns="y"), rows["y"]).certificate_.status)
"""
)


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
    return linear_model.LogisticRegression(solver=solver, tol=tol, max_iter=300).fit(X, y)


def cluster_tall():
    X, y = correlated(5_000_000, 50)
    in_memory, best = best_time(lambda: LogisticRegression().fit(X, y))
    goal = best.certificate_.objective * (1 + ACCURACY)
    for name, cluster in (("threads", nullcontext), ("2 worker processes", partial(two_workers, 6e9))):
        with cluster() as running, Client(running) if running else nullcontext() as client:
            blocks = [np.array_split(array, 10) for array in (X, y)]
            if client:
                futures = [[client.scatter(block, hash=False) for block in own] for own in blocks]
                arrays = [
                    da.concatenate([da.from_delayed(f, b.shape, b.dtype) for f, b in zip(*pair, strict=True)]).persist()
                    for pair in zip(futures, blocks, strict=True)
                ]
            else:
                arrays = [da.from_array(array, chunks=(500_000, *array.shape[1:]), name=False) for array in (X, y)]
            fit = partial(LogisticRegression().fit, *arrays)
            ours, model = best_time(fit, budget=20)
            assert model.certificate_.status == "optimal" and objective(model, X, y) <= goal
            report(f"5,000,000 x 50 on {name}", ours, {"2 x in memory": 2 * in_memory}, 1, f"{passes_of(fit)} passes.")
            found = {
                f"dask-ml {solver}": loosest_that_counts(
                    partial(dask_ml, solver, *arrays), lambda peer: objective(peer, X, y) <= goal, patience=60
                )
                for solver in ("lbfgs", "newton", "admm")
            }
            report("    The same", ours, {solver: timed and timed[0] for solver, timed in found.items()}, 5)


def client_run(script, *args):
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", script, *map(str, args)], capture_output=True, text=True, check=False)
    assert not done.returncode, done.stderr
    return done.stdout, f"{time.perf_counter() - start:.0f} s, client {int(done.stderr.split()[-1]) / 1024:.0f} MiB"


def cluster_beyond_memory(n_files=100, n_rows=100_000, width=50):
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
        cost = client_run(COMMAND, "next", folder, "--target", "unknown", "--drop", "y", *remote)[1]
        print(f"    rankone next: {cost}")


JOBS = [cluster_tall, cluster_beyond_memory]
