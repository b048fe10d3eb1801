"""Slips that cannot be refused are at least named."""

import warnings

import numpy as np
import pandas as pd
import pytest

from rankone import Campaign


def messages(count):
    return pd.DataFrame({"text": [f"message {number * 7919 % 1000} of the day" for number in range(count)]})


def test_sorting_one_column_alone_is_named(tmp_path):
    messages(200).to_csv(path := tmp_path / "t.csv", index=False)
    campaign = Campaign(path, "topic")
    campaign.tell(np.arange(20), ["ham", "spam"] * 10)
    table = pd.read_csv(path)
    table.assign(text=sorted(table["text"])).to_csv(path, index=False)
    with pytest.warns(UserWarning, match="has lost|also put") as warned:
        campaign.skip([150])
    assert any("one column was sorted" in str(warning.message) for warning in warned)


def test_an_older_copy_is_not_taken_for_a_sort(tmp_path):
    messages(200).assign(topic="").to_csv(path := tmp_path / "t.csv", index=False)
    older = path.read_bytes()
    campaign = Campaign(path, "topic")
    campaign.tell(np.arange(20), ["ham", "spam"] * 10)
    path.write_bytes(older)
    with pytest.warns(UserWarning, match="has lost") as warned:
        campaign.skip([150])
    assert len(warned) == 1


@pytest.mark.parametrize(("options", "n_told"), [({"find": "spam"}, 2), ({}, 8)])
def test_a_new_class_that_is_nearly_an_old_one_is_named(options, n_told):
    campaign = Campaign(messages(40), "topic", **options)
    campaign.tell(np.arange(n_told), ["ham", "spam"] * (n_told // 2))
    with pytest.warns(UserWarning, match="'spma' is a new class. If you meant 'spam'"):
        campaign.tell([20], ["spma"])
    with warnings.catch_warnings(action="error"):
        campaign.tell([21], ["invoice"])
