"""The search for one class: its ranking, its random check, and what it says."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rankone import L2SVC, Campaign, InputError
from rankone._evaluation.study.dataset import encode_features
from rankone._models.l2_svm import on_pool
from rankone._picking import likeliest
from rankone._tables.options import ColumnChoices, ReadOptions
from rankone._tables.read import open_table

from samples import messages

TABLE = messages(200, ("card", *["phone", "loan", "shop"] * 3))
TEXTS, TRUTH = TABLE[["message"]], np.where(TABLE["topic"] == "card", "yes", "no")


def test_the_ranking_is_the_text_model_with_the_found_rows_weighted(monkeypatch):
    features = encode_features(open_table(TEXTS, ReadOptions()), ColumnChoices(), [])
    ranker, rows = likeliest.TextRanker(features, None, None), np.arange(60)
    for count in (*range(1, 70), 60):
        scores = (ranker.scores(np.arange(count), TRUTH[:count] == "yes") or [None])[0]
    is_found = TRUTH[rows] == "yes"
    weights = np.where(is_found, likeliest.FOUND_WEIGHT / is_found.sum(), 1 / (~is_found).sum())
    model = L2SVC(likeliest.TEXT_C, loss="squared", tol=1e-12).fit(features.X[rows], is_found, weights / weights.mean())
    slow = model.decision_function(features.X) / model.temperature_
    np.testing.assert_allclose(scores, slow, atol=1e-4)
    monkeypatch.setattr(on_pool, "MOST_GRAM", 5)
    np.testing.assert_allclose(ranker.scores(rows, is_found)[0], slow, atol=1e-3)


@pytest.mark.parametrize("options", [{}, {"query": "cards"}])
def test_a_whole_search(options):
    campaign = Campaign(TEXTS, "keep", find="yes", **options)
    assert not campaign.status().recall.can_stop
    while not (recall := campaign.status().recall).can_stop:
        campaign.tell(rows := campaign.ask(3), TRUTH[rows])
    assert recall.found == 20 and 0 < recall.picks < recall.read < 185 and recall.low >= 0.95
    assert recall.curve["read"][-2] <= (24 if options else 60)
    assert "keep" not in TEXTS and f"screened {recall.read} of 200" in campaign.status().methods


def test_a_table_with_no_text():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), columns=["a", "b"])
    truth, campaign = (table["a"] > 1.3).to_numpy(), Campaign(table, "y", find=True)
    for _ in range(12):
        campaign.tell(rows := campaign.ask(5), truth[rows])
    assert campaign.status().recall.found >= 0.9 * truth.sum()


def search_until(campaign, is_over, step=1):
    while not is_over(recall := campaign.picks(0).recall):
        campaign.tell(rows := campaign.ask(step), TRUTH[rows])
    return recall


def all_found(table=TEXTS, **options):
    campaign = Campaign(table, "keep", find="yes", **options)
    campaign.tell(found := np.flatnonzero(TRUTH == "yes"), TRUTH[found])
    return campaign


def test_the_forecast_is_the_reading_that_follows():
    campaign = all_found()
    start = campaign.status().recall
    assert (start.is_checking, start.since_find, start.picks, start.most_left) == (False, 0, 0, 180)
    lower = search_until(campaign, lambda recall: recall.low >= start.lower.target)
    end = search_until(campaign, lambda recall: recall.can_stop)
    assert end.read - start.read == end.since_find == start.to_read
    assert start.lower.target == 0.9 and abs(lower.read - start.read - start.lower.to_read) <= 3


def test_the_check_can_be_started_and_a_find_ends_it():
    campaign = all_found()
    ranked = campaign.status().recall.to_read
    campaign.start_check()
    assert campaign.status().recall.to_read < ranked
    picks = campaign.picks(3).rows
    assert [pick.reason for pick in picks] == ["random check"] * 3 and np.isnan([pick.score for pick in picks]).all()
    rows = campaign.ask(3)
    assert rows.tolist() == [pick.position for pick in picks]
    campaign.tell(rows, ["no", "no", "yes"])
    assert campaign.picks(1).rows[0].reason == "chosen" and not campaign.status().recall.is_checking


def test_rows_labelled_by_hand_are_no_evidence():
    campaign = all_found()
    campaign.tell(others := np.flatnonzero(TRUTH == "no")[:-10], TRUTH[others])
    recall = campaign.status().recall
    assert (recall.picks, recall.most_left, recall.can_stop) == (0, 10, False)


def test_earlier_reading_says_nothing_of_rows_that_are_added(rankone):
    TEXTS.to_csv("t.csv", index=False)
    campaign = all_found("t.csv")
    before = search_until(campaign, lambda recall: recall.can_stop, 10)
    added = pd.DataFrame(
        {"message": [f"a late note on {word} and its history" for word in ("ice", "tin", "oak", "rye")]}
    )
    pd.concat([added, pd.read_csv("t.csv")]).to_csv("t.csv", index=False)
    recall = campaign.status().recall
    assert (recall.can_stop, recall.most_left, recall.to_read) == (False, before.most_left + 4, 4)
    rows = campaign.ask(4)
    assert sorted(rows) == [200, 201, 202, 203]
    campaign.tell(rows, ["no"] * 4)
    assert campaign.status().recall.can_stop


def test_skipped_rows_count_as_unread():
    campaign = all_found()
    campaign.skip(skipped := np.flatnonzero(TRUTH == "no")[:2])
    campaign.tell(rows := campaign.ask(200), TRUTH[rows])
    status = campaign.status()
    assert (status.recall.can_stop, status.recall.to_read, status.recall.low) == (False, None, 20 / 22)
    assert (
        "2 skipped rows may be of that class" in repr(status) and campaign.conflicts().skipped == (skipped + 2).tolist()
    )


@pytest.mark.slow
def test_someone_who_walks_away_holds_up_nobody(rankone):
    TEXTS.to_csv("t.csv", index=False)
    ann = all_found("t.csv", annotator="Ann")
    ann.start_check()
    alone = ann.status().recall.to_read
    bo = Campaign("t.csv", "keep", annotator="Bo")
    (held,) = bo.ask(1)
    assert search_until(ann, lambda recall: recall.can_stop).read == 20 + alone and held in ann.labels.index


def test_second_readings_and_disputes_keep_a_search_open(rankone):
    TEXTS[:30].to_csv("t.csv", index=False)
    ann = Campaign("t.csv", "keep", find="yes", double=1, annotator="Ann")
    ann.tell(range(30), ["no"] * 30)
    assert not ann.status().recall.can_stop and "by a second person: 30 rows" in repr(ann.status())
    bo = Campaign("t.csv", "keep", annotator="Bo")
    bo.tell(rows := bo.ask(30), np.where(rows < 2, "yes", "no"))
    for said in (rankone("status", "t.csv", "--target", "keep"), rankone("label", "t.csv", "--target", "keep")):
        assert "people disagree: 2 rows" in said.stdout and "can stop" not in said.stdout
    ann.tell([0, 1], ["yes", "no"], overrule=True)
    assert (ann.status().recall.found, ann.status().recall.can_stop) == (1, True)


def test_the_curve_follows_the_order_of_reading():
    campaign = all_found()
    campaign.tell(rows := campaign.ask_random(40), TRUTH[rows])
    assert campaign.status().recall.curve == {"read": [*range(21), 60], "found": [*range(21), 20]}


def test_only_identical_rows_are_read_once_and_they_share_the_label():
    long = [" ".join(TABLE["message"][start : start + 9]) for start in range(0, 180, 9)]
    texts = [*long, long[0], long[1].replace(" ", " no ", 1), long[2], None, None]
    table = pd.DataFrame({"text": texts, "doi": [*range(20), 0, 1, 99, 5, 5]})
    campaign = Campaign(table, "y", find="yes")
    assert sorted(campaign.ask(30)) == [*range(20), 21, 22, 23, 24] and "original's label: row 20" in str(
        campaign.notes
    )
    campaign.tell(0, "yes")
    recall = campaign.status().recall
    assert campaign.labels.to_dict() == {0: "yes", 20: "yes"} and (recall.found, recall.duplicates) == (1, 1)
    campaign.undo()
    assert campaign.labels.empty


@pytest.mark.slow
def test_batches_typed_into_the_table(rankone):
    TEXTS.assign(keep="").to_csv("t.csv", index=False)
    search = "t.csv", "--target", "keep", "--find", "Yes"

    def ask():
        return json.loads(rankone("next", *search, "--query", "card", "-n", 20, "--json").stdout)

    assert [row["row"] for row in ask()["rows"]] == [row["row"] for row in ask()["rows"]]
    while not (record := ask())["recall"]["can_stop"]:
        table, rows = pd.read_csv("t.csv", dtype=str), [row["row"] - 2 for row in record["rows"]]
        table.loc[rows, "keep"] = TRUTH[rows]
        table.to_csv("t.csv", index=False)
    pd.read_csv("t.csv").sort_values("message").to_csv("t.csv", index=False)
    record = json.loads(rankone("status", *search, "--json", "--report", "r.html", "--out", "found.csv").stdout)
    assert record["labelled"] <= 200 and (record["recall"]["found"], record["recall"]["can_stop"]) == (20, True)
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
