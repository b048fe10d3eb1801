"""Gaussian classifiers against scikit-learn's."""

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB

from rankone import GaussianClassifier, leave_one_out

from harness import best_time, report

PEERS = {
    "tied": {f"LDA {solver}": LinearDiscriminantAnalysis(solver=solver) for solver in ("lsqr", "eigen", "svd")},
    "full": {f"QDA {solver}": QuadraticDiscriminantAnalysis(solver=solver) for solver in ("eigen", "svd")},
    "diag": {"GaussianNB": GaussianNB()},
}


def gaussian():
    rng = np.random.default_rng(0)
    y = rng.integers(5, size=200_000)
    X = (
        rng.normal(size=(len(y), 100)) @ (np.eye(100) + 0.03 * rng.normal(size=(100, 100)))
        + 0.1 * rng.normal(size=(5, 100))[y]
    )
    for kind, peers in PEERS.items():
        model = GaussianClassifier(kind)
        fit = best_time(lambda model=model: model.fit(X, y))[0]
        proba = model.predict_proba(X[:1000])
        theirs = {name: best_time(lambda peer=peer: peer.fit(X, y))[0] for name, peer in peers.items()}
        apart = max(np.abs(peer.predict_proba(X[:1000]) - proba).max() for peer in peers.values())
        report(f"Fit, {kind}, 200,000 x 100", fit, theirs, 2, f"Probabilities agree to {apart:.0e}.")
        predict = best_time(lambda model=model: model.predict(X))[0]
        loo = best_time(lambda model=model: leave_one_out(model, X, y))[0]
        report(f"Leave-one-out, {kind}", loo, {"3 x (our fit + predict)": 3 * (fit + predict)}, 1)


JOBS = [gaussian]
