"""The rules behind the page: late and repeated answers, typed amounts, blind views and pictures' paths."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rankone import Campaign, InputError
from rankone._jobs.team.deciding import Decision, OutdatedError, decide
from rankone._jobs.team.listing import Listing
from rankone._labelling.classes import ClassEdit
from rankone._labelling.typed import UnclearAmountError, as_meant
from rankone._ui.web.guard import Guard
from rankone._ui.web.pictures import picture_path

from samples import messages
from teams import Person


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    messages(30)[["message"]].to_csv("t.csv", index=False)


def decides(person, row, label, shown, **more):
    decision = Decision(row, label, shown.state(row).label, shown.record.last_step, **more)
    return decide(person.store, person.seat, decision)


def test_an_answer_that_comes_again_or_late():
    ann, bo = Person("Ann", classes="a,b", double=1.0), Person("Bo")
    shown = ann.store.snapshot()
    decides(ann, 0, "a", shown), decides(ann, 0, "a", shown)
    with pytest.raises(OutdatedError, match="that answer stays"):
        decides(ann, 0, "b", shown)
    blind = bo.store.snapshot().seen_by("Bo")
    assert decides(bo, 0, "b", blind) == decides(bo, 0, "b", blind) == ([], [])
    disputed = ann.store.snapshot()
    for label in ("b", ""):
        with pytest.raises(OutdatedError, match="only be settled in Review"):
            decides(ann, 0, label, disputed)
    assert [bool(person.undo()) for person in (bo, bo, ann, ann)] == [True, False, True, False]


def test_a_label_is_cleared_only_as_it_was_seen():
    ann, bo = Person("Ann", classes="a,b"), Person("Bo")
    ann.answer(0, "a")
    shown = bo.store.snapshot()
    ann.answer(0, "b")
    with pytest.raises(InputError, match="not cleared"):
        decides(bo, 0, "", shown)
    decides(bo, 0, "", bo.store.snapshot())
    assert pd.read_csv("t.csv")["os"].isna().all()
    bo.undo()
    assert pd.read_csv("t.csv")["os"][0] == "b"


@pytest.mark.parametrize("hidden", [["yes", "yes"], ["no", None], ["yes", "no"]])
def test_a_blind_view_is_that_of_a_table_without_those_answers(hidden):
    table = pd.read_csv("t.csv").assign(os=["yes", "no", "no", *[None] * 27])
    table.loc[9, "message"] = table["message"][5]
    table.to_csv("t.csv", index=False)
    ann = Person("Ann", find="yes", double=1.0)
    before = ann.store.snapshot()
    for row, label in enumerate(hidden, 5):
        ann.answer(row, label)
    seen = ann.store.snapshot().seen_by("Bo")
    assert np.flatnonzero(seen.is_hidden).tolist() == [5, 6, 9]
    assert seen.table.frame["os"].dropna().tolist() == ["yes", "no", "no"] and not seen.is_skipped.any()
    expected = vars(ann.project.aim(before).progress.recall) | {"second_readings": 2}
    assert vars(ann.project.aim(seen).progress.recall) == expected
    assert ann.store.snapshot().seen_by("ann").label(5) == hidden[0]


def test_skipping_a_second_opinion_makes_no_disagreement():
    ann, bo = Person("Ann", classes="a,b", double=1.0), Person("Bo")
    ann.answer(0, "a"), bo.answer(0, None), ann.answer(0, "b", seen="a")
    assert not Campaign("t.csv", "os").conflicts()


@pytest.mark.parametrize(
    ("column", "typed", "meant"),
    [
        (["1.5", "2.5"], "12,5", "12.5"),
        (["1.5", "2.5"], "12.500", "12.500"),
        (["1.5", "2.5"], "12,500", ["12500", "12.5"]),
        (["1.5", "2.5"], "45%", ["45", "0.45"]),
        (["1,5", "2,5"], "12.500", ["12500", "12,5"]),
        (["1,5", "2,5"], "3.25", "3,25"),
        (["45%", "7.5%"], "33", "33%"),
        (["$4.50", "$7.25"], "33", "$33"),
        (["4.5 mg", "7.2 mg", "1 mg"], "33", "33 mg"),
        (["4.5 mg", "7.2 mg", "1 mg"], "33 g", ["33 mg"]),
        ([], "12,500", ["12500", "12.5"]),
    ],
)
def test_a_typed_amount_takes_its_columns_form_or_is_asked_about(column, typed, meant):
    pd.DataFrame({"x": np.arange(9) ** 2}).assign(os=pd.Series(column, dtype=object)).to_csv(
        "t.csv", index=False, sep=";"
    )
    store = Person("Ann", maximize=True, decimal="," if "1,5" in column else ".").store
    try:
        found = as_meant(store.speller(store.snapshot()), typed)
    except UnclearAmountError as error:
        found = error.choices
    assert found == meant


@pytest.mark.parametrize("cell", ["\\\\server\\share\\a.png", "//server/share/a.png", "../a.png", "/a.png"])
def test_a_picture_outside_the_folder_is_never_looked_at(cell, monkeypatch):
    resolved = []
    resolve = Path.resolve
    monkeypatch.setattr(Path, "resolve", lambda path: resolved.append(path.name) or resolve(path))
    assert picture_path(Path("t.csv"), cell) is None and "a.png" not in resolved


def test_a_server_that_is_open_to_the_network_answers_to_its_full_name(monkeypatch):
    monkeypatch.setattr("socket.getfqdn", lambda: "Lab.example.org")
    for host, is_open in (("0.0.0.0", True), ("127.0.0.1", False)):
        guard = Guard(None, "token", host)
        assert guard._is_ours("lab.example.org") == is_open and not guard._is_ours("other.example.org")


def test_a_lost_answer_stays_hidden_from_its_second_reader():
    before = Path("t.csv").read_text().splitlines()
    ann = Person("Ann", classes="a,b", double=1.0)
    ann.answer(0, "a"), ann.answer(29, "b")
    Path("t.csv").write_text("\n".join(before[:-1]))
    whole = ann.store.snapshot()
    seen = whole.seen_by("Bo")
    assert (whole.missing, whole.homeless, seen.missing, seen.homeless) == ([0], [29], [], [])
    assert not Listing(ann.store, seen).decisions


def test_a_late_answer_follows_its_class_and_not_the_name():
    ann, bo = Person("Ann", classes="ham,spam,unsure"), Person("Bo")
    shown = bo.store.snapshot()
    for edit in (("rename", "spam", "junk"), ("rename", "unsure", "spam"), ("merge", "ham", "spam")):
        ann.store.edit_classes(ann.seat, ClassEdit(*edit))
    decides(bo, 0, "spam", shown)
    with pytest.raises(OutdatedError, match="merged into 'spam'"):
        decides(bo, 1, "ham", shown)
    assert pd.read_csv("t.csv")["os"].dropna().tolist() == ["junk"]
