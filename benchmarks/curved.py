"""The automatic models against forests and boosting, their speed, and the search for a best value."""

import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import real_tables
from sklearn import ensemble, gaussian_process
from threadpoolctl import threadpool_limits

import rankone

from harness import as_a_process, best_times, check, in_parallel, public_file

# A probability under this counts as this, which spares a forest an infinite loss for a class with no vote.
LEAST_PROBABILITY = 1e-3
TEST_ROWS, FEWEST_TEST_ROWS = 3000, 140


def scores(job):
    """(error, log-loss), or (RMSE, 0), of auto, the forest, boosting, and our tuned linear model."""
    name, n_rows, seed = job
    (X, y), numeric = real_tables.load(name), name in real_tables.REGRESSION
    train, test = np.split(np.random.default_rng(seed).permutation(len(y))[: n_rows + TEST_ROWS], [n_rows])
    kind, found = "Regressor" if numeric else "Classifier", []
    models = [getattr(rankone, f"Auto{kind}")()]
    models += [
        getattr(ensemble, f"{peer}{kind}")(random_state=seed) for peer in ("RandomForest", "HistGradientBoosting")
    ]
    # The linear model is judged only on 300 rows of classes.
    models += [rankone.LooSearchCV(rankone.LogisticRegression(), tol=1e-2)] if n_rows == 300 and not numeric else []
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for model in models:
            model.fit(X[train], y[train])
            if numeric:
                found.append([np.sqrt(np.mean((model.predict(X[test]) - y[test]) ** 2)), 0.0])
            else:
                own = (model.predict_proba(X[test]) * (model.classes_ == y[test, None])).sum(axis=1)
                found.append([1 - model.score(X[test], y[test]), -np.log(own.clip(LEAST_PROBABILITY)).mean()])
    return found


def accuracy(names, n_rows, seeds):
    """Each table's mean scores, as (tables, models, measures)."""
    found = []
    for name in names:
        if real_tables.load(name) and len(real_tables.load(name)[1]) >= n_rows + FEWEST_TEST_ROWS:
            found.append(in_parallel(scores, [(name, n_rows, 100 + seed) for seed in range(seeds)]).mean(axis=0))
            print(f"    {name:15}" + "".join(f"{error:10.4g} ({loss:.3f})" for error, loss in found[-1]), flush=True)
    return np.array(found)


def against_trees(is_wanted):
    classes, amounts = (
        list(filter(is_wanted, names)) for names in (real_tables.CLASSIFICATION, real_tables.REGRESSION)
    )
    print("300 rows: error (log-loss), or RMSE, of auto, a forest, boosting and our linear model")
    found = accuracy(classes, 300, 4)
    ours, forest, boosting, _ = found.mean(axis=0)
    check(f"{len(found)} tables, mean error over the forest's", ours[0] / forest[0], most=0.93)
    check("mean log-loss over the forest's", ours[1] / forest[1], most=0.85)
    check("mean error over boosting's", ours[0] / boosting[0], most=1)
    check("most points behind the linear model", 100 * (found[:, 0, 0] - found[:, 3, 0]).max(), most=1.5)
    logs = np.log(accuracy(amounts, 300, 4)[:, :, 0])
    check(f"{len(logs)} tables, RMSE over the forest's", np.exp(np.mean(logs[:, 0] - logs[:, 1])), most=0.9)
    print("2,000 rows")
    errors = accuracy(classes, 2000, 2)[:, :, 0]
    check(
        f"{len(errors)} tables, mean error over the better peer's",
        errors[:, 0].mean() / errors[:, 1:].mean(axis=0).min(),
        most=1,
    )
    logs = np.log(accuracy(amounts, 2000, 2)[:, :, 0])
    check(
        f"{len(logs)} tables, RMSE over the better peer's",
        np.exp(logs[:, 0].mean() - logs[:, 1:].mean(axis=0).min()),
        most=1,
    )


def auto_tuning():
    against_trees(lambda name: name not in real_tables.SET_ASIDE)


def auto_set_aside():
    against_trees(lambda name: name in real_tables.SET_ASIDE)


def curved_table(n_rows, width, *, numeric):
    """Curves and an interaction in five of the columns."""
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, width))
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + np.abs(X[:, 3]) + X[:, 4] + random.normal(size=n_rows) / 2
    return X, y if numeric else (y > 0.8).astype(int)


def timed_alone(n_rows, numeric, scored):
    """In a process of its own, so that the peak of memory is its own."""
    X, y = curved_table(n_rows, 30, numeric=numeric)
    model = rankone.AutoRegressor() if numeric else rankone.AutoClassifier()
    model.fit(X[:200], y[:200])
    table, start = pd.DataFrame(X).add_prefix("x").assign(y=y), time.perf_counter()
    rankone.fit(table, "y", model="auto") if scored else model.fit(X, y)
    print(time.perf_counter() - start)


