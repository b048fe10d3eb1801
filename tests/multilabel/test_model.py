"""The model of several labels a row, against refits."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

import rankone as library
from rankone import InputError
from rankone._models.multilabel.estimator import MultilabelClassifier
from rankone._models.vectors.kernel import Rows

from samples import TOPICS, tickets

TABLE = tickets()
NAMES = sorted(TOPICS)
HAS = TABLE["topics"].str.get_dummies(";")[NAMES].to_numpy()


@pytest.mark.parametrize("is_grouped", [False, True])
def test_held_out_scores_are_those_of_refits_on_the_rows_that_know_the_label(is_grouped):
    random = np.random.default_rng(0)
    X = random.normal(size=(30, 3))
    y = 1.0 * (X @ random.normal(size=(3, 4)) > 0.5)
    late = random.permutation(30)
    y[late[:8], 2] = y[late[:19], 3] = np.nan
    weights = random.uniform(0.5, 2, 30)
    groups = random.integers(12, size=30) if is_grouped else np.arange(30)
    model = MultilabelClassifier(list("abcd"))
    held = model.solve(X, y, weights, groups if is_grouped else None)
    kernel = model.kernel_for(3)
    gram = kernel(Rows.of(X, kernel.parts), Rows.of(X, kernel.parts))

    def refitted(rows, label):
        rows = np.flatnonzero(rows & ~np.isnan(y[:, label]))
        return gram[:, rows] @ np.linalg.solve(
            gram[np.ix_(rows, rows)] + np.diag(model.noise / weights[rows]), y[rows, label]
        )

    twin = np.array([[refitted(groups != groups[row], label)[row] for label in range(4)] for row in range(30)])
    np.testing.assert_allclose(held.scores, np.where(np.isnan(y), np.nan, twin), atol=1e-9)
    whole = np.column_stack([refitted(groups >= 0, label) for label in range(4)])
    np.testing.assert_allclose(model.predict_proba(X), model.decider_.chances(whole), atol=1e-9)


def test_fit_save_and_predict(rankone):
    TABLE[:300].to_csv("t.csv", index=False)
    TABLE[300:][["message"]].to_csv("new.csv", index=False)
    run = rankone("fit", "t.csv", "--target", "topics", "--out", "m.rankone", "--report", "r.html")
    assert "read as several labels a row" in run.stderr and "its F1 is" in run.stdout
    model = library.load("m.rankone")
    given = model.predict(TABLE[300:])
    assert model.classes_.tolist() == NAMES and given.shape == (300, 4) and set(given.ravel()) == {0, 1}
    assert model.score(TABLE[300:], HAS[300:]) == pytest.approx(f1_score(HAS[300:], given, average="micro"))
    assert f1_score(HAS[300:], given, average=None).min() > 0.85
    rankone("predict", "m.rankone", "new.csv", "--out", "p.csv")
    written = pd.read_csv("p.csv")
    assert (written["prediction"].str.get_dummies(";")[NAMES].to_numpy() == given).all()
    np.testing.assert_allclose(written[[f"p_{name}" for name in NAMES]], model.predict_proba(TABLE[300:]))
    assert "any number of the labels" in rankone("inspect", "m.rankone").stdout
    with pytest.raises(InputError, match="one class a row"):
        model.predict(TABLE, coverage=0.9)


def test_a_rare_label_that_cannot_be_predicted_is_given_to_few_rows():
    random = np.random.default_rng(0)
    for _ in range(5):
        cells = TABLE["topics"][:200].copy()
        for name in "wxyz":
            rows = random.choice(cells.index[cells != "(none)"], 2, replace=False)
            cells[rows] += f";{name}"
        model = library.fit(TABLE[:200].assign(topics=cells), "topics").model
        assert model.predict(TABLE[200:])[:, -4:].mean() < 0.005


def test_an_audit_finds_a_lost_label_and_a_stray_one(rankone):
    table = TABLE[:300].copy()
    lost, stray = table.index[table["topics"] == "billing;outage"][0], table.index[table["topics"] == "login"][0]
    table.loc[[lost, stray], "topics"] = ["billing", "login;outage"]
    table.to_csv("t.csv", index=False)
    reasons = {suspect.position: suspect.reason for suspect in library.fit(table, "topics").audit().rows[:3]}
    assert "suggest 'outage'" in reasons[lost] and "against 'outage'" in reasons[stray]
    assert "contradicts some label in" in rankone("audit", "t.csv", "--target", "topics").stdout


@pytest.mark.parametrize("options", [{"model": "logistic"}, {"C": 1}, {"recall": 0.9}, {"balanced": True}])
def test_options_for_one_class_are_refused(options):
    for kind in ({}, {"kind": "multilabel"}):
        with pytest.raises(InputError, match=r"several labels|one class"):
            library.fit(TABLE[:60], "topics", **kind, **options)
    with pytest.raises(InputError, match="several labels"):
        library.compare(TABLE[:60], "topics")


def test_names_and_guesses_give_a_model_before_any_label():
    described = {name: " ".join(phrases) for name, phrases in TOPICS.items()}
    named = library.Campaign(TABLE[["message"]], "topics", kind="multilabel", classes=described)
    assert named.model.score(TABLE, HAS) > 0.6
    table = pd.DataFrame({"x": np.random.default_rng(0).normal(size=600), "llm": TABLE["topics"].str.upper()})
    guessed = library.Campaign(table, "topics", kind="multilabel", classes=NAMES, guess="llm")
    assert guessed.model.score(table, HAS) > 0.8
    guessed.tell(rows := guessed.ask(30), TABLE["topics"][rows])
    assert guessed.model.score(table, HAS) > 0.95


def test_a_replay_measures_f1():
    replay = library.simulate(TABLE[:200], "topics", seeds=1, budget=40)
    assert replay.measure == "f1_loss" and replay.curve.picked[-1] < 0.2 and "F1" in repr(replay)
