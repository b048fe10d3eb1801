"""Small problems, start-up, compilation, the machine's limits, and growth with the size of the data."""

import compileall
import os
import subprocess
import sys
import tempfile
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import discriminant_analysis, linear_model, svm

import rankone
from rankone import SVC, ActiveLearner, BasisRegression, GaussianClassifier, LogisticRegression, leave_one_out

from harness import best_time, best_times, check, check_ratio


def classes(n_rows, width):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, width))
    return X, (X[:, :10].sum(axis=1) * 0.6 + rng.logistic(size=n_rows) > 0).astype(int)


def small():
    X, y = classes(100, 10)
    solvers = {name: linear_model.LogisticRegression(solver=name) for name in ("lbfgs", "newton-cholesky", "liblinear")}
    for name, model, peers, target in (
        ("Logistic", LogisticRegression(), solvers, 1),
        ("LDA", GaussianClassifier(), {"lsqr": discriminant_analysis.LinearDiscriminantAnalysis("lsqr")}, 0),
        ("Ridge", BasisRegression(alpha=1.0), {"Ridge": linear_model.Ridge()}, 0),
        ("RBF SVM", SVC(), {"LIBSVM": svm.SVC()}, 0),
    ):
        fits = [partial(each.fit, X, y) for each in (model, *peers.values())]
        times = best_times(fits, 300)
        for peer, theirs in zip(peers, times[1:], strict=True):
            check(
                f"{name}, 100 x 10: {peer} over our {1000 * times[0]:.2f} ms",
                theirs / times[0],
                least=target or -np.inf,
            )


def start_up():
    seconds = best_time(
        lambda: subprocess.run([sys.executable, "-m", "rankone", "--help"], capture_output=True), repeats=10
    )
    check("rankone --help; seconds", seconds[0], most=0.3)
    command = [sys.executable, "-m", "rankone", "inspect", Path(__file__).parents[1] / "examples/breast_cancer.csv"]
    seconds = best_time(lambda: subprocess.run(command, capture_output=True, check=True), repeats=10)
    check("rankone inspect, 569 x 31; seconds", seconds[0], most=1.5)


