"""The search for one class: its ranking, its record of the picks, and its stopping rule."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from rankone import Campaign, InputError, TableEncoder
from rankone._active import screening, stopping
from rankone._tables.prose.duplicates import originals

from samples import messages

TABLE = messages(200, ("card", *["phone", "loan", "shop"] * 3))
TEXTS, TRUTH = TABLE[["message"]], np.where(TABLE["topic"] == "card", "yes", "no")


def test_the_ranking_is_weighted_least_squares(monkeypatch):
    X, rows = TableEncoder().fit_transform(TEXTS), np.arange(60)
    ranker = screening.TextRanker(X, None)
    for count in (*range(1, 70), 60):
        scores = ranker.scores(np.arange(count), TRUTH[:count] == "yes")
    gram, is_found = (X @ X.T).toarray() + 1, TRUTH[rows] == "yes"
    weights = np.where(is_found, screening.FOUND_WEIGHT / is_found.sum(), 1 / (~is_found).sum())
    slow = gram[:, rows] @ np.linalg.solve(
        gram[:60, :60] + np.diag(0.5 / (screening.C * weights / weights.mean())), 2.0 * is_found - 1
    )
    np.testing.assert_allclose(scores, slow, atol=1e-4)
    monkeypatch.setattr(screening, "MOST_GRAM", 5)
    np.testing.assert_allclose(ranker.scores(rows, is_found), slow, atol=1e-3)


def lows(order, recall=0.95, lift=stopping.LIFT):
    """The bound on R, just before each find and at the end: between finds it only falls."""
    ends = [*np.flatnonzero(order), len(order)]
    return [stopping.most_relevant(order[:end], 0, len(order) - end, recall, lift) for end in ends]


@pytest.mark.parametrize(("n_relevant", "recall"), [(3, 0.95), (25, 0.95), (25, 0.8)])
def test_in_random_order_the_bound_holds_at_all_times_at_once(n_relevant, recall):
    orders = [np.random.default_rng(seed).permutation(150) < n_relevant for seed in range(300)]
    assert np.mean([min(lows(order, recall)) >= n_relevant for order in orders]) >= 0.93


def test_a_run_of_misses_stops_where_the_formula_says():
    order = np.arange(1000) < 10
    stop = next(end for end in range(10, 1001) if stopping.most_relevant(order[:end], 0, 1000 - end, 0.95, 1.0) == 10)
    # One row among 990 is missed with the chance (1000 − stop)/990, and then has tries for 2, 3… rows left.
    chance = (1000 - stop) / 990
    assert stopping.RUN_ALPHA - 0.002 < chance / (1 - chance) <= stopping.RUN_ALPHA
    edges = np.array([1.0, 2, 7, 300])
    assert (
        np.exp(-stopping.run_lengths(edges)) / -np.expm1(-stopping.run_lengths(edges) / edges) <= 0.045 + 1e-12
    ).all()


@pytest.mark.parametrize("options", [{}, {"query": "cards"}])
def test_a_whole_search(options):
    campaign = Campaign(TEXTS, "keep", find="yes", **options)
    assert not campaign.status().recall.can_stop
    while not (recall := campaign.status().recall).can_stop:
        campaign.tell(rows := campaign.ask(3), TRUTH[rows])
    assert recall.found == 20 and recall.picks == recall.read < 170 and recall.low_if_random < 0.95 <= recall.low
    assert recall.curve["read"][-2] <= (24 if options else 60)
    assert "keep" not in TEXTS and f"screened {recall.read} of 200" in campaign.status().methods


def test_a_table_with_no_text():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), columns=["a", "b"])
    truth, campaign = (table["a"] > 1.3).to_numpy(), Campaign(table, "y", find=True)
    for _ in range(12):
        campaign.tell(rows := campaign.ask(5), truth[rows])
    assert campaign.status().recall.found >= 0.9 * truth.sum()


def test_only_picks_that_were_answered_in_turn_are_evidence():
    campaign = Campaign(TEXTS, "keep", find="yes")
    campaign.tell(range(190), TRUTH[:190])
    assert (campaign.status().recall.picks, campaign.status().recall.can_stop) == (0, False)
    rows = campaign.ask(3)
    campaign.tell(rows[1:], TRUTH[rows[1:]])
    assert (campaign.status().recall.picks, campaign.status().recall.unanswered_picks) == (0, 1)
    campaign.tell(rows[0], TRUTH[rows[0]])
    assert campaign.status().recall.picks == 3 and campaign.undo().tolist() == [rows[0]]
    campaign.tell(rows[0], TRUTH[rows[0]])
    campaign.tell(campaign.picks(4).rows[3].position, "no")
    campaign.ask_random(6)
    assert campaign.status().recall.picks == 3


def test_copies_are_asked_about_once():
    long = [" ".join(TABLE["message"][start : start + 9]) for start in range(0, 180, 9)]
    table = pd.DataFrame(
        {"text": [*long, long[0].upper(), long[1] + " Erratum.", None, None], "year": np.arange(24) % 5}
    )
    rows = (campaign := Campaign(table, "y", find="yes")).ask(30)
    assert sorted(rows) == [*range(20), 22, 23] and campaign.status().recall.duplicates == 2
    campaign = Campaign(table, "y", find="yes")
    campaign.tell(20, "yes")
    assert not {0, 20, 21} & set(campaign.ask(30))


def test_minhash_finds_what_all_pairs_do():
    random = np.random.default_rng(0)
    rows = random.random((60, 900)) < 0.1
    rows = np.vstack(
        [rows, rows[:20] ^ (random.random((20, 900)) < 0.005), rows[:20] ^ (random.random((20, 900)) < 0.06)]
    )
    rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    np.testing.assert_array_equal(
        originals(sparse.csr_array(rows), 1.0, np.zeros(100, int)), (rows @ rows.T >= 0.9).argmax(axis=1)
    )


def test_batches_typed_into_the_table(rankone):
    TEXTS.assign(keep="").to_csv("t.csv", index=False)
    search = "t.csv", "--target", "keep", "--find", "Yes"

    def ask():
        return json.loads(rankone("next", *search, "--query", "card", "-n", 60, "--json").stdout)

    assert [row["row"] for row in ask()["rows"]] == [row["row"] for row in ask()["rows"]]
    while not (record := ask())["recall"]["can_stop"]:
        table, rows = pd.read_csv("t.csv", dtype=str), [row["row"] - 2 for row in record["rows"]]
        table.loc[rows, "keep"] = TRUTH[rows]
        table.to_csv("t.csv", index=False)
    pd.read_csv("t.csv").sort_values("message").to_csv("t.csv", index=False)
    record = json.loads(rankone("status", *search, "--json", "--report", "r.html", "--out", "found.csv").stdout)
    assert (record["labelled"], record["recall"]["found"], record["recall"]["can_stop"]) == (180, 20, True)
    assert len(pd.read_csv("found.csv")) == 20 and "You can stop" in Path("r.html").read_text()
    assert "You can stop" in rankone("label", *search, input="q\n").stdout
    assert "--force" in rankone("status", *search, "--out", "found.csv", status=2).stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"find": "yes", "recall": 95}, "is a share"),
        ({"query": "card"}, "goes with"),
        ({"find": "yes", "maximize": True}, "takes no"),
        ({"find": ""}, "needs a class"),
        ({"find": "yes", "query": "ψψψ"}, "no text has"),
    ],
)
def test_options_that_make_no_sense(options, words):
    with pytest.raises(InputError, match=words):
        Campaign(TEXTS, "keep", **options).ask()
