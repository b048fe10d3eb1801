"""Threads, forks, Ctrl-C, a read-only installation, and scikit-learn's own tools."""

import errno
import gc
import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numba
import numpy as np
import pandas as pd
import polars as pl
import pytest
from joblib.externals.loky import get_reusable_executor
from llvmlite.binding import ExecutionEngine
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_info, threadpool_limits

import rankone
from rankone import SVC, BasisRegression, GaussianClassifier, LogisticRegression, LooSearchCV, leave_one_out
from rankone._core.compiled import _compile, compiled
from rankone._core.matrix import threads

from twins import noisy_classes

MODELS = [
    LogisticRegression(),
    LogisticRegression(0.1, l1_ratio=1),
    SVC(),
    SVC(kernel="linear"),
    GaussianClassifier("full"),
    BasisRegression(),
]


def held_out(model):
    return leave_one_out(model, *noisy_classes(400, 8)).decision


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_every_family_in_threads_and_forked_children():
    expected, before = [held_out(model) for model in MODELS], threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_allclose(list(pool.map(held_out, MODELS * 2)), expected * 2, atol=1e-5)
    assert threadpool_info() == before
    with multiprocessing.get_context("fork").Pool(2) as pool:
        np.testing.assert_allclose(pool.map_async(held_out, MODELS).get(120), expected, atol=1e-5)


@pytest.mark.slow
def test_every_classifier_under_a_parallel_grid_search():
    X, y = noisy_classes(200, 4)
    searches = [
        GridSearchCV(make_pipeline(LogisticRegression()), {"logisticregression": MODELS[:-1]}, cv=2, n_jobs=n_jobs)
        for n_jobs in (1, 2)
    ]
    one, two = (search.fit(X, y).cv_results_["mean_test_score"] for search in searches)
    get_reusable_executor().shutdown()
    np.testing.assert_array_equal(two, one)
    assert one.min() > 0.6


@pytest.mark.slow
@pytest.mark.parametrize("model", [*MODELS, LooSearchCV(LogisticRegression())], ids=repr)
def test_pipelines_cross_validation_calibration_and_frames(model):
    X, y = noisy_classes(150, 3)
    pipeline = make_pipeline(StandardScaler(), clone(model))
    expected = cross_val_score(pipeline, X, y, cv=3, error_score="raise")
    assert expected.mean() > 0.2
    for frame, series in (
        (pd.DataFrame(X, columns=list("abc")), pd.Series(y)),
        (pl.DataFrame(X, list("abc")), pl.Series(y)),
    ):
        np.testing.assert_allclose(cross_val_score(pipeline, frame, series, cv=3, error_score="raise"), expected)
        fitted = clone(model).fit(frame, series)
        assert list(fitted.feature_names_in_) == list("abc")
        np.testing.assert_allclose(fitted.predict(frame), clone(model).fit(X, y).predict(X), atol=1e-12)
    if not isinstance(model, BasisRegression):
        assert CalibratedClassifierCV(model, cv=3).fit(X, y).score(X, y) > 0.7


LONG_JOBS = {
    "softmax": lambda X, y: LogisticRegression(1e4).fit(X, np.arange(len(y)) % 40),
    "lasso": lambda X, y: LogisticRegression(10, l1_ratio=1).fit(X, np.arange(len(y)) % 40),
    "stochastic": lambda X, y: LogisticRegression(solver="sga", step_tol=0, max_iter=10**6).fit(X, y),
    "leave-one-out": lambda X, y: leave_one_out(LogisticRegression(), X, np.arange(len(y)) % 4, tol=1e-10),
    "search": lambda X, y: LooSearchCV(SVC()).fit(X[:8000], y[:8000]),
    "kernel svm": lambda X, y: SVC().fit(X, y),
    "linear svm": lambda X, y: SVC(kernel="linear").fit(np.tile(X, (7, 1)), np.tile(y, 7)),
}


@contextmanager
def ctrl_c(after):
    # Python drops a Ctrl-C that lands in a finaliser, such as one left by another test.
    gc.collect()
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    # Pressed again every minute, so that a lost one cannot leave the job running for hours.
    signal.setitimer(signal.ITIMER_REAL, after, 60)
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


@pytest.mark.parametrize("job", LONG_JOBS)
def test_ctrl_c_stops_the_work_and_restores_the_threads(job):
    data, before = noisy_classes(30_000, 60), threadpool_info()
    with ctrl_c(after=0.1):
        LONG_JOBS[job](*data)
    assert threadpool_info() == before
    assert LogisticRegression().fit(*noisy_classes(3000, 5)).certificate_.status == "optimal"


def test_ctrl_c_is_not_lost_while_a_loop_compiles(monkeypatch, tmp_path):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    find_module, pressed = ExecutionEngine._find_module_ptr, []

    def press_once(*args):
        if not pressed:
            pressed.append(signal.pthread_kill(threading.main_thread().ident, signal.SIGALRM))
        return find_module(*args)

    # LLVM's callbacks into Python run this.
    monkeypatch.setattr(ExecutionEngine, "_find_module_ptr", press_once)
    double = compiled(lambda value: 2 * value)
    with ctrl_c(after=60):
        double(1.5)
    assert pressed
    assert double(1.5) == 3


