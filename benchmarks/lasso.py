"""L1, sparse data and stochastic ascent. Ours proves the accuracy that each peer is only checked to reach."""

import os
import subprocess
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
from logistic import ACCURACY, correlated, glum, objective, scikit_learn
from scipy import sparse
from sklearn import linear_model
from sklearn.datasets import load_svmlight_file

from rankone import LogisticRegression, leave_one_out, logistic_path

from harness import Seconds, best_time, public_file, quickest_accurate, race


def wide(n_rows, width):
    """Neighbouring columns have the correlation 0.5, and 20 columns matter. Last comes the C where the first enters."""
    rng = np.random.default_rng(0)
    X, w = rng.normal(size=(n_rows, width)), np.zeros(width)
    for j in range(1, width):
        X[:, j] = 0.5 * X[:, j - 1] + np.sqrt(0.75) * X[:, j]
    w[rng.choice(width, 20, replace=False)] = rng.choice([-1, 1], 20)
    y = (X @ w + rng.logistic(size=n_rows) > 0).astype(int)
    return X, y, 1 / np.abs((y - y.mean()) @ X).max()


def zipf(n_rows=100_000, width=1_000_000, n_entries=50):
    rng = np.random.default_rng(0)
    columns = rng.permutation(width).astype(np.int32)[(width ** rng.random(n_rows * n_entries)).astype(int) - 1]
    X = sparse.csr_matrix((np.ones(len(columns)), columns, np.arange(0, len(columns) + 1, n_entries)), (n_rows, width))
    X.sum_duplicates()
    scores = X @ rng.normal(size=width)
    return X, ((scores - np.median(scores)) / 2 + rng.logistic(size=n_rows) > 0).astype(int)


def l1_objectives(X, y, Cs, coefs, intercepts):
    coefs = np.reshape(coefs, (len(Cs), -1))
    margins = (2 * y - 1) * (coefs @ X.T + np.reshape(intercepts, (-1, 1)))
    return Cs * np.logaddexp(0, -margins).sum(axis=1) + np.abs(coefs).sum(axis=1)


def skglm(tol):
    from skglm import SparseLogisticRegression

    return SparseLogisticRegression(tol=tol, warm_start=True, max_iter=200)


def l1_path():
    X, y, first = wide(1000, 10_000)
    Cs, by_columns = first * np.geomspace(1, 100, 100), np.asfortranarray(X)
    default, loose = (partial(logistic_path, X, y, Cs, tol=tol) for tol in (1e-8, ACCURACY))
    tight = default()
    optima = l1_objectives(X, y, Cs, tight.coefs, tight.intercepts)

    def is_accurate(found):
        return (l1_objectives(X, y, Cs, *found) <= optima * (1 + ACCURACY)).all()

    def by_skglm(tol):
        model = skglm(tol)
        fits = (model.set_params(alpha=1 / (C * len(y))).fit(by_columns, y) for C in Cs)
        return tuple(zip(*[(fit.coef_.copy(), np.copy(fit.intercept_)) for fit in fits], strict=True))

    print("L1 path, 1,000 x 10,000")
    assert is_accurate(((path := loose()).coefs, path.intercepts))
    skglm(1e-2).fit(by_columns, y)
    race(loose, *quickest_accurate({"skglm": by_skglm}, is_accurate, 10.0 ** -np.arange(3, 10)), 4)
    if not (python := os.environ.get("ADELIE_PYTHON")):
        print("adelie: skipped, because ADELIE_PYTHON is not set")
        return
    with tempfile.TemporaryDirectory() as folder:
        for name, array in (("X", X), ("y", y), ("Cs", Cs)):
            np.save(Path(folder, name), array)

        def adelie(tol):
            subprocess.run([python, Path(__file__).with_name("adelie_path.py"), folder, str(tol)], check=True)
            return Seconds(np.load(Path(folder, "found.npz"))["seconds"])

        for tol in 10.0 ** -np.arange(6, 13):
            adelie(tol)
            if is_accurate(((found := np.load(Path(folder, "found.npz")))["coefs"], found["intercepts"])):
                race(loose, f"adelie (tol {tol:g})", partial(adelie, tol), 1.5)
                race(default, "At our default tol, adelie", partial(adelie, tol), 1.5)
                return
    print("adelie: never accurate")


