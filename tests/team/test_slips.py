"""Slips in a batch, batches that never come back, and rows that do."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from rankone import Campaign

from spreadsheet import Spreadsheet

ON_TABLE = ("t.csv", "--target", "y")
pytestmark = pytest.mark.filterwarnings("ignore:.*journal")


@pytest.fixture
def send(rankone):
    """Make a table, and give a function that sends a batch out and takes it back with these labels."""
    Spreadsheet(Path("t.csv"), 30)

    def send(labels, *flags):
        rankone("next", *ON_TABLE, "-n", len(labels), "--out", "b.csv", "--force", *flags)
        pd.read_csv("b.csv").assign(y=labels).to_csv("b.csv", index=False)
        return json.loads(rankone("label", *ON_TABLE, "--from", "b.csv", "--json").stdout)

    return send


@pytest.mark.parametrize(
    ("labels", "flags", "refused"),
    [
        (["yes", "yse", "no"], ["--find", "yes"], ["yse"]),
        (["spam", "spam", "spam", "spma", "ham"], [], ["spma"]),
        (["class 1", "class 1", "class 1", "class 2"], [], []),
        (["ham", "eggs"], ["--classes", "ham,spam"], ["eggs"]),
    ],
)
def test_a_slip_in_the_first_batch_is_refused(send, labels, flags, refused):
    merge = send(labels, *flags)
    assert [line["label"] for line in merge["refused"]] == refused
    assert merge["taken"] == len(labels) - len(refused)


def test_a_search_for_yes_takes_no_third_class_unasked(send, rankone):
    send(["yes", "no"], "--find", "yes")
    assert [line["label"] for line in send(["maybe", "no"])["refused"]] == ["maybe"]
    assert send(["maybe"], "--classes", "yes,no,maybe")["taken"] == 1
    assert "count as read, and as not 'yes': 'maybe', 'no'" in rankone("status", *ON_TABLE).stderr


def test_skip_in_a_batch_skips_the_row(send):
    send(["ham", "Skip", "spam", "skipped"])
    status = Campaign("t.csv", "y").status()
    assert (status.labelled, status.skipped) == (2, 2)


def test_a_lost_batch_is_named_and_can_be_freed(send, rankone):
    rankone("next", *ON_TABLE, "-n", 25, "--out", "for_ann.csv")
    assert "25 rows that went out in 'for_ann.csv'" in rankone("status", *ON_TABLE).stderr
    assert "These are: 'for_ann.csv'" in rankone("review", *ON_TABLE, "--cancel-batch", "ann.csv", status=2).stderr
    Path("for_ann.csv").unlink()
    assert "Freed 25 rows" in rankone("review", *ON_TABLE, "--cancel-batch", "for_ann.csv").stderr
    assert len(Campaign("t.csv", "y").ask(30)) == 30


def test_an_answer_returns_with_its_row(send):
    original = Path("t.csv").read_text()
    Campaign("t.csv", "y").tell([3, 4], ["ham", "spam"])
    pd.read_csv("t.csv", dtype=str).drop(index=3).to_csv("t.csv", index=False)
    assert [line.kind for line in Campaign("t.csv", "y").conflicts()] == ["row gone"]
    Path("t.csv").write_text(Path("t.csv").read_text() + original.splitlines()[4] + "\n")
    assert not Campaign("t.csv", "y").conflicts()
    assert pd.read_csv("t.csv")["y"].dropna().to_dict() == {3: "spam", 29: "ham"}


def test_a_label_typed_into_an_older_copy_replaces_no_answer_unnoticed(send):
    older = pd.read_csv("t.csv", dtype=str)
    Campaign("t.csv", "y", annotator="Ann").tell([3, 4], ["ham", "spam"])
    older.loc[4, "y"] = "ham"
    older.to_csv("t.csv", index=False)
    listed = [(line.kind, line.answers[0].label) for line in Campaign("t.csv", "y").conflicts()]
    assert listed == [("missing", "ham"), ("disagreement", "spam")]


@pytest.mark.parametrize("aim", [{}, {"find": "ham"}, {"count": True}])
def test_rows_with_missing_answers_are_asked_for_last(send, aim):
    shutil.copy("t.csv", "old.csv")
    ann = Campaign("t.csv", "y", annotator="Ann", model="naive-bayes", **aim)
    answered = ann.ask(6)
    ann.tell(answered, ["ham", "spam"] * 3)
    shutil.copy("old.csv", "t.csv")
    bo = Campaign("t.csv", "y", annotator="Bo", model="naive-bayes")
    assert sorted([*bo.ask(24), *answered]) == list(range(30))
    assert sorted(bo.ask(24)) == sorted(answered)


def test_a_count_leads_with_the_shares(send):
    campaign = Campaign("t.csv", "y", count=True, model="naive-bayes")
    campaign.tell(campaign.ask(20), ["ham"] * 15 + ["spam"] * 5)
    said = repr(campaign.status())
    assert said.splitlines()[1].startswith("Of the whole table,") and "is 'spam'." in said
    assert "wrong" not in said and "precision" not in said