@pytest.mark.slow
def test_compiled_loops_run_where_nothing_can_be_cached(tmp_path):
    package = shutil.copytree(Path(rankone.__file__).parent, tmp_path / "rankone", ignore=lambda *_: ["__pycache__"])
    # A file where each cache folder would go stops even root.
    for folder in [tmp_path, *package.glob("**/")]:
        (folder / "__pycache__").touch()
    nowhere = str(tmp_path / "__pycache__")
    environment = os.environ | dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), nowhere)
    script = (
        "import rankone, scipy.sparse as s; print(rankone.__file__);"
        "print(rankone.LogisticRegression.from_parameters([[1, 2]], 0).decision_function(s.eye_array(2, format='csr')))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.stdout.splitlines() == [str(package / "__init__.py"), "[1. 2.]"], done.stderr
    assert not list(tmp_path.rglob("*.nbi"))


def blas_counts():
    """Those of the builds that have threads. The peers' solvers bundle one that has none."""
    threaded = (library for library in threadpool_info() if library.get("threading_layer") != "disabled")
    return {library["num_threads"] for library in threaded if library["user_api"] == "blas"}


def own_count():
    with threads.own_threads() as count:
        return count


def overlap(look):
    """What each of two threads sees while both hold the limit, after the first has left, and after both have."""
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        holds, seen = {first: threads.own_threads(), second: threads.own_threads()}, []
        counts = [pool.submit(hold.__enter__).result() for pool, hold in holds.items()]
        for pool, hold in holds.items():
            seen.append([each.submit(look).result() for each in holds])
            pool.submit(hold.__exit__, None, None, None).result()
        return counts, [*seen, [each.submit(look).result() for each in holds]]


@pytest.mark.skipif(not blas_counts(), reason="this BLAS cannot be controlled")
def test_overlapping_fits_give_blas_its_threads_back():
    with threadpool_limits(2):
        counts, (both, one, neither) = overlap(blas_counts)
        assert (counts, both, one[1], neither) == ([2, 2], [{1}, {1}], {1}, [{2}, {2}])


@pytest.mark.skipif(not blas_counts(), reason="this BLAS cannot be controlled")
def test_a_fit_leaves_other_threads_free_to_set_limits():
    def limited(count):
        with threadpool_limits(count):
            return blas_counts()

    LogisticRegression().fit(*noisy_classes(50, 2))
    with ThreadPoolExecutor(1) as pool:
        assert list(pool.map(limited, (1, 2))) == [{1}, {2}]


@pytest.mark.parametrize(("place", "after_the_first"), [(threading.local, [4, 1]), (SimpleNamespace, [1, 1])])
def test_limits_for_each_thread_and_for_the_process(monkeypatch, place, after_the_first):
    state = place()

    class Library:
        internal_api = "mkl"
        get_num_threads = staticmethod(lambda: getattr(state, "count", 4))
        set_num_threads = staticmethod(lambda count: setattr(state, "count", count))

    def in_step(_):
        both.wait(30)
        return Library.get_num_threads()

    monkeypatch.setattr(threads, "_blas_libraries", lambda: [Library])
    monkeypatch.setattr(threads, "_threads", threads._Threads())
    assert overlap(Library.get_num_threads) == ([4, 4], [[1, 1], after_the_first, [4, 4]])
    both = threading.Barrier(2)
    assert threads.parallel_map(in_step, range(2)) == [1, 1]


@pytest.mark.parametrize(("asked", "expected"), [("", 6), ("3", 3), ("2,1", 2), ("64", 6), ("0", 6), ("many", 6)])
def test_without_a_controllable_blas_passes_get_the_cores(monkeypatch, asked, expected):
    monkeypatch.setattr(threads, "_blas_libraries", list)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(6), raising=False)
    monkeypatch.delenv("VECLIB_MAXIMUM_THREADS", raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    assert own_count() == expected


def triple(value):
    return 3 * value


@pytest.mark.parametrize("fault", ["full disk", "damaged", "emptied", "folder gone"])
def test_a_faulty_cache_stops_no_loop(monkeypatch, tmp_path, fault):
    def full_disk(*args):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(folder := tmp_path / "cache"))
    _compile.cache_clear()
    if fault == "full disk":
        monkeypatch.setattr(os, "replace", full_disk)
    loop = compiled(triple)
    assert loop(2) == 6
    if fault == "folder gone":
        shutil.rmtree(folder)
        folder.touch()
    for index in folder.rglob("*.nbi"):
        index.write_bytes(b"" if fault == "emptied" else index.read_bytes()[:40])
    assert loop(0.5) == 1.5


EVERY_LOOP = """
import threading, numpy as np, scipy.sparse as sparse
from rankone import SVC, LogisticRegression, leave_one_out

def main():
    random = np.random.default_rng(5)
    X = random.normal(size=(60_000, 20))
    y = X[:, 0] + random.normal(size=len(X)) > 0
    found = [LogisticRegression().fit(X, y).coef_[0, 0]]
    X, y = X[:40, :4], y[:40]
    found += [LogisticRegression(solver="sga", random_state=0).fit(X, y).coef_[0, 0]]
    for model in (SVC(), SVC(kernel="linear"), LogisticRegression(l1_ratio=1)):
        found += [leave_one_out(model, rows, y).decision[0] for rows in (X, sparse.csr_array(X))]
    print(*found)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("start", "environment"),
    [
        ("main()", {"NUMBA_DISABLE_JIT": "1"}),
        ("threading.Thread(target=lambda: (threading.main_thread().join(), main())).start()", {}),
        ("import atexit; atexit.register(main)", {}),
    ],
    ids=["no compiler", "after the main script", "at exit"],
)
def test_fits_in_an_unusual_interpreter(capsys, start, environment):
    command = [sys.executable, "-W", "error", "-c", EVERY_LOOP + start]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert not done.stderr
    exec(EVERY_LOOP + "main()", {})
    found, expected = (np.array(text.split(), dtype=float) for text in (done.stdout, capsys.readouterr().out))
    np.testing.assert_allclose(found, expected, atol=1e-4)
