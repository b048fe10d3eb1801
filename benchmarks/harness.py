"""Timing and reporting that every benchmark shares."""

import os
import subprocess
import sys
import time
import timeit
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

# OpenBLAS and OpenMP threads spin for a while after their work, and would slow whoever runs next.
SETTLE_SECONDS = 0.3
MOST_SECONDS = 100
TOLERANCES = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-8, 1e-10)
# A child's `ru_maxrss` starts from its parent's, so it reports its own peak.
REPORTING_PEAK = """
import atexit, re, sys
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1], file=sys.stderr))
"""
COMMAND = "from rankone._ui.cli.app import app; app()"


class Seconds(float):
    """A time that a job took in another process."""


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


def quickest_accurate(peers, is_accurate, tolerances=TOLERANCES, patience=15):
    """The name and the job of the quickest peer, each `fit(tol)` being at the loosest tolerance that is accurate."""
    found = {}
    for name, fit in peers.items():
        for tol in tolerances:
            seconds, model = best_time(partial(fit, tol), repeats=1)
            if is_accurate(model):
                # The first run may have loaded something.
                seconds = min(seconds, best_time(partial(fit, tol), repeats=1)[0]) if seconds < 5 else seconds
                found[seconds] = f"{name} (tol {tol:g})", partial(fit, tol)
            if seconds in found or seconds > min(patience, 2 * min(found, default=np.inf)):
                break
        print(f"    {name}: {seconds:.3f} s, {'accurate' if seconds in found else 'not yet accurate'}", flush=True)
    return found[min(found)]


def check(measure, value, *, most=np.inf, least=-np.inf):
    target = f"at most {most:g}" if most < np.inf else f"at least {least:g}"
    verdict = (
        f"; target {target} {'met' if least <= value <= most else 'MISSED'}" if np.isfinite([most, least]).any() else ""
    )
    print(f"    {measure}: {value:.3f}{verdict}", flush=True)


def check_ratio(measure, first, second, scale=1, **target):
    """The median of five ratios of two jobs' times, which take turns. Very slow ones take fewer turns.

    A job that runs elsewhere returns its own `Seconds`.
    """
    times = []
    while len(times) < 5 and np.sum(times) < MOST_SECONDS:
        runs = [best_time(job, repeats=1) for job in (first, second)]
        times.append([result if isinstance(result, Seconds) else seconds for seconds, result in runs])
    times = np.array(times) * [scale, 1]
    ratios, (one, other) = times[:, 0] / times[:, 1], np.median(times, axis=0)
    spread = f"{len(ratios)} turns, from {ratios.min():.3g} to {ratios.max():.3g}"
    check(f"{measure} ({one:.3g} s, {other:.3g} s; {spread})", np.median(ratios), **target)


def race(ours, name, peer, target=-np.inf, scale=1):
    check_ratio(f"{name} over ours", peer, ours, scale, least=target)


def as_a_process(*arguments, script=COMMAND):
    """The command's seconds, its peak in GB, and its output."""
    start, line = time.perf_counter(), [sys.executable, "-c", REPORTING_PEAK + script, *map(str, arguments)]
    done = subprocess.run(line, capture_output=True, text=True, check=False)
    assert not done.returncode, done.stderr
    return time.perf_counter() - start, int(done.stderr.split()[-1]) * 1024 / 1e9, done.stdout


def in_parallel(task, jobs):
    with ProcessPoolExecutor(2) as pool:
        return np.array(list(pool.map(task, jobs)))


def public_file(name):
    """A file of the public data, or None, saying why."""
    if not os.environ.get("RANKONE_DATA"):
        print(f"{name}: skipped, because RANKONE_DATA is not set")
        return None
    return Path(os.environ["RANKONE_DATA"]) / name
