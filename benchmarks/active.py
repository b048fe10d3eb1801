"""Active learning: labels saved, and the time that picks take."""

import warnings

import numpy as np
import real_tables
from sklearn import linear_model
from threadpoolctl import threadpool_limits

from rankone import ActiveLearner, AutoClassifier, AutoRegressor, BasisRegression, LogisticRegression

from harness import check, in_parallel, race

FIRST, BATCH, LAST = 10, 5, 150
COUNTS = np.arange(FIRST, LAST + 1, BATCH)
SEEDS = range(20)
# BADGE and the automatic models take most of the time.
BADGE_SEEDS = CURVED_SEEDS = range(10)


def badge(X, y, labelled, count, seed):
    """scikit-activeml's BADGE, around the same model."""
    from skactiveml.classifier import SklearnClassifier
    from skactiveml.pool import Badge

    known = np.full(len(y), np.nan)
    known[labelled] = y[labelled]
    model = SklearnClassifier(linear_model.LogisticRegression(max_iter=300), classes=np.unique(y), random_state=seed)
    return Badge(random_state=seed).query(X, known, model, batch_size=count)


def curve(job):
    """Test accuracy in points, or test RMSE over the target's spread, after each batch.

    A strategy picks for the linear model, or with "curved" before its name, for the automatic one.
    """
    name, (kind, _, strategy), seed = job[0], job[1].rpartition(" "), job[2]
    numeric = name in real_tables.REGRESSION
    X, y, test_X, test_y = real_tables.split(name, seed)
    if kind == "curved":
        model = AutoRegressor() if numeric else AutoClassifier()
    else:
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


def mean_curves(name, strategies, seeds=SEEDS):
    jobs = {s: [(name, s, seed) for seed in (BADGE_SEEDS if s == "badge" else seeds)] for s in strategies}
    return {s: in_parallel(curve, jobs[s]).mean(axis=0) for s in strategies}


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


def curved_labels(is_wanted):
    print(
        "Mean accuracy over the curve (final); labels for the automatic model to reach the linear one's on 150 random"
    )
    needed, leads, endings = [], [], []
    for name in filter(real_tables.load, filter(is_wanted, real_tables.CLASSIFICATION)):
        curves = mean_curves(name, ["curved auto", "curved random", "margin", "random"], CURVED_SEEDS)
        ours = curves["curved auto"]
        needed.append(labels_to_reach(ours >= curves["random"][-1]))
        leads.append((ours - curves["margin"]).mean())
        endings.append(ours[-1] - curves["curved random"][-1])
        shown = "  ".join(f"{strategy} {c.mean():.2f} ({c[-1]:.1f})" for strategy, c in curves.items())
        print(f"    {name:15}{shown}  labels {needed[-1]:g}", flush=True)
    check("median labels", np.median(needed), most=50)
    check("lead over linear margin sampling", np.mean(leads), least=2)
    check("worst ending against random labels", min(endings), least=-1)
    print("Regression: RMSE of chosen labels over that of random ones, mean over the curve (final)")
    ratios = {"curved auto": [], "auto": []}
    for name in filter(is_wanted, real_tables.REGRESSION):
        curves = mean_curves(name, ["curved auto", "curved random"], CURVED_SEEDS) | mean_curves(
            name, ["auto", "random"]
        )
        for ours, found in ratios.items():
            found.append(curves[ours] / curves[ours.replace("auto", "random")])
        print(
            f"    {name:15}" + "  ".join(f"{s} {r[-1].mean():.3f} ({r[-1][-1]:.3f})" for s, r in ratios.items()),
            flush=True,
        )
    for ours, found in ratios.items():
        endings = np.array(found)[:, -1]
        check(f"{ours}: worst ending {endings.max():.3f}; their geometric mean", np.exp(np.log(endings).mean()), most=1)


def labels_curved_tuning():
    curved_labels(lambda name: name not in real_tables.SET_ASIDE)


def labels_curved_set_aside():
    curved_labels(lambda name: name in real_tables.SET_ASIDE)


def picks():
    rng = np.random.default_rng(0)
    pool, vector = rng.normal(size=(1_000_000, 50)), rng.normal(size=50)
    print("100 variance picks from 1,000,000 x 50")
    race(
        lambda: ActiveLearner(BasisRegression(), pool, strategy="variance").ask(100),
        "200 matrix-vector passes",
        lambda: [(pool @ vector)[0] for _ in range(200)],
        1,
    )

    pool = pool[:200_000]
    y = (pool @ vector / 3 + rng.logistic(size=len(pool)) > 0).astype(int)

    def auto():
        learner = ActiveLearner(LogisticRegression(), pool, random_state=0)
        learner.tell(range(200), y[:200])
        return learner.ask(100)

    race(auto, "100 auto picks from 200,000 x 50: BADGE", lambda: badge(pool, y, np.arange(200), 100, 0), 5)


JOBS = [picks, labels_tuning, labels_unseen, labels_curved_tuning, labels_curved_set_aside]
