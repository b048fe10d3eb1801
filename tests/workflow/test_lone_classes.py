"""A campaign has a model even while each class has one row, so that no row can be scored."""

import numpy as np
import pandas as pd
import pytest

import rankone

from networks import write_model
from samples import messages

LABELS = [f"class {number}" for number in range(20)]


def table_of(kind, n_rows):
    if kind == "plain":
        return pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, 3)), columns=list("abc"))
    return messages(n_rows)[["message"]]


@pytest.mark.parametrize("n_rows", [20, 60], ids=["all labelled", "some labelled"])
@pytest.mark.parametrize("kind", ["plain", "text", "embedded"])
def test_twenty_rows_of_twenty_classes_give_a_model(kind, n_rows, tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_: tmp_path / "cache")
    table = table_of(kind, n_rows)
    campaign = rankone.Campaign(table, "y", embed=write_model(tmp_path / "m") if kind == "embedded" else None)
    campaign.tell(range(20), LABELS)
    assert sorted(campaign.model.classes_) == sorted(LABELS)
    assert np.isfinite(campaign.model.predict_proba(table)).all()
    if kind != "plain":
        assert campaign.model.predict(table[:20]).tolist() == LABELS
    with pytest.raises(rankone.InputError, match="no row can be scored"):
        campaign.fit()


@pytest.mark.slow
@pytest.mark.parametrize("model", ["logistic", "svm", "kernel", "auto"])
def test_so_does_a_model_that_is_named(model):
    table = table_of("plain", 60)
    campaign = rankone.Campaign(table, "y", model=model)
    campaign.tell(campaign.ask_random(20), LABELS)
    assert set(campaign.model.predict(table)) <= set(LABELS)
