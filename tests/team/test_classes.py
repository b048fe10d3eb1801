"""Classes are changed with their table and their history, and keep their keys."""

import json
from pathlib import Path

import pandas as pd
import pytest

from rankone import Campaign, InputError
from rankone._jobs.classes import class_lines
from rankone._labelling.classes import ClassEdit

from samples import messages
from teams import Person

ON_TABLE = ("classes", "t.csv", "--target", "os")


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    messages(12)[["message"]].assign(os=["ios", "IOS", "linux", "droid", *[None] * 8]).to_csv("t.csv", index=False)


def labels():
    return pd.read_csv("t.csv")["os"].dropna().tolist()


def keys(person):
    person.store.give_keys()
    return {line.name: line.key for line in class_lines(person.store.speller(person.store.snapshot()))}


def test_a_rename_reaches_every_answer_and_is_undone_with_the_later_ones():
    original = Path("t.csv").read_text()
    ann, bo = Person("Ann", double=1.0), Person("Bo")
    ann.answer(4, "ios"), bo.answer(4, "linux"), ann.answer(5, "ios"), ann.answer(5, "linux")
    bo.store.edit_classes(bo.seat, ClassEdit("rename", "Ios", "apple"))
    assert labels() == ["apple", "apple", "linux", "droid", "apple", "linux"]
    assert [answer.label for answer in Campaign("t.csv", "os").conflicts()[0].answers] == ["apple", "linux"]
    ann.store.snapshot()
    assert ann.store.history([5])[5][0].value == "apple"
    ann.undo()
    ann.answer(6, "ios")
    assert labels()[4:] == ["apple"] * 3
    ann.store.undo_class_edit(ann.seat)
    assert labels() == ["ios", "IOS", "linux", "droid", "ios", "ios", "ios"]
    assert Path("t.csv").read_text().splitlines()[:5] == original.splitlines()[:5]


def test_a_merge_ends_a_disagreement_until_it_is_undone():
    ann, bo = Person("Ann"), Person("Bo")
    ann.answer(4, "droid"), bo.answer(4, "linux")
    ann.store.edit_classes(ann.seat, ClassEdit("merge", "droid", "linux"))
    assert labels()[2:] == ["linux"] * 3 and not Campaign("t.csv", "os").conflicts()
    ann.store.undo_class_edit(ann.seat)
    assert labels()[2:] == ["linux", "droid", "droid"] and len(Campaign("t.csv", "os").conflicts()) == 1


def test_a_class_keeps_its_key():
    ann = Person("Ann")
    first = keys(ann)
    assert first == {"droid": "1", "ios": "2", "linux": "3"}
    ann.answer(4, "beos")
    assert keys(Person("Bo")) == first | {"beos": "4"}
    for edit in (("rename", "ios", "apple"), ("merge", "droid", "linux"), ("add", "5g")):
        ann.store.edit_classes(ann.seat, ClassEdit(*edit))
    assert keys(ann) == {"apple": "2", "linux": "3", "beos": "4", "5g": "6"}
    for name in "mnopqrstuv":
        ann.store.edit_classes(ann.seat, ClassEdit("add", name))
    assert {name: key for name, key in keys(ann).items() if key} == {"apple": "2", "linux": "3", "beos": "4", "5g": "6"}


def test_numbers_are_their_own_keys_once_they_are_known_to_be_classes():
    ann = Person("Ann", target="stars")
    ann.answer(0, "1"), ann.answer(1, "0")
    assert keys(ann) == {"0": None, "1": None}
    assert keys(Person("Ann", target="stars", classes="0,1,3,30")) == {"0": "0", "1": "1", "3": None, "30": None}


def test_a_search_follows_its_class():
    ann = Person("Ann", find="ios")
    ann.store.edit_classes(ann.seat, ClassEdit("rename", "ios", "apple"))
    for recall in (Campaign("t.csv", "os").status().recall, ann.project.aim().progress.recall):
        assert (recall.label, recall.found) == ("apple", 2)
    with pytest.raises(InputError, match="must stay"):
        ann.store.edit_classes(ann.seat, ClassEdit("merge", "apple", "linux"))
    ann.store.undo_class_edit(ann.seat)
    assert Campaign("t.csv", "os", find="ios").status().recall.found == 2


def test_the_command(rankone):
    Path("guide.md").write_text("# Read it all")
    rankone(*ON_TABLE, "--guide", "guide.md", "--add", "beos")
    rankone(*ON_TABLE, "--describe", "linux", "Any distribution")
    assert "renamed 'linux' to 'gnu'" in rankone(*ON_TABLE, "--rename", "linux", "gnu").stdout
    Campaign("t.csv", "os", classes=["ios", "linux"])
    listed = json.loads(rankone(*ON_TABLE, "--json").stdout)
    lines = {line["name"]: (line["rows"], line["description"]) for line in listed["classes"]}
    assert lines == {"ios": (2, ""), "gnu": (1, "Any distribution"), "beos": (0, ""), "droid": (1, "")}
    assert "Read it all\ngnu: Any distribution" in rankone("label", *ON_TABLE[1:], input="?\nq\n").stdout
    refused = {
        ("--rename", "gnu", "IOS"): "merge them",
        ("--rename", "gnu", "NA"): "no label",
        ("--merge", "drood", "gnu"): "Did you mean 'droid'",
        ("--remove", "gnu"): "in use",
        ("--add", "x", "--undo"): "one change at a time",
    }
    for flags, words in refused.items():
        assert words in rankone(*ON_TABLE, *flags, status=2).stderr
    rankone(*ON_TABLE, "--undo")
    assert labels() == ["ios", "IOS", "linux", "droid"]
