"""The journal, leases, second opinions and batches, and the terminal's safety."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlsxwriter
from sklearn.metrics import cohen_kappa_score

from rankone import Campaign, InputError, Note, read_table
from rankone._jobs.team.offering import rank_ahead
from rankone._ui.web.screens.card import guess

from samples import messages
from teams import Person

ON_TABLE = ("t.csv", "--target", "os", "--C", 1)
JOURNAL = Path("t.csv.rankone.sqlite")


@pytest.fixture(autouse=True)
def table(rankone):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"id": [f"p{row}" for row in range(60)], "age": random.integers(20, 70, 60), "use": random.random(60).round(3)}
    )
    frame.assign(os=["android", "ios"] * 3 + [""] * 54).to_csv("t.csv", index=False, float_format="%.3f")
    return frame


def labels(path="t.csv"):
    return pd.read_csv(path).set_index("id")["os"].dropna().sort_index()


def shown(result):
    return [int(row) for row in re.findall(r"Row (\d+) \(", result.stdout)]


def test_a_slip_does_not_become_a_class(rankone):
    said = rankone("label", *ON_TABLE, input="andriod\nhelp\nandroid\nandroid tv\ny\n")
    assert "Did you mean 'android'?" in said.stdout and labels().value_counts().to_dict() == {
        "android": 4,
        "ios": 3,
        "android tv": 1,
    }
    rankone("label", *ON_TABLE, "--classes", "android,ios,other", input="zebra\nOTHER\n")
    assert "zebra" not in set(labels()) and "other" in set(labels())


@pytest.mark.parametrize("source", [["red", "green"], "=Lists!$B$2:$B$3", "=Colours"])
def test_a_dropdown_gives_the_classes(source, rankone):
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet, lists = book.add_worksheet("Data"), book.add_worksheet("Lists")
        sheet.write_row(0, 0, ["x", "colour"])
        sheet.write_column(1, 0, [1.5, 2.5, 4, 7])
        lists.write_column(1, 1, ["red", "green"])
        book.define_name("Colours", "=Lists!$B$2:$B$3")
        sheet.data_validation("B2:B99", {"validate": "list", "source": source})
    said = rankone("label", "t.xlsx", "--target", "colour", "--sheet", "Data", input="blue\nRed\n")
    assert "('red', 'green')" in said.stdout and read_table("t.xlsx", sheet="Data")["colour"].dropna().tolist() == [
        "red"
    ]


def test_undo_reaches_an_earlier_sitting_and_only_ones_own_answers(rankone):
    first = shown(rankone("label", *ON_TABLE, "--annotator", "Ann", input="ios\ns\n"))
    rankone("label", *ON_TABLE, "--annotator", "Bo", input="android\n")
    pd.read_csv("t.csv").sort_values("age").to_csv("t.csv", index=False)
    said = rankone("label", *ON_TABLE, "--annotator", "ann", input="u\nu\nu\n").stdout
    assert "Took back 'skipped'" in said and "Took back 'ios'" in said and "nothing to undo" in said
    assert (
        len(labels()) == 7 and f"p{first[0] - 2}" not in labels() and pd.read_csv("t.csv")["rankone_state"].isna().all()
    )


def test_two_people_get_different_rows_and_lose_no_answer():
    ann, bo = Person("Ann", C=1), Person("Bo", C=1)
    hers, his = ann.take().row, bo.take().row
    assert hers != his and ann.take().row == hers and not {hers, his} & set(Campaign("t.csv", "os").ask(60))
    assert not bo.answer(hers, "ios").disputed and ann.answer(hers, "android").disputed == [hers]
    (conflict,) = Campaign("t.csv", "os").conflicts()
    assert [(answer.label, answer.annotator) for answer in conflict.answers] == [("ios", "Bo"), ("android", "Ann")]
    assert labels()[f"p{hers}"] == "ios"
    Person("Cy").settle(hers, "android")
    assert labels()[f"p{hers}"] == "android" and not Campaign("t.csv", "os").conflicts()


def test_a_share_is_labelled_twice_and_agreement_is_reported():
    given = np.random.default_rng(1).choice(["android", "ios"], (2, 60))
    ann = Campaign("t.csv", "os", C=1, double=0.5, annotator="Ann")
    ann.tell(rows := ann.ask(60), given[0, rows])
    before = labels()
    assert len(rows) == 54 and not len(ann.ask(60))
    bo = Campaign("t.csv", "os", C=1, annotator="Bo")
    assert {pick.reason for pick in bo.picks(60).rows} == {"second opinion"}
    bo.tell(rows := bo.ask(60), given[1, rows])
    found = ann.status().agreement
    firsts, seconds = given[:, rows]
    assert 17 < found.rows == len(rows) < 37 and labels().equals(before)
    assert (found.share, found.kappa) == pytest.approx((np.mean(firsts == seconds), cohen_kappa_score(firsts, seconds)))
    assert len(ann.conflicts()) == (firsts != seconds).sum()


@pytest.mark.parametrize("id", [None, "id"])
def test_answers_reach_a_table_that_was_sorted_and_grown_after_a_crash(id, rankone):
    ann = Person("Ann", defers=True, id=id)
    for row in (20, 21, 22):
        ann.answer(row, "ios")
    said = rankone("fit", *ON_TABLE)
    assert len(labels()) == 6 and "only in the journal: 3 answers" in said.stderr and "9 rows" in said.stdout
    # Saved again, 0.120 becomes 0.12. Someone has also typed a label, and mended an age.
    table = pd.read_csv("t.csv")
    table.loc[21, "os"], table.loc[22, "age"], table.loc[60] = "android", 99, ["new", None, 0.5, None]
    table.sort_values("use").to_csv("t.csv", index=False)
    (conflict,) = Campaign("t.csv", "os").conflicts()
    assert labels().filter(regex="p2.").to_dict() == {"p20": "ios", "p21": "android", "p22": "ios"}
    assert conflict.text.startswith("p21") and [answer.label for answer in conflict.answers] == ["ios", "android"]


@pytest.mark.parametrize("owner", ["~$t.csv", ".~lock.t.csv#", None])
def test_an_answer_waits_until_a_spreadsheet_lets_go(owner, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    campaign = Campaign("t.csv", "os")
    with monkeypatch.context() as patch:
        Path(owner).touch() if owner else patch.setattr(Path, "replace", refuse)
        with pytest.warns(Note, match="safe in its journal"):
            campaign.tell(30, "ios")
        assert len(labels()) == 6 and len(Campaign("t.csv", "os").labels) == 7
    Path(owner or "none").unlink(missing_ok=True)
    campaign.tell(31, "ios")
    assert {"p30", "p31"} <= set(labels().index)


def test_a_cell_that_cannot_take_its_answer_holds_up_no_other(table):
    book = openpyxl.Workbook()
    for row in [["age", "os"], [1, "ios"], [2, "android"], [3], [4], [5]]:
        book.active.append(row)
    book.active.merge_cells("B4:B5")
    book.save("t.xlsx")
    ann = Person("Ann", "t.xlsx", defers=True)
    ann.answer(0, "ios")
    for row in (3, 4):
        ann.answer(row, "ios")
    ann.store.save()
    (conflict,) = Campaign("t.xlsx", "os").conflicts()
    assert (conflict.kind, conflict.position) == ("missing", 3) and "merged" in conflict.reason
    assert read_table("t.xlsx")["os"].notna().tolist() == [True, True, False, False, True]


def test_deleting_the_journal_loses_only_history():
    ann = Person("Ann", defers=True)
    ann.answer(30, "ios")
    JOURNAL.unlink()
    ann.answer(31, "ios")
    ann.store.save()
    JOURNAL.unlink()
    assert len(Campaign("t.csv", "os").labels) == 8 and not JOURNAL.exists()


def test_a_newer_or_damaged_journal_is_refused_by_name():
    Campaign("t.csv", "os").tell(30, "ios")
    with closing(sqlite3.connect(JOURNAL)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match=r"rankone\.sqlite: this journal is from a newer"):
        Campaign("t.csv", "os")
    JOURNAL.write_text("not a database, but long enough to be looked at" * 9)
    with pytest.raises(InputError, match="Move it away"):
        Campaign("t.csv", "os")


def test_batches_do_not_overlap_and_come_back(rankone):
    for name in ("a.csv", "b.xlsx"):
        rankone("next", *ON_TABLE, "-n", 6, "--out", name)
    a, b = pd.read_csv("a.csv"), pd.read_excel("b.xlsx", engine="openpyxl")
    assert not set(a["id"]) & set(b["id"])
    pd.read_csv("t.csv").assign(os=lambda own: own["os"].mask(own["id"] == a["id"][0], "android"))[::-1].to_csv(
        "t.csv", index=False
    )
    a.loc[5, "age"] = 0
    a.assign(os=["ios", "Android", "andriod", None, "ios", "ios"])[::-1].to_csv(
        "a.csv", sep=";", decimal=",", index=False
    )
    b.assign(os="ios").drop(columns="row").to_excel("b.xlsx", index=False)
    record = json.loads(rankone("label", *ON_TABLE, "--from", "a.csv", "--json").stdout)
    assert (record["taken"], record["unanswered"], [own["label"] for own in record["refused"]]) == (3, 1, ["andriod"])
    assert record["conflicts"] == [
        {"batch_row": 7, "row": 63 - a["row"][0], "label": "ios", "reason": "The table has 'android'."}
    ]
    assert labels()[a["id"][[0, 1, 4, 5]]].tolist() == ["android", "android", "ios", "ios"]
    assert "Took 6 labels" in rankone("label", *ON_TABLE, "--from", "b.xlsx").stdout and set(labels()[b["id"]]) == {
        "ios"
    }
    assert "6 already" in rankone("label", *ON_TABLE, "--from", "b.xlsx").stdout
    assert len(Campaign("t.csv", "os").ask(60)) == 60 - len(labels())


def test_a_batch_that_was_never_sent_is_placed_by_the_cells_that_still_agree(rankone, table):
    batch = table[10:13].assign(os="ios", use=lambda own: own["use"].round(1))
    batch.assign(age=batch["age"] + [0, 1, 9], id=["p10", "p11", "q7"]).to_csv("a.csv", index=False)
    record = json.loads(rankone("label", *ON_TABLE, "--from", "a.csv", "--json").stdout)
    assert [own["batch_row"] for own in record["refused"]] == [4] and labels()[["p10", "p11"]].tolist() == ["ios"] * 2


def test_copies_of_one_row_in_a_batch_keep_their_own_labels(rankone):
    pd.DataFrame({"x": [1, 2, 2, 2, 2], "os": ["a", "b", "", "", ""]}).to_csv("t.csv", index=False)
    rankone("next", *ON_TABLE, "--out", "a.csv")
    pd.read_csv("a.csv").assign(os=lambda own: np.where(own["row"] == 5, "a", "b")).to_csv("a.csv", index=False)
    rankone("label", *ON_TABLE, "--from", "a.csv")
    assert "".join(pd.read_csv("t.csv")["os"]) == "abbab"


def test_a_sample_knows_of_a_few_added_rows(rankone):
    campaign = Campaign("t.csv", "os", C=1)
    campaign.tell(rows := campaign.ask_random(20), ["ios", "android"] * 10)
    Path("t.csv").write_text(Path("t.csv").read_text() + "new,30,0.5,,\n")
    status = Campaign("t.csv", "os", C=1).status()
    assert (status.covers_table, status.drawn_from, status.sampled >= len(rows)) == (False, 60, True)


@pytest.mark.parametrize("model", ["auto", "logistic"])
def test_the_guess_in_a_search_leans_away_from_an_unlikely_row(tmp_path, model):
    table = messages()
    table.assign(topic=table["topic"][:45]).to_csv(path := tmp_path / "t.csv", index=False)
    project = Person("Ann", path, "topic", find="card", model=model).project
    first, *_, last = rank_ahead(project, 45, 0).values()
    assert (
        "towards 'card'" in guess(project.aim(), first)["words"]
        and "away from 'card'" in guess(project.aim(), last)["words"]
    )
