"""Several labels a row: labels saved beside scikit-learn, the wait for a pick, and whether the intervals hold."""

import os
import time
import warnings

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

import rankone
from rankone._models.multilabel.estimator import micro_f1

from harness import check, in_parallel, public_file

DRAWS = int(os.environ.get("RANKONE_DRAWS", "400"))
EMOTIONS = "multilabel/goemotions.csv.gz"
# The rows from here on were used in tuning.
FIRST_TUNING_ROW = 5000


def f1_of(model, table):
    has = table["labels"].str.get_dummies(";")
    given = pd.DataFrame(model.predict(table), columns=model.classes_).reindex(columns=has.columns, fill_value=0)
    return micro_f1(given.to_numpy(), has.to_numpy())


def emotions(seed, rows=slice(FIRST_TUNING_ROW)):
    """The micro-F1 of 200 picks, without and with the names; of 200 random rows; and of the peer on 800."""
    table = pd.read_csv(public_file(EMOTIONS))[rows].sample(frac=1, random_state=seed, ignore_index=True)
    pool, test = table[:1700], table[1700:]
    has = table["labels"].str.get_dummies(";")
    found = []
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for classes in (None, list(has)):
            campaign = rankone.Campaign(pool[["text"]], "labels", kind="multilabel", classes=classes, random_state=seed)
            for _ in range(20):
                campaign.tell(picks := campaign.ask(10), pool["labels"][picks])
            found.append(f1_of(campaign.model, test))
        found.append(f1_of(rankone.fit(pool.assign(labels=pool["labels"][:200]), "labels").model, test))
        words = TfidfVectorizer(sublinear_tf=True).fit(pool["text"][:800])
        peer = OneVsRestClassifier(LinearSVC()).fit(words.transform(pool["text"][:800]), has[:800])
    return [*found, micro_f1(peer.predict(words.transform(test["text"])), has[1700:].to_numpy())]


def multilabel_labels():
    if not public_file(EMOTIONS):
        return
    picks, named, random, peer = in_parallel(emotions, range(6)).mean(axis=0)
    print(f"GoEmotions, a pool of 1,700, 6 seeds: micro-F1 {named:.3f} with the names, {random:.3f} on 200 random rows")
    check(f"200 picks, {picks:.3f}, less LinearSVC on 800 random rows, {peer:.3f}", picks - peer, least=0)


def multilabel_next_pick():
    if not public_file(EMOTIONS):
        return
    texts = pd.read_csv(public_file(EMOTIONS))[["text"]]
    has = np.random.default_rng(0).random((len(texts), 100)) < 0.03
    answers = {
        1: [["tag0"] * int(any(row[:10])) for row in has],
        100: [[f"tag{place}" for place in np.flatnonzero(row)] for row in has],
    }
    campaigns = {count: rankone.Campaign(texts, "labels", kind="multilabel") for count in answers}
    times = {count: [] for count in answers}
    rows = dict.fromkeys(answers, np.arange(500))
    for _ in range(41):
        for count, campaign in campaigns.items():
            start = time.perf_counter()
            campaign.tell(rows[count], [answers[count][row] for row in rows[count]])
            rows[count] = campaign.ask(1)
            times[count].append(time.perf_counter() - start)
    one, many = (np.median(seconds[1:]) for seconds in times.values())
    print("From one answer to the next pick: 8,000 texts, of which 500 are labelled; the median of 40")
    check(f"with 100 labels, {many:.3f} s, over with one, {one:.3f} s", many / one, most=2)


def intervals_held(job):
    strength, seed = job
    random = np.random.default_rng(seed)
    X = random.normal(size=(1000, 5))
    has = strength * X @ random.normal(size=(5, 6)) + random.logistic(size=(1000, 6)) > np.linspace(0, 3 + strength, 6)
    names = np.array(list("abcdef"))
    table = pd.DataFrame(X).add_prefix("x")
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        campaign = rankone.Campaign(table, "y", kind="multilabel", classes=list(names), random_state=seed)
        for ask, count in ((campaign.ask, 40), (campaign.ask_random, 200)):
            campaign.tell(rows := ask(count), [names[row].tolist() for row in has[rows]])
        status = campaign.status()
        given = campaign.model.predict(table) > 0
        # The model all but repeats the labels that it was given. What is claimed is for each row without its own.
        given[campaign.labels.index] = campaign.fit().study.given > 0

    def held(found, truth):
        return np.nan if found is None or np.isnan(truth) else float(found.low <= truth <= found.high)

    with np.errstate(invalid="ignore"):
        rates = (given & has).sum(axis=0) / [given.sum(axis=0), has.sum(axis=0)]
    return [
        held(status.micro_f1, micro_f1(given, has)),
        held(status.error, (given != has).any(axis=1).mean()),
        np.mean([held(status.prevalence[name], share) for name, share in zip(names, has.mean(axis=0), strict=True)]),
        np.nanmean([held(status.classes[name].precision, rate) for name, rate in zip(names, rates[0], strict=True)]),
        np.nanmean([held(status.classes[name].recall, rate) for name, rate in zip(names, rates[1], strict=True)]),
    ]


def multilabel_coverage():
    print(f"{DRAWS} tables of 1,000 rows and 6 labels; 40 picks, 200 random rows: F1, error, share, precision, recall")
    for strength in (0, 2):
        held = 100 * np.nanmean(in_parallel(intervals_held, [(strength, seed) for seed in range(DRAWS)]), axis=0)
        check(f"{'signal' if strength else 'noise'}: {held.round(1)}; the least", held.min(), least=92)


JOBS = [multilabel_labels, multilabel_next_pick, multilabel_coverage]
