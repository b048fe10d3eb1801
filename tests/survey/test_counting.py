"""A count's weighted draws, and its end."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rankone as library

from samples import guessed

WHOLE = guessed(2000)
TRUTH = WHOLE["truth"].to_numpy()
TABLE = WHOLE.drop(columns=["truth", "clicks"])


def label(campaign, n_batches, size=40):
    for _ in range(n_batches):
        campaign.tell(rows := campaign.ask(size), TRUTH[rows])
    return campaign.labels.index


def test_draws_go_to_small_groups_and_unsure_rows_and_the_journal_knows(tmp_path):
    TABLE.to_csv(path := tmp_path / "t.csv", index=False)
    rows = label(campaign := library.Campaign(path, "truth", count=True, guess="p_spam", by="site"), 5)
    assert (WHOLE["site"][rows] == "shop").mean() > 1.5 * (WHOLE["site"] == "shop").mean()
    assert WHOLE["p_spam"][rows].between(0.2, 0.8).mean() > 1.3 * WHOLE["p_spam"].between(0.2, 0.8).mean()
    found = campaign.estimate()
    assert found.is_weighted and found.overall["spam"].low < (TRUTH == "spam").mean() < found.overall["spam"].high
    pd.read_csv(path).sort_values("length").to_csv(path, index=False)
    assert library.estimate(path, "truth").overall["spam"].estimate == pytest.approx(
        found.overall["spam"].estimate, abs=1e-3
    )
    with pytest.raises(library.InputError, match="were weighted"):
        library.estimate(path, "truth", all_random=True)

    # All that takes rows to be alike goes by those that are marked random; and so does a table with no journal.
    n_even = (pd.read_csv(path)["rankone_state"] == "random").sum()
    assert 40 < n_even == library.fit(path, "truth").pool_error.n_rows < 150
    Path(f"{path}.rankone.sqlite").unlink()
    assert library.estimate(path, "truth").sampled == n_even
    with pytest.raises(library.InputError, match="were weighted"):
        library.estimate(path, "truth", all_random=True)


def test_it_ends_at_the_width_and_goes_on_for_a_lower_one(rankone):
    TABLE.to_csv("t.csv", index=False)
    campaign = library.Campaign("t.csv", "truth", count=True, guess="llm", width=0.1)
    n_labels = len(label(campaign, 12))
    found = campaign.estimate()
    assert 40 < n_labels < 250 and 0.085 < found.widest <= 0.1 and found.labels_needed == 0
    assert "you can stop" in rankone("next", "t.csv", "--target", "truth").output
    assert "you can stop" in rankone("label", "t.csv", "--target", "truth").output
    more = campaign.estimate(width=0.06).labels_needed
    campaign = library.Campaign("t.csv", "truth", width=0.06)
    assert len(label(campaign, 20)) - n_labels == pytest.approx(more, rel=0.6) and campaign.estimate().widest <= 0.06
    assert "goes with --count" in rankone("next", "t.csv", "--target", "other", "--width", 0.1, status=2).output


def test_weighted_draws_reach_every_row():
    campaign = library.Campaign(TABLE[:90], "truth", count=True, guess="p_spam", by="site")
    assert len(label(campaign, 3)) == 90
    assert (
        campaign.estimate().overall["spam"].low
        == np.mean(TRUTH[:90] == "spam")
        == campaign.estimate().overall["spam"].high
    )