def a9a():
    if not (path := public_file("libsvm/a9a")):
        return
    X, y = load_svmlight_file(path)
    X, y = sparse.csr_matrix(X.toarray()), (y > 0).astype(int)
    print("a9a, sparse")
    limit = (ours := partial(LogisticRegression().fit, X, y))().certificate_.objective * (1 + ACCURACY)
    peers = {"glum": partial(glum, X.tocsc(), y), "newton-cholesky": partial(scikit_learn, "newton-cholesky", X, y)}
    race(ours, *quickest_accurate(peers, lambda peer: objective(peer, X, y) <= limit), 3)


def million_columns():
    """With no intercept, as LIBLINEAR would penalise one."""
    X, y = zipf()
    for l1_ratio, duals in ((0, (True, False)), (1, (False,))):
        ours = LogisticRegression(l1_ratio=l1_ratio, fit_intercept=False, tol=ACCURACY)
        ours.fit(X, y)
        tracemalloc.start()
        default = best_time(partial(ours.set_params(tol=1e-8).fit, X, y), repeats=1)[0]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert ours.certificate_.status == "optimal"

        def is_accurate(peer, l1_ratio=l1_ratio, limit=ours.certificate_.objective * (1 + ACCURACY)):
            return (l1_objectives(X, y, np.ones(1), peer.coef_, 0) if l1_ratio else objective(peer, X, y)) <= limit

        def liblinear(dual, tol, l1_ratio=l1_ratio):
            options = {"solver": "liblinear", "fit_intercept": False, "max_iter": 1000}
            return linear_model.LogisticRegression(l1_ratio=l1_ratio, dual=dual, tol=tol, **options).fit(X, y)

        tolerances = (0.3, 0.1, 0.03, 0.01, 1e-3, 3e-4, 1e-4, 1e-5, 1e-6)
        print(f"100,000 x 1,000,000, L{2 - l1_ratio}. At the default tol, {default:.2f} s and {peak / 2**20:.0f} MB.")
        peers = {f"LIBLINEAR {'dual' if dual else 'primal'}": partial(liblinear, dual) for dual in duals}
        race(
            partial(ours.set_params(tol=ACCURACY).fit, X, y), *quickest_accurate(peers, is_accurate, tolerances, 8), 1.5
        )


def stochastic_epoch():
    X, y = correlated(200_000, 100)
    ours = LogisticRegression(solver="sga", max_iter=1, random_state=0)
    ours.fit(X, y)
    rate = {"learning_rate": "constant", "eta0": ours.history_["learning_rate"][0], "alpha": 1 / len(y)}
    peer = linear_model.SGDClassifier("log_loss", max_iter=1, tol=None, **rate)
    race(partial(ours.fit, X, y), "One stochastic epoch, 200,000 x 100: SGDClassifier", partial(peer.fit, X, y), 2)
    print(f"    Objectives {objective(ours, X, y):.0f} and {objective(peer, X, y):.0f}.")


def l1_leave_one_out():
    X, y, first = wide(200, 2000)
    C, sample = 10 * first, np.arange(0, 200, 5)
    result = (ours := partial(leave_one_out, LogisticRegression(C, l1_ratio=1), X, y))()
    assert result.error_bound.max() <= ACCURACY
    parts = [(np.asfortranarray(np.delete(X, row, 0)), np.delete(y, row)) for row in sample]
    whole = skglm(1e-10).set_params(alpha=1 / (C * len(y))).fit(X, y)

    def refits(tol):
        model, scores = skglm(tol).set_params(alpha=1 / (C * (len(y) - 1))), []
        for row, part in zip(sample, parts, strict=True):
            model.coef_, model.intercept_ = whole.coef_.copy(), whole.intercept_
            scores.append(X[row] @ model.fit(*part).coef_[0] + model.intercept_)
        return np.ravel(scores)

    print("L1 leave-one-out, 200 x 2,000")
    peer = quickest_accurate(
        {"warm skglm refits": refits},
        lambda scores: np.abs(scores - result.decision[sample]).max() <= ACCURACY,
        10.0 ** -np.arange(6, 13),
    )
    race(ours, *peer, 60, scale=len(y) / len(sample))


JOBS = [l1_path, a9a, million_columns, stochastic_epoch, l1_leave_one_out]
