"""What is saved for a target, so that later commands need only the table and the target."""

import json
from pathlib import Path

import pandas as pd
import pytest

from rankone import Campaign, InputError, fit

from samples import clinic, messages

ON_TABLE = ("t.csv", "--target", "keep")


@pytest.fixture(autouse=True)
def table(rankone):
    messages(40).assign(code=range(100, 140)).to_csv("t.csv", index=False, sep=";", encoding="utf-16")


def begin(rankone):
    flags = "--find", "yes", "--recall", 0.8, "--classes", "yes,no", "--drop", "topic", "--id", "code"
    rankone("label", *ON_TABLE, *flags, "--encoding", "utf-16", input="yes\nno\nyes\nno\n")


def test_later_commands_use_the_saved_choices(rankone):
    begin(rankone)
    status = json.loads(rankone("status", *ON_TABLE, "--json").stdout)
    assert (status["aim"], status["recall"]["target"], status["recall"]["found"]) == ("find", 0.8, 2)
    assert json.loads(rankone("next", *ON_TABLE, "--json").stdout)["id_column"] == "code"
    assert not {"topic", "code"} & set(fit("t.csv", "keep").model.feature_names_in_)
    assert "names the rows" in rankone("inspect", *ON_TABLE).stdout
    with pytest.raises(InputError, match="not one of the classes"):
        Campaign("t.csv", "keep").tell(30, "maybe")


def test_another_aim_is_refused_unless_it_is_meant_for_everyone(rankone):
    begin(rankone)
    assert "--new-setup" in rankone("next", *ON_TABLE, "--find", "no", status=2).stderr
    running = Campaign("t.csv", "keep")
    rankone("next", *ON_TABLE, "--count", "--new-setup", "--encoding", "utf-16")
    assert (running.status().aim, running.status().labelled) == ("count", 4)


def test_only_a_command_that_labels_changes_the_setup(rankone):
    begin(rankone)
    stored = Path("t.csv.rankone.sqlite").read_bytes()
    assert json.loads(rankone("status", *ON_TABLE, "--recall", 0.5, "--json").stdout)["recall"]["target"] == 0.5
    rankone("next", *ON_TABLE, "--drop", "no such column", status=2)
    assert Path("t.csv.rankone.sqlite").read_bytes() == stored
    assert "everyone uses --recall 0.9 in place of --recall 0.8" in rankone("next", *ON_TABLE, "--recall", 0.9).stderr
    assert Campaign("t.csv", "keep").status().recall.target == 0.9


def test_classes_may_come_from_a_file(rankone):
    clinic().to_csv("t.csv", index=False)
    Path("classes.txt").write_text("in: it belongs, clearly\nout\n")
    assert "('in', 'out')" in rankone("label", *ON_TABLE, "--classes", "classes.txt", input="IN\n").stdout
    assert pd.read_csv("t.csv")["keep"].dropna().tolist() == ["in"]
