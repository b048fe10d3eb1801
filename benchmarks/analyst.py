"""Reading a table, finding flipped labels, and comparing the families."""

import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import real_tables
from sklearn import linear_model
from sklearn.datasets import make_classification
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from threadpoolctl import threadpool_limits

import rankone
from rankone._evaluation.study.dataset import labelled_dataset
from rankone._tables.options import ColumnChoices, ReadOptions
from rankone._tables.read import open_table
from rankone._targets.reading import read_target

from harness import best_time, check_ratio, in_parallel

AUDITED = ["breast cancer", "digits", "spam", "vowel", "svmguide1", "biopsy", "college", "orange juice"]
AUDITED += ["cells", "election", "dengue", "credit cards"]
FLIPPED, DRAWS, MOST_ROWS = 0.05, 10, 2000


def reading():
    rng = np.random.default_rng(0)
    numbers = pd.DataFrame(rng.normal(size=(1_000_000, 19)).round(5)).add_prefix("x")
    words = {f"x{k}": rng.choice(["north", "south", "east", "west"], len(numbers)) for k in range(4)}
    for kind, frame in (("numbers", numbers), ("four text columns", numbers.assign(**words))):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "table.csv"
            frame.assign(y=rng.choice(["yes", "no"], len(frame))).to_csv(path, index=False)
            table, reads = (
                open_table(path, ReadOptions(), ["y"]),
                (partial(own, path) for own in (rankone.read_table, pd.read_csv)),
            )
            check_ratio(f"Read 1,000,000 x 20, {kind}: ours over pandas.read_csv", *reads, most=1)
        encoding = best_time(
            lambda table=table: labelled_dataset(
                table, read_target(table.frame.y, table.options, None), ColumnChoices(), None
            )
        )[0]
        print(f"    From the cells as typed to standardised numbers takes {encoding:.2f} s.")


def _flipped_precisions(X, truth, seed):
    from cleanlab.rank import get_label_quality_scores

    threadpool_limits(1)
    rng = np.random.default_rng(seed)
    rows = rng.permutation(len(truth))[:MOST_ROWS]
    X, y, n_classes = X[rows], truth[rows], truth.max() + 1
    flipped = np.arange(len(y)) < round(FLIPPED * len(y))
    y = np.where(flipped, (y + rng.integers(1, n_classes, len(y))) % n_classes, y)
    order = rankone.audit(rankone.LooSearchCV(rankone.LogisticRegression()), X, y).row
    found = [average_precision_score(flipped[order], -np.arange(len(y)))]
    folds = StratifiedKFold(5, shuffle=True, random_state=seed)
    tuned = linear_model.LogisticRegressionCV(scoring="neg_log_loss", max_iter=1000).fit(X, y)
    for C in (1.0, np.ravel(tuned.C_)[0]):
        model = linear_model.LogisticRegression(C=C, max_iter=1000)
        proba = cross_val_predict(model, X, y, cv=folds, method="predict_proba")
        found.append(average_precision_score(flipped, -get_label_quality_scores(y, proba)))
    return found


def flipped_labels():
    print(f"Average precision over {DRAWS} draws: audit, cleanlab at C = 1, cleanlab with C tuned")
    results = []
    for name in AUDITED:
        if (table := real_tables.load(name)) is not None:
            with warnings.catch_warnings(action="ignore"):
                results.append(in_parallel(partial(_flipped_precisions, *table), range(DRAWS)).mean(axis=0))
            print(f"    {name}: {results[-1].round(3)}", flush=True)
    results = np.array(results)
    wins = (results[:, :1] >= results[:, 1:]).sum(axis=0)
    print(f"Mean {results.mean(axis=0).round(3)}; audit is no worse on {wins} of {len(results)} tables.")


def comparing():
    """The whole command, in a new process, once its kernels are compiled."""
    made = {
        f"{n_classes} classes, {noise:.0%} noise": make_classification(
            1000, 30, n_informative=10, n_classes=n_classes, flip_y=noise, random_state=0
        )
        for n_classes, noise in ((2, 0.02), (2, 0.3), (2, 1.0), (3, 0.05), (10, 0.05))
    }
    cells, labels = real_tables.load("cells")
    for name, (X, y) in {**made, "cells": (cells[:1000, :30], labels[:1000])}.items():
        with tempfile.TemporaryDirectory() as folder:
            pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(path := Path(folder) / "table.csv", index=False)
            times = []
            for _ in range(2):
                start = time.perf_counter()
                command = [sys.executable, "-m", "rankone", "compare", path, "--target", "y"]
                subprocess.run(command, check=True, capture_output=True)
                times.append(time.perf_counter() - start)
        verdict = "met" if min(times) < 15 else "MISSED"
        print(f"compare, 1,000 x 30, {name}: {min(times):.1f} s; target 15 s {verdict}.", flush=True)


JOBS = [reading, flipped_labels, comparing]
