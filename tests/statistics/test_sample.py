"""The random sample, as rows come, go or are skipped."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from rankone import ActiveLearner, Campaign, LogisticRegression

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(900, 2)).round(5), columns=["a", "b"])
TRUTH = np.where(X["a"] + RANDOM.normal(size=900) > 0.5, "yes", "no")


@pytest.fixture
def campaign(rankone):
    X[:600].to_csv("t.csv", index=False)
    return Campaign("t.csv", "y", C=1)


def sampled(campaign, count):
    campaign.tell(rows := campaign.ask_random(count), TRUTH[rows])
    return rows


def test_an_interval_holds_whatever_the_skipped_rows_are():
    def status_with(last_labels):
        campaign = Campaign(X, "y", C=1)
        rows = campaign.ask_random(100)
        campaign.tell(rows[:85], TRUTH[rows[:85]])
        campaign.tell(rows[85:], last_labels) if last_labels else campaign.skip(rows[85:])
        return campaign.status()

    skipped = status_with(None)
    assert (skipped.sampled, skipped.sample_unknown, skipped.drawn_from) == (85, 15, 900)
    assert "allow for 15 more rows with no label" in repr(skipped)
    for label in ("yes", "no"):
        known = status_with([label] * 15)
        for wide, narrow in ((skipped.prevalence["yes"], known.prevalence["yes"]), (skipped.error, known.error)):
            assert wide.low <= narrow.low + 0.01 and narrow.high - 0.01 <= wide.high


def test_skipped_amounts_narrow_the_claim():
    campaign = Campaign(X, "y", alpha=1)
    rows = campaign.ask_random(60)
    campaign.tell(rows[:50], X["a"][rows[:50]] + X["b"][rows[:50]] ** 2)
    campaign.skip(rows[50:])
    for said in (repr(campaign.status()), repr(campaign.fit())):
        words = " ".join(said.casefold().split())
        assert (
            "rows like the sampled ones" in words and "on the whole table" not in words and "whole table," not in words
        )


def test_a_learner_allows_for_its_skipped_rows_too():
    learner = ActiveLearner(LogisticRegression(), X.to_numpy(), random_state=0)
    rows = learner.ask_random(100)
    learner.tell(rows[:70], TRUTH[rows[:70]])
    learner.skip(rows[70:])
    found = learner.pool_error()
    assert found.n_unknown == 30 and found.interval[1] > 0.3 + 0.7 * found.error


def test_new_rows_anywhere_are_sampled_at_the_same_rate(campaign):
    sampled(campaign, 120)
    before = campaign.status()
    pd.concat([X[600:], pd.read_csv("t.csv")]).sort_values("b").to_csv("t.csv", index=False)
    status = campaign.status()
    assert (status.covers_table, status.drawn_from) == (False, 600) and "600 rows that were sampled from" in repr(
        status
    )
    assert status.prevalence["yes"].estimate == pytest.approx(before.prevalence["yes"].estimate, abs=1e-3)
    campaign.ask_random(0)
    added = campaign.table.loc[campaign.ask(campaign.status().sample_left)]
    assert added.index.min() >= 600 and 40 < len(added) < 80
    campaign.tell(added.index, np.where(added["a"] > 0.5, "yes", "no"))
    assert (campaign.status().covers_table, campaign.status().drawn_from) == (True, 900)


def test_each_rows_chance_is_recorded(campaign):
    rows = sampled(campaign, 60)
    with closing(sqlite3.connect("t.csv.rankone.sqlite")) as database:
        chances = [float(value) for (value,) in database.execute("SELECT value FROM entries WHERE act = 'draw'")]
    assert len(chances) == len(rows) and len(set(chances)) == 1 and 0.07 < chances[0] < 0.13


def test_a_draw_that_was_too_large_keeps_the_results_and_can_be_cancelled(campaign, rankone):
    sampled(campaign, 51)
    before = campaign.status()
    rankone("next", "t.csv", "--target", "y", "--random", "-n", 510)
    assert (campaign.status().prevalence, campaign.status().sample_left) == (before.prevalence, 510)
    assert "Took 510 unlabelled rows out" in rankone("review", "t.csv", "--target", "y", "--cancel-sample").stderr
    assert campaign.status().to_dict() == before.to_dict() and pd.read_csv("t.csv")["rankone_state"].count() == 51


def test_a_row_that_someone_sits_on_blocks_no_estimate(campaign):
    bo = Campaign("t.csv", "y", annotator="Bo")
    (held,) = bo.ask_random(1)
    sampled(campaign, 60)
    status = campaign.status()
    assert (status.sampled, status.sample_unknown, status.prevalence is not None) == (60, 1, True)
    assert campaign.ask(1).tolist() == [held]


def test_counting_asks_only_for_random_rows(campaign):
    counter = Campaign("t.csv", "y", count=True, C=1)
    for _ in range(3):
        assert [pick.reason for pick in counter.picks(20).rows] == ["random sample"] * 20
        counter.tell(rows := counter.ask(20), TRUTH[rows])
    status = campaign.status()
    assert (status.aim, status.sampled) == ("count", 60)
    assert status.prevalence["yes"].low < np.mean(TRUTH[:600] == "yes") < status.prevalence["yes"].high
