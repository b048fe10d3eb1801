"""Low-level optimisations, each timed with and without. One that saves under 10% is not worth its code."""

import operator
import timeit
import types
import warnings
from functools import partial
from unittest import mock

import numba
import numpy as np
from cluster import on_both_schedulers
from logistic import correlated
from scipy import sparse

from rankone import LogisticRegression
from rankone._distributed.arrays import source as dask_source
from rankone._models.logistic.solve import epoch


def compare(name, job, switched_off, rounds):
    """Median times of `job` as it is and under the patch `switched_off`. They take turns, after one warm-up."""
    times = []
    with warnings.catch_warnings(action="ignore"):
        for _ in range(rounds + 1):
            seconds = timeit.timeit(job, number=1)
            with switched_off:
                times.append((seconds, timeit.timeit(job, number=1)))
    on, off = np.transpose(times[1:])
    low, middle, high = np.quantile(1 - on / off, [0.25, 0.5, 0.75])
    saving = f"saves {middle:.0%} (quartiles {low:.0%} to {high:.0%}, {rounds} pairs)"
    print(f"{name}: {np.median(on):.3f} s with, {np.median(off):.3f} s without; {saving}", flush=True)


def ablate_prefetch():
    visit = epoch._visit.__wrapped__
    plain = types.FunctionType(visit.__code__, visit.__globals__ | {"prefetch": numba.njit(lambda array, index: None)})
    plain = numba.njit(nogil=True, error_model="numpy", fastmath={"contract", "reassoc"})(plain)
    X, y = correlated(200_000, 100)
    tables = {
        "200,000 x 100": (X, y),
        "1,000,000 x 20": correlated(1_000_000, 20),
        "20,000 x 1,000": correlated(20_000, 1000),
        "200,000 x 100, sparse": (sparse.csr_array(X * (np.abs(X) > 1.3)), y),
    }
    for name, table in tables.items():
        for epochs in (1, 10):
            fit = partial(LogisticRegression(solver="sga", max_iter=epochs, random_state=0).fit, *table)
            compare(f"Prefetch, max_iter={epochs}, {name}", fit, mock.patch.object(epoch, "_visit", plain), 9)


def ablate_mallopt():
    for n_rows, n_blocks in ((1_000_000, 4), (5_000_000, 10)):
        for name, arrays in on_both_schedulers(*correlated(n_rows, 50), n_blocks):
            if name != "threads":
                fit = partial(LogisticRegression().fit, *arrays)
                switched_off = mock.patch.object(dask_source, "reusing_memory", operator.call)
                compare(f"mallopt, {n_rows:,} x 50 on {name}", fit, switched_off, 7)


JOBS = [ablate_prefetch, ablate_mallopt]
