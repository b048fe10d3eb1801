"""Timing and reporting that every benchmark shares."""

import os
import time
import timeit
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

# OpenBLAS and OpenMP threads spin for a while after their work, and would slow whoever runs next.
SETTLE_SECONDS = 0.3


def best_time(job, *, repeats=5, budget=6.0):
    """The quickest of several runs, and the last result. A slow job runs fewer times."""
    time.sleep(SETTLE_SECONDS)
    times = []
    while len(times) < repeats and sum(times) < budget:
        with warnings.catch_warnings(action="ignore"):
            start = time.perf_counter()
            result = job()
            times.append(time.perf_counter() - start)
    return min(times), result


def best_times(jobs, rounds):
    """For quick jobs: each one's best time, taking turns, so that a busy spell slows them all alike."""
    times = [[timeit.timeit(job, number=1) for job in jobs] for _ in range(rounds)]
    return [min(own) for own in zip(*times, strict=True)]


def loosest_that_counts(fit, is_accurate, tolerances=(1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-8, 1e-10), patience=15):
    """The time of `fit(tol)` at the loosest accurate tolerance, and that tolerance; or None."""
    for tol in tolerances:
        seconds, model = best_time(lambda tol=tol: fit(tol), repeats=1)
        if is_accurate(model) and seconds > 20:
            return seconds, tol
        if is_accurate(model):
            return min(seconds, best_time(lambda tol=tol: fit(tol), repeats=3)[0]), tol
        if seconds > patience:
            break
    return None


def report(job, ours, peers, target, note=""):
    """Print one result. `peers` maps a name to its seconds, or to None if it never became accurate."""
    name = min((name for name in peers if peers[name] is not None), key=peers.get)
    ratio = peers[name] / ours
    verdict = f"; target {target:g}x {'met' if ratio >= target else 'MISSED'}" if target else ""
    print(f"{job}: ours {ours:.3f} s, {ratio:.1f}x {name}{verdict}. {note}".strip())
    for name, seconds in peers.items():
        print(f"    {name}: {'not accurate in time' if seconds is None else f'{seconds:.3f} s'}", flush=True)


def check(measure, value, *, most=np.inf, least=-np.inf):
    target = f"at most {most:g}" if most < np.inf else f"at least {least:g}"
    print(f"    {measure}: {value:.3f}; target {target} {'met' if least <= value <= most else 'MISSED'}", flush=True)


def check_ratio(measure, first, second, scale=1, **target):
    """The median of five ratios of two jobs' times, which take turns."""
    with warnings.catch_warnings(action="ignore"):
        times = np.array([[best_time(job, repeats=1)[0] for job in (first, second)] for _ in range(5)]) * [scale, 1]
    ratios, (one, other) = times[:, 0] / times[:, 1], np.median(times, axis=0)
    check(
        f"{measure} ({one:.3g} s, {other:.3g} s; from {ratios.min():.3g} to {ratios.max():.3g})",
        np.median(ratios),
        **target,
    )


def in_parallel(task, jobs):
    with ProcessPoolExecutor(2) as pool:
        return np.array(list(pool.map(task, jobs)))


def public_file(name):
    """A file of the public data, or None, saying why."""
    if not os.environ.get("RANKONE_DATA"):
        print(f"{name}: skipped, because RANKONE_DATA is not set")
        return None
    return Path(os.environ["RANKONE_DATA"]) / name
