"""Active learning: labels saved, and the time that picks take."""

import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import real_tables
from sklearn import linear_model
from threadpoolctl import threadpool_limits

from rankone import ActiveLearner, BasisRegression, LogisticRegression

from harness import best_time, report

FIRST, BATCH, LAST = 10, 5, 150
COUNTS = np.arange(FIRST, LAST + 1, BATCH)
SEEDS = range(20)
# BADGE takes most of the time.
BADGE_SEEDS = range(10)


def badge(X, y, labelled, count, seed):
    """scikit-activeml's BADGE, around the same model."""
    from skactiveml.classifier import SklearnClassifier
    from skactiveml.pool import Badge

    known = np.full(len(y), np.nan)
    known[labelled] = y[labelled]
    model = SklearnClassifier(linear_model.LogisticRegression(max_iter=300), classes=np.unique(y), random_state=seed)
    return Badge(random_state=seed).query(X, known, model, batch_size=count)


def curve(job):
    """Test accuracy in points, or test RMSE over the target's spread, after each batch."""
    name, strategy, seed = job
    numeric = name in real_tables.REGRESSION
    X, y, test_X, test_y = real_tables.split(name, seed)
    model = BasisRegression(alpha=1.0) if numeric else LogisticRegression()
    rows, scores = np.random.default_rng(seed).choice(len(y), FIRST, replace=False), []
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        learner = ActiveLearner(model, X, strategy=strategy.replace("badge", "random"), random_state=seed)
        for _ in COUNTS:
            learner.tell(rows, y[rows])
            guess = y[rows[0]] if learner.estimator_ is None else learner.estimator_.predict(test_X)
            scores.append(
                np.sqrt(np.mean((guess - test_y) ** 2)) / test_y.std() if numeric else 100 * np.mean(guess == test_y)
            )
            rows = badge(X, y, learner.labelled_, BATCH, seed) if strategy == "badge" else learner.ask(BATCH)
    return scores


def mean_curves(name, strategies):
    with ProcessPoolExecutor(2) as pool:
        jobs = {s: [(name, s, seed) for seed in (BADGE_SEEDS if s == "badge" else SEEDS)] for s in strategies}
        return {s: np.mean(list(pool.map(curve, jobs[s])), axis=0) for s in strategies}


def labels_to_reach(reached):
    return COUNTS[reached.argmax()] if reached.any() else np.inf


def classification(title, names, peers=()):
    print(f"{title}: mean accuracy over the curve (final accuracy); labels for auto to reach random's final")
    needed, leads, endings = [], [], []
    for name in filter(real_tables.load, names):
        curves = mean_curves(name, ["auto", "margin", *peers, "random"])
        needed.append(labels_to_reach(curves["auto"] >= curves["random"][-1]))
        leads.append((curves["auto"] - curves["margin"]).mean())
        endings.append(curves["auto"][-1] - curves["random"][-1])
        shown = "  ".join(f"{strategy} {c.mean():.2f} ({c[-1]:.1f})" for strategy, c in curves.items())
        print(f"    {name:15}{shown}  labels {needed[-1]:g}", flush=True)
    for measure, value, met in (
        (f"median labels, target {LAST // 2}", np.median(needed), np.median(needed) <= LAST / 2),
        ("worst ending against random, target -1", min(endings), min(endings) >= -1),
        ("lead over margin, target 0.3", np.mean(leads), np.mean(leads) >= 0.3),
    ):
        print(f"    {measure}: {value:.2f} {'met' if met else 'MISSED'}")


def labels_tuning():
    classification("Tables that auto was chosen on", real_tables.TUNING)


def labels_unseen():
    classification("Tables that auto was not chosen on", real_tables.UNSEEN, ["badge"])


def labels_regression():
    print("Regression: mean RMSE over the curve (final), as a share of the target's spread")
    for name in real_tables.REGRESSION:
        curves = mean_curves(name, ["auto", "variance_reduction", "variance", "random"])
        shown = "  ".join(f"{strategy} {c.mean():.3f} ({c[-1]:.3f})" for strategy, c in curves.items())
        print(f"    {name:15}{shown}  labels {labels_to_reach(curves['auto'] <= curves['random'][-1]):g}", flush=True)


def picks():
    rng = np.random.default_rng(0)
    pool, vector = rng.normal(size=(1_000_000, 50)), rng.normal(size=50)
    ours = best_time(lambda: ActiveLearner(BasisRegression(), pool, strategy="variance").ask(100))[0]
    passes = best_time(lambda: [(pool @ vector)[0] for _ in range(200)])[0]
    report("100 variance picks from 1,000,000 x 50", ours, {"200 matrix-vector passes": passes}, 1)

    pool = pool[:200_000]
    y = (pool @ vector / 3 + rng.logistic(size=len(pool)) > 0).astype(int)

    def auto():
        learner = ActiveLearner(LogisticRegression(), pool, random_state=0)
        learner.tell(range(200), y[:200])
        return learner.ask(100)

    theirs = best_time(lambda: badge(pool, y, np.arange(200), 100, 0))[0]
    report("100 auto picks from 200,000 x 50", best_time(auto)[0], {"BADGE": theirs}, 5)


JOBS = [picks, labels_tuning, labels_unseen, labels_regression]
