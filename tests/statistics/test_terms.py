"""The table of terms, against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import rankone

FORMULA, NAMES = "y ~ dose + ward + sex", ["dose", "ward[T.b]", "ward[T.c]", "sex[T.m]"]
FIELDS = ("value", "std_error", "low", "high", "p_value")


def trial(kind, n_rows=300):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"dose": 1000 + 30 * random.normal(size=n_rows), "ward": random.choice(list("abc"), n_rows)})
    table = table.assign(
        sex=random.choice(["f", "m"], n_rows), g=np.arange(n_rows) // 5, w=random.integers(1, 4, n_rows)
    )
    scores = (table["dose"] - 1000) / 30 - 1.5 * (table["ward"] == "c") + random.logistic(size=n_rows)
    return table.assign(y={"amounts": scores, "two": 1 * (scores > 0), "three": np.digitize(scores, [-1, 1])}[kind])


def terms(result):
    return np.array([[getattr(term, name) for name in FIELDS] for term in result.terms])


@pytest.mark.parametrize("option", [None, "group", "weight"])
@pytest.mark.parametrize("kind", ["amounts", "two", "three"])
def test_with_no_penalty_they_are_statsmodels(kind, option):
    table, column = trial(kind), {"group": "g", "weight": "w"}.get(option)
    options = {"alpha": 0} if kind == "amounts" else {"C": np.inf}
    ours = rankone.fit(table, "y", drop={"g", "w"} - {column}, **options, **({option: column} if option else {}))
    table = table.loc[table.index.repeat(table["w"])] if option == "weight" else table
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": table["g"]}} if option == "group" else {}
    peer = {"amounts": smf.ols, "two": smf.logit, "three": smf.mnlogit}[kind](FORMULA, table).fit(disp=0, **robust)
    values, errors, chances = (
        pd.DataFrame(own).loc[NAMES].to_numpy().T.ravel() for own in (peer.params, peer.bse, peer.pvalues)
    )
    np.testing.assert_allclose(terms(ours)[:, [0, 1, 4]].T, [values, errors, chances], rtol=1e-6, atol=1e-12)
    if kind != "three":
        np.testing.assert_allclose(terms(ours)[:, 2:4], peer.conf_int().loc[NAMES], rtol=1e-6)
    assert [(own.column, own.level, own.reference) for own in ours.terms[1:4]] == [
        ("ward", "b", "a"),
        ("ward", "c", "a"),
        ("sex", "m", "f"),
    ]


def test_weights_that_are_not_counts_get_robust_errors():
    table = trial("two").drop(columns="g").eval("w = 1000.1 * w")
    peer = smf.glm(FORMULA, table, family=sm.families.Binomial(), var_weights=table["w"]).fit(cov_type="HC0")
    ours = rankone.fit(table, "y", C=np.inf, weight="w")
    np.testing.assert_allclose(terms(ours)[:, 1], peer.bse[NAMES] * (300 / 295) ** 0.5, rtol=1e-5)
    with pytest.raises(rankone.InputError, match=r"row 0, column 'w'.*not a weight"):
        rankone.fit(table.eval("w = -w"), "y", weight="w")


@pytest.mark.slow
def test_under_a_penalty_the_intervals_are_for_the_true_effects():
    table = trial("two").drop(columns=["g", "w"])
    free, shrunk = (terms(rankone.fit(table, "y", C=C)) for C in (np.inf, 0.01))
    np.testing.assert_allclose(shrunk[:, :4], free[:, :4], rtol=1e-5)
    assert np.isnan(shrunk[:, 4]).all()
    result = rankone.fit(table, "y")
    assert result.terms[2].odds_high < 1 and "ward: c vs a" in repr(result) and "ward: c vs a" in result.to_html()


def test_what_cannot_be_said_is_withheld_with_the_reason():
    table = trial("two").drop(columns="w")
    separated = rankone.fit(table.assign(y=table["y"].mask(table["ward"] == "b", 1)), "y", drop="g")
    assert np.isnan(terms(separated)[:, 2]).tolist() == [False, True, False, False] and "separated" in repr(separated)
    doubled = rankone.fit(table.assign(twice=2 * table["dose"]), "y", drop="g")
    assert np.isnan(terms(doubled)[:, 2]).tolist() == [True, False, False, False, True]
    few = rankone.fit(table[:50], "y", group="g")
    assert np.isnan(terms(few)[:, 2]).all() and "take 15 groups" in repr(few)


def test_wholly_separated_classes_have_no_intervals():
    x = np.random.default_rng(0).normal(size=(60, 2))
    terms = rankone.fit(pd.DataFrame(x).add_prefix("x").assign(y=x[:, 0] > 0), "y").terms
    assert np.isnan([[term.std_error, term.low, term.high] for term in terms]).all()


def test_copies_are_found_in_a_short_table_and_few_groups_widen_an_interval():
    random = np.random.default_rng(0)
    once = pd.DataFrame(random.normal(size=(25, 4)), columns=list("abcy"))
    assert rankone.fit(pd.concat([once[:10]] * 2), "y", alpha=0).study.held.n_units == 10
    term = rankone.fit(pd.concat([once] * 2), "y", alpha=0).terms[0]
    assert (term.high - term.value) / term.std_error == pytest.approx(2.29, abs=0.005)