def waits():
    """Whole commands with few labels, and `status` with many."""
    random = np.random.default_rng(0)
    y = random.integers(2, size=40_000)
    table = pd.DataFrame((random.normal(size=(2, 10))[y] * 0.7 + random.normal(size=(40_000, 10))).round(3))

    def labelled(count):
        return table.add_prefix("c").assign(y=np.where(np.arange(len(y)) < count, np.array(["p", "q"])[y], ""))

    def python(*arguments):
        return partial(subprocess.run, [sys.executable, *arguments], capture_output=True, check=True)

    # An installed package has its bytecode.
    compileall.compile_dir(Path(rankone.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        labelled(100)[:1000].to_csv(path := Path(folder, "t.csv"), index=False)
        for name in ("fit", "next", "status"):
            jobs = python("-m", "rankone", name, path, "--target", "y"), python("-c", "import pandas, sklearn.base")
            check_ratio(f"{name} with 100 labels, over importing pandas and scikit-learn", *jobs, most=1.4)
    rankone.Campaign(labelled(100), "y").status()
    for count in (2000, 20_000):
        seconds = best_time(rankone.Campaign(labelled(count), "y").status, repeats=1)[0]
        check(f"status with {count:,} labels; seconds", seconds)


FIRST_USE = """
import time, numpy as np, numba, scipy.sparse as sparse
from rankone import *
X = np.random.default_rng(0).normal(size=(120, 5))
y = X.sum(axis=1) + X[::-1, 0] > 0
start = time.perf_counter()
{}
print(time.perf_counter() - start)
"""
FAMILIES = {
    "L1 fit": "LogisticRegression(l1_ratio=1).fit(X, y)",
    "L1 fit and leave-one-out": "leave_one_out(LogisticRegression(l1_ratio=1), X, y)",
    "sparse logistic fit": "LogisticRegression().fit(sparse.csr_array(X), y)",
    "large softmax fit": "LogisticRegression().fit(np.tile(X, (50, 100)), np.arange(6000) % 10)",
    "automatic model": "AutoClassifier().fit(np.random.default_rng(0).normal(size=(1200, 10)), np.tile(y, 10))",
    "stochastic ascent": "LogisticRegression(solver='sga').fit(X, y)",
    "SVM fit": "SVC().fit(X, y).predict(X)",
    "SVM fit and leave-one-out": "leave_one_out(SVC(), X, y)",
}


def compilation():
    """The first use in an installation, less the first use in a later process. The other families compile nothing."""
    for name, job in FAMILIES.items():
        with tempfile.TemporaryDirectory() as cache:
            command, environment = (
                [sys.executable, "-c", FIRST_USE.format(job)],
                os.environ | {"NUMBA_CACHE_DIR": cache},
            )
            cold, warm = (float(subprocess.run(command, env=environment, capture_output=True).stdout) for _ in range(2))
        check(f"Compiling for the {name}, which later loads in {warm:.2f} s; seconds", cold - warm, most=5)


def limits():
    X, square = classes(200_000, 100)[0], classes(2000, 2000)[0]
    print(f"One pass over 200,000 x 100: {X.nbytes / best_time(lambda: X @ X[0], repeats=20)[0] / 1e9:.1f} GB/s")
    for dtype in ("float64", "float32"):
        rate = 2 * 2000**3 / best_time(partial(np.matmul, square.astype(dtype), square[::-1].astype(dtype)))[0]
        print(f"Matrix product in {dtype}: {rate / 1e9:.0f} GFLOP/s")


def picks(X, y):
    learner = ActiveLearner(LogisticRegression(), X, random_state=0)
    learner.tell(range(100), y[:100])
    return learner.ask(20)


GROWING = {
    "Logistic fit": (lambda X, y: LogisticRegression().fit(X, y), 50_000, 50),
    "L1 fit": (lambda X, y: LogisticRegression(100 / len(y), l1_ratio=1).fit(X, y), 50_000, 50),
    "Linear SVM fit": (lambda X, y: SVC(kernel="linear").fit(X, y), 20_000, 30),
    "RBF SVM fit": (lambda X, y: SVC().fit(X, y), 2000, 30),
    "QDA fit": (lambda X, y: GaussianClassifier("full").fit(X, y), 50_000, 50),
    "Ridge fit": (lambda X, y: BasisRegression(alpha=1.0).fit(X, y), 50_000, 50),
    "Logistic leave-one-out": (partial(leave_one_out, LogisticRegression()), 2000, 30),
    "RBF SVM leave-one-out": (partial(leave_one_out, SVC()), 500, 30),
    "QDA leave-one-out": (partial(leave_one_out, GaussianClassifier("full")), 20_000, 30),
    "Ridge leave-one-out": (partial(leave_one_out, BasisRegression(alpha=1.0)), 20_000, 30),
    "20 picks": (picks, 50_000, 50),
}


def cost(job, n_rows, width):
    data = classes(n_rows, width)
    seconds = best_time(lambda: job(*data), repeats=3, budget=3)[0]
    tracemalloc.start()
    with warnings.catch_warnings(action="ignore"):
        job(*data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{seconds:.3f} s, {peak / 1e6:.0f} MB"


def growth():
    print("Time, and peak memory beyond X: at the usual size; with ten times the rows; with ten times the columns")
    for name, (job, n_rows, width) in GROWING.items():
        costs = (cost(job, *shape) for shape in ((n_rows, width), (10 * n_rows, width), (n_rows, 10 * width)))
        print(f"    {name}, {n_rows:,} x {width}: {'; '.join(costs)}", flush=True)


JOBS = [limits, small, start_up, waits, compilation, growth]
