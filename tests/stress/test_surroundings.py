"""Threads, forks, Ctrl-C, a read-only installation, and scikit-learn's own tools."""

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
from threadpoolctl import threadpool_info

import rankone
from rankone import SVC, BasisRegression, GaussianClassifier, LogisticRegression, LooSearchCV, leave_one_out
from rankone._compiled import compiled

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
    data, threads = noisy_classes(30_000, 60), threadpool_info()
    with ctrl_c(after=0.1):
        LONG_JOBS[job](*data)
    assert threadpool_info() == threads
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
