"""A replay's figures are those of real labelling, and its picks know only the labels that they asked for."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rankone import Campaign, InputError, datasets, simulate

import twins

SEARCH = {"find": "yes", "seeds": 1, "batch": 10}


@pytest.fixture(scope="module")
def papers():
    table, included = datasets.make_papers(80, 20, random_state=0)
    return table.assign(included=np.asarray(included))


def measurements(n_rows=60):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(n_rows, 2)), columns=["a", "b"])
    return table.assign(y=3 * table["a"] + random.normal(size=n_rows))


def replayed_search(table, target, labels, sought, seed, batch):
    """Search a table through a Campaign until it says to stop. Give the rows in the order read."""
    campaign, order = Campaign(table, target, find=sought, random_state=seed), []
    while not campaign.status().recall.can_stop:
        rows = campaign.ask(batch)
        campaign.tell(rows, labels[rows])
        order += rows.tolist()
    return order


def shuffled(n_rows, seed):
    return np.random.default_rng([seed, 0]).permutation(n_rows)


@pytest.mark.slow
def test_a_search_has_the_figures_of_a_campaign(papers):
    result = simulate(papers, "included", find="yes", seeds=2, batch=3, random_state=4)
    for seed, run in zip((4, 5), result.runs, strict=True):
        table = papers.iloc[shuffled(80, seed)]
        labels = table.pop("included").to_numpy()
        read = replayed_search(table, "included", labels, "yes", seed, 3)
        assert run.read_at_stop == len(read) / 80
        assert run.recall_at_stop == (labels[read] == "yes").sum() / 20
        assert run.order[:15].tolist() == table.index[read[:15]].tolist()
        is_sought = (papers["included"][run.order] == "yes").tolist()
        assert sorted(run.order) == list(range(80))
        assert run.wss_95 == pytest.approx(twins.work_saved(is_sought))
        assert run.picked.tolist() == [sum(is_sought[:count]) / 20 for count in result.curve.labels]
    assert result.wss_95 == pytest.approx(np.mean([run.wss_95 for run in result.runs]))
    assert result.curve.random == pytest.approx(np.array(result.curve.labels) / 80)


@pytest.mark.slow
def test_a_models_errors_are_those_of_a_campaign_on_rows_that_it_never_saw():
    table = measurements()
    result = simulate(table, "y", seeds=1, budget=12, batch=6, model="regression")
    held_out, rows = np.split(shuffled(60, 0), [18])
    campaign = Campaign(table.iloc[rows].drop(columns="y"), "y", kind="amounts", model="regression")
    for error in result.curve.picked:
        asked = campaign.ask(6)
        campaign.tell(asked, table["y"][rows[asked]])
        misses = campaign.model.predict(table.iloc[held_out]) - table["y"][held_out]
        assert error == pytest.approx(np.sqrt(np.mean(misses**2)))
    assert not set(result.runs[0].order) & set(held_out)
    assert "RMS error on 18 held-out rows" in repr(result)


@pytest.mark.slow
@pytest.mark.parametrize(("aim", "best"), [("maximize", max), ("minimize", min)])
def test_random_order_is_the_mean_over_every_order(aim, best):
    table = measurements(12)
    y = table["y"].to_numpy()
    result = simulate(table, "y", seeds=1, budget=4, batch=1, start=[3], model="regression", **{aim: True})

    def bests(count):
        return np.array([best(y[3], *drawn) for drawn in combinations(np.delete(y, 3), count - 1)])

    assert result.curve.labels == [2, 3, 4]
    assert result.curve.random == pytest.approx([bests(count).mean() for count in (2, 3, 4)])
    assert result.curve.picked == [best(y[result.runs[0].order[:count]]) for count in (2, 3, 4)]
    reached = result.curve.picked[-1]
    needed = next(n for n in range(2, 13) if np.mean([best(value, reached) == value for value in bests(n)]) >= 0.5)
    assert (result.saving.random_labels if result.saving else None) == (needed if needed > 4 else None)


@pytest.mark.slow
def test_a_count_is_narrower_with_a_good_model():
    result = simulate(measurements(200), "y", count=True, seeds=1, budget=60, batch=60, model="regression")
    assert result.measure == "mean_width"
    assert 0 < result.curve.picked[-1] < 0.6 * result.curve.random[-1]
    assert "no interval yet" in repr(simulate(measurements(), "y", count=True, seeds=1, budget=2))


@pytest.mark.slow
def test_labels_that_were_not_asked_for_change_no_pick(papers):
    order = simulate(papers, "included", budget=30, **SEARCH).runs[0].order
    changed = papers.copy()
    changed.loc[order[20:], "included"] = changed["included"][order[20:]].map({"yes": "no", "no": "yes"})
    assert simulate(changed, "included", budget=30, **SEARCH).runs[0].order[:30].tolist() == order[:30].tolist()


@pytest.mark.slow
def test_a_table_that_is_sorted_by_its_labels_gains_nothing():
    table = pd.DataFrame({"entry": range(1, 201), "a": [0.5, 1.5] * 100, "y": ["yes"] * 20 + ["no"] * 180})
    assert simulate(table, "y", find="yes", seeds=1, batch=20, model="logistic").wss_95 < 0.4


@pytest.mark.slow
def test_a_files_marks_and_journal_give_nothing_away_and_stay_as_they_are(papers, rankone):
    papers.to_csv("plain.csv", index=False)
    papers.drop(columns="included").to_csv("used.csv", index=False)
    campaign = Campaign("used.csv", "included", find="yes", double=0.5)
    campaign.ask_random(15)
    campaign.tell(np.arange(80), papers["included"])
    before = {path: path.read_bytes() for path in Path().iterdir() if not path.name.endswith("-shm")}
    flags = "--target", "included", "--seeds", 1, "--batch", 10, "--json"
    used = json.loads(rankone("simulate", "used.csv", *flags).stdout)
    plain = json.loads(rankone("simulate", "plain.csv", "--find", "yes", *flags).stdout)
    assert used["runs"] == plain["runs"]
    assert plain == simulate("plain.csv", "included", **SEARCH).to_dict()
    assert before == {path: path.read_bytes() for path in Path().iterdir() if not path.name.endswith("-shm")}


@pytest.mark.slow
def test_the_command_reads_a_file_as_it_is_and_writes_a_report(rankone):
    table = measurements().round(3)
    table.loc[:4, "y"] = np.nan
    table.to_csv("t.csv", sep=";", decimal=",", index=False)
    flags = "simulate", "t.csv", "--target", "y", "--maximize", "--model", "regression", "--budget", 9, "--batch", 4
    said = rankone(*flags, "--seeds", 1, "--start", table["y"].idxmax() + 2, "--report", "r.html").output
    assert "Left out 5 rows with no label" in said
    assert f"highest result was {table['y'].max():.4g}" in said and "no saving" in said
    assert "data:image/svg+xml" in Path("r.html").read_text()
    assert "2 is not one" in rankone(*flags, "--start", 2, status=2).output


def test_a_search_that_runs_out_of_budget_claims_no_stop(papers):
    result = simulate(papers, "included", budget=10, **SEARCH)
    assert (result.wss_95, result.read_at_stop, result.recall_at_stop) == (None, None, None)
    assert "ran out before the search could stop in 1 of 1 run" in repr(result)


def test_a_column_that_gives_the_labels_away_is_named(papers):
    table = papers.assign(reason=papers["included"].map({"yes": "kept", "no": "off topic"}))
    assert "can be read off 'reason'" in repr(simulate(table, "included", budget=10, **SEARCH))


@pytest.mark.parametrize(
    ("n_rows", "options", "message"),
    [
        (9, {}, "at least 10 labelled rows"),
        (80, {"find": "maybe"}, "nothing to find"),
        (80, {"start": [80]}, "80 is not one"),
        (80, {"start": [0, 1], "budget": 2}, "leaves none of the budget"),
        (80, {"seeds": 0}, "at least 1"),
    ],
)
def test_bad_input_is_refused(papers, n_rows, options, message):
    with pytest.raises((InputError, ValueError), match=message):
        simulate(papers[:n_rows], "included", **options)


def test_a_reviews_maybes_are_sought_and_what_came_of_its_labels_is_left_out(rankone):
    papers, included = datasets.make_papers(120, 20, random_state=0)
    labels = np.where(included == "yes", np.resize(["include", "maybe"], 120), "exclude")
    reasons = np.where((labels == "exclude") & (np.arange(120) % 10 > 0), "animals", "")
    papers.assign(included=labels, reason=reasons).to_csv("review.csv", index=False)
    rankone("screen", "review.csv", input="q\n")
    said = rankone("simulate", "review.csv", "--target", "included", "--seeds", 1, "--batch", 20)
    assert "the 20 rows of the class 'include' or 'maybe'" in " ".join(said.stdout.split())
    assert "Left out 'reason', which no row of some class has" in said.stderr
