"""Every interval that rankone prints, against the truth in simulations; and predictions' intervals against MAPIE's."""

import itertools
import os
import time
import warnings
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from unittest import mock

import numpy as np
import pandas as pd
import real_tables
from scipy.optimize import brentq
from scipy.special import expit, logit
from scipy.stats import binomtest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import rankone
from rankone._evaluation.statistics.pool_error import pool_error
from rankone._jobs import compare
from rankone._jobs.fit_result import FitResult
from rankone._models.logistic.solve.firth_profile import DenseFirth

from harness import check, in_parallel, public_file

DRAWS, SIZES, POOL_ROWS = int(os.environ.get("RANKONE_DRAWS", "400")), (20, 50, 200), 1000
COLUMNS, SLOPES = ["a", "b", "c"], np.array([1.5, -0.7, 0.0])
WORDS = np.array(list(map("".join, itertools.product("bcdfghk", ["ata", "emo", "ilu", "osa"], "lmnprst"))))
CLASSES, AMOUNTS = (
    ("noise", "signal", "rare", "groups", "repeated"),
    ("noise", "signal", "skewed", "groups", "repeated"),
)


def drawn(kind, is_numeric, n_rows, seed):
    """Groups of 4 share most of their first column, and an effect of their own. Repeated rows are there twice."""
    if kind == "repeated":
        once = drawn("signal", is_numeric, n_rows // 2, seed)
        return pd.concat([once, once]).sample(frac=1, random_state=seed % 2**31, ignore_index=True)
    random, groups = np.random.default_rng(seed), np.arange(n_rows) // 4
    X, effects = random.normal(size=(n_rows, 3)), random.normal(size=(2, n_rows))[:, groups] * (kind == "groups")
    X[:, 0] = X[:, 0] if kind != "groups" else effects[0] + 0.3 * X[:, 0]
    scores = X @ SLOPES * (kind != "noise") + 1.5 * effects[1] - 3.7 * (kind == "rare")
    noise = random.lognormal(size=n_rows) if kind == "skewed" else random.normal(size=n_rows)
    y = scores + noise if is_numeric else (random.random(n_rows) < expit(scores)).astype(int)
    return pd.DataFrame(X, columns=COLUMNS).assign(y=y, **({"g": groups} if kind == "groups" else {}))


@cache
def population(kind, is_numeric):
    """New rows, and the true terms, which with groups are those of the average over groups."""
    table = drawn(kind, is_numeric, 400_000, 2**31)
    fitted = (
        rankone.LogisticRegression(np.inf).fit(table[COLUMNS], table["y"])
        if kind == "groups" and not is_numeric
        else None
    )
    return table[:20_000], SLOPES * (kind != "noise") if fitted is None else fitted.coef_[0]


def true_loss(model, table, measure):
    y = table["y"].to_numpy()
    if measure == "log_loss":
        return np.logaddexp(0, (1 - 2 * y) * model.decision_function(table)).mean()
    if measure == "auc":
        return -roc_auc_score(y, model.decision_function(table))
    return np.mean((model.predict(table) - y) ** 2)


def held(truth, low, high):
    """1, 0, or NaN for an interval that was withheld."""
    return np.nan if np.isnan(low) else float(low <= truth <= high)


def clinical_intervals(fit, new):
    odds, y = fit.model.decision_function(new), new["y"].to_numpy()
    yield "AUC", held(roc_auc_score(y, odds), *fit.loo.auc_interval)
    if slope := fit.loo.calibration_slope:
        true_slope = rankone.LogisticRegression(np.inf).fit(odds[:, None], y).coef_[0, 0]
        yield "slope", held(true_slope, slope.low, slope.high)
    if shift := fit.loo.calibration_intercept:
        yield "intercept", held(brentq(lambda by: (y - expit(odds + by)).sum(), -50, 50), shift.low, shift.high)


def firth_intervals(kind, is_numeric, n_rows, seed):
    table = drawn(kind, False, n_rows, seed)
    problem = DenseFirth(np.column_stack([table[COLUMNS], np.ones(n_rows)]), table["y"].to_numpy(), np.ones(n_rows))
    beta = problem.fit(np.zeros(4))[0]
    for place, slope in enumerate(SLOPES):
        yield f"term {COLUMNS[place]}", held(slope, *problem.profile(beta, place)[:2])


def fitted_intervals(kind, is_numeric, n_rows, seed):
    (new, slopes), table, lines = population(kind, is_numeric), drawn(kind, is_numeric, n_rows, seed), {}
    ranked = compare._comparison

    def keeping_the_fits(entrants, *others):
        lines.update({own.line.name: own.study for own in entrants})
        return ranked(entrants, *others)

    compare._comparison, only = keeping_the_fits, ["linear", "quadratic"] if is_numeric else ["L2 logistic", "QDA"]
    # QDA refits for every group, which would take most of the job's time.
    only = only[:1] if not is_numeric and (kind == "repeated" or (kind, n_rows) == ("groups", 200)) else only
    try:
        ranking = rankone.compare(table, "y", only=only, group="g" if "g" in table else None)
    finally:
        compare._comparison = ranked
    fit = FitResult.of(lines[only[0]], [])
    yield "expected loss", held(true_loss(fit.model, new, fit.search.measure), *fit.search.corrected_loss_interval)
    if not is_numeric:
        yield from clinical_intervals(fit, new)
    for term, slope in zip(fit.terms, slopes, strict=True):
        yield f"term {term.column}", held(slope, term.low, term.high)
    if len(lines) == 2:
        truths = [
            true_loss(lines[own.name].pipeline(), new, ranking.measure) ** (0.5 if is_numeric else 1)
            for own in ranking.models
        ]
        yield "compare", held(truths[1] - truths[0], *ranking.models[1].interval)


def sampled_intervals(kind, is_numeric, n_rows, seed, *, is_active):
    table = drawn(kind, is_numeric, POOL_ROWS, seed)
    y, options = table.pop("y").to_numpy(), {"alpha": 1} if is_numeric else {"C": 1}
    campaign = rankone.Campaign(table, "y", strategy="auto" if is_active else "random", random_state=seed, **options)
    for ask, count in ((campaign.ask, 15), (campaign.ask, 25), (campaign.ask_random, n_rows)):
        campaign.tell(rows := ask(count), y[rows])
    with mock.patch("rankone._aims.base.learning_curve", return_value=None):
        status = campaign.status()
    if status.error is None:
        return
    said = campaign.model.predict(table)
    truths = {"error": (np.mean((said - y) ** 2) ** (0.5 if is_numeric else 1), status.error)}
    truths["share or mean"] = y.mean(), status.mean or status.prevalence[1]
    if not is_numeric:
        rates = status.classes[1]
        truths |= {
            "precision": (y[said == 1].mean(), rates.precision if said.any() else None),
            "recall": (said[y == 1].mean(), rates.recall),
        }
    yield from ((name, held(truth, own.low, own.high) if own else np.nan) for name, (truth, own) in truths.items())


def run_intervals(kind, is_numeric, n_rows, seed):
    table = drawn(kind, is_numeric, 300, seed)
    y, campaign = table.pop("y").to_numpy(), rankone.Campaign(table, "y", maximize=True, random_state=seed)
    for count in (n_rows // 2, n_rows // 2):
        campaign.tell(rows := campaign.ask(count), y[rows])
    yield from (("run", held(y[pick.position], pick.low, pick.high)) for pick in campaign.picks(5).rows)


def one_setting(job):
    name, kind, is_numeric, n_rows = job
    tasks = {"fit": fitted_intervals, "firth": firth_intervals, "maximize": run_intervals}
    task, options = (tasks[name], {}) if name in tasks else (sampled_intervals, {"is_active": name == "active"})
    found, start = defaultdict(list), time.perf_counter()
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for seed in range(DRAWS // 2 if task is sampled_intervals and n_rows < 200 else DRAWS):
            try:
                for interval, outcome in task(kind, is_numeric, n_rows, 1000 * n_rows + seed, **options):
                    found[interval].append(outcome)
            except rankone.InputError:
                # Too few rows of a class for any fit.
                continue
    return {
        name: (np.mean(np.array(own) == 0), np.isnan(own).mean()) for name, own in found.items()
    }, time.perf_counter() - start


def coverage():
    kinds = [(kind, is_numeric) for is_numeric, own in enumerate((CLASSES, AMOUNTS)) for kind in own]
    jobs = [("fit", *kind, size) for kind in kinds for size in SIZES]
    sampled = [kind for kind in kinds if kind[0] != "groups" and kind != ("noise", 1)]
    jobs += [("active", *kind, size) for kind in sampled for size in SIZES]
    jobs += [("random", *kind, 200) for kind in sampled]
    jobs += [("firth", kind, 0, size) for kind in ("signal", "rare") for size in SIZES[1:]]
    jobs += [("maximize", kind, 1, size) for kind in ("signal", "skewed") for size in SIZES[:2]]
    print(f"{DRAWS} draws a setting, or half as many for a random sample of under 200 rows")
    print("The share of printed 95% intervals that held (and the share withheld)")
    worst, most_withheld, at_200 = 1.0, 0.0, []
    with ProcessPoolExecutor(2) as pool:
        for (name, kind, is_numeric, size), (found, seconds) in zip(jobs, pool.map(one_setting, jobs), strict=True):
            shares = {
                key: (1 - wrong / (1 - withheld) if withheld < 1 else np.nan, withheld)
                for key, (wrong, withheld) in found.items()
            }
            words = (
                f"{key} {100 * share:.1f}" + (f" ({withheld:.0%})" if withheld else "")
                for key, (share, withheld) in shares.items()
            )
            print(
                f"    {name}, {'amounts' if is_numeric else 'classes'}, {kind}, {size} [{seconds:.0f} s]:",
                "; ".join(words),
                flush=True,
            )
            worst = np.nanmin([worst, *(share for share, _ in shares.values())])
            if size == 200:
                at_200 += [shares[key][0] for key in ("expected loss", "error", "share or mean") if key in shares]
            if size == 200 and kind in ("noise", "signal"):
                most_withheld = max(most_withheld, *(withheld for _, withheld in shares.values()))
    check("least coverage", worst, least=0.92)
    check("most withheld, in ordinary tables of 200 rows", most_withheld, most=0.05)
    check("the error, the shares and the expected loss with 200 rows: least", min(at_200), least=0.93)
    check("and most", max(at_200), most=0.98)
    coverage_chance()


def surface(kind, seed):
    """Candidates and their results: a peak for each pair of categories, one hill, a noisy plane, or waves."""
    random = np.random.default_rng(seed)
    if kind == "peaks":
        runs = itertools.product("ABC", "xyz", range(40, 130, 10), [1, 2, 4, 8, 16])
        table = pd.DataFrame(runs, columns=["catalyst", "solvent", "heat", "hours"])
        pair = table.groupby(["catalyst", "solvent"]).ngroup().to_numpy()
        heights, best_heats = random.uniform(30, 95, 9)[pair], random.uniform(50, 110, 9)[pair]
        y = heights * np.exp(-(((table["heat"] - best_heats) / 30) ** 2)) * table["hours"] / (table["hours"] + 1)
        return table, y.to_numpy().round(1)
    X = random.uniform(-1, 1, (200, 3))
    results = {
        "hill": -np.square(X - random.uniform(-0.6, 0.6, 3)).sum(axis=1) + 0.03 * random.normal(size=200),
        "plane": X @ random.normal(size=3) + 0.5 * random.normal(size=200),
        "waves": np.cos(2.5 * X @ random.normal(size=(3, 12)) + random.uniform(0, 6, 12)).sum(axis=1),
    }
    return pd.DataFrame(X, columns=COLUMNS), results[kind]


def chances_and_outcomes(job):
    table, y = surface(*job)
    campaign, found = rankone.Campaign(table, "y", maximize=True, random_state=job[1]), []
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for batch in range(1, 7):
            campaign.tell(rows := campaign.ask(5), y[rows])
            if batch % 3 == 0:
                best = campaign.status().best
                found.append((best.chance_any, y.max() > best.value))
    return found


def coverage_chance():
    print("--maximize, after 15 and 30 runs: the mean chance_any, and how often a better run was left")
    kinds, count = ("peaks", "hill", "plane", "waves"), DRAWS // 10
    found = in_parallel(chances_and_outcomes, [(kind, seed) for kind in kinds for seed in range(count)])
    chances, outcomes = np.reshape(found, (len(kinds), -1, 2)).transpose(2, 0, 1)
    for low, high in itertools.pairwise([0, 0.15, 0.7, 1]):
        inside = (chances > low) & (chances <= high)
        each = (f"{kind} {outcomes[k][inside[k]].sum():.0f} of {inside[k].sum()}" for k, kind in enumerate(kinds))
        print(f"    {low} to {high}: {chances[inside].mean():.2f}, {outcomes[inside].mean():.2f};", "; ".join(each))


def coin_flip_auc(job):
    model, seed = job
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(30, 5))).add_prefix("x").assign(y=random.integers(0, 2, 30))
    with threadpool_limits(1):
        return rankone.fit(table, "y", model=model).loo.auc


def coverage_auc():
    print("AUC on coin flips, 30 rows of 5 columns")
    for model, count in (("logistic", DRAWS), ("lda", DRAWS), ("auto", DRAWS // 4), ("svm", DRAWS // 4)):
        found = in_parallel(coin_flip_auc, [(model, seed) for seed in range(count)])
        check(
            f"{model}: {found.mean():.3f} ± {found.std() / count**0.5:.3f}; its distance from 0.5",
            abs(found.mean() - 0.5),
            most=0.02,
        )


def spam_share(seed):
    table = pd.read_csv(public_file("text/sms.csv.gz"))
    with threadpool_limits(1):
        y, campaign = table.pop("label"), rankone.Campaign(table, "label", random_state=seed)
        for ask, count in (*[(campaign.ask, 20)] * 10, (campaign.ask_random, 100)):
            campaign.tell(rows := ask(count), y[rows])
        share = campaign.status().prevalence["spam"]
    sample = y[campaign.table["rankone_state"] == "random"] == "spam"
    wilson = binomtest(int(sample.sum()), len(sample)).proportion_ci(method="wilson")
    return share.high - share.low, wilson.high - wilson.low, held((y == "spam").mean(), share.low, share.high)


def coverage_spam():
    if public_file("text/sms.csv.gz"):
        ours, wilson, holds = in_parallel(spam_share, range(20)).mean(axis=0)
        check(
            f"The share of spam, 200 picks and 100 random rows, 20 seeds; held {holds:.0%}; width over Wilson's",
            ours / wilson,
            most=0.75,
        )


def against_mapie(name, seed):
    """Ours, then MAPIE's: the coverage, the mean width or size of a set, and the seconds."""
    from mapie.classification import CrossConformalClassifier
    from mapie.regression import CrossConformalRegressor

    (X, y), is_numeric = real_tables.load(name), name in real_tables.REGRESSION
    train, test = np.split(np.random.default_rng(seed).permutation(len(y))[:2500], [min(500, len(y) // 2)])
    model = make_pipeline(
        StandardScaler(), rankone.BasisRegression(alpha=1.0) if is_numeric else rankone.LogisticRegression()
    )
    peer = (CrossConformalRegressor if is_numeric else CrossConformalClassifier)(
        clone(model), 0.9, cv=10, random_state=0
    )
    start, ours = time.perf_counter(), rankone.Conformal(model).fit(X[train], y[train]).predict(X[test], coverage=0.9)
    middle, peer = time.perf_counter(), peer.fit_conformalize(X[train], y[train])
    theirs = (peer.predict_interval if is_numeric else peer.predict_set)(X[test])[1][:, :, 0]
    seconds, y = (middle - start, time.perf_counter() - middle), y[test]
    if is_numeric:
        found = [
            (((low <= y) & (y <= high)).mean(), np.mean(high - low))
            for low, high in (ours[["low", "high"]].to_numpy().T, theirs.T)
        ]
    else:
        classes = np.unique(real_tables.load(name)[1][train])
        sets = np.array([[str(own) in names.split("|") for own in classes] for names in ours["possible"]])
        found = [((own & (classes == y[:, None])).any(axis=1).mean(), own.sum(axis=1).mean()) for own in (sets, theirs)]
    return np.column_stack([found, seconds])


def coverage_predictions():
    names = [
        name
        for own in (real_tables.CLASSIFICATION, real_tables.REGRESSION)
        for name in [n for n in own if real_tables.load(n)][:6]
    ]
    print(
        "Coverage 0.9 on new rows, 10 splits of at most 500 training rows: coverage, width, seconds; ours, then MAPIE's"
    )
    with warnings.catch_warnings(action="ignore"):
        against_mapie(names[0], 0)
        found = np.array([np.mean([against_mapie(name, seed) for seed in range(10)], axis=0) for name in names])
    for name, own in zip(names, found, strict=True):
        print(f"    {name:15}", *own.round(3))
    check("least coverage", found[:, 0, 0].min(), least=0.88)
    check("most coverage", found[:, 0, 0].max(), most=0.93)
    check("mean width over MAPIE's", np.mean(found[:, 0, 1] / found[:, 1, 1]), most=1)
    check(
        "MAPIE's time over ours, as a geometric mean", np.exp(np.log(found[:, 1, 2] / found[:, 0, 2]).mean()), least=5
    )


def drawn_texts(strength, share, n_rows, seed):
    """Twelve words each. With the chance `strength`, a word is from the third of them that its class favours."""
    random = np.random.default_rng(seed)
    y = (random.random(n_rows) < share).astype(int)
    third = len(WORDS) // 3
    telling = random.integers(third, size=(n_rows, 12)) + third * y[:, None]
    words = np.where(random.random((n_rows, 12)) < strength, telling, random.integers(len(WORDS), size=(n_rows, 12)))
    return pd.DataFrame({"note": list(map(" ".join, WORDS[words])), "y": y})


def drawn_wide(strength, share, n_rows, seed):
    """A hundred columns, which all bear a little on the class."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 100))
    y = random.random(n_rows) < expit(1.2 * strength * X.sum(axis=1) + 2 * logit(share))
    return pd.DataFrame(X).add_prefix("x").assign(y=y.astype(int))


def close_intervals(job):
    """Whether the intervals for the loss, the AUC and a sample's error held; and how far the error was too high."""
    model, strength, share, n_rows, seed = job
    draw, options = (drawn_wide, {}) if model == "logistic" else (drawn_texts, {"text": ["note"]})
    table = draw(strength, share, n_rows, seed)
    if table["y"].value_counts().reindex([0, 1], fill_value=0).min() < 2:
        return (np.nan,) * 4
    new = draw(strength, share, 3000, 2**31 + seed)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        fit = rankone.fit(table, "y", model=model, **options)
        odds = fit.model.decision_function(new)
    y = new["y"].to_numpy()
    error = np.mean((odds > 0) != y)
    return (
        held(np.logaddexp(0, (1 - 2 * y) * odds).mean(), *fit.search.corrected_loss_interval),
        held(roc_auc_score(y, odds), *fit.loo.auc_interval),
        held(error, *pool_error(fit.study.held, np.ones(n_rows, bool), np.arange(2), 0).interval),
        fit.loo.expected_error_rate - error,
    )


def coverage_close_fits():
    print(f"{DRAWS // 4} draws a setting: coverage for the loss, the AUC and the error; the error's bias")
    for model in ("l2-svm", "vectors", "logistic"):
        means = []
        for setting in itertools.product([0.0, 0.25], [0.5, 0.25], [40, 150]):
            jobs = [(model, *setting, 10_000 * (1 + len(means)) + seed) for seed in range(DRAWS // 4)]
            means.append(np.nanmean(in_parallel(close_intervals, jobs), axis=0))
            print("    {}, signal {}, share {}, {} rows:".format(model, *setting), *means[-1].round(3), flush=True)
        for name, column in zip(("loss", "AUC", "error"), np.transpose(means), strict=False):
            check(f"{model}, {name}: least {np.nanmin(column):.2f}; mean", np.nanmean(column), least=0.93)


JOBS = [coverage, coverage_close_fits, coverage_auc, coverage_spam, coverage_predictions]
