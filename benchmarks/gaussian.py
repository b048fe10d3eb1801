"""Gaussian classifiers against scikit-learn's."""

from functools import partial

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB

from rankone import GaussianClassifier, leave_one_out

from harness import best_time, check_ratio, race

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
        proba = model.fit(X, y).predict_proba(X[:1000])
        fits = {name: partial(peer.fit, X, y) for name, peer in peers.items()}
        quickest = min(fits, key=lambda name, fits=fits: best_time(fits[name], repeats=1)[0])
        apart = max(np.abs(peer.predict_proba(X[:1000]) - proba).max() for peer in peers.values())
        print(f"{kind}, 200,000 x 100. Probabilities agree to {apart:.0e}.")
        race(partial(model.fit, X, y), quickest, fits[quickest], 2)
        check_ratio(
            "Leave-one-out over a fit and predictions",
            partial(leave_one_out, model, X, y),
            lambda model=model: model.fit(X, y).predict(X),
            most=3,
        )


JOBS = [gaussian]
