"""A column of guesses: how it is read, and what each aim makes of it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import rankone as library
from rankone._features.guesses import read_guesses
from rankone._tables.frames import table_of_frame
from rankone._tables.options import ReadOptions

from samples import guessed
from teams import Person

WHOLE = guessed(500)
TRUTH = WHOLE["truth"].to_numpy()
TABLE = WHOLE.drop(columns=["truth", "clicks"])


def read(cells, classes, name="g", given=None):
    table = table_of_frame(pd.DataFrame({name: pd.Series(cells, dtype=object)}), ReadOptions())
    return read_guesses(table, [given or name], classes)[0]


@pytest.mark.parametrize(
    ("cells", "classes", "answers"),
    [
        (["Spam.", "**not_spam**", ' "SPAM"', "maybe spam", None], ["not spam", "spam"], [1, 0, 1, -1, -1]),
        (["Yes", "no", "TRUE"], [0, 1], [1, 0, 1]),
        (["1.0", "-1", "0", "refused"], [-1, 0, 1], [2, 0, 1, -1]),
        (["C++", "C", "c#"], ["C", "C#", "C++"], [2, 0, 1]),
        ([0.9, 0.2, 0, 1, None], [0, 1], [1, 0, 0, 1, -1]),
        (["90%", "20%", "error"], ["ham", "spam"], [1, 0, -1]),
        ([1, 0], ["ham", "spam"], [1, 0]),
        ([0.9, 0.2], ["include", "exclude"], [0, 1]),
    ],
)
def test_what_a_guess_means(cells, classes, answers):
    assert read(cells, classes).answers.tolist() == answers


def test_which_class_a_number_is_for():
    assert "probability of 'spam'" in str(read([0.9, 0.2], ["ham", "spam"]).notes[0])
    for name, given in [("p_ham", None), ("g", "g=HAM")]:
        guess = read([0.9, 0.2], ["ham", "spam"], name, given)
        assert guess.answers.tolist() == [0, 1] and not guess.notes
    assert read(list(range(11)), [0, 1]).kind == "score"
    assert read([0.9, 0.2], ["a", "b", "c"]).kind == "unread"


def test_spellings_that_match_no_class_and_gaps_are_named():
    notes = list(map(str, read(["spam", "eggs", "eggs", None, "N/A"], ["ham", "spam"]).notes))
    assert notes == ["'g' has no guess in 2 rows.", "In 'g', no known class matches the guess of 2 rows: 'eggs'."]


@pytest.mark.parametrize("guess", ["llm", "p_spam"])
def test_a_guess_is_a_model_before_any_label(guess, tmp_path):
    campaign = library.Campaign(TABLE, "truth", classes=["ham", "spam"], guess=guess)
    library.save(campaign.model, tmp_path / "m.rankone")
    expected = WHOLE["llm"] if guess == "llm" else np.where(WHOLE["p_spam"] > 0.5, "spam", "ham")
    assert library.load(tmp_path / "m.rankone").predict(TABLE).tolist() == list(expected)


def test_each_guess_is_trusted_as_far_as_it_deserves():
    fit = library.fit(WHOLE.drop(columns="clicks")[:150], "truth", guess=["p_spam", "coin"])
    good, useless = fit.params["guess_trusts"]
    assert good > 0.5 and useless < 0.15


def test_held_out_amounts_with_a_guess_on_another_scale_are_those_of_refits():
    table = WHOLE[["length", "clicks"]].assign(rater=100 * WHOLE["clicks"] + 50 * WHOLE["p_spam"])[:30]
    fit = library.fit(table, "clicks", guess="rater")
    assert fit.params["guess_trusts"][0] == pytest.approx(0.01, rel=0.2) and fit.loo.r2 > 0.95
    X, y, model = fit.model[0].transform(table), table["clicks"].to_numpy(), fit.model[-1]
    refits = [clone(model).fit(np.delete(X, row, 0), np.delete(y, row)).predict(X[[row]])[0] for row in range(30)]
    assert fit.loo.rmse == pytest.approx(np.sqrt(np.mean(np.square(refits - y))))


@pytest.mark.parametrize(("columns", "guess", "least"), [(["llm"], "llm", 35), (["llm", "p_spam"], "p_spam=ham", 45)])
def test_a_search_starts_from_a_guess_and_leaves_a_wrong_one(columns, guess, least):
    campaign = library.Campaign(
        TABLE[["id", "length", *columns]], "truth", find="spam", guess=guess, classes=["ham", "spam"]
    )
    for _ in range(6):
        campaign.tell(rows := campaign.ask(10), TRUTH[rows])
    assert (campaign.labels == "spam").sum() >= least


def test_an_optimisation_starts_from_the_guess():
    campaign = library.Campaign(TABLE, "cost", minimize=True, guess="p_spam")
    assert TABLE["p_spam"][campaign.ask(3)].tolist() == TABLE["p_spam"].nsmallest(3).tolist()


def test_whoever_labels_a_random_row_sees_no_guess(rankone):
    TABLE.assign(llm="LLM says " + TABLE["llm"], llm_why="LLM thinks").to_csv("t.csv", index=False)
    on_table = ("t.csv", "--target", "truth", "--guess", "llm")
    assert "LLM says" in rankone("label", *on_table, input="q\n").output
    rankone("next", *on_table, "--random", "-n", 4, "--out", "batch.csv")
    batch = pd.read_csv("batch.csv")
    assert {"llm", "llm_why", "site"} & set(batch) == {"site"}
    batch.assign(truth=TRUTH[batch["row"] - 2]).to_csv("batch.csv", index=False)
    assert Person("Bo", target="truth").take_back("batch.csv").taken == 4
    assert "LLM" not in rankone("label", *on_table, "--count", input="q\n").stdout
