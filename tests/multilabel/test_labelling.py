"""Several labels a row: their cells, answers, classes and estimates."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

import rankone as library
from rankone import Campaign, InputError

from samples import TOPICS, tickets

TABLE = tickets()
TRUTH = TABLE["topics"]
LISTS = TRUTH.map(lambda cell: [] if cell == "(none)" else cell.split(";"))
HAS = TRUTH.str.get_dummies(";")
ON_TABLE = ("t.csv", "--target", "topics")


def opened(**options):
    if not Path("t.csv").exists():
        TABLE[["message"]].to_csv("t.csv", index=False)
    return Campaign("t.csv", "topics", kind="multilabel", **options)


FORMS = {
    "spaced": lambda names: " ; ".join(names[::-1]) + ";" * bool(names) or "(None)",
    "json": json.dumps,
    "python": str,
    "numpy": lambda names: str(np.array(names)),
    "lists": list,
    "commas": lambda names: ", ".join(names) or "none",
    "bars": lambda names: "|".join(names) or "(none)",
    "lines": lambda names: "\n".join(names) or "(none)",
    "repeats": lambda names: ";".join([*names, *map(str.upper, names[1:])]) or "(none)",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_cell_is_read_alike_and_never_in_silence(form):
    table = TABLE[:80].assign(topics=LISTS[:80].map(FORMS[form]).mask(lambda cells: cells.index >= 70))
    campaign = Campaign(table, "topics", classes=list(TOPICS))
    assert campaign.labels.tolist() == TRUTH[:70].tolist()
    assert any("several labels a row" in str(note) for note in campaign.notes)


@pytest.mark.parametrize(
    "cells", [["Paris, TX", "Paris, FR", "Lyon, FR"], ["keep", "drop; too old", "drop; no data"], ["[1, 5]", "[5, 9]"]]
)
def test_classes_with_marks_in_their_names_stay_classes(cells):
    table = TABLE[:30].assign(topics=np.resize(cells, 30))
    assert library.fit(table, "topics", model="l2-svm").classes == sorted(cells)


def test_one_class_a_row_can_be_asked_for_and_refuses_several():
    assert "seems to have several labels" in repr(library.fit(TABLE[:60], "topics", kind="classes").notes)
    campaign = Campaign(TABLE[["message"]], "topics")
    campaign.tell([0], ["billing"])
    for answer in ("billing;outage", ["billing", "outage"]):
        with pytest.raises(InputError, match="multilabel"):
            campaign.tell([1], [answer])


@pytest.mark.parametrize("cell", ["billing;(none)", ";", "[billing, outage]", "billing;NA"])
def test_a_doubtful_cell_is_named(cell):
    with pytest.raises(InputError, match="row 3"):
        library.fit(TABLE[:30].assign(topics=TRUTH[:30].mask(TRUTH[:30].index == 3, cell)), "topics", kind="multilabel")


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl", "parquet"])
def test_answers_reach_the_file_and_undo_leaves_no_label(suffix, rankone):
    path = f"t.{suffix}"
    has_lists = suffix in ("jsonl", "parquet")
    table = TABLE[:30].assign(topics=[["login"] if has_lists else "login"] + [None] * 29)
    writers = {"csv": table.to_csv, "xlsx": table.to_excel, "parquet": table.to_parquet}
    writers[suffix](path, index=False) if suffix in writers else table.to_json(path, orient="records", lines=True)
    campaign = Campaign(path, "topics", kind="multilabel")
    campaign.tell([1, 2], [["outage", "LOGIN"], []])
    campaign.tell([3], ["billing"])
    campaign.tell([4], [["billing"]])
    campaign.undo()
    Path(f"{path}.rankone.sqlite").rename("away")
    assert Campaign(path, "topics", kind="multilabel").labels.tolist() == ["login", "login;outage", "(none)", "billing"]
    if has_lists:
        cells = (pd.read_parquet(path) if suffix == "parquet" else pd.read_json(path, lines=True))["topics"]
        assert list(map(list, cells[1:4])) == [["login", "outage"], [], ["billing"]] and cells[4:].isna().all()


def test_slips_are_refused_whole(rankone):
    campaign = opened(classes=list(TOPICS))
    for answer, said in ((["billing", "outtage"], "Did you mean 'outage'"), ("", "no answer"), (None, "no answer")):
        with pytest.raises(InputError, match=said):
            campaign.tell([0, 1], [["login"], answer])
    with pytest.raises(InputError, match="several labels"):
        opened(find="billing")
    assert campaign.labels.empty
    with pytest.raises(InputError, match="several labels"):
        Campaign(TABLE, "topics", find="billing")


def test_renaming_and_merging_follow_into_every_cell(rankone):
    campaign = opened()
    campaign.tell(range(60), LISTS[:60])
    rankone("classes", *ON_TABLE, "--rename", "billing", "payments")
    rankone("classes", *ON_TABLE, "--merge", "login", "outage")
    now = {"billing": "payments", "login": "outage"}
    expected = [";".join(sorted({now.get(name, name) for name in names})) or "(none)" for names in LISTS[:60]]
    assert pd.read_csv("t.csv")["topics"][:60].tolist() == expected
    listed = json.loads(rankone("classes", *ON_TABLE, "--json").stdout)["classes"]
    assert {line["name"]: line["rows"] for line in listed}["payments"] == HAS["billing"][:60].sum()
    for _ in range(2):
        rankone("classes", *ON_TABLE, "--undo")
    assert pd.read_csv("t.csv")["topics"][:60].tolist() == TRUTH[:60].tolist()


@pytest.mark.parametrize("how", ["added", "declared", "typed"])
def test_a_late_label_is_unknown_in_the_earlier_rows(how, rankone):
    early = ["legal", "login", "outage"]
    campaign = opened(**{} if how == "typed" else {"classes": early})
    first = campaign.ask_random(150)
    campaign.tell(first, [[name for name in names if name in early] for names in LISTS[first]])
    if how == "added":
        rankone("classes", *ON_TABLE, "--add", "billing")
    campaign = opened(**{"classes": list(TOPICS)} if how == "declared" else {})
    campaign.tell(rows := campaign.ask_random(60), LISTS[rows])
    assert campaign.fit().loo.labels["billing"].unknown == 150
    assert (campaign.model.predict(TABLE)[:, 0] == HAS["billing"]).mean() > 0.95
    status = campaign.status()
    wide = status.prevalence["billing"]
    assert wide.low < HAS["billing"].mean() < wide.high and wide.estimate == pytest.approx(
        HAS["billing"].mean(), abs=0.05
    )
    assert "Unknown in up to 150 rows" in " ".join(map(str, status.notes))
    assert json.loads(rankone("fit", *ON_TABLE, "--json").stdout)["loo"]["labels"]["billing"]["unknown"] == 150
    assert "'billing' was added after 150 of those rows" in campaign.estimate().methods
    listed = json.loads(rankone("review", *ON_TABLE, "--json").stdout)["incomplete"]
    assert listed == sorted(first + 2) and "Answered before a new label came" in rankone("review", *ON_TABLE).stdout
    rankone("review", *ON_TABLE, "--row", first[0] + 2, "--label", "; ".join(LISTS[first[0]]) or "none")
    assert campaign.fit().loo.labels["billing"].unknown == 149
    campaign.tell(first, LISTS[first])
    narrow = campaign.status().prevalence["billing"]
    assert campaign.fit().loo.labels["billing"].unknown == 0 and narrow.high - narrow.low < 0.1 < wide.high - wide.low


def test_batches_and_the_terminal(rankone):
    opened(classes=list(TOPICS))
    rankone("next", *ON_TABLE, "-n", 5, "--out", "b.csv")
    batch = pd.read_csv("b.csv").assign(topics=["Outage; billing", "none", "billing;outtage", "skip", "login, legal"])
    batch.to_csv("b.csv", index=False)
    taken = json.loads(rankone("label", *ON_TABLE, "--from", "b.csv", "--json").stdout)
    assert (taken["taken"], taken["unanswered"], len(taken["refused"])) == (3, 1, 1)
    assert "Put ; between" in rankone("label", *ON_TABLE, input="legal;login\nlogin;spam\ny\nnone\nq\n").stdout
    assert sorted(opened().labels) == ["(none)", "(none)", "billing;outage", "legal;login", "legal;login", "login;spam"]
    assert opened().fit().loo.labels["spam"].unknown == 4


def test_agreement_is_by_label(rankone):
    ann, bo = (opened(double=1, annotator=name) for name in ("Ann", "Bo"))
    ann.tell(rows := ann.ask(40), [["login"] if row % 2 else [] for row in rows])
    bo.tell(rows := bo.ask(40), [["LOGIN"] if row % 2 and row % 3 else [] for row in rows])
    agreement = ann.status().agreement
    assert agreement.kappa == pytest.approx(cohen_kappa_score(rows % 2, 1 * (rows % 2 * (rows % 3) > 0)))
    assert len(ann.conflicts().rows) == round(40 * (1 - agreement.share)) == np.sum((rows % 2 > 0) & (rows % 3 == 0))


def test_shares_guesses_and_terms_are_by_label():
    random = np.random.default_rng(0)
    llm = TRUTH.mask(random.random(600) < 0.2, "Billing")
    table = TABLE.assign(llm=llm, p_outage=0.1 + 0.8 * HAS["outage"], site=random.choice(["a", "b"], 600))
    table["hours"] = 3 * HAS["outage"] + random.normal(size=600)
    campaign = Campaign(
        table.drop(columns="topics"), "topics", kind="multilabel", count=True, guess=["llm", "p_outage"]
    )
    for _ in range(3):
        campaign.tell(rows := campaign.ask(70), LISTS[rows])
    found = campaign.estimate(by="site", outcome="hours")
    assert all(share.low <= HAS[name].mean() <= share.high for name, share in found.overall.items())
    quality = found.guesses["llm"]
    assert quality["accuracy"].low < (llm.str.lower() == TRUTH).mean() < quality["accuracy"].high
    assert quality["bias"]["billing"].low > 0 and list(found.guesses["p_outage"]["bias"]) == ["outage"]
    assert {term.level: term.low > 2 for term in found.terms} == {name: name == "outage" for name in TOPICS}
    assert [term.label for term in campaign.estimate(predictors="site").terms] == sorted(TOPICS)
    assert "has 'billing'" in repr(found) and "has &#39;billing" in campaign.status().to_html()


def test_a_late_label_stays_unknown_in_an_earlier_batch_and_through_a_merge(rankone):
    early = ["legal", "login", "outage"]
    opened(classes=early)
    rankone("next", *ON_TABLE, "-n", 30, "--out", "b.csv")
    batch = pd.read_csv("b.csv")
    batch["topics"] = [";".join(set(names) & set(early)) or "none" for names in LISTS[batch["row"] - 2]]
    batch.to_csv("b.csv", index=False)
    rankone("classes", *ON_TABLE, "--add", "billing")
    rankone("label", *ON_TABLE, "--from", "b.csv")
    campaign = opened()
    campaign.tell(rows := campaign.ask_random(30), LISTS[rows])
    assert campaign.fit().loo.labels["billing"].unknown == 30
    rankone("classes", *ON_TABLE, "--add", "loggin")
    rankone("classes", *ON_TABLE, "--merge", "loggin", "login")
    rankone("classes", *ON_TABLE, "--merge", "billing", "outage")
    assert {name: line.unknown for name, line in campaign.fit().loo.labels.items() if line.unknown} == {"outage": 30}


def test_a_label_that_is_typed_into_the_file_and_is_not_listed_is_named(rankone):
    opened(classes=list(TOPICS))
    TABLE.assign(topics=TRUTH[:30].replace("login", "loign")).to_csv("t.csv", index=False)
    assert "not among the listed classes: 'loign'" in rankone("status", *ON_TABLE).stderr
