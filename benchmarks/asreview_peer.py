"""ASReview's default model, and buscarpy's stopping rule. It prints its result as JSON."""

import bisect
import json
import sys
import time

import numpy as np
import pandas as pd
from asreview import ActiveLearningCycle
from asreview.models.models import get_ai_config
from buscarpy import calculate_h0
from threadpoolctl import threadpool_limits


def prepared(path):
    table, cycle = pd.read_csv(path).fillna(""), ActiveLearningCycle.from_meta(get_ai_config()["value"])
    return cycle, cycle.transform(table), table["included"].to_numpy()


def next_row(cycle, X, y, order):
    """As its simulations pick one."""
    pool = np.setdiff1d(np.arange(len(y)), order)
    cycle.fit(X[order], y[order])
    return int(pool[cycle.rank(X[pool])[0]])


def screen(path, *known):
    """The labels in the order read, and how many had been read when the rule first said to stop."""
    (cycle, X, y), order = prepared(path), list(known)
    with threadpool_limits(1):
        while y[order].sum() < y.sum():
            order.append(next_row(cycle, X, y, order))
    labels = np.r_[y[order], np.zeros(len(y) - len(order), dtype=int)]

    def stops(read):
        # It gives no p-value once too few rows are left to hold the relevant ones that would have been missed.
        chance = calculate_h0(labels[:read], len(y))
        return chance is None or not chance >= 0.05

    # Its p-value only falls between one find and the next, so one look before each find says where to search.
    ends = [*np.flatnonzero(labels)[1:].tolist(), len(y) - 1]
    start, end = next(((a + 1, b) for a, b in zip([0, *ends], ends, strict=False) if stops(b)), (len(y), len(y)))
    return labels.tolist(), start + bisect.bisect_left(range(start, end), True, key=stops)


def step(path, n_labels):
    (cycle, X, y), order, times = prepared(path), list(range(n_labels)), []
    for _ in range(30):
        start = time.perf_counter()
        order.append(next_row(cycle, X, y, order))
        times.append(time.perf_counter() - start)
    return float(np.median(times))


if __name__ == "__main__":
    print(json.dumps({"screen": screen, "step": step}[sys.argv[1]](sys.argv[2], *map(int, sys.argv[3:]))))