def auto_time():
    for numeric, kind in ((False, "Classifier"), (True, "Regressor")):
        print(f"Auto{kind}: tuned and fitted; then rankone.fit, which also scores and explains it")
        X, y = curved_table(300, 20, numeric=numeric)
        table = pd.DataFrame(X).add_prefix("x").assign(y=y)
        models = getattr(rankone, f"Auto{kind}")(), getattr(ensemble, f"RandomForest{kind}")(500)
        jobs = [lambda own=own, X=X, y=y: own.fit(X, y) for own in models]
        ours, forest, whole = best_times([*jobs, lambda table=table: rankone.fit(table, "y", model="auto")], 5)
        check(f"300 x 20: {ours:.2f} s, over a forest of 500 trees, {forest:.2f} s", ours / forest, most=1)
        check(f"300 x 20, scored: {whole:.2f} s, over the forest", whole / forest, most=1)
        for n_rows, limit in ((2000, 10), (100_000, 60)):
            for scored in (False, True):
                code = f"sys.path += sys.argv[1:]; import curved; curved.timed_alone({n_rows}, {numeric}, {scored})"
                _, peak, said = as_a_process(Path(__file__).parent, script=code)
                seconds = float(said)
                check(f"{n_rows:,} x 30{', scored' if scored else ''}, in {peak:.2f} GB; seconds", seconds, most=limit)


def reported_error(seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(100, (5, 20, 60)[seed % 3]))).add_prefix("x")
    with threadpool_limits(1):
        return rankone.fit(table.assign(y=random.integers(0, 2, 100)), "y", model="auto").loo.error_rate


def auto_coin_flips():
    print("Coin flips, 100 rows of 5, 20 and 60 columns, 90 draws")
    check("mean reported error", in_parallel(reported_error, range(90)).mean(), least=0.47)


def auto_next_pick():
    print("From one answer to the next pick: a Campaign with 500 labels in a table of 20,000 x 30")
    for numeric, options in ((False, {}), (True, {}), (True, {"maximize": True})):
        X, y = curved_table(20_000, 30, numeric=numeric)
        table = pd.DataFrame(X.round(4)).add_prefix("x").assign(y=np.where(np.arange(len(y)) < 460, y.round(4), np.nan))
        with tempfile.TemporaryDirectory() as folder:
            table.to_csv(path := Path(folder) / "table.csv", index=False)
            for source in (table, path):
                campaign, times = rankone.Campaign(source, "y", **options), []
                rows = campaign.ask(1)
                for _ in range(80):
                    start = time.perf_counter()
                    campaign.tell(rows, y[rows].round(4))
                    rows = campaign.ask(1)
                    times.append(time.perf_counter() - start)
                aim = "maximize" if options else "amounts" if numeric else "classes"
                words = f"{aim}, {'a file' if source is path else 'a frame'}; a new tuning {max(times):.2f} s"
                check(f"{words}; mean {np.mean(times):.3f}; median", np.median(times), most=0.2)


def upper_bound_picks(X, y, rows):
    """Five picks by scikit-learn's Gaussian process, tuned each time, at its mean plus one standard deviation."""
    kernels = gaussian_process.kernels
    kernel = kernels.ConstantKernel() * kernels.Matern(
        np.full(X.shape[1], 2.0), (0.1, 100), nu=2.5
    ) + kernels.WhiteKernel(0.1)
    model = gaussian_process.GaussianProcessRegressor(kernel, normalize_y=True).fit(X[rows], y[rows])
    bounds = np.add(*model.predict(X, return_std=True))
    bounds[rows] = -np.inf
    return np.argsort(-bounds)[:5]


def high_yields(seed):
    """Ours and the peer's, from the same five random runs; ours from none; and the share of our intervals that held."""
    table = pd.read_csv(public_file("arylation.csv")).drop(columns="entry")
    first = np.random.default_rng(seed).choice(len(table), 5, replace=False)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        runs = [
            rankone.simulate(table, "yield", maximize=True, seeds=1, batch=5, start=start, random_state=seed).runs[0]
            for start in (first, first[:0])
        ]
        y = table.pop("yield").to_numpy()
        counts = [(y[run.order] >= 80).sum() for run in runs]
        campaign, held = rankone.Campaign(table, "yield", maximize=True, random_state=seed), []
        for batch in np.split(runs[0].order, 10)[:-1]:
            campaign.tell(batch, y[batch])
            picks = campaign.picks(5).rows
            held += [pick.low <= y[pick.position] <= pick.high for pick in picks if np.isfinite(pick.low)]
        X, rows = rankone.TableEncoder().fit_transform(table), first
        while len(rows) < 50:
            rows = np.r_[rows, upper_bound_picks(X, y, rows)]
    return *counts, (y[rows] >= 80).sum(), np.mean(held)


def arylation():
    if public_file("arylation.csv"):
        ours, unstarted, peer, held = in_parallel(high_yields, range(30)).mean(axis=0)
        print(f"Arylation, 50 runs in fives, 30 seeds: reactions that yield 80 or more. 95% intervals held {held:.1%}")
        check("from 5 random runs", ours, least=19)
        check("from no runs", unstarted, least=19)
        check(f"over a Gaussian process with an upper confidence bound, {peer:.1f}", ours / peer, least=1)


JOBS = [auto_tuning, auto_set_aside, auto_time, auto_coin_flips, auto_next_pick, arylation]
