import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from rankone import Campaign, InputError, fit

from samples import clinic

TRUTH = clinic().outcome.replace("", "well")


@pytest.fixture
def frame(rankone):
    table = clinic().assign(outcome=TRUTH.where(np.arange(60) < 20))
    table.to_csv("t.csv", index=False)
    return table


def printed(rankone, *flags):
    return json.loads(rankone("next", "t.csv", "--target", "outcome", "--json", *flags).stdout)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"strategy": "margin", "cost": "age", "id": "id"},
        {"model": "svm", "random_state": 3},
        {"strategy": "random"},
    ],
)
def test_it_picks_what_next_picks(rankone, frame, options):
    flags = [part for name, value in options.items() for part in (f"--{name}".replace("random_state", "seed"), value)]
    on_file, on_frame = Campaign("t.csv", "outcome", **options), Campaign(pl.from_pandas(frame), "outcome", **options)
    for _ in range(2):
        expected = printed(rankone, *flags)
        assert on_frame.picks().to_dict() == on_file.picks().to_dict() == expected
        for campaign in (on_file, on_frame):
            rows = campaign.ask()
            assert rows.tolist() == [pick["row"] - 2 for pick in expected["rows"]]
            campaign.tell(rows[1:], TRUTH[rows[1:]])
            campaign.skip(rows[0])


@pytest.mark.slow
def test_a_frame_is_never_changed_and_pending_rows_are_not_asked_twice(frame):
    before, campaign = frame.copy(), Campaign(frame, "outcome")
    rows = np.r_[campaign.ask(15), campaign.ask(15), campaign.ask(15)]
    assert sorted(rows) == list(range(20, 60))
    campaign.tell(rows, TRUTH[rows])
    pd.testing.assert_frame_equal(frame, before)
    assert campaign.labels.tolist() == TRUTH.tolist()
    expected = fit(frame.assign(outcome=TRUTH), "outcome", model="auto").model.predict_proba(frame)
    np.testing.assert_array_equal(campaign.model.predict_proba(frame), expected)


def test_undo_takes_back_one_call_at_a_time(frame):
    original, campaign = Path("t.csv").read_bytes(), Campaign("t.csv", "outcome")
    campaign.tell([30, 0], ["SICK", "odd"])
    told = Path("t.csv").read_bytes()
    assert pd.read_csv("t.csv").outcome[[30, 0]].tolist() == ["sick", "odd"]
    campaign.skip([31, 32])
    assert not {31, 32} & set(campaign.ask(99))
    assert (campaign.undo().tolist(), Path("t.csv").read_bytes()) == ([31, 32], told)
    assert (campaign.undo().tolist(), Path("t.csv").read_bytes()) == ([30, 0], original)
    assert not len(campaign.undo())
    assert {30, 31, 32} <= set(campaign.ask(99))


@pytest.mark.slow
def test_the_random_sample_is_nexts_and_measures_the_whole_table(rankone, frame):
    campaign = Campaign(frame, "outcome")
    rows = campaign.ask_random(8)
    assert rows.tolist() == [pick["row"] - 2 for pick in printed(rankone, "--random", "-n", 8)["rows"]]
    more = campaign.ask_random(4)
    assert len(more) == 4
    campaign.tell(rows, TRUTH[rows])
    first = campaign.fit()
    assert first.pool_error.n_rows >= 8 and first.unlabelled_random_rows == 4
    campaign.tell(more, TRUTH[more])
    assert campaign.fit().pool_error.n_rows >= first.pool_error.n_rows + 4


@pytest.mark.parametrize("labels", [[True, False], [0, 1], ["a", "b"], [0.5, 1.25, 7.0]])
@pytest.mark.parametrize("source", ["frame", "file"])
def test_from_no_labels_to_a_model(frame, labels, source):
    campaign = Campaign(frame if source == "frame" else "t.csv", "verdict")
    assert campaign.model is None
    campaign.tell(campaign.ask(12), np.resize(labels, 12))
    predicted = campaign.model.predict(frame)
    if isinstance(labels[0], float):
        assert 0 < predicted.mean() < 7
    else:
        assert set(predicted.tolist()) <= ({"True", "False"} if (source, labels[0]) == ("file", True) else set(labels))


@pytest.mark.parametrize(
    ("rows", "labels", "cause"),
    [
        ([20, 21], [1.5, None], "no label"),
        ([20, 21], [1.5, "lots"], "type a number"),
        ([20], [1, 2], "one label for each"),
        ([60], [1], "not in the pool"),
    ],
)
def test_a_refused_label_records_nothing(frame, rows, labels, cause):
    original, campaign = Path("t.csv").read_bytes(), Campaign("t.csv", "change")
    with pytest.raises(ValueError, match=cause):
        campaign.tell(rows, labels)
    assert (Path("t.csv").read_bytes(), len(campaign.undo())) == (original, 0)


def test_an_amount_takes_the_files_decimal_mark(frame):
    frame.to_csv("t.csv", index=False, sep=";", decimal=",")
    Campaign("t.csv", "change").tell([3], [1.125])
    assert pd.read_csv("t.csv", sep=";", decimal=",").change[3] == 1.125
    with pytest.raises(InputError, match="Did you mean 'change'"):
        Campaign("t.csv", "chnage")


def test_the_status_of_an_optimisation_does_not_say_that_it_has_no_model():
    campaign = Campaign(pd.DataFrame({"heat": np.linspace(0, 1, 30)}), "yield", maximize=True)
    campaign.tell(rows := campaign.ask(6), np.sin(rows / 9))
    assert campaign.status().best and not any("no model" in str(note) for note in campaign.status().notes)
