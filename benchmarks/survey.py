"""`estimate` and `--count`: whether their intervals hold, how narrow they are beside ppi_py's, and their speed."""

import os
import tempfile
import warnings
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

import rankone
from rankone._aims.count import draw_weights
from rankone._aims.surveying import Surveyed
from rankone._evaluation.survey.means import SHARE, Domain, Survey
from rankone._evaluation.survey.predictions import predictions
from rankone._labelling.sample import Sample, Weighting

from harness import as_a_process, check, in_parallel, public_file

DRAWS = int(os.environ.get("RANKONE_DRAWS", "400"))
FIRST_SEED = int(os.environ.get("RANKONE_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + DRAWS)
N_ROWS, N_LABELS = 2000, 200


def posts(guess, n_rows, seed):
    """An adversarial guess is wrong where the label is least expected, and always in one group."""
    random = np.random.default_rng(seed)
    author = np.arange(n_rows) // 10
    x, clue = random.normal(size=(2, n_rows)) + 0.6 * random.normal(size=(2, n_rows))[:, author]
    site = random.choice(["a", "b", "c"], n_rows, p=[0.6, 0.28, 0.12])
    logits = 0.7 * x + 0.6 * (site == "c") + 1.5 * clue - (5.2 if guess == "rare" else 0.7)
    y = random.logistic(size=n_rows) < logits
    chances = {
        "good": np.where(y, 0.92, 0.05),
        "rare": np.where(y, 0.8, 0.02),
        "biased": np.where(y, 0.97, 0.25 + 0.4 * expit(2 * x)),
        "useless": np.full(n_rows, 0.4),
        "adversarial": np.where(site == "c", 1.0 - y, np.where(y & (x < -1), 0.0, 1.0 * y)),
    }
    table = pd.DataFrame({"x": x, "site": site, "author": author, "z": y + 0.5 * x + random.normal(size=n_rows)})
    if guess == "amounts":
        amounts = np.exp(0.3 * logits)
        return table.assign(llm=(amounts * random.lognormal(0.2, 0.3, n_rows)).round(3), y=amounts)
    return table.assign(llm=1 * (random.random(n_rows) < chances[guess]), y=1 * y)


QUESTIONS = ({"predictors": ["x", "site"]}, {"outcome": "z", "predictors": ["x"]})


@cache
def population(guess):
    table = posts(guess, 400_000, 2**31)
    return table["y"].mean(), [
        [term.value for term in rankone.estimate(table, "y", **asked).terms] for asked in QUESTIONS
    ]


def intervals(estimate, table, guess):
    """Each interval with its name, and the truth."""
    y, says = table["y"], table["llm"]
    key = "mean" if guess == "amounts" else 1
    mean, terms = population(guess)
    found, wide = estimate(**QUESTIONS[0], group="author"), estimate(**QUESTIONS[1], group="author", population=True)
    if not found.terms:
        return
    yield "overall", found.overall[key], y.mean()
    yield "population", wide.overall[key], mean
    means = y.groupby(table["site"]).mean()
    yield from (("groups", found.groups[site][key], truth) for site, truth in means.items())
    yield from (("differences", d, means[d.first] - means[d.second]) for d in found.differences if d.label == key)
    quality = found.guesses["llm"]
    if guess == "amounts":
        yield "bias", quality["bias"], (says - y).mean()
        yield "rmse", quality["rmse"], np.sqrt(np.square(says - y).mean())
    else:
        yield "accuracy", quality["accuracy"], (says == y).mean()
        yield "precision", quality["precision"][1], y[says == 1].mean()
        yield "recall", quality["recall"][1], says[y == 1].mean()
        yield "bias", quality["bias"][1], (says - y).mean()
    for name, result, truths in zip(("as outcome", "as predictor"), (found, wide), terms, strict=True):
        yield from ((name, term, truth) for term, truth in zip(result.terms, truths, strict=True))


def one_draw(job):
    how, guess, seed = job
    table = posts(guess, N_ROWS, seed)
    options = {"guess": "llm", "by": "site", "drop": "author", "kind": "amounts" if guess == "amounts" else "classes"}
    if how == "width":
        options |= {"by": None, "width": 0.04 if guess == "rare" else 0.1}
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        campaign = rankone.Campaign(table.drop(columns="y"), "y", count=how != "even", random_state=seed, **options)
        if how == "width":
            while len(rows := campaign.ask(20)):
                campaign.tell(rows, table["y"][rows])
            # A rare class may not have come up at all, and the other's share says the same.
            share = campaign.estimate().overall[0]
            return [
                ("overall", float(share.low <= 1 - table["y"].mean() <= share.high)),
                ("labels", len(campaign.labels) / 100),
            ]
        for count in (N_LABELS,) if how == "even" else (40, 60, 100):
            campaign.tell(
                rows := campaign.ask_random(count) if how == "even" else campaign.ask(count), table["y"][rows]
            )
        return [
            (name, np.nan if found is None or np.isnan(found.low) else float(found.low <= truth <= found.high))
            for name, found, truth in intervals(campaign.estimate, table, guess)
        ]


def survey_coverage():
    print(f"{DRAWS} tables of {N_ROWS} rows, with {N_LABELS} labels: the percentage that held (and that was withheld)")
    guesses = ("good", "biased", "useless", "adversarial", "rare", "amounts")
    settings = [(how, guess) for how in ("even", "weighted") for guess in guesses]
    least = 100.0
    with ProcessPoolExecutor(2) as pool:
        for how, guess in [*settings, ("width", "good"), ("width", "adversarial"), ("width", "rare")]:
            held = defaultdict(list)
            for draw in pool.map(one_draw, [(how, guess, seed) for seed in SEEDS], chunksize=10):
                for name, outcome in draw:
                    held[name].append(outcome)
            shares = {name: (100 * pd.Series(found).mean(), np.isnan(found).mean()) for name, found in held.items()}
            words = (f"{name} {share:.1f}" + f" ({gaps:.0%})" * bool(gaps) for name, (share, gaps) in shares.items())
            print(f"    {how}, {guess}:", "; ".join(words), flush=True)
            least = np.nanmin([least, *(share for name, (share, _) in shares.items() if name != "labels")])
    check("least coverage", least, least=93)


SETS = {
    "politeness": ("politeness.csv.gz", "human", ["gpt4o"]),
    "cebab_stars": (
        "cebab_stars.csv.gz",
        "human",
        ["gpt-4o", "gemini_flash", "gemini_pro", "llama-31", "gpt-4o-mini", "mistral-v03"],
    ),
    "panchen": ("panchen.csv", "countyWrong", ["pred_countyWrong"]),
}


@cache
def surveyed(name, guesses=None):
    """A table with all its true labels, encoded once. Of Pan and Chen's, only the random 500 have one."""
    file, target, usual = SETS.get(name, (None, "label", []))
    table = pd.read_csv(public_file(f"guesses/{file}" if file else "text/sms.csv.gz"))
    if guesses is not None:
        table = table.drop(columns=[*usual, "gpt4o_confidence"], errors="ignore")
        table = table.assign(**{guess: np.random.default_rng(0).integers(2, size=len(table)) for guess in guesses})
    campaign = rankone.Campaign(table, target, guess=usual if guesses is None else guesses)
    return Surveyed(campaign._store.snapshot(), campaign._project.latest_pool.features)


def our_mean(whole, labelled, chances, drawn, clusters=None):
    """What `estimate` works out for the last class, or for the mean, if only these rows had their labels."""
    found = predicted(whole, labelled)
    is_drawn = np.isin(np.arange(len(chances)), drawn)
    survey = Survey(chances, is_drawn, is_drawn & False, clusters=clusters, optimism=found.optimism)
    return Domain(survey, np.arange(len(chances))).mean(
        whole.labels[:, -1], found.values[:, -1], whole.classes and SHARE
    )


def predicted(whole, labelled):
    leans = [guess.leans for guess in whole.guesses]
    return predictions(whole.features, leans, labelled, whole.labels, are_classes=bool(whole.classes))


def widths(job):
    from ppi_py import ppi_mean_ci

    name, guesses, seed = job
    whole = surveyed(name, guesses)
    n_rows = len(whole.labels)
    rows = np.random.default_rng(seed).choice(np.flatnonzero(whole.snapshot.target.labelled), 300, replace=False)
    with threadpool_limits(1):
        ours = our_mean(whole, rows, np.full(n_rows, 300 / n_rows), rows, np.arange(n_rows)).interval()
    y = whole.labels[rows, -1].astype(float)
    answers = [1.0 * guess.answers for guess in whole.guesses]
    peers = [np.ravel(ppi_mean_ci(y, guess[rows], np.delete(guess, rows), alpha=0.05)) for guess in answers]
    return ours.high - ours.low, min((high - low for low, high in peers), default=np.nan)


def survey_width():
    if not public_file("guesses"):
        return
    print(
        f"The mean width for the population, from 300 labels, {DRAWS} draws. ppi_py is tuned, and gets its best guess"
    )
    for name in SETS:
        ours, peer = in_parallel(widths, [(name, None, seed) for seed in SEEDS]).mean(axis=0)
        check(f"{name}: {ours:.4f} over {peer:.4f}", ours / peer, most=0.95 if name == "politeness" else 1)
    for name in ("politeness", "panchen"):
        coin, none = (
            in_parallel(widths, [(name, guesses, seed) for seed in SEEDS])[:, 0].mean() for guesses in (("coin",), ())
        )
        check(f"{name}: with a coin for a guess, over with none", coin / none, most=1.03)


def spam_misses(seed):
    """After one campaign's 100 picks, the misses of 20 even draws of 200 rows, and of as many weighted ones."""
    whole = surveyed("sms")
    table = whole.snapshot.table.frame
    truth, every = whole.labels[:, -1].mean(), np.arange(len(table))
    with threadpool_limits(1):
        campaign = rankone.Campaign(table.drop(columns="label"), "label", random_state=seed)
        for _ in range(5):
            campaign.tell(rows := campaign.ask(20), table["label"].to_numpy()[rows])
        picks = campaign.labels.index.to_numpy()
        weightings = (Weighting(0.0, draw_weights(predicted(whole, picks), whole)),)
        found = []
        for sample in (replace(Sample(20 * seed + k), weightings=w) for k in range(20) for w in ((), weightings)):
            draw = sample.enlarged(len(table), np.delete(every, picks), 200)
            drawn = sample.members_at(draw)
            mean = our_mean(whole, np.union1d(picks, drawn), sample.chances(every, draw), drawn).interval()
            found.append([(mean.estimate - truth) ** 2, mean.low <= truth <= mean.high, mean.high - mean.low])
    return np.reshape(found, (20, 2, 3))


def survey_weights():
    if not public_file("text/sms.csv.gz"):
        return
    print(f"The share of spam, from 100 picks and then 200 draws, {DRAWS} times")
    even, weighted = in_parallel(spam_misses, SEEDS[: DRAWS // 20]).mean(axis=(0, 1))
    print(f"    even and weighted: held {even[1]:.3f}, {weighted[1]:.3f}; width {even[2]:.4f}, {weighted[2]:.4f}")
    check("mean squared miss, weighted over even", weighted[0] / even[0], most=0.7)


def survey_speed():
    table = posts("good", 1_000_000, 0).drop(columns="author").round(4)
    table["site"] = np.random.default_rng(0).choice([f"site {k}" for k in range(20)], len(table))
    with tempfile.TemporaryDirectory() as folder:
        table.assign(y=table["y"].sample(1000, random_state=0).astype("Int64")).to_csv(
            path := Path(folder) / "t.csv", index=False
        )
        seconds, peak, _ = as_a_process(
            "estimate", path, "--target", "y", "--guess", "llm", "--by", "site", "--all-random"
        )
    check("a million rows, 1,000 labels and 20 groups: seconds", seconds, most=10)
    check("its peak, in GB", peak, most=1)


JOBS = [survey_coverage, survey_width, survey_weights, survey_speed]
